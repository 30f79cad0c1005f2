//! clang 22 and flang 22 demand that each `simd` loop be vectorized. A GPU's threads have no vectors
//! to speak of, so LLVM mostly fails to, and warns of that when it compiles and again when it links.
//! Where it succeeds the result may be wrong: clang declares the iterations of `simd` loops and dynamic
//! schedules independent, though they update the same element of a reduction's array or structure.
//! Without either hint, LLVM still vectorizes a loop where it proves that safe and finds it worthwhile.

use ompdevice_ir::Module;

pub fn remove_vectorization_demands(module: Module) {
    for function in module.defined_functions() {
        function.remove_loop_hints("llvm.loop.vectorize.");
        function.remove_loop_hints("llvm.loop.parallel_accesses");
    }
}
