//! Yields while a lane waits for an OpenMP lock.
//!
//! A *lock region* runs from an acquisition to the points where the thread has released as many locks
//! as it has acquired. If every acquisition is in one, a lane holds locks only while the scheduler
//! runs it. Any other acquisition keeps its name, and so gives its kernel teams of one thread.

use std::collections::HashMap;

use anyhow::Result;
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::symbols;
use ompdevice_ir::{Block, Builder, Call, Function, Module, Opcode, Predicate, Value};

use super::scheduler::{self, YieldPoint};
use super::{Reachability, find_callers, inline_callers};
use crate::Pass;
use crate::lowering::{build_runtime_call, find_runtime_function};

const SET: &str = "omp_set_lock";
const SET_NESTED: &str = "omp_set_nest_lock";
const TEST: &str = "omp_test_lock";
const TEST_NESTED: &str = "omp_test_nest_lock";
const ACQUISITIONS: [&str; 4] = [SET, SET_NESTED, TEST, TEST_NESTED];
const RELEASES: [&str; 2] = ["omp_unset_lock", "omp_unset_nest_lock"];

pub fn yield_in_lock_regions(module: Module) -> Result<()> {
    if find_callers(module, &ACQUISITIONS).is_empty() {
        return Ok(());
    }
    let routines = [&ACQUISITIONS[..], &RELEASES].concat();
    let calls_any =
        |it: Function, names: &[&str]| it.calls().into_iter().any(|it| is_call_of(it, names));
    inline_callers(module, &routines, |call, callee| {
        let is_wrapper = calls_any(callee, &ACQUISITIONS) != calls_any(callee, &RELEASES);
        is_wrapper || calls_any(call.function(), &routines)
    });
    let synchronizing = Reachability::for_synchronization(module);
    for function in find_callers(module, &ACQUISITIONS) {
        // Without optimization, the result of a test reaches its branch through memory and a jump.
        function.run_passes("sroa,simplifycfg")?;
        let calls = function.calls();
        for &call in calls.iter().filter(|&&it| is_call_of(it, &RELEASES)) {
            call.next()
                .expect("a call is no terminator")
                .split_block_before();
        }
        let acquisitions = Vec::from_iter(
            calls
                .into_iter()
                .filter(|&it| is_call_of(it, &ACQUISITIONS)),
        );
        acquisitions
            .iter()
            .for_each(|it| _ = it.split_block_before());
        let regions = Vec::from_iter(
            (acquisitions.iter()).filter_map(|it| find_region(it.block(), &synchronizing)),
        );
        for region in &regions {
            let is_nested = regions.iter().any(|other| other[1..].contains(&region[0]));
            let first_call = region[0].first_instruction();
            if !is_nested && let Some(extracted) = scheduler::extract_region(region) {
                Pass::YieldLaneWaits.emit_remark(
                    first_call,
                    "a lane that waits for this lock yields to the others of its wave",
                );
                replace_acquisitions(extracted)?;
            }
        }
        for call in function.calls() {
            if is_call_of(call, &ACQUISITIONS) {
                Pass::YieldLaneWaits.emit_note(
                    NoteKind::SerialCode,
                    *call,
                    "this lock may be held at a synchronization or at a return, so the kernel's teams have one thread",
                );
            }
        }
    }
    Ok(())
}

fn is_call_of(call: Call, names: &[&str]) -> bool {
    names.contains(&&call.callee_name()[..])
}

