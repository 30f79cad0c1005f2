// Optimised kernels whose workers run the runtime's state machine, and not one that LLVM generated.
// flags: -mllvm -openmp-opt-disable-state-machine-rewrite -mllvm -openmp-opt-disable-spmdization
// flags: -Xoffload-linker --plugin-opt=-openmp-opt-disable-state-machine-rewrite
// flags: -Xoffload-linker --plugin-opt=-openmp-opt-disable-spmdization
// llvm-fails: it rounds teams down to whole warps, and ignores omp_set_max_active_levels
#include "fork_and_join.c"
