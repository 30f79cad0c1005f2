//! Keeps AMD's back end from hoisting code out of the loops that threads divide.
//!
//! A thread runs such a loop only a few times, often once. Yet the back end gives each constant and
//! each copy of an argument a vector register for the whole loop, which can halve the occupancy. It
//! does not hoist into a block that a profile calls much hotter, so this makes the body look cold:
//! it puts a branch that is never taken, but is marked as likely, from the header to the exit.

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::attributes;
use ompdevice_ir::{Builder, Module, Opcode, Predicate, Value};

use crate::Pass;
use crate::natural_loop::{Loop, find_first_non_phi, get_incoming_value, get_phis};

/// A shorter loop needs few registers either way.
const MIN_INSTRUCTIONS: usize = 24;
/// An inner loop may run often, so its body must be long enough to hide what is not hoisted.
const MIN_INNER_INSTRUCTIONS: usize = 200;

/// The back end assumes 32 iterations for each inner loop, and asks for a ratio of 100.
const EXIT_WEIGHT: i32 = 1 << 30;

pub fn limit_machine_hoisting(module: Module) -> Result<()> {
    for kernel in module.defined_functions() {
        if !kernel.has_attribute(attributes::DISTRIBUTES_ITERATIONS)
            || kernel.has_attribute("optnone")
        {
            continue;
        }
        // Then only the exits' phis use what a loop computes.
        kernel.run_passes("lcssa")?;
        let mut loops = Loop::find_outermost(kernel);
        loops.retain(|it| it.instructions().len() >= MIN_INSTRUCTIONS);
        // What stays in the outer loop would move out of this one, whatever the register pressure.
        let mut inner_loops = Loop::find_all(kernel);
        inner_loops.retain(|inner| {
            loops.iter().all(|it| it.header() != inner.header())
                && inner.instructions().len() >= MIN_INNER_INSTRUCTIONS
                && is_divided_among_threads(inner)
        });
        for cold_loop in loops.iter().chain(&inner_loops) {
            if add_likely_exit(cold_loop).is_some() {
                let entry_count =
                    module.create_profile_node("function_entry_count", &[module.const_i64(1)]);
                kernel.set_metadata("prof", entry_count);
            }
        }
    }
    Ok(())
}

/// Whether an index starts from the thread's number, and has a step that is not constant.
fn is_divided_among_threads(candidate: &Loop) -> bool {
    let Some((entry, latch)) = candidate.find_entry_and_latch() else {
        return false;
    };
    get_phis(candidate.header()).into_iter().any(|index| {
        let update = get_incoming_value(index, latch).get_operands_if(Opcode::LLVMAdd);
        let is_stride = |&it: &Value| !it.is_constant() && !candidate.defines(it);
        update.is_some_and(|it| it.iter().any(is_stride))
            && depends_on_thread_id(get_incoming_value(index, entry))
    })
}

fn depends_on_thread_id(value: Value) -> bool {
    let (mut pending, mut visited) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        let Some(instruction) = value.as_instruction().filter(|_| visited.insert(value)) else {
            continue;
        };
        if (instruction.as_call()).is_some_and(|it| it.callee_name() == "llvm.amdgcn.workitem.id.x")
        {
            return true;
        }
        if !instruction.may_read_memory() {
            pending.extend(instruction.operands());
        }
    }
    false
}

fn add_likely_exit(cold_loop: &Loop) -> Option<()> {
    let (entry, latch) = cold_loop.find_entry_and_latch()?;
    let header = cold_loop.header();
    let exit = latch
        .successors()
        .into_iter()
        .find(|&it| !cold_loop.contains(it))?;
    let module = header.function().module();
    let builder = Builder::before(entry.terminator());
    let zero = module.const_i32(0);
    let never = builder.build_compare(
        Predicate::LLVMIntNE,
        builder.build_opaque_copy(zero, "=s,0"),
        zero,
    );
    let body = find_first_non_phi(header).split_block_before();
    header.terminator().erase();
    let branch = Builder::at_end(header).build_branch(never, exit, body);
    let weights = [EXIT_WEIGHT, 1].map(|it| module.const_i32(it));
    branch.set_metadata(
        "prof",
        module.create_profile_node("branch_weights", &weights),
    );
    for phi in get_phis(exit) {
        phi.add_incoming(phi.get_type().const_poison(), header);
    }
    Pass::MapLoopIterations.emit_remark(
        branch,
        "kept the back end from hoisting code out of this loop",
    );
    Some(())
}
