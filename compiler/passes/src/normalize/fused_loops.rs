//! For a `distribute parallel for` that has a reduction and no schedule, clang 23 emits only the inner
//! loop, over the whole grid. So the flag that a `lastprivate` variable's copy depends on is never set.
//! This puts the `distribute` loop back. `MapLoopIterations` merges the two again where it can.

use std::iter;

use anyhow::{Context, Result};
use ompdevice_abi::schedule;
use ompdevice_abi::symbols::{self, IndexType, LoopEntry};
use ompdevice_ir::{Builder, Call, Module, Opcode, Predicate, Value};

use crate::clang_loops::{
    CAPTURES_ARGUMENT, REGION_ARGUMENT, SCHEDULE_ARGUMENT, StaticInit, find_calls,
    find_inner_loops, find_stores_within, strip_conversions,
};

pub fn restore_distribute_loops(module: Module) -> Result<()> {
    for fork in module.find_calls(symbols::PARALLEL) {
        let region = (fork.arguments().get(REGION_ARGUMENT)).and_then(|it| it.as_function());
        let mut inits = region.and_then(find_inner_loops).unwrap_or_default();
        inits.retain(|&it| StaticInit(it).get_schedule() == Some(schedule::FUSED_DISTRIBUTE));
        let Some(&first) = inits.first() else {
            continue;
        };
        add_outer_loop(fork, first).with_context(|| {
            let name = fork.function().name();
            format!("a `distribute parallel for` in {name} has an unknown form: add `schedule(static, 1)`")
        })?;
        for init in inits {
            init.set_operand(
                SCHEDULE_ARGUMENT,
                module.const_i32(schedule::STATIC_CHUNKED),
            );
        }
    }
    Ok(())
}

fn add_outer_loop(fork: Call, inner_init: Call) -> Option<()> {
    let (function, module) = (fork.function(), fork.function().module());
    let (_, index_type) = LoopEntry::parse(&inner_init.callee_name())?;
    // The first capture is the lower bound, and clang initializes the loop's four variables in turn.
    let is_first = |address: Value| {
        address
            .as_instruction()
            .is_some_and(|it| it.get_constant_offset() == Some(0))
    };
    let captures = find_stores_within(fork.arguments()[CAPTURES_ARGUMENT]);
    let first_capture = captures.into_iter().find(|it| is_first(it.address()))?;
    let body_start = strip_conversions(first_capture.stored_value()).as_load()?;
    let lower_store = *find_stores_within(body_start.address()).first()?;
    let stores =
        iter::successors(Some(*lower_store), |it| it.next()).filter_map(|it| it.as_store());
    let [lower, upper, stride, last] = Vec::from_iter(stores.take(4).map(|it| it.address()))[..]
    else {
        return None;
    };
    let integer = body_start.get_type();
    let load = |builder: &Builder, variable| builder.build_load(integer, variable).as_value();
    let at_most = match index_type {
        IndexType::I32 | IndexType::I64 => Predicate::LLVMIntSLE,
        IndexType::U32 | IndexType::U64 => Predicate::LLVMIntULE,
    };

    let builder = Builder::before(*body_start);
    let (location, thread) = (fork.arguments()[0], fork.arguments()[1]);
    let context =
        builder.build_call_by_name(thread.get_type(), "__kmpc_global_thread_num", &[location]);
    let loop_arguments = [location, context.as_value()];
    let one = integer.const_integer(1);
    // In an SPMD kernel clang still computes the default length of a chunk.
    let (schedule, chunk) =
        match find_calls(function, |name| name == symbols::GET_BLOCK_SIZE).first() {
            Some(size) => (
                schedule::DISTRIBUTE_CHUNKED,
                builder.build_integer_cast(size.as_value(), integer),
            ),
            None => (schedule::DISTRIBUTE, one),
        };
    let end = load(&builder, upper);
    builder.build_call_by_name(
        module.void_type(),
        &inner_init.callee_name().replace("_for_", "_distribute_"),
        &[
            &loop_arguments[..],
            &[
                module.const_i32(schedule),
                last,
                lower,
                upper,
                stride,
                one,
                chunk,
            ],
        ]
        .concat(),
    );

    let header_end = builder.build_store(end, upper);
    let header = header_end.split_block_before();
    let body = body_start.split_block_before();
    let exit = fork.next()?.split_block_before();
    header.instructions().into_iter().for_each(|it| it.erase());
    let builder = Builder::at_end(header);
    let chunk_end = load(&builder, upper);
    let is_inside = builder.build_compare(at_most, chunk_end, end);
    builder.build_store(builder.build_select(is_inside, chunk_end, end), upper);
    builder.build_branch(
        builder.build_compare(at_most, load(&builder, lower), end),
        body,
        exit,
    );

    let latch = fork.block();
    latch.terminator().erase();
    let builder = Builder::at_end(latch);
    for bound in [lower, upper] {
        let next = builder.build_binary(
            Opcode::LLVMAdd,
            load(&builder, bound),
            load(&builder, stride),
        );
        builder.build_store(next, bound);
    }
    builder.build_jump(header);
    Builder::before(exit.first_instruction()).build_call_by_name(
        module.void_type(),
        "__kmpc_distribute_static_fini",
        &loop_arguments,
    );
    Some(())
}
