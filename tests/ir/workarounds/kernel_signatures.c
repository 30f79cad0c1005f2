/* A kernel whose parameters differ from the host's arguments is rejected.
; RUN: compile() { clang -fopenmp --offload-arch=gfx90a -nogpulib -fpass-plugin="$PLUGIN" -c "$TEST_FILE" "$@" 2>diagnostics; }; compile -DREWRITTEN && ! compile && check_diagnostics
*/
void scale(int *result, int factor) {
  // CHECK: error: ompdevice: {{.*}} target region {{.*}}_scale_l[[@LINE+1]] {{.*}} `(void)variable;`
#pragma omp target map(result[0 : 1])
  {
#ifdef REWRITTEN
    (void)factor;
#endif
#ifdef __AMDGCN__
    *result = 1;
#else
    int product = factor * 2;
    *result = product;
#endif
  }
}
