//! clang 22 tests whether a `taskloop` is empty only in each task. With an unsigned index, it gives the
//! runtime bounds that have wrapped around, so `grainsize` makes billions of tasks that do nothing.
//!
//! A task reads its lower bound only if the loop is not empty. Otherwise this leaves another value in
//! that field, and the runtime makes no more tasks.

use ompdevice_ir::{Builder, Function, Module, Opcode};

use crate::clang_loops::is_task_body;

/// The parameters of the body of a `taskloop`.
const TASK: usize = 4;
const LOWER_BOUND: usize = 5;
const PARAMETER_COUNT: usize = 11;

pub fn report_empty_loops(module: Module) {
    for function in module.defined_functions() {
        if is_task_body(function) && function.parameters().len() == PARAMETER_COUNT {
            mark_lower_bound(function);
        }
    }
}

fn mark_lower_bound(body: Function) -> Option<()> {
    let (task, lower_bound) = (body.parameters()[TASK], body.parameters()[LOWER_BOUND]);
    let original = body.call_sites().first()?.arguments()[LOWER_BOUND].as_load()?;
    let offset = original.address().as_instruction()?.get_constant_offset()?;
    let spill = lower_bound.user_instructions().first()?.as_store()?;
    let builder = Builder::after(*spill);
    let field = builder.build_byte_offset(task, offset.try_into().ok()?);
    let other = builder.build_binary(
        Opcode::LLVMAdd,
        lower_bound,
        lower_bound.get_type().const_integer(1),
    );
    builder.build_store(other, field);
    for read in spill.address().user_instructions() {
        if read.as_load().is_some() {
            Builder::after(read).build_store(lower_bound, field);
        }
    }
    Some(())
}
