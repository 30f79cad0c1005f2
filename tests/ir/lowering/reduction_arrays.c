/* LowerReductions gives a reduction's small array constant indices.
; RUN: lower_c_module >/dev/null; grep 'in registers' diagnostics | check_output CHECK --implicit-check-not=remark:
*/
void sum_groups(int count, int *groups, double *sums) {
#pragma omp target teams distribute parallel for reduction(+ : sums[ : 8])
  for (int i = 0; i < count; i++)
    sums[groups[i]] += i; // CHECK: remark: {{.*}}:[[@LINE]]:
#pragma omp target teams distribute parallel for reduction(+ : sums[ : 100])
  for (int i = 0; i < count; i++)
    sums[groups[i]] += i;
}
