// A detached task blocks its dependent tasks until its event is fulfilled.
// llvm-fails: it has no omp_fulfill_event
#include "support/check.h"

static void test_dependants_wait_for_the_event(int threads) {
  int runs = 0;
#pragma omp target parallel num_threads(threads) map(runs)
  {
    omp_event_handle_t event = 0;
    int data = 0, first = 0, second = 0, unrelated = 0;
#pragma omp task detach(event) depend(out : data)
    ;
#pragma omp task depend(in : data) depend(out : first) shared(data, first)
    first = data + 1;
#pragma omp task depend(in : first) shared(first, second)
    second = first + 1;
#pragma omp task if (0) depend(out : unrelated) shared(unrelated)
    unrelated = 1;
    data = 40 + unrelated;
    omp_fulfill_event(event);
#pragma omp taskwait
    CHECK_EQ(second, 43);
    COUNT(runs);
  }
  CHECK_EQ(runs, threads);
}

static void test_fulfilled_by_a_task(void) {
  int result = 0;
#pragma omp target map(result)
  {
    omp_event_handle_t own = 0, later = 0;
    int data = 1;
#pragma omp taskgroup
    {
#pragma omp task detach(own) depend(inout : data) shared(data)
      data *= 2, omp_fulfill_event(own);
#pragma omp task detach(later) depend(inout : data) shared(data)
      data += 3;
#pragma omp task depend(in : data) shared(data, result)
      result = data;
#pragma omp task
      omp_fulfill_event(later);
    }
  }
  CHECK_EQ(result, 5);
}

// The barrier at the region's end must complete every task.
static void test_fulfilled_by_another_thread(int other) {
  int data = 0, result = 0, ready = 0;
  omp_event_handle_t handle = 0;
#pragma omp target parallel num_threads(70) map(data, result, ready, handle)
  {
    if (omp_get_thread_num() == 0) {
      omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : data)
      ;
#pragma omp task depend(in : data)
      result = data;
      handle = event;
      __atomic_store_n(&ready, 1, __ATOMIC_RELEASE);
    }
    if (omp_get_thread_num() == other) {
      while (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
        ;
      data = 9;
      omp_fulfill_event(handle);
    }
  }
  CHECK_EQ(result, 9);
}

static void test_taskwait_with_dependences(void) {
  int result = 0;
#pragma omp target map(result)
  {
    omp_event_handle_t event = 0;
    int data = 0, other = 0;
#pragma omp task detach(event) depend(out : data)
    ;
#pragma omp taskwait depend(in : other)
#pragma omp taskwait depend(in : data) depend(out : other) nowait
#pragma omp task depend(in : other) shared(data, result)
    result = data;
    data = 6;
    omp_fulfill_event(event);
#pragma omp taskwait
  }
  CHECK_EQ(result, 6);
}

int main(void) {
  RUN_FOR(test_dependants_wait_for_the_event, 1, 5);
  RUN(test_fulfilled_by_a_task);
  RUN_FOR(test_fulfilled_by_another_thread, 0, 64);
  RUN(test_taskwait_with_dependences);
  return failures != 0;
}
