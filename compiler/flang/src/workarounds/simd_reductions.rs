//! On `do simd`, the `simd` part of a reduction should end in the thread's copy. For an array, flang 22
//! gives it a new descriptor of the original, on which the threads then race.

use crate::mlir::Operation;

const RECIPES: &str = "reduction_syms";

pub fn reduce_into_thread_copies(module: Operation) {
    for inner in module.find_all("omp.simd") {
        let count = inner.get_array_attribute(RECIPES).len();
        let Some(outer) = inner
            .parent()
            .filter(|it| it.is("omp.wsloop") && it.get_array_attribute(RECIPES).len() == count)
        else {
            continue;
        };
        // Both have the same list items, which come last among the operands and the arguments.
        let (copies, first) = (outer.body().arguments(), inner.operands().len() - count);
        for (index, &copy) in copies[copies.len() - count..].iter().enumerate() {
            inner.set_operand(first + index, copy);
        }
    }
}
