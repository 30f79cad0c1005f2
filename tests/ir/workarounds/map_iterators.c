/* An iterator in a map or motion clause stops the build. One in `depend` does not.
; RUN: for clause in MAP UPDATE MAPPER NONE; do clang -fopenmp -fopenmp-version=52 --offload-arch=gfx90a -nogpulib -nogpuinc --offload-host-only -O2 -Xclang -disable-llvm-passes -D$clause -S -emit-llvm "$TEST_FILE" -o $clause.ll; done
; RUN: for clause in MAP UPDATE MAPPER; do if run_unit_stage <$clause.ll; then false; fi; check_diagnostics CHECK; done
; RUN: run_unit_stage <NONE.ll
; RUN: without_pass workarounds run_unit_stage <MAP.ll
*/
void wait_for_rows(int **rows, int count) {
#pragma omp task depend(iterator(i = 0 : count), in : rows[i])
  ;
#pragma omp target update to(rows[0][0 : count])
}

#ifdef MAP
void map_rows(int **rows, int count) {
  // CHECK: map_iterators.c:[[@LINE+1]]: clang 22 ignores the range of an `iterator` modifier
#pragma omp target enter data \
    map(iterator(i = 0 : count), to : rows[i][0 : 1])
}
#elif defined(UPDATE)
void update_elements(int *values, int count) {
#pragma omp target update to(iterator(i = 0 : count) : values[i])
}
#elif defined(MAPPER)
struct Table { int *rows[4]; };
#pragma omp declare mapper(struct Table t) map(t) map(iterator(i = 0 : 4), to : t.rows[i][0 : 1])
void map_table(struct Table table) {
#pragma omp target enter data map(to : table)
}
#endif
