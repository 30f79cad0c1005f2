// A CUDA driver that lacks the functions that libomptarget needs, or else a program that offloads.
#ifdef DRIVER
int cuInit(unsigned flags) { return 0; }
#else
int main(void) {
  int value = 1;
#pragma omp target map(value)
  value = 0;
  return value;
}
#endif
