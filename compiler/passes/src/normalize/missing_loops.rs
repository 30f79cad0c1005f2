//! If a `teams loop` has a reduction and gets no parallel region, as when its body has a call, clang 23
//! emits the body with no loop around it. This adds the `distribute` loop.

use anyhow::{Context, Result};
use ompdevice_abi::{schedule, symbols};
use ompdevice_ir::{Block, Builder, Call, Instruction, Module, Opcode, Predicate, Store, Value};

use crate::clang_loops::find_loads;

pub fn add_missing_loops(module: Module) -> Result<()> {
    for reduction in module.find_calls(symbols::CROSS_TEAM_REDUCE) {
        let function = reduction.function();
        let stores = function
            .instructions()
            .into_iter()
            .filter_map(|it| it.as_store());
        let stores = Vec::from_iter(stores);
        if let Some(&variables) = stores.array_windows().find(|it| begins_missing_loop(it)) {
            add_loop(variables, reduction).with_context(|| {
                let name = function.name();
                format!(
                    "clang emits no loop for the `teams loop` in {name}: write `teams distribute`"
                )
            })?;
        }
    }
    Ok(())
}

/// Whether `variable` is a local that only instructions with `opcode` access.
fn has_only_accesses(variable: Value, opcode: Opcode) -> bool {
    let is_allowed = |user: Instruction| {
        user.opcode() == opcode || user.as_call().is_some_and(Call::is_intrinsic)
    };
    variable.strip_pointer_casts().as_alloca().is_some()
        && variable.user_instructions().into_iter().all(is_allowed)
}

/// Whether the stores initialize a loop's bounds, stride and flag, of which the first three are unused.
fn begins_missing_loop(stores: &[Store; 4]) -> bool {
    matches!(
        stores.map(|it| it.stored_value().as_integer()),
        [Some(0), _, Some(1), Some(0)]
    ) && stores[..3]
        .iter()
        .all(|it| has_only_accesses(it.address(), Opcode::LLVMStore))
}

/// Returns the block after the body. It tests the flag, or else it leads straight to `reduction`.
fn find_exit(last: Value, reduction: Call) -> Option<Block> {
    let end = reduction.block();
    // The test of whether the loop has any iteration also branches to `end`.
    let mut predecessors = end.predecessors().into_iter();
    let exit = match find_loads(last).first() {
        Some(load) => load.block(),
        None if end.predecessors().len() == 1 => end,
        None => predecessors.find(|it| it.successors().len() == 1)?,
    };
    matches!(exit.predecessors()[..], [latch] if latch.successors().len() == 1).then_some(exit)
}

fn add_loop(stores: [Store; 4], reduction: Call) -> Option<()> {
    let (function, module) = (reduction.function(), reduction.function().module());
    let [lower, upper, stride, last] = stores.map(|it| it.address());
    let integer = stores[0].stored_value().get_type();
    // The body begins by reading the index, which nothing writes.
    let later = function
        .instructions()
        .into_iter()
        .skip_while(|&it| it != *stores[3]);
    let mut loads = later.filter_map(|it| it.as_load());
    let Some(body_start) = loads.find(|it| has_only_accesses(it.address(), Opcode::LLVMLoad))
    else {
        // The stores are the program's own.
        return Some(());
    };
    let index = body_start.address();
    let exit = find_exit(last, reduction)?;
    let load = |builder: &Builder, variable| builder.build_load(integer, variable).as_value();
    let one = integer.const_integer(1);

    let builder = Builder::before(*body_start);
    let location = reduction.arguments()[0];
    let context = builder.build_call_by_name(
        module.integer_type(32),
        "__kmpc_global_thread_num",
        &[location],
    );
    let context = context.as_value();
    let end = load(&builder, upper);
    builder.build_call_by_name(
        module.void_type(),
        &format!(
            "__kmpc_distribute_static_init_{}u",
            module.get_size(integer)
        ),
        &[
            location,
            context,
            module.const_i32(schedule::DISTRIBUTE),
            last,
            lower,
            upper,
            stride,
            one,
            one,
        ],
    );
    let chunk_end = load(&builder, upper);
    let is_inside = builder.build_compare(Predicate::LLVMIntULE, chunk_end, end);
    builder.build_store(builder.build_select(is_inside, chunk_end, end), upper);
    builder.build_store(load(&builder, lower), index);
    let current = builder.build_load(integer, index);
    let is_running = builder.build_compare(
        Predicate::LLVMIntULE,
        current.as_value(),
        load(&builder, upper),
    );
    let header = current.split_block_before();
    let body = body_start.split_block_before();

    let latch = exit.predecessors()[0];
    latch.terminator().erase();
    let builder = Builder::at_end(latch);
    builder.build_store(
        builder.build_binary(Opcode::LLVMAdd, load(&builder, index), one),
        index,
    );
    builder.build_jump(header);
    header.terminator().erase();
    Builder::at_end(header).build_branch(is_running, body, exit);
    Builder::before(exit.first_instruction()).build_call_by_name(
        module.void_type(),
        "__kmpc_distribute_static_fini",
        &[location, context],
    );
    Some(())
}
