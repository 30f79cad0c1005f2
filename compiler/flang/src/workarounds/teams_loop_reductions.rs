//! flang 22 moves the `reduction` clause of `teams loop` to `teams`. It leaves an array's descriptor
//! inside that construct, and then rejects its own result. This moves the descriptor too.

use crate::mlir::{Builder, Operation};

pub fn hoist_descriptors(module: Operation) {
    for construct in module.find_all("omp.loop") {
        let Some(teams) = construct.parent().filter(|it| it.is("omp.teams")) else {
            continue;
        };
        let variables = construct.operands().into_iter();
        for slot in variables.filter_map(|it| it.get_definition_if("fir.alloca")) {
            let stores = slot.result().users().into_iter();
            for store in stores.filter(|it| it.is("fir.store") && it.parent() == Some(teams)) {
                hoist(store, teams);
            }
        }
    }
}

/// Moves `operation` before `teams`, after the operations that compute its operands.
fn hoist(operation: Operation, teams: Operation) {
    for definition in operation
        .operands()
        .into_iter()
        .filter_map(|it| it.get_definition())
    {
        if definition.parent() == Some(teams) {
            hoist(definition, teams);
        }
    }
    Builder::before(teams).move_operation(operation);
}
