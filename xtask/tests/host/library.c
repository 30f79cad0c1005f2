// A shared library with a kernel, and with -DLOADER a program without OpenMP that loads it twice.
#ifdef LOADER
#include <dlfcn.h>

int main(int argc, char **argv) {
  for (int factor = 1; factor <= 2; factor++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    int (*add_multiples)(int) = dlsym(library, "add_multiples");
    if (add_multiples(factor) != 45 * factor || dlclose(library))
      return 1;
  }
}
#else
int add_multiples(int factor) {
  struct { int factor; } scale = {factor};
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) firstprivate(scale)
  for (int i = 0; i < 10; i++)
    sum += scale.factor * i;
  return sum;
}
#endif
