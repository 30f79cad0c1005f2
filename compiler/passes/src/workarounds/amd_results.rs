//! For AMD, clang 22 passes the address for a function's result as a pointer to the stack, even if
//! the object is globalized or on the heap. The cast truncates such an address. This inlines the
//! function, and has its code use the generic address.

use anyhow::{Result, ensure};
use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{Call, Function, Instruction, Module, Opcode, STACK_SPACE, Value};

use crate::Pass;
use crate::relocate::replace_private_pointer;

/// How many functions in a row may forward their result. It ends the inlining of recursion.
const MAX_DEPTH: usize = 16;

/// Runs in the link, once the variables that no other thread can reach are back on the stack.
pub fn generalize_result_addresses(module: Module) -> Result<()> {
    let mut functions = module.defined_functions();
    functions.retain(|it| !it.has_attribute(attributes::RUNTIME));
    for function in functions {
        for depth in 0..=MAX_DEPTH {
            for cast in find_truncations(function) {
                replace_private_pointer(cast, cast.operands()[0]);
            }
            let mut has_changed = false;
            for (call, address) in find_calls_with_truncations(function) {
                Pass::Workarounds.emit_remark(*call, "this call's result may not be on the stack");
                let is_globalized = (address.get_underlying_object().as_call())
                    .is_some_and(|it| it.callee_name() == symbols::ALLOC_SHARED);
                let is_inlined =
                    depth < MAX_DEPTH && call.callee() != Some(function) && call.inline_callee();
                ensure!(
                    is_inlined || !is_globalized,
                    "{}: on AMD, a recursive or indirect call cannot return its result into a variable \
                     that other threads may access: return it into a temporary, and assign that to the variable",
                    call.describe_location()
                );
                has_changed |= is_inlined;
            }
            if !has_changed {
                break;
            }
        }
    }
    Ok(())
}

fn is_stack_pointer(pointer: Value) -> bool {
    pointer.get_type().address_space() == Some(STACK_SPACE)
}

/// The casts to the stack's address space of a pointer that is not known to come from there.
fn find_truncations(function: Function) -> Vec<Instruction> {
    let mut code = function.instructions();
    code.retain(|it| {
        it.opcode() == Opcode::LLVMAddrSpaceCast
            && is_stack_pointer(it.as_value())
            && !is_stack_pointer(it.get_underlying_object())
    });
    code
}

/// Each call once, with the address that it is given.
fn find_calls_with_truncations(function: Function) -> Vec<(Call, Value)> {
    let mut calls = Vec::new();
    for cast in find_truncations(function) {
        let users = cast.users().into_iter().filter_map(Value::as_call);
        let results = users
            .filter(|it| !it.is_intrinsic() && it.arguments().first() == Some(&cast.as_value()));
        calls.extend(results.map(|call| (call, cast.operands()[0])));
    }
    calls
}
