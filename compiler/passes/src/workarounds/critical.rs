//! flang 22 sends all lanes of a warp into a `critical` together, where lanes in lock step would wait
//! for each other for ever. This admits them one at a time, as clang does.

use anyhow::{Context, Result};
use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Module, Opcode, Predicate, Value};

pub fn serialize_lanes(module: Module) -> Result<()> {
    let mut entries = symbols::CRITICAL
        .into_iter()
        .flat_map(|name| module.find_calls(name));
    entries.try_for_each(|enter| wrap_in_lane_loop(module, enter))
}

fn wrap_in_lane_loop(module: Module, enter: Call) -> Result<()> {
    // Each construct asks for the thread's number anew, and passes it to both of its calls.
    let mut calls = enter.arguments()[1]
        .users()
        .into_iter()
        .filter_map(Value::as_call);
    // A construct that always stops the program has no end.
    let Some(leave) = calls.find(|it| it.callee_name() == symbols::END_CRITICAL) else {
        return Ok(());
    };
    let (function, start) = (enter.function(), enter.block());
    let (mask_type, id_type) = (module.integer_type(64), module.integer_type(32));
    let body = enter.split_block_before();
    let body_end = leave.block();
    let after = leave
        .next()
        .context("a block ends in a call")?
        .split_block_before();
    let (header, latch) = (function.append_block(), function.append_block());
    start.terminator().erase();
    body_end.terminator().erase();

    let builder = Builder::at_end(start);
    let build_call = |result_type, name, arguments: &[Value]| {
        let call = builder.build_call_by_name(result_type, name, arguments);
        call.add_attribute("convergent");
        call.as_value()
    };
    let lanes = build_call(mask_type, symbols::GET_ACTIVE_LANES, &[]);
    let thread_id = build_call(id_type, symbols::GET_THREAD_ID, &[]);
    let lane = builder.build_binary(
        Opcode::LLVMURem,
        thread_id,
        build_call(id_type, symbols::GET_WARP_SIZE, &[]),
    );
    let own_bit = builder.build_binary(
        Opcode::LLVMShl,
        module.const_i64(1),
        builder.build_integer_cast(lane, mask_type),
    );
    builder.build_jump(header);

    builder.move_to_end(header);
    let waiting = builder.build_phi(mask_type, &[(lanes, start)]);
    let below = builder.build_binary(Opcode::LLVMSub, waiting.as_value(), module.const_i64(1));
    let rest = builder.build_binary(Opcode::LLVMAnd, waiting.as_value(), below);
    let lowest_bit = builder.build_binary(Opcode::LLVMXor, waiting.as_value(), rest);
    builder.build_branch(
        builder.build_compare(Predicate::LLVMIntEQ, lowest_bit, own_bit),
        body,
        latch,
    );

    builder.move_to_end(body_end);
    builder.build_jump(latch);

    builder.move_to_end(latch);
    build_call(module.void_type(), symbols::SYNC_WARP, &[lanes]);
    waiting.add_incoming(rest, latch);
    builder.build_branch(
        builder.build_compare(Predicate::LLVMIntNE, rest, mask_type.const_zero()),
        header,
        after,
    );
    Ok(())
}
