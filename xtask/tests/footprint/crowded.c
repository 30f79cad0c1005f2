// A plain loop and scalar reductions, in a file whose other kernels use much of the runtime.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

void plain(double *a, const double *b, const double *c, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    a[i] = b[i] + 0.4 * c[i];
}

double scalar(const double *a, const double *b, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

double wide_index(const double *a, const double *b, size_t n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (size_t i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

double large_team(const double *a, const double *b, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) thread_limit(1024)
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

__attribute__((noinline)) static int get_thread_index(void) {
  return omp_get_level() + omp_get_thread_num() * omp_get_num_threads();
}

void nests(int *a) {
#pragma omp target parallel
#pragma omp parallel num_threads(2)
  a[omp_get_ancestor_thread_num(1)] = get_thread_index();
}

void mixes(int *a, int n) {
#pragma omp target teams
  {
    omp_set_num_threads(n);
    int *scratch = malloc(n * sizeof(int));
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < n; i++) {
#pragma omp task
      scratch[i] = get_thread_index();
#pragma omp taskwait
#pragma omp critical
      a[0] += scratch[i];
    }
    printf("%d\n", scratch[0]);
    free(scratch);
  }
}

int main(void) { return 0; }
