//! Has a team update the first bins of an array in shared memory, and add those to the array after
//! the loop. The array's length is unknown, so any other bin is updated directly.

use anyhow::Result;
use ompdevice_abi::symbols;
use ompdevice_ir::{AtomicOperation, Builder, Call, Instruction, Opcode, Predicate, Value};

use super::update::Update;
use crate::Pass;
use crate::lowering::build_runtime_call;
use crate::outlining::make_conditional;

const BIN_COUNT: u64 = 1024;
const BIN_BYTES: u64 = 4;

/// In a longer loop the updates are seldom the limit, and the fewer teams would balance worse.
const MAX_LOOP_INSTRUCTIONS: usize = 100;

/// Only 32-bit integers have atomic instructions in shared memory on every GPU. No access may observe
/// the bins, because a thread cannot apply just its own updates.
pub fn is_histogram(update: &Update) -> bool {
    let array = get_array(update);
    update.atomic.get_type().integer_width() == Some(8 * BIN_BYTES as u32)
        && update.atomic.atomic_operation() != Some(AtomicOperation::LLVMAtomicRMWBinOpSub)
        && update.observers.is_empty()
        && update.loop_instruction_count <= MAX_LOOP_INSTRUCTIONS
        && (array.is_parameter() || array.as_variable().is_some())
}

fn get_array(update: &Update) -> Value {
    update.atomic.operands()[0].get_underlying_object()
}

pub fn privatize(update: &Update, loop_end: Call) -> Result<()> {
    let (atomic, function) = (update.atomic, update.atomic.function());
    let (module, bin_type) = (function.module(), atomic.get_type());
    let bins = module
        .add_shared_variable("histogram", bin_type.array_of(BIN_COUNT), BIN_BYTES as u32)
        .as_value();
    let get_bin =
        |builder: &Builder, array, index| builder.build_element_address(bin_type, array, &[index]);
    let get_number = |builder: &Builder, pointer| {
        builder.build_pointer_cast(
            builder.build_generic_address(pointer),
            module.integer_type(64),
        )
    };

    // Variables must stay in the entry block, so the code begins after the last of them.
    let entry = function.entry_block().instructions();
    let code_start = entry[entry
        .iter()
        .rposition(|it| it.as_alloca().is_some())
        .map_or(0, |it| it + 1)];
    let builder = Builder::before(code_start);
    let array = builder.build_generic_address(get_array(update));
    let misalignment = builder.build_binary(
        Opcode::LLVMAnd,
        get_number(&builder, array),
        module.const_i64(BIN_BYTES as i64 - 1),
    );
    let backward = builder.build_binary(Opcode::LLVMSub, module.const_i64(0), misalignment);
    let array = builder.build_element_address(module.integer_type(8), array, &[backward]);
    build_loop_over_bins(code_start, |position, index| {
        let builder = Builder::before(position);
        builder.build_store(
            update.operator.get_identity(bin_type),
            get_bin(&builder, bins, index),
        );
    })?;
    build_runtime_call(&Builder::before(code_start), symbols::SYNCHRONIZE_TEAM, &[])?;

    build_runtime_call(&Builder::before(*loop_end), symbols::SYNCHRONIZE_TEAM, &[])?;
    build_loop_over_bins(*loop_end, |position, index| {
        let builder = Builder::before(position);
        let total = builder
            .build_load(bin_type, get_bin(&builder, bins, index))
            .as_value();
        update.apply(
            position,
            get_bin(&builder, array, index),
            total,
            module.const_bool(true),
        );
    })?;

    let builder = Builder::before(atomic);
    let offset = builder.build_binary(
        Opcode::LLVMSub,
        get_number(&builder, atomic.operands()[0]),
        get_number(&builder, array),
    );
    let is_private = builder.build_compare(
        Predicate::LLVMIntULT,
        offset,
        module.const_i64((BIN_COUNT * BIN_BYTES) as i64),
    );
    let bin = builder.build_element_address(module.integer_type(8), bins, &[offset]);
    let private_update = builder.build_copy(atomic);
    private_update.set_operand(0, bin);
    make_conditional(private_update, private_update, is_private, true);
    make_conditional(atomic, atomic, is_private, false);
    Pass::CombineAtomics.emit_remark(
        atomic,
        &format!("each team keeps the first {BIN_COUNT} elements of this array in shared memory"),
    );
    Ok(())
}

/// Adds a loop before `position` in which the team's threads divide the bins. `build_body` gets the
/// instruction before which to add its code, and the bin's index.
fn build_loop_over_bins(
    position: Instruction,
    build_body: impl FnOnce(Instruction, Value),
) -> Result<()> {
    let builder = Builder::before(position);
    let first = build_runtime_call(&builder, symbols::GET_THREAD_NUM, &[])?.as_value();
    let step = build_runtime_call(&builder, symbols::GET_TEAM_SIZE, &[])?.as_value();
    let entry = position.block();
    let exit = position.split_block_before();
    let body = entry.split_edge(0);
    body.terminator().erase();
    builder.move_to_end(body);
    // No team has more threads than there are bins.
    let index = builder.build_phi(first.get_type(), &[(first, entry)]);
    let next = builder.build_binary(Opcode::LLVMAdd, index.as_value(), step);
    index.add_incoming(next, body);
    let has_more = builder.build_compare(
        Predicate::LLVMIntULT,
        next,
        builder.module().const_i32(BIN_COUNT as i32),
    );
    build_body(builder.build_branch(has_more, body, exit), index.as_value());
    Ok(())
}
