//! Reads the structure in which flang passes a loop's body or a region its variables.

use ompdevice_ir::{Call, Instruction, Store, Value};

/// The loads with which a loop's body or a region reads the member at `offset` of its `structure`.
pub fn find_field_loads(structure: Value, offset: u64) -> Vec<Instruction> {
    let fields = structure.users().into_iter();
    (fields.filter(|&it| get_field_offset(it) == Some(offset)))
        .flat_map(Value::user_instructions)
        .collect()
}

pub fn get_field_offset(address: Value) -> Option<u64> {
    address
        .as_instruction()?
        .get_constant_offset()?
        .try_into()
        .ok()
}

/// The stores into `variable` that precede `call` in its block, the last one first.
pub fn find_stores_before(call: Call, variable: Value) -> Vec<Store> {
    let stores =
        std::iter::successors(call.previous(), |it| it.previous()).filter_map(|it| it.as_store());
    stores
        .filter(|it| it.address().get_underlying_object() == variable.get_underlying_object())
        .collect()
}
