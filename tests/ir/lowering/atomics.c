/* CombineAtomics defers an update unless something could observe that.
; RUN: lower_c_module >/dev/null; grep 'each team' diagnostics | sort -t: -k3n | check_output CHECK --implicit-check-not=remark:
; RUN: without_pass combine-atomics lower_c_module >/dev/null; ! grep 'each team' diagnostics
*/
void combine(int count, int *data, double *sum, int *bins) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    *sum += data[i]; // CHECK: remark: {{.*}}:[[@LINE]]:{{.*}} makes this atomic update once
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    bins[data[i]]++; // CHECK: remark: {{.*}}:[[@LINE]]:{{.*}} keeps the first 1024 elements
  }
}

void keep(int count, int *data, int *total, int *bins) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) {
#pragma omp atomic capture
    data[i] = ++*total;
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    *total += 1;
#pragma omp atomic write release
    data[i] = 1;
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    bins[i]++;
    data[i] = data[i + count];
  }
}
