//! Lets a kernel take a result's initial value from its parameters. The result is then only written,
//! and no thread waits for a read of host memory.
//!
//! The host does not know the value of a variable that is present on the device. So one more
//! parameter says whether the words are valid, and otherwise the kernel loads as before.

use ompdevice_ir::{Builder, Instruction, Predicate, Value};

use super::accesses::MemoryAccess;
use crate::natural_loop::find_reachable_blocks;
use crate::outlining::make_conditional;

/// Returns the loads among all `accesses` to an object, if each must see the object's initial value.
///
/// That holds if no store comes before a load of its bytes. In one thread the control flow shows it.
/// Another thread's load could only follow a store through a synchronization after that store.
pub fn find_initial_loads(accesses: &[MemoryAccess]) -> Option<Vec<MemoryAccess>> {
    let (stores, loads): (Vec<MemoryAccess>, Vec<_>) = accesses.iter().partition(|it| it.is_write);
    for store in stores {
        let (start, end) = store.get_range()?;
        let reads_stored_bytes = |later: Instruction| {
            let load = loads.iter().find(|it| it.instruction == later);
            load.is_some_and(|it| it.get_range().is_none_or(|it| it.0 < end && start < it.1))
        };
        let later_blocks = find_reachable_blocks(store.instruction.block().successors(), &[]);
        let mut later = std::iter::successors(store.instruction.next(), |it| it.next())
            .chain(later_blocks.into_iter().flat_map(|it| it.instructions()));
        if later.any(|it| may_synchronize(it) || reads_stored_bytes(it)) {
            return None;
        }
    }
    let are_plain = loads.iter().all(|it| it.instruction.as_load().is_some());
    are_plain.then_some(loads)
}

fn may_synchronize(instruction: Instruction) -> bool {
    match instruction.as_call() {
        Some(call) => {
            call.is_convergent() || call.may_write_memory() && !is_annotation(instruction)
        }
        None => instruction.may_write_memory() && !instruction.is_plain_access(),
    }
}

fn is_annotation(instruction: Instruction) -> bool {
    let name = instruction.as_call().map(|it| it.callee_name());
    name.is_some_and(|it| it == "llvm.assume" || it.starts_with("llvm.lifetime."))
}

/// Each of `loads` is about to read the parameters. Where `has_words` is zero, its users get a load
/// from `object` instead.
pub fn load_missing_words(
    object: Value,
    loads: &[MemoryAccess],
    stores: &[Instruction],
    has_words: Value,
) {
    for group in group_adjacent_loads(loads, stores) {
        let (start, head) = (group[0].instruction, group[0].instruction.block());
        let builder = Builder::before(start);
        let zero = has_words.get_type().const_zero();
        let is_missing = builder.build_compare(Predicate::LLVMIntEQ, has_words, zero);
        let originals = Vec::from_iter(group.iter().map(|load| {
            let offset = load.offset.expect("the mask has the load's words") as u64;
            let pointer_type = load.instruction.operands()[0].get_type();
            let base = builder.build_pointer_cast(object, pointer_type);
            let address = builder.build_byte_offset(base, offset);
            let original = builder.build_copy(load.instruction);
            original.set_operand(0, address);
            original
        }));
        let first = is_missing.as_instruction().and_then(|it| it.next());
        let (first, last) = first.zip(start.previous()).expect("a group has a load");
        make_conditional(first, last, is_missing, true);
        for (load, original) in group.iter().map(|it| it.instruction).zip(originals) {
            // As an operand of the phi, a word would take a register through the code before it.
            let incoming = [
                (*original, last.block()),
                (load.get_type().const_poison(), head),
            ];
            let loaded = Builder::before(start).build_phi(load.get_type(), &incoming);
            let users = load.user_instructions();
            let value = Builder::after(load).build_select(is_missing, loaded.as_value(), *load);
            users
                .into_iter()
                .for_each(|it| it.replace_operand(*load, value));
        }
    }
}

/// Only the object's own `stores`, to other bytes, come between the loads of a group. They can then be
/// made together, and wait for memory once.
fn group_adjacent_loads(loads: &[MemoryAccess], stores: &[Instruction]) -> Vec<Vec<MemoryAccess>> {
    let mut groups = vec![Vec::new()];
    for instruction in loads[0].instruction.function().instructions() {
        if let Some(&load) = loads.iter().find(|it| it.instruction == instruction) {
            groups.last_mut().expect("there is a group").push(load);
        } else if instruction.is_terminator()
            || instruction.may_write_memory() && !stores.contains(&instruction)
        {
            groups.push(Vec::new());
        }
    }
    groups.retain(|it| !it.is_empty());
    groups
}
