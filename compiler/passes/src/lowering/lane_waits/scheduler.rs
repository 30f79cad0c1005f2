//! Turns a function into a loop that runs each of a wave's lanes until it yields or returns.

use anyhow::Result;
use ompdevice_ir::{Block, Builder, Call, Function, Opcode, Predicate, Value};

use crate::lowering::build_runtime_call;

/// A block that only jumps to the point where a lane resumes.
#[derive(Clone, Copy)]
pub enum YieldPoint {
    /// The lane resumes in the next round.
    Retry(Block),
    /// The lane resumes after a round in which no other lane has reached such a point, so lanes
    /// that come one at a time continue together.
    Regroup(Block),
}

impl YieldPoint {
    /// Has a lane call the runtime's `poll` before `wait`, and yield until the result is not zero.
    pub fn insert_poll_loop(wait: Call, poll: &str, arguments: &[Value]) -> Result<Self> {
        let header = wait.split_block_before();
        let (continuation, retry) = (wait.split_block_before(), wait.function().append_block());
        let jump = header.terminator();
        let builder = Builder::before(jump);
        let result = build_runtime_call(&builder, poll, arguments)?.as_value();
        let zero = result.get_type().const_zero();
        let is_ready = builder.build_compare(Predicate::LLVMIntNE, result, zero);
        builder.build_branch(is_ready, continuation, retry);
        builder.move_to_end(retry);
        builder.build_jump(header);
        jump.erase();
        Ok(Self::Retry(retry))
    }

    pub fn insert_regrouping(previous: Call) -> Self {
        let next = previous.next().expect("a call is no terminator");
        let block = next.split_block_before();
        next.split_block_before();
        Self::Regroup(block)
    }
}

/// The values of a lane's state. Those of the yield points follow.
const FINISHED: i32 = 0;
const NOT_STARTED: i32 = 1;

/// Each lane still takes the same path through `function`'s own blocks, so only their interleaving
/// changes. The ballot that ends a round is convergent, so the optimizer keeps it in one block.
pub fn schedule_lanes(function: Function, points: &[YieldPoint]) -> Result<()> {
    let module = function.module();
    // A value must be in memory while its definition does not dominate its uses.
    function.run_passes("reg2mem")?;
    let blocks = function.blocks();
    let entry = function.entry_block();
    let first = (entry.instructions().into_iter()).rfind(|it| it.as_alloca().is_some());
    let start = (first.and_then(|it| it.next()))
        .unwrap_or(entry.first_instruction())
        .split_block_before();
    let [header, latch, exit] = [(); 3].map(|()| function.append_block());

    let builder = Builder::before(entry.terminator());
    let (word, flag) = (module.integer_type(32), module.integer_type(1));
    let has_result = function.return_type() != module.void_type();
    let result_type = if has_result {
        function.return_type()
    } else {
        word
    };
    let [state, has_arrived, any_has_arrived, result] =
        [word, flag, flag, result_type].map(|it| builder.build_alloca(it, 8).as_value());
    let load = |loaded_type, address| builder.build_load(loaded_type, address).as_value();
    let suspend = |next_state| {
        builder.build_store(module.const_i32(next_state), state);
        builder.build_jump(latch);
    };
    let replace_terminator = |block: Block| {
        let terminator = block.terminator();
        builder.move_to_end(block);
        terminator.erase();
    };
    replace_terminator(entry);
    builder.build_store(module.const_i32(NOT_STARTED), state);
    builder.build_store(module.const_bool(false), any_has_arrived);
    builder.build_jump(header);

    for block in blocks.into_iter().chain([start]) {
        if block.terminator().opcode() == Opcode::LLVMRet {
            let values = block.terminator().operands();
            replace_terminator(block);
            (values.into_iter()).for_each(|value| _ = builder.build_store(value, result));
            suspend(FINISHED);
        }
    }
    let mut resumptions = vec![start];
    for (&point, number) in points.iter().zip(NOT_STARTED + 1..) {
        let (YieldPoint::Retry(block) | YieldPoint::Regroup(block)) = point;
        let mut resumption = block.successors()[0];
        replace_terminator(block);
        if let YieldPoint::Regroup(_) = point {
            builder.build_store(module.const_bool(true), has_arrived);
        }
        suspend(number);
        if let YieldPoint::Regroup(_) = point {
            let check = function.append_block();
            builder.move_to_end(check);
            builder.build_branch(load(flag, any_has_arrived), latch, resumption);
            resumption = check;
        }
        resumptions.push(resumption);
    }

    builder.move_to_end(header);
    builder.build_store(module.const_bool(false), has_arrived);
    let compare_state = |predicate, number| {
        builder.build_compare(predicate, load(word, state), module.const_i32(number))
    };
    for (resumption, number) in resumptions.into_iter().zip(NOT_STARTED..) {
        let otherwise = function.append_block();
        builder.build_branch(
            compare_state(Predicate::LLVMIntEQ, number),
            resumption,
            otherwise,
        );
        builder.move_to_end(otherwise);
    }
    builder.build_jump(latch);

    builder.move_to_end(latch);
    let is_true_in_any_lane = |condition| {
        let mask_type = module.integer_type(64);
        let mask = builder.build_intrinsic("llvm.amdgcn.ballot", mask_type, &[condition]);
        builder.build_compare(Predicate::LLVMIntNE, mask, mask_type.const_zero())
    };
    if points.iter().any(|it| matches!(it, YieldPoint::Regroup(_))) {
        builder.build_store(
            is_true_in_any_lane(load(flag, has_arrived)),
            any_has_arrived,
        );
    }
    let is_pending = is_true_in_any_lane(compare_state(Predicate::LLVMIntNE, FINISHED));
    builder.build_branch(is_pending, header, exit);

    builder.move_to_end(exit);
    match has_result {
        true => builder.build_return(load(result_type, result)),
        false => builder.build_return_void(),
    };
    function.run_passes("sroa")
}

/// Moves `blocks`, of which the first is the only entry, to a function that the schedule can own.
pub fn extract_region(blocks: &[Block]) -> Option<Function> {
    // A variable would end with the new function.
    let mut instructions = blocks.iter().flat_map(|block| block.instructions());
    if instructions.any(|it| it.as_alloca().is_some()) {
        return None;
    }
    let function = crate::outlining::extract_function(blocks)?;
    function.add_attribute("convergent");
    Some(function)
}
