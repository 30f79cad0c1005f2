// Entry points that LLVM's interface has, though clang 22 never emits a call to them.
// flags: -fopenmp-version=52 -fopenmp-offload-mandatory
// expect-output: OMP_MAX_ACTIVE_LEVELS='1'
// llvm-fails: it has no omp_display_env, among others
#include <stdint.h>

#include "support/check.h"

#pragma omp begin declare target
int8_t __kmpc_is_spmd_exec_mode(void);
int __kmpc_global_thread_num(void *);
int __kmpc_get_hardware_num_blocks(void);
int __kmpc_get_hardware_num_threads_in_block(void);
int __kmpc_get_hardware_thread_id_in_block(void);
int __kmpc_get_warp_size(void);
uint16_t __kmpc_parallel_level(void *, int);
void __kmpc_parallel_spmd(void *, int threads, void *function, void **captures, size_t count);
void __kmpc_push_num_teams(void *, int, int, int);
void __kmpc_push_proc_bind(void *, int, int);
void __kmpc_begin_sharing_variables(void ***, size_t);
void __kmpc_get_shared_variables(void ***);
void __kmpc_end_sharing_variables(void);
void __kmpc_omp_wait_deps(void *, int, int, void *, int, void *);
int __kmpc_cancel_barrier(void *, int);
void __kmpc_barrier_simple_spmd(void *, int);
void *__llvm_omp_indirect_call_lookup(void *);
void __llvm_profile_register_function(void *);
void __llvm_profile_register_names_function(void *, uint64_t);
void __llvm_profile_instrument_memop(int64_t, void *, int);

static void outlined(int *gtid, int *bound, int *members) {
  CHECK_EQ(omp_get_level(), 1);
  COUNT(*members);
}
#pragma omp end declare target

int twice(int x) { return 2 * x; }
int thrice(int x) { return 3 * x; }
#pragma omp declare target enter(twice, thrice) indirect

// Regions under recursion cannot be inlined, so the kernel keeps its state machine.
static int get_mode_after_recursive_regions(int depth) {
  if (depth == 0)
    return __kmpc_is_spmd_exec_mode();
  int mode = get_mode_after_recursive_regions(depth - 1);
#pragma omp parallel
  CHECK_EQ(__kmpc_is_spmd_exec_mode(), mode);
  return mode;
}

static void test_modes_and_hardware(int threads) {
  int spmd = -1, generic = -1, ids = 0;
#pragma omp target teams num_teams(3) thread_limit(threads) map(spmd, ids)
#pragma omp parallel
  {
    int gtid = __kmpc_global_thread_num(0);
    CHECK_EQ(__kmpc_get_hardware_num_blocks(), 3);
    CHECK(__kmpc_get_hardware_num_threads_in_block() >= threads);
    CHECK(__kmpc_get_warp_size() == 32 || __kmpc_get_warp_size() == 64);
    CHECK_EQ(__kmpc_parallel_level(0, gtid), 1);
    __atomic_fetch_add(&ids, __kmpc_get_hardware_thread_id_in_block(), __ATOMIC_RELAXED);
    __atomic_store_n(&spmd, __kmpc_is_spmd_exec_mode(), __ATOMIC_RELAXED);
  }
#pragma omp target map(generic)
  generic = get_mode_after_recursive_regions(opaque(2));
  CHECK_EQ(ids, 3 * threads * (threads - 1) / 2);
  CHECK_EQ(spmd, 1);
  CHECK_EQ(generic, 0);
}

static void test_barriers(void) {
  int arrived = 0;
#pragma omp target parallel num_threads(70) map(arrived)
  {
    COUNT(arrived);
    CHECK_EQ(__kmpc_cancel_barrier(0, __kmpc_global_thread_num(0)), 0);
    CHECK_EQ(arrived, 70);
    __kmpc_barrier_simple_spmd(0, 0);
    COUNT(arrived);
  }
  CHECK_EQ(arrived, 140);
}

// `target simd` is an SPMD kernel of one thread, with no region of its own.
static void test_region_of_an_spmd_kernel(void) {
  int members = 0;
#pragma omp target simd map(members)
  for (int k = 0; k < 1; k++) {
    void *captures[] = {&members};
    __kmpc_parallel_spmd(0, -1, outlined, captures, 1);
  }
  CHECK_EQ(members, 1);
}

static void test_sharing_variables(int count) {
  int match_count = 0;
#pragma omp target map(match_count)
  {
    void **argument_buffer, **shared_arguments;
    __kmpc_begin_sharing_variables(&argument_buffer, count);
    for (long k = 0; k < count; k++)
      argument_buffer[k] = (void *)k;
    __kmpc_get_shared_variables(&shared_arguments);
    for (long k = 0; k < count; k++)
      match_count += shared_arguments[k] == (void *)k;
    __kmpc_end_sharing_variables();
  }
  CHECK_EQ(match_count, count);
}

static void test_function_pointers_from_the_host(void) {
  intptr_t functions[] = {(intptr_t)twice, (intptr_t)thrice};
  int results[2] = {0};
#pragma omp target map(functions, results)
  {
    for (int k = 0; k < 2; k++)
      results[k] = ((int (*)(int))__llvm_omp_indirect_call_lookup((void *)functions[k]))(7);
    for (intptr_t unknown = 1; unknown > 0; unknown = (uintptr_t)unknown << 9)
      CHECK(__llvm_omp_indirect_call_lookup((void *)unknown) == (void *)unknown);
  }
  CHECK(results[0] == 14 && results[1] == 21);
}

static void test_calls_that_change_nothing(void) {
  int members = 0;
#pragma omp target map(members)
  {
    int gtid = __kmpc_global_thread_num(0);
    __kmpc_push_num_teams(0, gtid, 5, 1);
    __kmpc_push_proc_bind(0, gtid, omp_proc_bind_spread);
    __kmpc_omp_wait_deps(0, gtid, 0, 0, 0, 0);
    __llvm_profile_register_function(&members);
    __llvm_profile_register_names_function(&members, sizeof members);
    __llvm_profile_instrument_memop(8, &members, 0);
    omp_display_env(0);
    CHECK(omp_pause_resource(omp_pause_soft, 0) != 0 &&
          omp_pause_resource_all(omp_pause_hard) != 0);
    CHECK_EQ(omp_control_tool(omp_control_tool_flush, 0, 0), omp_control_tool_notool);
    CHECK(omp_get_device_from_uid("none") < 0 && !omp_get_uid_from_device(0));
    omp_set_default_device(0);
    CHECK_EQ(omp_get_default_device(), 0);
#pragma omp parallel num_threads(4)
    __atomic_fetch_add(&members, omp_get_num_teams(), __ATOMIC_RELAXED);
  }
  CHECK_EQ(members, 4);
}

int main(void) {
  RUN_FOR(test_modes_and_hardware, 1, 70);
  RUN(test_barriers);
  RUN(test_region_of_an_spmd_kernel);
  RUN_FOR(test_sharing_variables, 1, 33, 500);
  RUN(test_function_pointers_from_the_host);
  RUN(test_calls_that_change_nothing);
  return failures != 0;
}
