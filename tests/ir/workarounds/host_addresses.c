/* A call through a pointer looks its target up, but only in a program that has an `indirect` function.
; RUN: lower_c_module | check_output; check_diagnostics REMARK
; RUN: without_pass workarounds run_link_stage <unit.bc | check_output OFF
; RUN: sed '/^#pragma.*indirect$/s/ indirect$//' "$TEST_FILE" >plain.c; TEST_FILE=plain.c lower_c_module | check_output OFF
*/
// REMARK: translates a host address of an indirect function
// CHECK: call {{.*}} @__llvm_omp_indirect_call_lookup(
// OFF-NOT: call {{.*}} @__llvm_omp_indirect_call_lookup(
int triple(int value) { return 3 * value; }
#pragma omp declare target enter(triple) indirect

void apply(int (*function)(int), int *value) {
#pragma omp target firstprivate(function)
  *value = function(*value);
}
