// A member of a library with no kernel, which a kernel in another translation unit calls.
#pragma omp begin declare target
int twice(int value) { return 2 * value; }
#pragma omp end declare target
