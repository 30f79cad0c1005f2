/* A task changes its lower bound on entry, and restores it if the loop is not empty.
; RUN: print_c_module | run_unit_stage | check_output
; RUN: print_c_module | without_pass workarounds run_unit_stage | check_output OFF
CHECK: %[[FIELD:.*]] = getelementptr {{.*}}i8, ptr %{{.*}}, i64 40
CHECK: store i64 %{{.*}}, ptr %[[FIELD]]
CHECK: br i1
CHECK: store i64 %{{.*}}, ptr %[[FIELD]]
OFF-NOT: getelementptr {{.*}}i64 40
*/
#pragma omp begin declare target
void clear(int *values, unsigned count) {
#pragma omp taskloop grainsize(4)
  for (unsigned i = 0; i < count; i++)
    values[i] = 0;
}
#pragma omp end declare target
