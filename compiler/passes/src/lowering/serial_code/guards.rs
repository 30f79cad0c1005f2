//! Emits the guards, broadcasts and barriers of a plan.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Instruction, Predicate, Value};

use super::plan::{Plan, Segment};
use crate::lowering::build_runtime_call;
use crate::outlining::make_conditional;

pub fn emit(plan: &Plan, entry_call: Call, barriers: &HashSet<Instruction>) -> Result<()> {
    let kernel = entry_call.function();
    let builder = Builder::after(*entry_call);
    let thread_id = build_runtime_call(&builder, symbols::GET_MEMBER_ID, &[])?;
    let is_main = builder.build_compare(
        Predicate::LLVMIntEQ,
        thread_id.as_value(),
        kernel.module().const_i32(0),
    );
    let steps = plan.blocks.iter().flat_map(|(_, steps)| steps);
    for step in steps.filter(|step| barriers.contains(&step.first)) {
        build_barrier(&Builder::before(step.first))?;
    }
    for segment in &plan.segments {
        emit_segment(segment, is_main)?;
    }
    let exit = kernel.append_block();
    Builder::at_end(exit).build_return_void();
    for &jump in &plan.exits {
        let target = jump.block().successors()[0];
        Builder::before(jump).build_branch(is_main, target, exit);
        jump.erase();
    }
    Ok(())
}

fn build_barrier(builder: &Builder) -> Result<()> {
    build_runtime_call(builder, symbols::SYNCHRONIZE_MEMBERS, &[]).map(drop)
}

fn emit_segment(segment: &Segment, is_main: Value) -> Result<()> {
    let (first, last) = (
        segment.instructions[0],
        segment.instructions[segment.instructions.len() - 1],
    );
    let (head, module) = (first.block(), first.function().module());
    make_conditional(first, last, is_main, true);
    let guarded = first.block();
    let continuation = guarded.successors()[0].first_instruction();

    // What stands for each result after the guard.
    let mut replacements: HashMap<Instruction, Value> = HashMap::new();
    let builder = Builder::before(continuation);
    let needed: HashSet<_> = segment
        .broadcasts
        .iter()
        .chain(&segment.recomputations)
        .collect();
    let is_used_outside = |it: &Instruction| {
        it.user_instructions()
            .iter()
            .any(|user| user.block() != guarded)
    };
    for &instruction in segment
        .instructions
        .iter()
        .filter(|it| !needed.contains(it) && is_used_outside(it))
    {
        let value_type = instruction.get_type();
        let phi = builder.build_phi(value_type, &[(value_type.const_poison(), head)]);
        replace_outside_uses(instruction, phi.as_value());
        phi.add_incoming(instruction.as_value(), guarded);
    }
    if !segment.broadcasts.is_empty() {
        build_barrier(&builder)?;
    }
    for &instruction in &segment.broadcasts {
        let value_type = instruction.get_type();
        let slot = module
            .add_shared_variable("broadcast", value_type, module.get_alignment(value_type))
            .as_value();
        Builder::before(guarded.terminator()).build_store(instruction.as_value(), slot);
        replacements.insert(instruction, builder.build_load(value_type, slot).as_value());
    }
    for &instruction in &segment.recomputations {
        replacements.insert(instruction, builder.build_copy(instruction).as_value());
    }
    for instruction in segment.broadcasts.iter().chain(&segment.recomputations) {
        replace_outside_uses(*instruction, replacements[instruction]);
    }
    Ok(())
}

fn replace_outside_uses(instruction: Instruction, replacement: Value) {
    for user in instruction.user_instructions() {
        if user.block() != instruction.block() {
            user.replace_operand(instruction.as_value(), replacement);
        }
    }
}
