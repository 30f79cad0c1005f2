/* clang's callbacks for such a reduction are invalid, so the build stops before the optimizer crashes.
; RUN: ! env -u OMPDEVICE_VERIFY_PASSES clang -fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc --offload-device-only -O2 -gline-tables-only -fpass-plugin="$PLUGIN" -S -emit-llvm "$TEST_FILE" -o /dev/null 2>diagnostics
; RUN: check_diagnostics
CHECK: {{.*}}clang cannot reduce an array whose length is not constant on a GPU
*/
void add_indices(double *sums, int count) {
#pragma omp target teams distribute parallel for reduction(+ : sums[ : count])
  for (int i = 0; i < 13; i++)
    sums[i % count] += i;
}
