//! Changes to a function's control flow that several passes make.

use ompdevice_abi::attributes;
use ompdevice_ir::{Block, Builder, Function, Instruction, Value};

/// Moves a single-entry region, whose header is first, to a new function that it then calls.
pub fn extract_function(blocks: &[Block]) -> Option<Function> {
    let function = Block::extract_region(blocks)?;
    // LLVM copies these from the caller.
    [
        "kernel",
        attributes::UNLOWERED_KERNEL,
        "nvvm.maxntid",
        "optnone",
        "noinline",
        "alwaysinline",
    ]
    .into_iter()
    .for_each(|it| function.remove_attribute(it));
    Some(function)
}

/// Runs the code from `first` to `last` only if `condition` has the value `expected`.
pub fn make_conditional(first: Instruction, last: Instruction, condition: Value, expected: bool) {
    let jump = {
        let head = first.block();
        first.split_block_before();
        head.terminator()
    };
    let tail = last
        .next()
        .expect("`last` is no terminator")
        .split_block_before();
    let (then, otherwise) = if expected {
        (first.block(), tail)
    } else {
        (tail, first.block())
    };
    Builder::before(jump).build_branch(condition, then, otherwise);
    jump.erase();
}
