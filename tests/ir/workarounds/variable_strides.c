/* A variable stride in `target update` stops the build. A named constant does not.
; RUN: for kind in int const; do clang -fopenmp -fopenmp-version=52 --offload-arch=gfx90a -nogpulib -nogpuinc --offload-host-only -O2 -Xclang -disable-llvm-passes -DKIND_$kind -S -emit-llvm "$TEST_FILE" -o $kind.ll; done
; RUN: if run_unit_stage <int.ll; then false; fi; check_diagnostics CHECK
; RUN: run_unit_stage <const.ll
*/
#ifdef KIND_int
int step = 3;
#else
enum { step = 3 };
#endif

void update(int *values, int *others) {
#pragma omp target update to(others[0 : 4 : 2])
  // CHECK: ignores a stride in `target update` {{.*}}`step` at line [[@LINE+1]]
#pragma omp target update from(values[0 : 4 : step])
}
