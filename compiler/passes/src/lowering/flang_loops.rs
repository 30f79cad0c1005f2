//! Turns flang's `distribute` loops into ordinary ones. Inlining the runtime's own loop would not do,
//! as that depends on a context which is not yet known.

use anyhow::Result;
use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Function, Opcode, Predicate};

use super::build_runtime_call;

/// Who takes the iterations, round-robin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workers {
    /// Also right for `distribute parallel do` in teams of one thread.
    Teams,
    Threads,
}

/// Replaces `call`, which has no chunk sizes, with a loop that calls `body`.
pub fn expand_distribute_loop(call: Call, body: Function, workers: Workers) -> Result<()> {
    let (function, arguments) = (call.function(), call.arguments());
    let (module, trip_count) = (function.module(), arguments[3]);
    let (word_type, index_type) = (module.integer_type(64), trip_count.get_type());
    let slots = [(); 2].map(|()| Builder::at_entry(function).build_stack_variable(8, 8));
    let builder = Builder::before(*call);
    let limit = builder.build_integer_cast(trip_count, word_type);
    build_runtime_call(
        &builder,
        symbols::BEGIN_CYCLIC_LOOP,
        &[limit, slots[0], slots[1]],
    )?;
    let mut bounds = slots.map(|it| builder.build_load(word_type, it).as_value());
    if workers == Workers::Threads {
        let query = |name| {
            anyhow::Ok(builder.build_integer_cast(
                build_runtime_call(&builder, name, &[])?.as_value(),
                word_type,
            ))
        };
        let team_size = query(symbols::GET_TEAM_SIZE)?;
        let [first, stride] = bounds.map(|it| builder.build_binary(Opcode::LLVMMul, it, team_size));
        let first = builder.build_binary(Opcode::LLVMAdd, first, query(symbols::GET_THREAD_NUM)?);
        bounds =
            [first, stride].map(|it| builder.build_intrinsic("llvm.umin", word_type, &[it, limit]));
    }
    let [first, stride] = bounds.map(|it| builder.build_integer_cast(it, index_type));
    // Comparing with this, and not with `trip_count` after the step, cannot overflow.
    let last_bound = builder.build_binary(Opcode::LLVMSub, trip_count, stride);
    let is_entered = builder.build_compare(Predicate::LLVMIntULT, first, trip_count);

    let (entry, exit) = (call.block(), call.split_block_before());
    let block = function.append_block();
    entry.terminator().erase();
    builder.move_to_end(entry);
    builder.build_branch(is_entered, block, exit);
    builder.move_to_end(block);
    let index = builder.build_phi(index_type, &[(first, entry)]);
    builder.build_call(body, &[index.as_value(), arguments[2]]);
    index.add_incoming(
        builder.build_binary(Opcode::LLVMAdd, index.as_value(), stride),
        block,
    );
    builder.build_branch(
        builder.build_compare(Predicate::LLVMIntULT, index.as_value(), last_bound),
        block,
        exit,
    );
    call.erase();
    Ok(())
}
