/* A local is globalized if another thread can reach it, and not merely because its address escapes.
; RUN: print_c_module | run_unit_stage | check_output
*/
#pragma omp begin declare target
void use(int *);
int *slot;

struct Counter {
  int count;
  void run() {
#pragma omp parallel
    use(&count);
  }
  int get() { return count; }
};

// CHECK-LABEL: define {{.*}} @call_members(
// CHECK-COUNT-1: @__kmpc_alloc_shared(i64 4)
// CHECK-NOT: @__kmpc_alloc_shared
// CHECK: ret
extern "C" int call_members() {
  Counter shared, unshared;
  shared.run();
  return unshared.get();
}

// CHECK-LABEL: define {{.*}} @publish_omp_outlined(
// CHECK-NOT: @__kmpc_alloc_shared
// CHECK: @__kmpc_alloc_shared(i64 8)
// CHECK-NOT: @__kmpc_alloc_shared
// CHECK: ret void
extern "C" void publish() {
#pragma omp parallel
  {
    int published[2], escaping[3];
    slot = published;
    use(escaping);
#pragma omp barrier
  }
}

// CHECK-LABEL: define {{.*}} @store_without_barrier_omp_outlined(
// CHECK-NOT: @__kmpc_alloc_shared
// CHECK: ret void
extern "C" void store_without_barrier() {
#pragma omp parallel
  {
    int local;
    slot = &local;
  }
}
#pragma omp end declare target
