// With the debug flag, a failed bounds check in the runtime has a message. No Fortran source names
// a dimension beyond an array's rank, so this calls it from C.
// flags: -fopenmp-target-debug
// only: amdgpu
// levels: 2
// expect-failure: a check failed in ompdevice's Fortran runtime
// llvm-fails: it has no Fortran runtime
#pragma omp begin declare target
#if defined(__NVPTX__) || defined(__AMDGPU__)
void _FortranAPointerSetBounds(void *descriptor, int dimension, long lower, long upper);
#else
static void _FortranAPointerSetBounds(void *descriptor, int dimension, long lower, long upper) {}
#endif
#pragma omp end declare target

int main(void) {
  static long scalar_descriptor[3];
#pragma omp target map(scalar_descriptor)
  _FortranAPointerSetBounds(scalar_descriptor, 100, 1, 2);
}
