//! clang 22 leaves some locals on the stack although another thread can access them: those of a task
//! or a parallel region, temporaries, and objects that are only used to call their member functions.
//! This globalizes them. Without a fork or synchronization, another thread's access would be a data
//! race, so only functions that reach one of those are examined.

use std::collections::HashSet;

use ompdevice_abi::kernel::ExecutionMode;
use ompdevice_abi::symbols;
use ompdevice_ir::{AtomicOrdering, Call, Function, Instruction, Module, Opcode, Value};

use crate::clang_loops::{find_calls, is_outlined, is_parallel_region, is_task_body};
use crate::globalize::globalize_local;
use crate::kernel::Kernel;
use crate::lowering::{PointerUseAnalysis, PointerUses};
use crate::{Pass, call_graph};

pub fn globalize_shared_locals(module: Module) {
    let forking = find_callers(module, may_fork);
    let synchronizing = find_callers(module, is_synchronization);
    let mut captures = PointerUseAnalysis::default();
    let mut publications = PointerUseAnalysis::for_publication();
    let mut locals = Vec::new();
    for function in module.defined_functions() {
        let (analysis, sharing) = if forking.contains(&function) && may_be_serial_code(function) {
            (&mut captures, PointerUses::CAPTURED)
        } else if synchronizing.contains(&function) && !is_kernel_body(function) {
            // Each thread would pay for its copy, so a capture that cannot be followed is not enough.
            (&mut publications, PointerUses::PUBLISHED)
        } else {
            continue;
        };
        let allocas = function
            .instructions()
            .into_iter()
            .filter_map(|it| it.as_alloca());
        locals.extend(allocas.filter(|it| {
            is_address_taken(it.as_value())
                && analysis.analyze_variable(it.as_value()).contains(sharing)
        }));
    }
    for local in locals {
        Pass::Workarounds.emit_remark(*local, "globalized a local that another thread may access");
        globalize_local(local);
    }
}

/// The body of a `target` or `teams` construct.
fn is_kernel_body(function: Function) -> bool {
    is_outlined(function) && !is_parallel_region(function) && !is_task_body(function)
}

/// True of the source's functions, of tasks, and of the body of a generic kernel. A region that is
/// nested in another has one thread, and the link chooses the memory of an SPMD kernel's variables.
fn may_be_serial_code(function: Function) -> bool {
    if !is_kernel_body(function) {
        return !is_parallel_region(function);
    }
    match find_calls(function, |name| name == symbols::TARGET_INIT).first() {
        Some(&init) => Kernel::from_init_call(init)
            .is_some_and(|it| !it.get_mode().contains(ExecutionMode::SPMD)),
        None => (function.call_sites().iter()).any(|it| may_be_serial_code(it.function())),
    }
}

/// The functions that may run an instruction for which `matches` is true, themselves or in a callee.
fn find_callers(module: Module, matches: fn(Instruction) -> bool) -> HashSet<Function> {
    let (mut pending, mut indirect_callers) =
        (module.defined_functions(), module.defined_functions());
    pending.retain(|it| it.instructions().into_iter().any(matches));
    indirect_callers.retain(|it| it.calls().into_iter().any(Call::is_indirect));
    let mut found = HashSet::new();
    while let Some(function) = pending.pop() {
        if !found.insert(function) {
            continue;
        }
        pending.extend(function.call_sites().into_iter().map(|it| it.function()));
        let is_generated = is_outlined(function) || function.name().contains("omp_task_entry");
        if !is_generated && call_graph::is_address_taken(function) {
            pending.append(&mut indirect_callers);
        }
    }
    found
}

/// clang globalizes the locals that other functions pass to another file, but not those of a task.
fn may_fork(instruction: Instruction) -> bool {
    instruction.as_call().is_some_and(|call| {
        let name = call.callee_name();
        let is_unseen = call.callee().is_some_and(|it| it.is_declaration())
            && !(call.is_intrinsic() || name.starts_with("__kmpc_") || name.starts_with("omp_"));
        name == symbols::PARALLEL || (is_unseen && is_task_body(instruction.function()))
    })
}

fn is_synchronization(instruction: Instruction) -> bool {
    const PREFIXES: &str = "__kmpc_barrier __kmpc_cancel_barrier __kmpc_copyprivate __kmpc_critical \
        __kmpc_flush __kmpc_ordered __kmpc_doacross omp_set_lock omp_set_nest_lock omp_test_ \
        ompx_sync llvm.nvvm.bar llvm.nvvm.membar llvm.amdgcn.s.barrier";
    match instruction.as_call() {
        Some(call) => {
            let name = call.callee_name();
            PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        }
        None => (instruction.get_ordering())
            .is_some_and(|it| it != AtomicOrdering::LLVMAtomicOrderingMonotonic),
    }
}

/// False of the variables and lists that clang passes to the runtime, which no other thread reads.
fn is_address_taken(pointer: Value) -> bool {
    let takes_address = |user: Instruction| match (user.opcode(), user.as_call()) {
        (Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast, _) => {
            is_address_taken(user.as_value())
        }
        (Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg, _) => false,
        (Opcode::LLVMStore, _) => user.operands()[0] == pointer,
        (_, Some(call)) => {
            let name = call.callee_name();
            !call.is_intrinsic() && !name.starts_with("__kmpc_") && name != "vprintf"
        }
        _ => true,
    };
    pointer.user_instructions().into_iter().any(takes_address)
}
