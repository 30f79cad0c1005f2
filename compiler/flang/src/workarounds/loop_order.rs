//! flang 22 rejects `order(concurrent)` on every loop but `simd`. The clause only permits more orders
//! of the iterations, so the loop is right without it.

use crate::mlir::Operation;

pub fn remove_order_clauses(module: Operation) {
    for construct in module.find_any(&["omp.loop", "omp.wsloop", "omp.distribute"]) {
        construct.remove_attribute("order");
        construct.remove_attribute("order_mod");
    }
}
