//! clang 22 describes an array section with gaps, in `target update`, by a list of dimensions. Three
//! things are wrong with what it passes:
//!
//! - The entry's size should be the number of dimensions, but is in bytes unless it is a constant.
//! - The base and the offsets should add up to the first element's address. They leave out members
//!   and subscripts, and each offset is multiplied by its stride. The entry's own pointer, which the
//!   list's address then overwrites, is right.
//! - With `nowait`, the list is on a stack that the deferred task may outlive.

use std::iter;

use ompdevice_ir::{Alloca, Builder, Call, Instruction, Module, Opcode, Store, Value};

use crate::Pass;

const DIMENSION_TYPE: &str = "struct.descriptor_dim";
/// An offset, a count and a stride.
const DIMENSION_BYTES: u64 = 24;
const ALLOCATE_TASK: [&str; 2] = ["__kmpc_omp_target_task_alloc", "__kmpc_omp_task_alloc"];
const TASK_SIZE_ARGUMENT: usize = 3;

pub fn fix_strided_updates(module: Module) {
    if has_updates(module) {
        for list in find_dimension_lists(module) {
            fix_section(module, list);
        }
    }
}

pub fn has_updates(module: Module) -> bool {
    let mut functions = module.functions().into_iter();
    functions.any(|it| it.name().starts_with("__tgt_target_data_update"))
}

pub fn find_dimension_lists(module: Module) -> Vec<Alloca> {
    let is_list = |variable: &Alloca| {
        let element_type = variable.allocated_type().element_type();
        element_type.is_some_and(|it| it.get_struct_name().starts_with(DIMENSION_TYPE))
    };
    (module.defined_functions().into_iter())
        .flat_map(|it| it.entry_block().instructions())
        .filter_map(|it| it.as_alloca())
        .filter(is_list)
        .collect()
}

/// Returns the array that `store` writes, and the index of the element.
fn get_element(store: Store) -> Option<(Value, i64)> {
    match store.address().get_operands_if(Opcode::LLVMGetElementPtr)?[..] {
        [array, _, index] => Some((array, index.as_integer()?)),
        _ => None,
    }
}

/// clang fills each entry's base, pointer, size and mapper in turn, and then the lists, in one block.
fn fix_section(module: Module, list: Alloca) -> Option<()> {
    let list_store = list.users().into_iter().find_map(Value::as_store)?;
    let element = get_element(list_store)?;
    let earlier = iter::successors(list_store.previous(), |it| it.previous());
    let stores = Vec::from_iter(earlier.filter_map(|it| it.as_store()));
    let position = stores
        .iter()
        .position(|&it| get_element(it) == Some(element))?;
    let (first_element, base_store) = (stores[position].stored_value(), *stores.get(position + 1)?);
    (get_element(base_store)?.1 == element.1).then_some(())?;

    base_store.set_operand(0, first_element);
    let list_bytes = list.get_size()?;
    let size_store = stores[position.checked_sub(1)?];
    if size_store.stored_value().get_type().is_integer() {
        size_store.set_operand(0, module.const_i64((list_bytes / DIMENSION_BYTES) as i64));
    }
    let builder = Builder::before(*list_store);
    for offset in (0..list_bytes).step_by(DIMENSION_BYTES as usize) {
        builder.build_store(
            module.const_i64(0),
            builder.build_byte_offset(list.as_value(), offset),
        );
    }
    if let Some(task) = find_task_allocation(*list_store) {
        let task_bytes = task.arguments()[TASK_SIZE_ARGUMENT].as_integer()? as u64;
        task.set_operand(
            TASK_SIZE_ARGUMENT,
            module.const_i64((task_bytes + list_bytes) as i64),
        );
        // The task copies the array of pointers after this.
        let builder = Builder::after(*task);
        let copy = builder.build_byte_offset(task.as_value(), task_bytes);
        builder.build_memcpy(copy, list.as_value(), list_bytes, 8);
        builder.build_store(copy, list_store.address());
    }
    Pass::Workarounds.emit_remark(
        *list_store,
        "corrected the description of a strided section",
    );
    Some(())
}

fn find_task_allocation(start: Instruction) -> Option<Call> {
    let calls = iter::successors(start.next(), |it| it.next()).filter_map(|it| it.as_call());
    calls
        .take_while(|it| !it.callee_name().starts_with("__tgt_target_data_update"))
        .find(|it| ALLOCATE_TASK.contains(&&it.callee_name()[..]))
}
