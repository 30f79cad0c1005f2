// Each local has its own storage, keeps its value, and can be reached by the threads that use it.
// needs-passes: clang misplaces these variables
#include "../openmp/support/check.h"

struct Pair {
  int count, sum;
};
#pragma omp declare reduction(+ : Pair : omp_out.count += omp_in.count, omp_out.sum += omp_in.sum) \
    initializer(omp_priv = Pair{0, 0})

static void add(Pair &pair, int value) { pair.count++, pair.sum += value; }
static const int &get_maximum(const int &left, const int &right) {
  return left < right ? right : left;
}

static void reduce_address_taken_locals(int count) {
  Pair pair = {1, 2};
  int bins[5] = {1, 2, 3, 4, 5}, maximum = 1000, scratch;
#pragma omp simd reduction(+ : pair, bins[1 : 3]) reduction(max : maximum) private(scratch)
  for (int index = 0; index < count; index++) {
    scratch = index;
    add(pair, scratch);
    bins[1 + index % 3]++;
    maximum = get_maximum(maximum, scratch);
  }
  CHECK(pair.count == 1 + count && pair.sum == 2 + count * (count - 1) / 2);
  CHECK(bins[0] == 1 && bins[1] == 2 + count / 3 && bins[3] == 4 + count / 3 && bins[4] == 5);
  CHECK_EQ(maximum, 1000);
}

static void test_private_copies_differ_from_originals() {
  int total = 3;
#pragma omp target teams distribute reduction(+ : total)
  for (int row = 0; row < 4; row++) {
    reduce_address_taken_locals(opaque(66));
#pragma omp simd reduction(+ : total)
    for (int column = 0; column < 10; column++)
      total += column;
  }
  CHECK_EQ(total, 3 + 4 * 45);
}

struct alignas(64) Table {
  int values[8];
  __attribute__((noinline)) int fill(int depth) {
    CHECK_EQ((unsigned long)opaque((long)this) % 64, 0);
#pragma omp parallel for
    for (int index = 0; index < 8; index++)
      values[index] = index + depth;
    return values[7] + (depth ? Table().fill(depth - 1) : 0);
  }
};

static void test_regions_share_objects() {
#pragma omp target
  {
    Table table;
    CHECK_EQ(table.fill(opaque(2)), 9 + 8 + 7);
  }
}

static void publish(int **slot, int *address) { *slot = address; }

static void test_region_publishes_its_locals() {
  int *addresses[2][40];
#pragma omp target parallel num_threads(40) map(alloc : addresses)
  {
    int self = omp_get_thread_num(), next = (self + 1) % omp_get_num_threads();
    int scalar = self, array[3] = {0, 0, 2 * self};
    addresses[0][self] = &scalar;
    publish(&addresses[1][self], &array[2]);
#pragma omp barrier
    CHECK(*addresses[0][next] == next && *addresses[1][next] == 2 * next);
#pragma omp barrier
  }
}

static void test_allocated_locals_are_private() {
  int copy = 9;
#pragma omp target teams num_teams(2) thread_limit(40)
#pragma omp parallel firstprivate(copy) allocate(omp_pteam_mem_alloc : copy)
  {
    int self = 100 * omp_get_team_num() + omp_get_thread_num();
    volatile int scalar, array[3];
#pragma omp allocate(scalar) allocator(omp_default_mem_alloc)
#pragma omp allocate(array) allocator(omp_large_cap_mem_alloc)
    scalar = array[2] = copy += self;
#pragma omp barrier
    CHECK(scalar == 9 + self && array[2] == 9 + self && copy == 9 + self);
  }
}

static void test_untied_task_keeps_its_locals() {
  int result = 0;
#pragma omp target map(result)
#pragma omp task untied shared(result)
  {
    int sum = opaque(3), child_value = 0;
    for (int step = 0; step < 3; step++) {
#pragma omp task shared(child_value)
      child_value = step + 1;
#pragma omp taskwait
      sum += child_value;
#pragma omp taskyield
    }
    result = sum;
  }
  CHECK_EQ(result, 9);
}

#pragma omp begin declare target
int initializer_calls;
static int initialize() { return COUNT(initializer_calls) + 41; }
inline int get_inline_static() {
  static Pair pair = {initialize(), 1};
  return pair.count;
}
static int get_internal_static() {
  static int value = get_inline_static() + initialize();
  return value;
}
long global_total = 1;
static void reduce_global(int count) {
#pragma omp parallel for reduction(+ : global_total)
  for (int index = 0; index < count; index++)
    global_total += index;
}
#pragma omp end declare target

static void test_reduction_of_global() {
#pragma omp target
  {
    reduce_global(100);
    CHECK_EQ(global_total, 1 + 4950);
  }
}

static void test_local_statics_are_initialized_once() {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(96)
  for (int index = 0; index < 192; index++)
    CHECK_EQ(get_internal_static(), 41 + 42);
#pragma omp target update from(initializer_calls)
  CHECK_EQ(initializer_calls, 2);
}

__attribute__((noinline)) static void add_atomically(double *sum, double value) {
#pragma omp atomic
  *sum += value;
}

static void test_atomics_on_private_memory() {
  double total = 0;
#pragma omp target parallel for map(total)
  for (int index = 0; index < 32; index++) {
    float direct = 0;
    double indirect = 0;
    char bytes[4] = {};
    for (int step = opaque(0); step < 4; step++) {
#pragma omp atomic
      direct = direct + 1.0;
#pragma omp atomic seq_cst
      bytes[step] += 2;
      add_atomically(step % 2 ? &indirect : &total, 1);
    }
    CHECK(direct == 4 && indirect == 2 && bytes[3] == 2);
  }
  CHECK_EQ(total, 64);
}

static void test_atomic_update_orders_accesses() {
  int values[64], arrival_count = 0, sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32)                     \
    map(alloc : values) map(arrival_count, sum)
  for (int index = 0; index < 64; index++) {
    values[index] = index;
    if (__atomic_add_fetch(&arrival_count, 1, __ATOMIC_ACQ_REL) == 64)
      for (int value : values)
        sum += value;
  }
  CHECK_EQ(sum, 63 * 32);
}

int main() {
  RUN(test_private_copies_differ_from_originals);
  RUN(test_regions_share_objects);
  RUN(test_region_publishes_its_locals);
  RUN(test_allocated_locals_are_private);
  RUN(test_untied_task_keeps_its_locals);
  RUN(test_reduction_of_global);
  RUN(test_local_statics_are_initialized_once);
  RUN(test_atomics_on_private_memory);
  RUN(test_atomic_update_orders_accesses);
  return failures != 0;
}
