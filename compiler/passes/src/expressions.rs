//! Recomputes a value at another point, or in another function.

use std::collections::HashMap;

use ompdevice_ir::{Builder, Value};

/// Returns `None` unless `value` is arithmetic that cannot trap, on constants and on `copies`' keys.
pub fn copy_expression(
    builder: &Builder,
    value: Value,
    copies: &mut HashMap<Value, Value>,
) -> Option<Value> {
    if let Some(&copy) = copies.get(&value) {
        return Some(copy);
    }
    let Some(instruction) = value.as_instruction() else {
        return value.is_constant().then_some(value);
    };
    if instruction.may_read_memory() || !instruction.is_speculatable() {
        return None;
    }
    let operands = instruction
        .operands()
        .into_iter()
        .map(|it| copy_expression(builder, it, copies));
    let operands: Vec<_> = operands.collect::<Option<_>>()?;
    let copy = builder.build_copy(instruction);
    operands
        .into_iter()
        .enumerate()
        .for_each(|(index, it)| copy.set_operand(index, it));
    copies.insert(value, *copy);
    Some(*copy)
}
