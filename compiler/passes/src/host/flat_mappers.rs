//! `RemoveFlatMappers`: flang gives each derived type a mapper, which lists every component of every
//! element at every construct. For a type without pointer or allocatable components, mapping the
//! array as plain memory has the same effect, and takes one copy.

use std::collections::HashMap;

use ompdevice_abi::maps::MapType;
use ompdevice_ir::{Function, Module, Opcode};

use crate::Pass;

pub fn remove_flat_mappers(module: Module) {
    let mut results = HashMap::new();
    for mapper in module.defined_functions() {
        if !is_flat(mapper, &mut results) {
            continue;
        }
        // A construct stores it in its list of mappers. Another type's mapper still calls it.
        for user in mapper.user_instructions() {
            if user.as_store().is_some() {
                user.replace_operand(mapper.as_value(), module.pointer_type().const_zero());
                Pass::RemoveFlatMappers.emit_remark(
                    user,
                    "the derived type has no pointer or allocatable component, so it is mapped whole",
                );
            }
        }
    }
}

fn is_flat(mapper: Function, results: &mut HashMap<Function, bool>) -> bool {
    let name = mapper.name();
    if !name.starts_with(".omp_mapper.") || !name.ends_with("_omp_default_mapper") {
        return false;
    }
    if let Some(&result) = results.get(&mapper) {
        return result;
    }
    // A recursive type finds this.
    results.insert(mapper, false);
    let mut has_components = false;
    for instruction in mapper.instructions() {
        let is_allowed = match instruction.as_call() {
            Some(call) if call.callee_name() == "__tgt_push_mapper_component" => true,
            Some(call) if call.callee_name() == "__tgt_mapper_num_components" => true,
            Some(call) => call.callee().is_some_and(|it| is_flat(it, results)),
            // Each component's map type is a constant, plus the index of its parent.
            None if instruction.opcode() == Opcode::LLVMAdd
                && let Some(bits) = instruction.operands()[0].as_integer() =>
            {
                let map_type = MapType::from_bits_retain(bits as u64);
                has_components |= map_type.get_parent().is_some();
                is_generated_for_plain_data(map_type)
            }
            // A component's descriptor would be read.
            None => !instruction.may_read_memory(),
        };
        if !is_allowed {
            return false;
        }
    }
    results.insert(mapper, has_components);
    has_components
}

/// A mapper that the program declares has the same name, but its components are not implicit.
fn is_generated_for_plain_data(map_type: MapType) -> bool {
    let expected = match map_type.get_parent() {
        Some(_) => MapType::TO | MapType::FROM | MapType::IMPLICIT,
        None => MapType::empty(),
    };
    map_type - MapType::MEMBER_OF - MapType::TARGET_PARAM == expected
}
