/* MapLoopIterations makes teams threads or lane groups, unless the kernel could tell.
; RUN: lower_c_module | check_output IR
; RUN: grep -E 'a team|each team|`simd`' diagnostics | sort -t: -k3n | check_output CHECK --implicit-check-not=remark:
; RUN: without_pass map-loop-iterations lower_c_module >/dev/null; ! grep -E 'a team|each team' diagnostics
*/
int omp_get_team_num(void);

// IR: @{{.*}}_scale_l{{[0-9]+}}_kernel_environment = {{.*}} { i8 0, i8 1, i8 2, i32 1, i32 128,
// IR: @{{.*}}_scale_l{{[0-9]+}}_ompdevice_launch = {{.*}} c"\02\06\80\00"
void scale(int count, int *data) {
  // CHECK: remark: {{.*}}:[[@LINE+1]]:{{.*}} each thread is a team
#pragma omp target teams distribute simd
  for (int i = 0; i < count; i++)
    data[i] *= 2;
}

// Both trip counts are known on entry, although clang globalizes `columns`.
// IR-LABEL: define {{.*}}_sum_rows_l{{[0-9]+}}(
// IR-COUNT-2: call i64 @llvm.umax.i64(i64 0, i64 %
// IR-LABEL: define
void sum_rows(int rows, int columns, int *data, int *sums) {
  // CHECK: remark: {{.*}}:[[@LINE+1]]:{{.*}} or a group of at least 1 lanes
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < columns; j++)
      sum += data[i * columns + j];
    sums[i] = sum;
  }
}

void reverse_rows(int rows, int *data) {
  // CHECK: remark: {{.*}}:[[@LINE+1]]:{{.*}} each team is a block, because of its variables
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    int tile[1000];
#pragma omp parallel for
    for (int j = 0; j < 1000; j++)
      tile[j] = data[i * 1000 + j];
#pragma omp parallel for
    for (int j = 0; j < 1000; j++)
      data[i * 1000 + j] = tile[999 - j];
  }
}

// These teams stay blocks.
void keep_teams(int count, int *data, volatile int *flag) {
  // CHECK: remark: {{.*}}:[[@LINE+1]]:1: one thread runs each team, {{.*}} can observe its teams
#pragma omp target teams distribute
  for (int i = 0; i < count; i++)
    data[i] = omp_get_team_num();
  // CHECK: remark: {{.*}}:[[@LINE+1]]:1: one thread runs each team, {{.*}} has a `num_teams` clause
#pragma omp target teams distribute num_teams(4)
  for (int i = 0; i < count; i++)
    data[i] = i;
  // CHECK: remark: {{.*}}:[[@LINE+1]]:1: one thread runs each team, {{.*}} can observe its teams
#pragma omp target teams distribute
  for (int i = 0; i < count; i++)
    while (*flag < i)
      ;
}

// Threads for a column's elements would scatter the accesses.
void scale_columns(int rows, int columns, int *data) {
#pragma omp target teams distribute parallel for
  for (int j = 0; j < columns; j++)
#pragma omp simd
    for (int i = 0; i < rows; i++)
      data[i * columns + j] *= 2;
}
