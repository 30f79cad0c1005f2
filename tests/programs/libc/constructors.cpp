// libomptarget runs constructors and destructors before and after the host library serves an image.
// expect-output: constructed 7
// expect-output: launched 7
// expect-output: destroyed 7
// levels: 2
// llvm-fails: it has no printf on AMD
#include <cstdio>
#include <cstdlib>

#pragma omp begin declare target device_type(nohost)
struct Resource {
  int *value = static_cast<int *>(malloc(sizeof(int)));
  Resource() { printf("constructed %d\n", *value = 7); }
  ~Resource() {
    printf("destroyed %d\n", *value);
    free(value);
  }
};
static Resource resource;
#pragma omp end declare target

int main() {
#pragma omp target
  {
#if defined(__NVPTX__) || defined(__AMDGPU__)
    printf("launched %d\n", *resource.value);
#endif
  }
}
