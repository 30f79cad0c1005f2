// One thread's data region ends while another thread's kernel still writes the variable.
// needs-passes: only the host library keeps the launch's reference until its kernel ends
// levels: 2
#include <omp.h>
#include <unistd.h>

#include "../builds/support/expect.h"

void *llvm_omp_target_alloc_host(size_t bytes, int device);

enum { ITERATIONS = 200000 };

static void test_launch(int *has_started, int is_deferred) {
  int total[1] = {0};
  *has_started = 0;
#pragma omp target enter data map(to : total)
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    while (!__atomic_load_n(has_started, __ATOMIC_RELAXED))
      usleep(100);
    usleep(2000);
#pragma omp target exit data map(from : total)
  } else {
#define KERNEL                                                                                     \
  for (int k = 0; k < ITERATIONS; k++, ++*(volatile int *)total)                                   \
    if (k == 0)                                                                                    \
      __atomic_store_n(has_started, 1, __ATOMIC_RELAXED);
    if (is_deferred) {
#pragma omp target map(total) is_device_ptr(has_started) nowait
      KERNEL
#pragma omp taskwait
    } else {
#pragma omp target map(total) is_device_ptr(has_started)
      KERNEL
    }
  }
  EXPECT_EQ(total[0], ITERATIONS);
}

int main(void) {
  int *has_started = llvm_omp_target_alloc_host(sizeof(int), omp_get_default_device());
  test_launch(has_started, 0);
  test_launch(has_started, 1);
  return failures != 0;
}
