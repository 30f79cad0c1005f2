//! flang 22 rejects a target region that subscripts a named constant whose lower bound is not 1, since
//! the region refers to the constant's declaration outside it. The same happens to an array's extent
//! if its common block is in a `map` clause. This repeats the declaration or the extent inside.

use std::collections::HashMap;

use crate::mlir::{Builder, Operation, Value};

/// What the declaration of a named constant consists of.
const CONSTANT_OPERATIONS: [&str; 6] = [
    "hlfir.declare",
    "fir.address_of",
    "fir.shape",
    "fir.shape_shift",
    "fir.convert",
    "arith.constant",
];

pub fn redeclare_in_regions(module: Operation) {
    for construct in module.find_all("omp.target") {
        let (builder, mut copies) = (Builder::at_start(construct.body()), HashMap::new());
        for user in construct.descendants() {
            for operand in user.operands() {
                let definition = operand.get_definition();
                if definition.is_some_and(|it| is_repeatable(it) && !it.is_inside(construct))
                    && is_constant(operand)
                {
                    user.replace_operand(operand, copy_definition(builder, operand, &mut copies));
                }
            }
        }
    }
}

fn is_repeatable(definition: Operation) -> bool {
    definition.is("arith.constant")
        || definition
            .print_attribute("fortran_attrs")
            .contains("parameter")
}

fn is_constant(value: Value) -> bool {
    value.get_definition().is_some_and(|it| {
        it.is_any(&CONSTANT_OPERATIONS) && it.operands().into_iter().all(is_constant)
    })
}

fn copy_definition(builder: Builder, value: Value, copies: &mut HashMap<Value, Value>) -> Value {
    if !copies.contains_key(&value) {
        let original = value.get_owner();
        let operands = Vec::from_iter(
            original
                .operands()
                .into_iter()
                .map(|it| copy_definition(builder, it, copies)),
        );
        let copy = builder.build_copy(original);
        operands
            .into_iter()
            .enumerate()
            .for_each(|(index, operand)| copy.set_operand(index, operand));
        copies.extend(original.results().into_iter().zip(copy.results()));
    }
    copies[&value]
}
