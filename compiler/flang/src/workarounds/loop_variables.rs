//! The variable of a `loop` construct is `lastprivate`. flang 22 makes it `private`.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};

/// The operand segment of `omp.loop`, whose region has an argument for each of its operands first.
const PRIVATE: usize = 0;

pub fn assign_final_values(module: Operation) {
    // Every thread of a team would assign a shared variable, so this is only for serial code.
    let is_serial = |construct: &Operation| {
        !construct
            .ancestors()
            .any(|it| it.is_any(&["omp.teams", "omp.parallel"]))
    };
    for construct in module.find_all("omp.loop").into_iter().filter(is_serial) {
        let nest = construct.body().operations()[0];
        let (bounds, indices) = (nest.operands(), nest.body().arguments());
        let builder = Builder::after(construct);
        for (original, copy) in construct
            .get_segment(PRIVATE)
            .into_iter()
            .zip(construct.body().arguments())
        {
            let level = indices
                .iter()
                .position(|&index| is_assigned_to(index, copy));
            if let Some(level) = level.filter(|_| {
                original
                    .users()
                    .iter()
                    .any(|it| it.is_any(&["fir.load", "fir.call"]))
            }) {
                let [lower, upper, step] =
                    [0, 1, 2].map(|list| bounds[list * indices.len() + level]);
                let [lower, upper, step] =
                    [lower, upper, step].map(|it| builder.build_convert(it, "index"));
                let distance = builder.build_binary(
                    "arith.muli",
                    builder.build_trip_count(lower, upper, step),
                    step,
                );
                let last = builder.build_binary("arith.addi", lower, distance);
                builder.build_store(
                    builder.build_convert(last, &fir::get_pointee_type(original).to_string()),
                    original,
                );
            }
        }
    }
}

fn is_assigned_to(index: Value, variable: Value) -> bool {
    index.users().into_iter().any(|user| match user.name() {
        "fir.convert" => is_assigned_to(user.result(), variable),
        "hlfir.assign" => user.operands()[1]
            .get_definition_if("hlfir.declare")
            .is_some_and(|it| it.operands()[0] == variable),
        _ => false,
    })
}
