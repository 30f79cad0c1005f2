// Loops of nearly 2^31, 2^32, 2^63 and 2^64 iterations are split without overflow. No test can run
// so many, so this one calls the runtime as clang's code does, and records each chunk in one step.
// flags: -fopenmp-offload-mandatory
// llvm-fails: its bounds overflow
#include <limits>
#include <type_traits>

#include "support/check.h"

enum Schedule { CHUNKED = 33, BLOCKS = 34, DYNAMIC = 35, GUIDED = 36 };
enum TeamSchedule { TEAM_CHUNKED = 91, TEAM_BLOCKS = 92 };

template <class T> struct Entries;
#define ENTRIES(T, S, suffix)                                                                      \
  extern "C" {                                                                                     \
  void __kmpc_for_static_init_##suffix(void *, int, int, int *, T *, T *, S *, S, S);              \
  void __kmpc_distribute_static_init_##suffix(void *, int, int, int *, T *, T *, S *, S, S);       \
  void __kmpc_dispatch_init_##suffix(void *, int, int, T, T, S, S);                                \
  int __kmpc_dispatch_next_##suffix(void *, int, int *, T *, T *, S *);                            \
  }                                                                                                \
  template <> struct Entries<T> {                                                                  \
    static constexpr auto threads = __kmpc_for_static_init_##suffix;                               \
    static constexpr auto teams = __kmpc_distribute_static_init_##suffix;                          \
    static constexpr auto init = __kmpc_dispatch_init_##suffix;                                    \
    static constexpr auto next = __kmpc_dispatch_next_##suffix;                                    \
  };
ENTRIES(int, int, 4)
ENTRIES(unsigned, int, 4u)
ENTRIES(long, long, 8)
ENTRIES(unsigned long, long, 8u)
extern "C" int __kmpc_global_thread_num(void *);
extern "C" void __kmpc_dispatch_deinit(void *, int);

enum { MAX_CHUNKS = 1000 };
struct ChunkLog {
  int count;
  struct {
    unsigned long first, last;
  } chunk[MAX_CHUNKS];
  int last_flag_count, ran_last;
} chunk_log;
#pragma omp declare target(chunk_log)

static bool record_chunk(unsigned long first, unsigned long last) {
  int chunk_index = COUNT(chunk_log.count);
  if (chunk_index < MAX_CHUNKS)
    chunk_log.chunk[chunk_index] = {first, last};
  return chunk_index < MAX_CHUNKS;
}

// Steps as the generated code does. A signed sum that overflows is undefined there.
template <class T, class S> static void advance(T &index, S stride) {
  if constexpr (std::is_signed_v<T>)
    CHECK(!__builtin_add_overflow(index, stride, &index));
  else
    index += stride;
}

template <class T, class S> static void run_schedule(int schedule, T first, T end, S chunk) {
  int gtid = __kmpc_global_thread_num(nullptr), last = 0;
  T lower = first, upper = end;
  S stride = 1;
  bool ran_last = false;
  auto run = [&](T from, T to) { return ran_last |= to == end, record_chunk(from, to); };
  if (schedule == DYNAMIC || schedule == GUIDED) {
    Entries<T>::init(nullptr, gtid, schedule, first, end, 1, chunk);
    while (Entries<T>::next(nullptr, gtid, &last, &lower, &upper, &stride) && run(lower, upper))
      ;
    __kmpc_dispatch_deinit(nullptr, gtid);
  } else {
    if (schedule >= TEAM_CHUNKED)
      Entries<T>::teams(nullptr, gtid, schedule, &last, &lower, &upper, &stride, 1, chunk);
    else
      Entries<T>::threads(nullptr, gtid, schedule, &last, &lower, &upper, &stride, 1, chunk);
    if (schedule == BLOCKS || schedule == TEAM_BLOCKS) {
      if (lower <= MIN(upper, end))
        run(lower, MIN(upper, end));
    } else if (first) {
      // The inner half of `distribute parallel for`.
      for (; lower <= end && run(lower, lower); advance(lower, stride))
        ;
    } else {
      for (; upper = MIN(upper, end), lower <= upper && run(lower, upper); advance(lower, stride))
        advance(upper, stride);
    }
  }
  if (last)
    COUNT(chunk_log.last_flag_count);
  if (last && ran_last)
    COUNT(chunk_log.ran_last);
}

// The chunks must tile the loop, and only the owner of the final one gets the last-iteration flag.
template <class T> static void expect_tiling(int schedule, int members, T first, T end, T chunk) {
  using S = std::make_signed_t<T>;
  CLEAR(chunk_log);
#pragma omp target update to(chunk_log)
  if (schedule >= TEAM_CHUNKED) {
#pragma omp target teams num_teams(members) thread_limit(1)
    run_schedule<T, S>(schedule, first, end, chunk);
  } else {
#pragma omp target parallel num_threads(members)
    run_schedule<T, S>(schedule, first, end, chunk);
  }
#pragma omp target update from(chunk_log)
  int count = MIN(chunk_log.count, MAX_CHUNKS), used = 0;
  unsigned long next = first;
  for (int before = -1; before != used;) {
    before = used;
    for (int chunk_index = 0; chunk_index < count; chunk_index++)
      if (chunk_log.chunk[chunk_index].first == next && next <= (unsigned long)end)
        next = chunk_log.chunk[chunk_index].last + 1, used++;
  }
  CHECK_EQ(used, chunk_log.count);
  CHECK(next - 1 == (unsigned long)end);
  CHECK_EQ(chunk_log.last_flag_count, 1);
  CHECK_EQ(chunk_log.ran_last, 1);
  report_check("schedule %d, %d members, %lu..%lu by %lu", schedule, members, (unsigned long)first,
          (unsigned long)end, (unsigned long)chunk);
}

template <class T> static void test_every_schedule() {
  // The trip count must fit the type, so this is the highest last iteration.
  const T top = std::numeric_limits<T>::max() - 1;
  const T widest = std::numeric_limits<std::make_signed_t<T>>::max();
  for (int members : (int[]){1, 3, 70}) {
    for (int schedule : (int[]){BLOCKS, TEAM_BLOCKS})
      expect_tiling<T>(schedule, members, 0, top, 1);
    for (int schedule : (int[]){DYNAMIC, GUIDED}) {
      expect_tiling<T>(schedule, members, 0, top, top / 100);
      expect_tiling<T>(schedule, members, 0, top, widest);
      expect_tiling<T>(schedule, members, top - 99, top, 7);
    }
    expect_tiling<T>(BLOCKS, members, top - 99, top, 1);
    // The generated code steps past the end before it tests, so that step must not overflow.
    for (int schedule : (int[]){CHUNKED, TEAM_CHUNKED}) {
      expect_tiling<T>(schedule, members, 0, top / 2 - 1, top / 200);
      expect_tiling<T>(schedule, members, 0, top / 2 - 1, widest);
      expect_tiling<T>(schedule, members, 0, 1000, widest);
    }
    expect_tiling<T>(CHUNKED, members, top - 199, top - 100, 1);
  }
}

int main() {
  test_every_schedule<int>();
  test_every_schedule<unsigned>();
  test_every_schedule<long>();
  test_every_schedule<unsigned long>();
  return failures != 0;
}
