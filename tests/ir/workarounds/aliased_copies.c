/* A reduction of a globalized variable gets a private copy. Two forms that cannot are rejected.
; RUN: print_c_module | without_pass deglobalize,map-loop-iterations run_unit_stage | check_output
; RUN: check_diagnostics REMARK --implicit-check-not=separated
; RUN: ! print_c_module -DPOINTER_SECTION | run_unit_stage && check_diagnostics SECTION
; RUN: ! print_c_module -DSCAN | run_unit_stage && check_diagnostics SCAN
*/
#pragma omp begin declare target
void use(void *);

// CHECK-LABEL: @reduce(
// CHECK: [[COPY:%.*]] = alloca [4 x i8]
// CHECK: [[SUM:%.*]] = call {{.*}} @__kmpc_alloc_shared(i64 4)
// CHECK: store i32 5, ptr [[SUM]]
// CHECK: store i32 0, ptr [[COPY]]
// CHECK: store i32 {{%.*}}, ptr [[COPY]]
// CHECK: load i32, ptr [[SUM]]
// CHECK-NEXT: load i32, ptr [[COPY]]
// CHECK-NEXT: add
// CHECK-NEXT: store i32 {{%.*}}, ptr [[SUM]]
void reduce(void) {
  int sum = 5;
  // REMARK: :[[@LINE+1]]:{{.*}} separated a private copy from its original
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < 8; i++)
    sum += i;
  use(&sum);
}

void double_after_loop(int *data) {
  int value = 0;
#pragma omp simd lastprivate(value)
  for (int i = 0; i < 8; i++)
    value = data[i];
  value = value + value;
  use(&value);
}

#ifdef POINTER_SECTION
void reduce_section(int *bins) {
  use(&bins);
  // SECTION: error: ompdevice: {{.*}}.c:[[@LINE+1]]: {{.*}} copy the pointer to a new variable
#pragma omp simd reduction(+ : bins[0 : 3])
  for (int i = 0; i < 8; i++)
    bins[i % 3]++;
}
#endif

#ifdef SCAN
void scan(int *sums) {
  int sum = 0;
  use(&sum);
  // SCAN: error: ompdevice: {{.*}}.c:[[@LINE+1]]: {{.*}} scan a new variable
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 0; i < 8; i++) {
    sums[i] = sum;
#pragma omp scan exclusive(sum)
    sum += i;
  }
}
#endif
#pragma omp end declare target
