//! flang 22 compiles an atomic sum of reals, and any atomic `min` or `max`, to a compare-and-swap
//! loop. Under contention only one thread gets through each round. This uses `atomicrmw`, as clang does.
//!
//! It adds none of the metadata that lets AMD's back end assume coarse-grained memory: with unified
//! shared memory, gfx90a would then lose floating-point updates.

use ompdevice_ir::{AtomicOperation, Builder, Instruction, Module, Opcode, Value};

use crate::Pass;
use crate::operator::{Operator, match_selection};

pub fn replace_exchange_loops(module: Module) {
    let instructions = module
        .defined_functions()
        .into_iter()
        .flat_map(|it| it.instructions());
    for exchange in
        Vec::from_iter(instructions.filter(|it| it.opcode() == Opcode::LLVMAtomicCmpXchg))
    {
        replace_loop(exchange);
    }
}

/// The loop is one block, which passes the new value through a temporary.
fn replace_loop(exchange: Instruction) -> Option<()> {
    let block = exchange.block();
    let [_, expected, desired] = exchange.operands()[..] else {
        return None;
    };
    let (old_bits, reload) = (expected.as_phi()?, desired.as_load()?);
    let store = reload
        .previous()?
        .as_store()
        .filter(|it| it.address() == reload.address())?;
    let update = store.stored_value().as_instruction()?;
    let is_old = |value: Value| {
        value == expected
            || value
                .get_operands_if(Opcode::LLVMBitCast)
                .is_some_and(|it| it[0] == expected)
    };
    let (operation, operand) = match_update(update, is_old)?;
    let [exit, repeat] = block.successors()[..] else {
        return None;
    };
    let first_load = old_bits.operands()[0].as_load()?;
    if repeat != block
        || old_bits.block() != block
        || operand
            .as_instruction()
            .is_some_and(|it| it.block() == block)
        || !Operator::supports(operand.get_type())
    {
        return None;
    }

    let builder = Builder::before(first_load.block().terminator());
    let atomic = builder.build_atomic_update_like(exchange, operation, operand);
    let result = builder.build_cast(Opcode::LLVMBitCast, *atomic, expected.get_type());
    block.terminator().erase();
    Builder::at_end(block).build_jump(exit);
    old_bits.replace_with(result);
    for field in exchange.user_instructions() {
        let is_value = field.get_type() == result.get_type();
        field.replace_with(if is_value {
            result
        } else {
            block.function().module().const_bool(true)
        });
    }
    [exchange, *reload, *store]
        .into_iter()
        .for_each(Instruction::erase);
    if first_load.users().is_empty() {
        first_load.erase();
    }
    Pass::Workarounds.emit_remark(
        atomic,
        "replaced a compare-and-swap loop with one atomic operation",
    );
    Some(())
}

fn match_update(
    update: Instruction,
    is_old: impl Fn(Value) -> bool,
) -> Option<(AtomicOperation, Value)> {
    use AtomicOperation::*;
    let &[.., left, right] = &update.operands()[..] else {
        return None;
    };
    let operand = match (is_old(left), is_old(right)) {
        (true, false) => right,
        (false, true) if update.opcode() != Opcode::LLVMFSub => left,
        _ => return None,
    };
    let operation = match (
        update.opcode(),
        match_selection(update),
        operand.get_type().is_integer(),
    ) {
        (Opcode::LLVMFAdd, ..) => LLVMAtomicRMWBinOpFAdd,
        (Opcode::LLVMFSub, ..) => LLVMAtomicRMWBinOpFSub,
        (_, Some(Operator::Min), true) => LLVMAtomicRMWBinOpMin,
        (_, Some(Operator::Min), false) => LLVMAtomicRMWBinOpFMin,
        (_, Some(Operator::Max), true) => LLVMAtomicRMWBinOpMax,
        (_, Some(Operator::Max), false) => LLVMAtomicRMWBinOpFMax,
        _ => return None,
    };
    Some((operation, operand))
}
