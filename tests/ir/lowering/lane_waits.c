/* YieldLaneWaits runs the code around a wait in a loop that ends in a ballot, on AMD.
; RUN: clang -fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc --offload-device-only -Xclang -disable-llvm-passes -gline-tables-only -S -emit-llvm "$TEST_FILE" -o - | run_unit_stage | link_runtime amdgpu >unit.bc
; RUN: run_link_stage <unit.bc | check_output; grep -i 'lock\|yields' diagnostics | check_output REMARK
; RUN: without_pass yield-lane-waits run_link_stage <unit.bc | check_output OFF
*/
// CHECK-DAG: call {{.*}} @__ompdevice_poll_lock
// CHECK-DAG: call {{.*}} @__ompdevice_poll_ordered
// CHECK-DAG: call {{.*}} @omp_set_lock
// OFF-NOT: call {{.*}} @__ompdevice_poll_
#include <omp.h>

// The runtime has these in its archive, and not in the bitcode that this test links.
#pragma omp begin declare target
int __ompdevice_request_lock(void *lock) { return 0; }
int __ompdevice_poll_lock(void *lock, int ticket) { return 1; }
int __ompdevice_poll_ordered(void *location, int context) { return 1; }
#pragma omp end declare target

void lock_and_unlock(omp_lock_t *lock, int *count) {
#pragma omp target parallel
  {
    // REMARK: lane_waits.c:[[@LINE+1]]:{{.*}} a lane that waits for this lock yields
    omp_set_lock(lock);
    ++*count;
    omp_unset_lock(lock);
  }
}

void hold_at_barrier(omp_lock_t *locks) {
#pragma omp target parallel
  {
    // REMARK-NEXT: lane_waits.c:[[@LINE+1]]:{{.*}} so the kernel's teams have one thread
    omp_set_lock(&locks[omp_get_thread_num()]);
#pragma omp barrier
    omp_unset_lock(&locks[omp_get_thread_num()]);
  }
}

void append_in_order(int *count) {
  // REMARK-NEXT: a lane that waits for its turn in this loop yields
#pragma omp target parallel for ordered schedule(dynamic)
  for (int i = 0; i < 100; i++)
#pragma omp ordered
    ++*count;
}

void spin_and_search(int *flags) {
#pragma omp target parallel
  {
    // REMARK-NEXT: lane_waits.c:[[@LINE+1]]:{{.*}} a lane that spins in this loop yields
    while (!__atomic_load_n(flags, __ATOMIC_ACQUIRE))
      ;
    // REMARK-NOT: yields
    for (int i = 0; __atomic_load_n(&flags[i], __ATOMIC_RELAXED); i++)
      ;
  }
}
