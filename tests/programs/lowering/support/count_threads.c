#pragma omp begin declare target
int count_threads_in_other_unit(void) {
  int thread_count = 0;
#pragma omp parallel
#pragma omp atomic
  thread_count++;
  return thread_count;
}
#pragma omp end declare target