/// An acquisition begins `start`, as each begins a block, and each release ends one. Returns the
/// region's blocks, with `start` first.
fn find_region(start: Block, synchronizing: &Reachability) -> Option<Vec<Block>> {
    let (mut blocks, mut lock_counts) = (vec![start], HashMap::from([(start, 0_u32)]));
    let mut index = 0;
    while let Some(&block) = blocks.get(index) {
        index += 1;
        let (mut lock_count, mut success_index) = (lock_counts[&block], None);
        for call in block
            .instructions()
            .into_iter()
            .filter_map(|it| it.as_call())
        {
            if is_call_of(call, &[SET, SET_NESTED]) {
                lock_count += 1;
            } else if is_call_of(call, &[TEST, TEST_NESTED]) {
                success_index = Some(find_success_index(call)?);
            } else if is_call_of(call, &RELEASES) {
                lock_count = lock_count.checked_sub(1)?;
            } else if synchronizing.contains_callee(call) {
                return None;
            }
        }
        if block.terminator().opcode() == Opcode::LLVMRet {
            return None;
        }
        for (edge_index, successor) in block.successors().into_iter().enumerate() {
            let count = lock_count + u32::from(success_index == Some(edge_index));
            match lock_counts.get(&successor) {
                Some(&known_count) if known_count != count => return None,
                None if count > 0 => {
                    lock_counts.insert(successor, count);
                    blocks.push(successor);
                }
                _ => {}
            }
        }
    }
    let is_closed = |block: &Block| {
        block
            .predecessors()
            .iter()
            .all(|it| lock_counts.contains_key(it))
    };
    blocks[1..].iter().all(is_closed).then_some(blocks)
}

/// Returns the successor of the test's block that a thread takes if it has acquired the lock.
fn find_success_index(test: Call) -> Option<usize> {
    let branch = Some(test.block().terminator()).filter(|it| it.is_branch())?;
    let condition = branch.operands()[0];
    Some(usize::from(!is_nonzero_on_success(condition, test)?))
}

/// `None` unless `value` is zero in exactly one of the test's two outcomes.
fn is_nonzero_on_success(value: Value, test: Call) -> Option<bool> {
    let instruction = value.as_instruction()?;
    if value == test.as_value() {
        return Some(true);
    }
    let is_flag = |it: Value| it.get_type().integer_width() == Some(1);
    let (operand, is_inverted) = match (instruction.opcode(), &instruction.operands()[..]) {
        (Opcode::LLVMZExt, &[operand]) => (operand, false),
        // C's `bool` is stored as a byte.
        (Opcode::LLVMTrunc, &[byte]) => {
            let flag = byte.get_operands_if(Opcode::LLVMZExt)?[0];
            (is_flag(flag).then_some(flag)?, false)
        }
        (Opcode::LLVMXor, &[operand, mask])
            if is_flag(operand) && mask.as_integer() == Some(-1) =>
        {
            (operand, true)
        }
        (Opcode::LLVMICmp, &[operand, zero]) if zero.is_null() => match instruction.predicate()? {
            Predicate::LLVMIntNE | Predicate::LLVMIntSGT => (operand, false),
            Predicate::LLVMIntEQ => (operand, true),
            _ => return None,
        },
        _ => return None,
    };
    Some(is_nonzero_on_success(operand, test)? != is_inverted)
}

fn replace_acquisitions(region: Function) -> Result<()> {
    let mut points = Vec::new();
    for call in region.calls() {
        let name = call.callee_name();
        let point = match &name[..] {
            SET => {
                let lock = call.arguments()[0];
                let ticket =
                    build_runtime_call(&Builder::before(*call), symbols::REQUEST_LOCK, &[lock])?;
                YieldPoint::insert_poll_loop(call, symbols::POLL_LOCK, &[lock, ticket.as_value()])?
            }
            SET_NESTED => {
                YieldPoint::insert_poll_loop(call, symbols::TEST_NEST_LOCK, &call.arguments())?
            }
            TEST | TEST_NESTED => {
                let replacement = if name == TEST {
                    symbols::TEST_LOCK
                } else {
                    symbols::TEST_NEST_LOCK
                };
                call.set_callee(find_runtime_function(region.module(), replacement)?);
                // The program may repeat the test until it succeeds.
                let success_index = find_success_index(call).expect("the region has been checked");
                points.push(YieldPoint::Retry(
                    call.block().split_edge(1 - success_index),
                ));
                continue;
            }
            _ => continue,
        };
        call.erase();
        points.push(point);
    }
    scheduler::schedule_lanes(region, &points)
}
