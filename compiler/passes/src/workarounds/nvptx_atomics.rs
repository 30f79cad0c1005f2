//! LLVM 22's NVPTX back end drops the ordering of an `atomicrmw`, so this adds fences around it. And
//! it emits atomic instructions for a thread's stack, where they are invalid. No other thread can
//! access that memory, so this uses plain loads and stores there.

use std::collections::HashSet;

use ompdevice_abi::attributes;
use ompdevice_ir::AtomicOrdering::{
    LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingMonotonic as Relaxed,
    LLVMAtomicOrderingRelease as Release, LLVMAtomicOrderingSequentiallyConsistent as SeqCst,
};
use ompdevice_ir::{
    Builder, Function, GENERIC_SPACE, Instruction, Module, Opcode, STACK_SPACE, Value,
};

use crate::Pass;
use crate::call_graph::CallGraph;
use crate::lowering::{PointerUseAnalysis, PointerUses};

/// Runs on optimized code, in which few variables are left on the stack.
pub fn legalize_atomics(module: Module) {
    let mut functions = module.defined_functions();
    functions.retain(|it| !it.has_attribute(attributes::RUNTIME));
    let mut atomics: Vec<_> = functions.iter().flat_map(|it| it.instructions()).collect();
    atomics.retain(|it| it.is_atomic() && it.opcode() != Opcode::LLVMFence);
    if atomics.is_empty() {
        return;
    }
    let mut analysis = PointerUseAnalysis::default();
    functions.retain(|&it| has_captured_local(it, &mut analysis));
    let with_stack_pointers: HashSet<_> =
        CallGraph::new(module).find_transitive_callees(&functions);
    for atomic in atomics {
        let address = atomic.operands()[usize::from(atomic.as_store().is_some())];
        let object = address.get_underlying_object();
        if object.as_alloca().is_some() || address.get_type().address_space() == Some(STACK_SPACE) {
            Pass::Workarounds.emit_remark(atomic, "an atomic access to the stack is a plain one");
            atomic.lower_atomic();
            continue;
        }
        replace_ordering_with_fences(atomic);
        if with_stack_pointers.contains(&atomic.function())
            && may_be_on_stack(object, atomic.function())
        {
            add_stack_version(atomic, address);
        }
    }
}

fn has_captured_local(function: Function, analysis: &mut PointerUseAnalysis) -> bool {
    let mut locals = function
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_alloca());
    locals.any(|it| {
        analysis
            .analyze_variable(it.as_value())
            .contains(PointerUses::CAPTURED)
    })
}

fn may_be_on_stack(object: Value, function: Function) -> bool {
    let is_from_host = object.is_parameter() && function.has_attribute("kernel");
    object.get_type().address_space() == Some(GENERIC_SPACE)
        && !object.is_constant()
        && !is_from_host
}

fn replace_ordering_with_fences(update: Instruction) {
    let ordering = update.atomic_operation().and(update.get_ordering());
    let Some(ordering) = ordering.filter(|&it| it != Relaxed) else {
        return;
    };
    Pass::Workarounds.emit_remark(update, "fences give this atomic update its ordering");
    if ordering != Acquire {
        let leading = if ordering == SeqCst { SeqCst } else { Release };
        Builder::before(update).build_fence_like(update, leading);
    }
    if ordering != Release {
        Builder::after(update).build_fence_like(update, Acquire);
    }
    update.set_ordering(Relaxed);
}

fn add_stack_version(atomic: Instruction, address: Value) {
    let (function, module) = (atomic.function(), atomic.function().module());
    Pass::Workarounds.emit_remark(
        atomic,
        "this atomic access tests whether its address is on the stack",
    );
    let first = atomic.block();
    let next = atomic.next().expect("it is not a terminator");
    let (atomic_block, last) = (atomic.split_block_before(), next.split_block_before());
    let (jump, stack_block) = (first.terminator(), function.append_block());
    let builder = Builder::before(jump);
    let is_on_stack = builder.build_call_by_name(
        module.integer_type(1),
        "llvm.nvvm.isspacep.local",
        &[address],
    );
    builder.build_branch(is_on_stack.as_value(), stack_block, atomic_block);
    jump.erase();
    builder.move_to_end(stack_block);
    let copy = builder.build_copy(atomic);
    builder.build_jump(last);
    if !atomic.users().is_empty() {
        let result = Builder::before(next).build_phi(atomic.get_type(), &[]);
        atomic.replace_uses_with(result.as_value());
        result.add_incoming(atomic.as_value(), atomic_block);
        result.add_incoming(copy.as_value(), stack_block);
    }
    copy.lower_atomic();
}
