//! Yields while a lane waits for its turn in an `ordered` loop.
//!
//! The scheduler runs the whole loop, so it has every lane that can hold the turn. The runtime gives
//! any other `ordered` loop to one thread.

use anyhow::Result;
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::schedule;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Block, Call, Module, Opcode};

use super::scheduler::{self, YieldPoint};
use super::{Reachability, find_callers, inline_callers};
use crate::Pass;
use crate::natural_loop::find_reachable_blocks;

const BEGIN_BLOCK: &str = "__kmpc_ordered";
const END_ITERATION_PREFIX: &str = "__kmpc_dispatch_fini_";
const END_LOOP: &str = "__kmpc_dispatch_deinit";
const SCHEDULE_ARGUMENT: usize = 2;

pub fn yield_in_ordered_loops(module: Module) -> Result<()> {
    if find_callers(module, &[BEGIN_BLOCK]).is_empty() {
        return Ok(());
    }
    inline_callers(module, &[BEGIN_BLOCK], |_, callee| {
        !callee.calls().into_iter().any(begins_ordered_loop)
    });
    let waiting = Reachability::new(module, |it| it.name() == BEGIN_BLOCK);
    for function in find_callers(module, &[BEGIN_BLOCK]) {
        for init in function
            .calls()
            .into_iter()
            .filter(|&it| begins_ordered_loop(it))
        {
            let Some(body) =
                find_loop(init, &waiting).and_then(|it| scheduler::extract_region(&it))
            else {
                Pass::YieldLaneWaits.emit_note(
                    NoteKind::SerialCode,
                    *init,
                    "this loop may reach an `ordered` block through a call, so it runs on one thread",
                );
                continue;
            };
            let mut points = Vec::new();
            for call in body.calls().into_iter().filter(|&it| waits_for_turn(it)) {
                points.push(YieldPoint::insert_poll_loop(
                    call,
                    symbols::POLL_ORDERED,
                    &call.arguments(),
                )?);
            }
            // Otherwise each lane would run alone from its own turn to its next.
            let passes_turn =
                |it: &Call| it.callee_name() == "__kmpc_end_ordered" || ends_iteration(*it);
            points.extend(
                body.calls()
                    .into_iter()
                    .filter(passes_turn)
                    .map(YieldPoint::insert_regrouping),
            );
            scheduler::schedule_lanes(body, &points)?;
            let number = get_schedule(init).expect("it is ordered") | schedule::YIELDS_TO_LANES;
            init.set_operand(SCHEDULE_ARGUMENT, module.const_i32(number));
            Pass::YieldLaneWaits.emit_remark(
                *init,
                "a lane that waits for its turn in this loop yields to the others of its wave",
            );
        }
    }
    Ok(())
}

fn get_schedule(call: Call) -> Option<i32> {
    let (entry, _) = LoopEntry::parse(&call.callee_name())?;
    let number = call.arguments().get(SCHEDULE_ARGUMENT)?.as_integer()?;
    (entry == LoopEntry::DispatchInit).then_some(number as i32)
}

fn begins_ordered_loop(call: Call) -> bool {
    get_schedule(call).is_some_and(|it| it & !schedule::MODIFIERS > 2 * schedule::ORDERED_OFFSET)
}

fn ends_iteration(call: Call) -> bool {
    call.callee_name().starts_with(END_ITERATION_PREFIX)
}

fn waits_for_turn(call: Call) -> bool {
    call.callee_name() == BEGIN_BLOCK || ends_iteration(call)
}

/// Returns the blocks between `init` and the end of its loop, with their only entry first.
fn find_loop(init: Call, waiting: &Reachability) -> Option<Vec<Block>> {
    let function = init.function();
    let start = init.next()?.split_block_before();
    let mut ends = function.calls();
    ends.retain(|it| it.callee_name() == END_LOOP);
    let ends = Vec::from_iter(ends.into_iter().map(|it| it.split_block_before()));
    let members = find_reachable_blocks(vec![start], &ends);
    let mut blocks = function.blocks();
    blocks.retain(|it| members.contains(it) && *it != start);
    let is_closed = |block: &Block| block.predecessors().iter().all(|it| members.contains(it));
    let is_supported = |block: &Block| {
        let mut calls = block
            .instructions()
            .into_iter()
            .filter_map(|it| it.as_call());
        block.terminator().opcode() != Opcode::LLVMRet
            && calls.all(|it| waits_for_turn(it) || !waiting.contains_callee(it))
    };
    let has_one_entry = blocks.iter().all(is_closed);
    blocks.insert(0, start);
    (has_one_entry && blocks.iter().all(is_supported)).then_some(blocks)
}
