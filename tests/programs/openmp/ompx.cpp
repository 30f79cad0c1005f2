// `ompx.h` and dynamic shared memory, in bare kernels and in ordinary ones.
// flags: -fopenmp-extensions -fopenmp-offload-mandatory
// llvm-fails: on AMD its shuffle within part of a wave reads the wrong lane
#include <ompx.h>

#include "support/check.h"

#pragma omp begin declare target
extern "C" void *llvm_omp_get_dynamic_shared();
extern "C" void *__kmpc_get_dynamic_shared();
#pragma omp end declare target

static void test_grid_of_three_axes() {
  int hits[2 * 3 * 2][5 * 3 * 3] = {};
#pragma omp target teams ompx_bare num_teams(2, 3, 2) thread_limit(5, 3, 3) map(hits)
  {
    CHECK(ompx::grid_dim_x() == 2 && ompx::grid_dim_y() == 3 && ompx::grid_dim_z() == 2);
    CHECK(ompx::block_dim_x() == 5 && ompx::block_dim_y() == 3 && ompx::block_dim_z() == 3);
    int block = (ompx::block_id_z() * 3 + ompx::block_id_y()) * 2 + ompx::block_id_x();
    int thread = (ompx::thread_id_z() * 3 + ompx::thread_id_y()) * 5 + ompx::thread_id_x();
    hits[block][thread]++;
  }
  for (auto &block : hits)
    for (int hit : block)
      CHECK_EQ(hit, 1);
}

static void test_barriers_and_dynamic_memory(int threads) {
  int runs = 0, bytes = threads * sizeof(int);
#pragma omp target teams ompx_bare num_teams(2) thread_limit(threads) ompx_dyn_cgroup_mem(bytes)   \
    map(runs)
  {
    int *tile = (int *)llvm_omp_target_dynamic_shared_alloc();
    int me = ompx::thread_id_x(), other = threads - 1 - me, team = ompx::block_id_x();
    tile[me] = me + team;
    ompx_sync_block(ompx_seq_cst);
    int actual = tile[other];
    ompx_sync_block_acq_rel();
    tile[me] = actual;
    ompx_sync_block_divergent(ompx_acq_rel);
    CHECK_EQ(tile[other], me + team);
    COUNT(runs);
  }
  CHECK_EQ(runs, 2 * threads);
}

static void test_votes_and_shuffles() {
  int runs = 0;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(128) map(runs)
  {
    int width = __warpSize(), lane = ompx::thread_id_x() % width;
    uint64_t all = ~0ul >> (64 - width);
    CHECK(ompx::ballot_sync(all, lane % 2) == (0xaaaaaaaaaaaaaaaa & all));
    if (lane < 5)
      CHECK(ompx::ballot_sync(0x1f, lane != 1) == 0x1d);
    int source = lane + 3 < width ? lane + 3 : lane;
    CHECK_EQ(ompx::shfl_down_sync(all, -lane, 3), -source);
    CHECK(ompx::shfl_down_sync(all, lane + (1L << 40) * lane, 3) == source + (1L << 40) * source);
    CHECK(ompx::shfl_down_sync(all, lane / 4.f, 3) == source / 4.f);
    CHECK(ompx::shfl_down_sync(all, lane / 3.0, 3) == source / 3.0);
    CHECK_EQ(ompx::shfl_down_sync(all, lane, 2, 8), lane % 8 < 6 ? lane + 2 : lane);
    COUNT(runs);
  }
  CHECK_EQ(runs, 128);
}

// A bare kernel has set up none of the runtime's state.
static void test_queries_in_a_bare_kernel() {
  int runs = 0;
#pragma omp target teams ompx_bare num_teams(3) thread_limit(40) map(runs)
  {
    CHECK_EQ(omp_get_num_teams(), 3);
    CHECK_EQ(omp_get_team_num(), ompx::block_id_x());
    COUNT(runs);
  }
  CHECK_EQ(runs, 120);
}

// The user's memory must not overlap the runtime's own, which the reduction and `sum` use.
static void test_dynamic_memory_beside_the_runtime() {
  int sums[2] = {};
#pragma omp target teams num_teams(2) ompx_dyn_cgroup_mem(100 * sizeof(int)) map(sums)
  {
    int *tile = (int *)llvm_omp_target_dynamic_shared_alloc(), sum = opaque(0);
    CHECK(tile == llvm_omp_get_dynamic_shared() && tile == __kmpc_get_dynamic_shared());
    CHECK_EQ((unsigned long)tile % 16, 0);
#pragma omp parallel for reduction(+ : sum)
    for (int k = 0; k < 100; k++)
      sum += tile[k] = k;
    for (int k = 0; k < 100; k++)
      sum += tile[k];
    sums[omp_get_team_num()] = sum;
  }
  CHECK(sums[0] == 9900 && sums[1] == 9900);
}

int main() {
  RUN(test_grid_of_three_axes);
  RUN_FOR(test_barriers_and_dynamic_memory, 1, 33, 130);
  RUN(test_votes_and_shuffles);
  RUN(test_queries_in_a_bare_kernel);
  RUN(test_dynamic_memory_beside_the_runtime);
  return failures != 0;
}
