// The ways to launch: bare kernels, `nowait`, several host threads and several devices.
// flags: -fopenmp-extensions
// env: OMPDEVICE_SIM_DEVICES=2
#include <omp.h>
#include <ompx.h>
#include <stdlib.h>

#include "support/expect.h"

static void test_bare_grid_in_three_dimensions(void) {
  enum { X = 5, Y = 3, Z = 6, THREADS = X * Y * Z, TEAMS = 2 * 3 * 4 };
  int seen[TEAMS][THREADS], sizes[6];
#pragma omp target teams ompx_bare num_teams(2, 3, 4) thread_limit(X, Y, Z)                        \
    ompx_dyn_cgroup_mem(sizeof *seen) map(from : seen, sizes)
  {
    const int team = ompx_block_id_x() + 2 * (ompx_block_id_y() + 3 * ompx_block_id_z());
    const int thread = ompx_thread_id_x() + X * (ompx_thread_id_y() + Y * ompx_thread_id_z());
    int *shared = llvm_omp_target_dynamic_shared_alloc();
    shared[thread] = 1000 * team + thread;
    ompx_sync_block_acq_rel();
    seen[team][thread] = shared[THREADS - 1 - thread];
    if (team == TEAMS - 1 && thread < 6)
      sizes[thread] = thread < 3 ? ompx_grid_dim(thread) : ompx_block_dim(thread - 3);
  }
  for (int team = 0; team < TEAMS; team++)
    for (int thread = 0; thread < THREADS; thread++)
      EXPECT_EQ(seen[team][thread], 1000 * team + THREADS - 1 - thread);
  for (int i = 0; i < 6; i++)
    EXPECT_EQ(sizes[i], ((int[]){2, 3, 4, X, Y, Z})[i]);
}

enum { COUNT = 500, SUM = COUNT * (COUNT - 1) / 2 };

// Each chain keeps its order, and the chains' reductions run at once.
static void test_nowait_chains(void) {
  enum { CHAINS = 4 };
  static int values[CHAINS][COUNT];
  long sums[CHAINS] = {0};
  for (int chain = 0; chain < CHAINS; chain++) {
    int *own = values[chain];
#pragma omp target enter data map(alloc : own[:COUNT]) nowait depend(out : *own)
#pragma omp target teams distribute parallel for nowait depend(inout : *own)
    for (int i = 0; i < COUNT; i++)
      own[i] = (chain + 1) * i;
#pragma omp target teams distribute parallel for reduction(+ : sums[chain])                        \
    nowait depend(inout : *own)
    for (int i = 0; i < COUNT; i++)
      sums[chain] += own[i]++;
#pragma omp target exit data map(from : own[:COUNT]) nowait depend(inout : *own)
  }
#pragma omp taskwait
  for (int chain = 0; chain < CHAINS; chain++) {
    EXPECT_EQ(sums[chain], (chain + 1) * SUM);
    EXPECT_EQ(values[chain][COUNT - 1], (chain + 1) * (COUNT - 1) + 1);
  }
}

// Generic kernels, each with globalized variables and heap allocations, on all the devices.
static void test_host_threads(void) {
#pragma omp parallel for num_threads(4) schedule(static, 1)
  for (int job = 0; job < 8; job++) {
    long sum = 0;
#pragma omp target teams num_teams(3) thread_limit(64) reduction(+ : sum)                          \
    device(job % omp_get_num_devices())
    {
      int *scale = malloc(sizeof *scale);
      *scale = job + 1;
#pragma omp distribute parallel for reduction(+ : sum)
      for (int i = 0; i < COUNT; i++)
        sum += *scale * i;
      free(scale);
    }
    EXPECT_EQ(sum, (job + 1) * SUM);
  }
}

#pragma omp begin declare target
int per_device = 5;
#pragma omp end declare target

static void test_each_device_has_its_own_globals(void) {
  const int devices = omp_get_num_devices();
  if (getenv("OMPDEVICE_SIM_ARCH"))
    EXPECT_EQ(devices, 2);
  for (int device = 0; device < devices; device++) {
#pragma omp target device(device)
    per_device += 10 * omp_get_device_num() + 100 * omp_get_num_devices();
  }
  for (int device = 0; device < devices; device++) {
#pragma omp target update from(per_device) device(device)
    EXPECT_EQ(per_device, 5 + 10 * device + 100 * devices);
  }
}

// The host library stages small copies and locks large ones, so there is one of each.
static void copies_between_devices(int count) {
  const int host = omp_get_initial_device(), last = omp_get_num_devices() - 1;
  const size_t bytes = count * sizeof(int);
  int *values = malloc(bytes), *here = omp_target_alloc(bytes, 0),
      *there = omp_target_alloc(bytes, last);
  for (int i = 0; i < count; i++)
    values[i] = i;
  EXPECT_EQ(omp_target_memcpy(here, values, bytes, 0, 0, 0, host), 0);
  EXPECT_EQ(omp_target_memcpy(there, here, bytes, 0, 0, last, 0), 0);
#pragma omp target device(last) is_device_ptr(there)
  there[0] = there[count - 1];
  EXPECT_EQ(omp_target_memcpy(values, there, bytes, 0, 0, host, last), 0);
  for (int i = 0; i < count; i++)
    EXPECT_EQ(values[i], i ? i : count - 1);
  omp_target_free(here, 0), omp_target_free(there, last), free(values);
}

static void memory_that_both_sides_touch(omp_allocator_handle_t allocator) {
  int *both = omp_alloc(2 * sizeof *both, allocator);
  both[0] = 20;
#pragma omp target is_device_ptr(both)
  both[1] = both[0] + 1;
  EXPECT_EQ(both[1], 21);
  omp_free(both, allocator);
}

int main(void) {
  test_bare_grid_in_three_dimensions();
  test_nowait_chains();
  test_host_threads();
  test_each_device_has_its_own_globals();
  copies_between_devices(100);
  copies_between_devices(300000);
  memory_that_both_sides_touch(llvm_omp_target_host_mem_alloc);
  memory_that_both_sides_touch(llvm_omp_target_shared_mem_alloc);
  return failures;
}
