//! Yields in a program's own loop that polls a variable until another thread changes it.
//!
//! The scheduler runs the code between the two synchronizations around the loop, so it has the lanes
//! that took other branches there. A loop that is mistaken for a wait only runs more slowly.

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{AtomicOperation, Block, Function, Instruction, Module, Opcode, Value};

use super::Reachability;
use super::scheduler::{self, YieldPoint};
use crate::Pass;
use crate::lowering::regions::Region;
use crate::natural_loop::{Loop, find_reachable_blocks};

const FLUSH: &str = "__kmpc_flush";

pub fn yield_in_spin_loops(module: Module) -> Result<()> {
    let mut synchronizing = None;
    for function in module.defined_functions() {
        if function.has_attribute(attributes::RUNTIME) || !may_spin(function) {
            continue;
        }
        // Without optimization, the polled value reaches its branch through memory.
        function.run_passes("sroa")?;
        if !find_spin_loops(function).is_empty() {
            let synchronizing =
                synchronizing.get_or_insert_with(|| Reachability::for_synchronization(module));
            for region in list_regions(function, synchronizing) {
                yield_in_region(&region)?;
            }
        }
    }
    Ok(())
}

/// One thread runs a kernel's serial code, so no lane waits for another there.
fn may_spin(function: Function) -> bool {
    let instructions = function.instructions();
    let mut calls = instructions.iter().filter_map(|it| it.as_call());
    instructions
        .iter()
        .any(|&it| is_flush(it) || is_synchronizing_read(it))
        && !calls
            .any(|it| it.callee_name() == symbols::TARGET_INIT || Region::from_call(it).is_some())
}

fn is_flush(instruction: Instruction) -> bool {
    instruction.opcode() == Opcode::LLVMFence
        || instruction
            .as_call()
            .is_some_and(|it| it.callee_name() == FLUSH)
}

/// An atomic or volatile load, or an attempt to take a lock. An update's loop expects a variable.
fn is_synchronizing_read(instruction: Instruction) -> bool {
    match instruction.opcode() {
        Opcode::LLVMLoad => !instruction.is_plain_access(),
        Opcode::LLVMAtomicCmpXchg => instruction.operands()[1].is_constant(),
        _ => instruction.atomic_operation() == Some(AtomicOperation::LLVMAtomicRMWBinOpXchg),
    }
}

/// The instructions of `body` that `value` is computed from.
fn find_sources(value: Value, body: &Loop) -> HashSet<Instruction> {
    let (mut pending, mut sources) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if let Some(instruction) = value.as_instruction().filter(|_| body.defines(value))
            && sources.insert(instruction)
        {
            pending.extend(instruction.operands());
        }
    }
    sources
}

/// A spin loop's exit depends on a read of one address, and it writes nothing else but its stack.
fn find_spin_loops(function: Function) -> Vec<Loop> {
    let is_spin_loop = |body: &Loop| {
        let instructions = body.instructions();
        let has_flush = instructions.iter().any(|&it| is_flush(it));
        let is_poll = |&it: &Instruction| {
            (is_synchronizing_read(it) || has_flush && it.as_load().is_some())
                && find_sources(it.operands()[0], body)
                    .iter()
                    .all(|it| it.as_phi().is_none())
        };
        let exits_on_poll = |block: &Block| {
            block.successors().iter().any(|&it| !body.contains(it))
                && find_sources(block.terminator().operands()[0], body)
                    .iter()
                    .any(is_poll)
        };
        let is_allowed = |&it: &Instruction| match (it.as_store(), it.as_call()) {
            _ if is_flush(it) || is_synchronizing_read(it) => true,
            (Some(store), _) => store
                .address()
                .get_underlying_object()
                .as_alloca()
                .is_some(),
            (_, Some(call)) if call.is_intrinsic() => true,
            _ => !it.may_write_memory(),
        };
        instructions.iter().all(is_allowed) && body.blocks.iter().any(exits_on_poll)
    };
    Vec::from_iter(Loop::find_all(function).into_iter().filter(is_spin_loop))
}

/// Returns the regions that have a spin loop, each with its only entry first.
fn list_regions(function: Function, synchronizing: &Reachability) -> Vec<Vec<Block>> {
    let entry = function.entry_block();
    let last_variable = (entry.instructions().into_iter()).rfind(|it| it.as_alloca().is_some());
    let first = last_variable
        .and_then(|it| it.next())
        .unwrap_or(entry.first_instruction());
    let (mut starts, mut ends) = (vec![first.split_block_before()], Vec::new());
    for instruction in function.instructions() {
        if instruction.opcode() == Opcode::LLVMRet {
            ends.push(instruction.split_block_before());
        } else if instruction
            .as_call()
            .is_some_and(|it| synchronizing.contains_callee(it))
        {
            ends.push(instruction.split_block_before());
            starts.extend(instruction.next().map(|it| it.split_block_before()));
        }
    }
    let (all_blocks, loops) = (function.blocks(), find_spin_loops(function));
    let find_region = |start: Block| {
        // A block that a thread can reach without passing `start` would be a second entry.
        let others = Vec::from_iter(find_reachable_blocks(vec![entry], &[start]));
        let mut members = find_reachable_blocks(vec![start], &[&ends[..], &others].concat());
        while let Some(&joined) = (members.iter()).find(|&&it| {
            it != start && it.predecessors().iter().any(|from| !members.contains(from))
        }) {
            members.remove(&joined);
        }
        let rest = all_blocks
            .iter()
            .copied()
            .filter(|it| *it != start && members.contains(it));
        (loops
            .iter()
            .any(|body| body.blocks.iter().all(|it| members.contains(it))))
        .then(|| Vec::from_iter([start].into_iter().chain(rest)))
    };
    starts.into_iter().filter_map(find_region).collect()
}

fn yield_in_region(blocks: &[Block]) -> Result<()> {
    let Some(function) = scheduler::extract_region(blocks) else {
        return Ok(());
    };
    let mut points = Vec::new();
    for body in find_spin_loops(function) {
        Pass::YieldLaneWaits.emit_remark(
            body.header().terminator(),
            "a lane that spins in this loop yields to the others of its wave",
        );
        for &block in &body.blocks {
            for (index, successor) in block.successors().into_iter().enumerate() {
                if successor == body.header() {
                    points.push(YieldPoint::Retry(block.split_edge(index)));
                }
            }
        }
    }
    scheduler::schedule_lanes(function, &points)
}
