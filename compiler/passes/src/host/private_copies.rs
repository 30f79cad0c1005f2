//! Finds the parameters whose object a kernel only copies, before it has had any effect. That is
//! clang's code for `firstprivate` and for a lambda, and the object's value at the launch can stand
//! in for the object.

use std::collections::HashSet;

use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{AttributePosition, Function, Instruction, Module, Opcode, Value};

use crate::lowering::is_memory_copy;

/// The kernel, its body under `-g`, and the same two for `teams`.
const MAX_CALL_DEPTH: usize = 4;

const CALLS_WITHOUT_EFFECT: [&str; 3] = [
    symbols::TARGET_INIT,
    symbols::ALLOC_SHARED,
    "__kmpc_global_thread_num",
];

/// Runs on unoptimized code.
pub fn annotate_private_copies(module: Module) {
    for kernel in module.defined_functions() {
        if kernel.has_attribute("kernel") {
            let mut indices = find_copied_parameters(kernel, 0);
            // Any other parameter is a pointer of the program's, whose object is usually present.
            indices.retain(|&index| {
                kernel.has_attribute_at(AttributePosition::Parameter(index), "dereferenceable")
            });
            let list = Vec::from_iter(indices.iter().map(usize::to_string)).join(",");
            kernel.set_attribute(attributes::COPIED_PARAMETERS, &list);
        }
    }
}

fn find_copied_parameters(function: Function, call_depth: usize) -> Vec<usize> {
    let prologue = find_prologue(function);
    // The first effect on each path is in the prologue too, and may be the call of the body.
    let mut copying_arguments = HashSet::new();
    for call in prologue.iter().filter_map(|it| it.as_call()) {
        let indices = match call.get_matching_callee() {
            _ if is_memory_copy(call) && is_private(call.arguments()[0]) => vec![1],
            Some(callee) if callee.is_local() && call_depth < MAX_CALL_DEPTH => {
                find_copied_parameters(callee, call_depth + 1)
            }
            _ => Vec::new(),
        };
        copying_arguments.extend(indices.into_iter().map(|index| (*call, index)));
    }
    let parameters = function.parameters().into_iter().enumerate();
    parameters
        .filter(|&(_, it)| it.get_type().is_pointer() && has_only_uses(it, &copying_arguments))
        .map(|(index, _)| index)
        .collect()
}

/// Returns the instructions that no effect can come before.
fn find_prologue(function: Function) -> HashSet<Instruction> {
    let mut prologue = HashSet::new();
    let mut pending = Vec::new();
    let mut candidates = Vec::new();
    for block in function.blocks() {
        let mut instructions = block.instructions();
        if let Some(index) = instructions.iter().position(|&it| has_effect(it)) {
            instructions.truncate(index + 1);
            pending.extend(block.successors());
        }
        candidates.push((block, instructions));
    }
    let mut after_effect = HashSet::new();
    while let Some(block) = pending.pop() {
        if after_effect.insert(block) {
            pending.extend(block.successors());
        }
    }
    for (block, instructions) in candidates {
        if !after_effect.contains(&block) {
            prologue.extend(instructions);
        }
    }
    prologue
}

fn has_effect(instruction: Instruction) -> bool {
    if let Some(store) = instruction.as_store() {
        return !is_private(store.address());
    }
    match instruction.as_call() {
        Some(call) if is_memory_copy(call) => !is_private(call.arguments()[0]),
        Some(call) => {
            let name = call.callee_name();
            !name.starts_with("llvm.lifetime.") && !CALLS_WITHOUT_EFFECT.contains(&&name[..])
        }
        None => instruction.may_write_memory(),
    }
}

fn is_private(address: Value) -> bool {
    let object = address.get_underlying_object();
    object.as_alloca().is_some()
        || (object.as_call()).is_some_and(|it| it.callee_name() == symbols::ALLOC_SHARED)
}

/// Whether each use of `pointer` is one of `arguments`, directly or through a local variable.
fn has_only_uses(pointer: Value, arguments: &HashSet<(Instruction, usize)>) -> bool {
    // Each value is either the pointer, or the address of a variable that may hold it.
    let mut pending = vec![(pointer, false)];
    let mut visited = HashSet::new();
    while let Some((value, is_variable)) = pending.pop() {
        if !visited.insert(value) {
            continue;
        }
        for user in value.user_instructions() {
            let operands = user.operands();
            let mut positions = (0..operands.len()).filter(|&index| operands[index] == value);
            match (user.opcode(), is_variable) {
                (Opcode::LLVMAddrSpaceCast, _) => pending.push((user.as_value(), is_variable)),
                (Opcode::LLVMLoad, true) => pending.push((user.as_value(), false)),
                (Opcode::LLVMStore, true) if operands[0] != value => {}
                (Opcode::LLVMStore, false)
                    if let Some(variable) = operands[1].strip_pointer_casts().as_alloca() =>
                {
                    pending.push((variable.as_value(), true))
                }
                (_, false) if positions.all(|index| arguments.contains(&(user, index))) => {}
                _ => return false,
            }
        }
    }
    true
}
