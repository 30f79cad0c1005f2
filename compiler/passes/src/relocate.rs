//! Moves a variable off the stack. On AMD that changes the address space of its address.

use anyhow::{Result, ensure};
use ompdevice_ir::{Alloca, Builder, Function, GENERIC_SPACE, Instruction, Opcode, Value};

/// Has the code use each variable through one generic address. LLVM infers the stack's address
/// space again for the variables that stay there.
pub fn generalize_addresses(kernel: Function) {
    let allocas = kernel
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_alloca());
    // Collected first, since the loop erases other instructions.
    for alloca in Vec::from_iter(allocas.filter(|it| !is_generic(it.as_value()))) {
        generalize_address(alloca);
    }
}

/// Has the code use `alloca`, which is in the stack's address space, only through the returned cast.
pub fn generalize_address(alloca: Alloca) -> Value {
    let stand_in = Builder::after(*alloca).build_copy(*alloca);
    alloca.replace_uses_with(stand_in.as_value());
    let address = Builder::after(*alloca).build_generic_address(alloca.as_value());
    replace_private_pointer(stand_in, address);
    address
}

/// `address` is generic, and [`generalize_addresses`] has run.
pub fn replace_variable(alloca: Alloca, address: Value) -> Result<()> {
    if is_generic(alloca.as_value()) {
        alloca.replace_with(address);
        return Ok(());
    }
    for cast in alloca.user_instructions() {
        ensure!(
            !is_cast_to_stack(cast.as_value()),
            "{} shares a variable with a parallel region, and also needs it on the stack, as for a function's result: give the region a copy of the variable",
            alloca.function().name()
        );
        cast.replace_with(address);
    }
    alloca.erase();
    Ok(())
}

/// Whether the code only stores the variable's address on the stack, which no other thread can use.
/// flang passes the temporary of an outlined loop's `atomic` so. [`generalize_addresses`] has run.
pub fn is_outlined_temporary(alloca: Alloca) -> bool {
    let is_stored_cast = |cast: Instruction| {
        let stores_it = |user: Instruction| user.as_store().is_some_and(|it| it.address() != *cast);
        cast.opcode() == Opcode::LLVMAddrSpaceCast
            && !is_generic(*cast)
            && cast.user_instructions().into_iter().all(stores_it)
    };
    let mut users = (alloca.user_instructions().into_iter()).flat_map(|it| it.user_instructions());
    !is_generic(alloca.as_value()) && users.all(is_stored_cast)
}

fn is_generic(pointer: Value) -> bool {
    pointer.get_type().address_space() == Some(GENERIC_SPACE)
}

fn is_cast_to_stack(pointer: Value) -> bool {
    pointer
        .user_instructions()
        .into_iter()
        .any(|user| match user.opcode() {
            Opcode::LLVMGetElementPtr => is_cast_to_stack(user.as_value()),
            Opcode::LLVMAddrSpaceCast => !is_generic(user.as_value()),
            _ => false,
        })
}

/// Has the users of `old`, which is in the stack's address space, use the generic `new`.
pub fn replace_private_pointer(old: Instruction, new: Value) {
    while let Some(&user) = old.user_instructions().first() {
        let builder = Builder::before(user);
        let operands = user.operands();
        let get_generic = |index: usize| builder.build_generic_address(operands[index]);
        match (user.opcode(), user.as_call()) {
            (Opcode::LLVMAddrSpaceCast | Opcode::LLVMPtrToInt | Opcode::LLVMPtrToAddr, _) => {
                user.replace_with(builder.build_pointer_cast(new, user.get_type()))
            }
            (Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg, _) => {
                user.replace_operand(old.as_value(), new)
            }
            (Opcode::LLVMStore, _) if operands[0] != old.as_value() => {
                user.replace_operand(old.as_value(), new)
            }
            (_, Some(call)) if call.callee_name().starts_with("llvm.mem") => {
                call.retype_memory_intrinsic(old.as_value(), new)
            }
            (Opcode::LLVMGetElementPtr, _) => {
                let indexed_type = user.indexed_type().expect("it is a `getelementptr`");
                replace_private_pointer(
                    user,
                    builder.build_element_address(indexed_type, new, &operands[1..]),
                );
            }
            // These three cast their operands, and a later iteration replaces the cast of `old`.
            (Opcode::LLVMICmp, _) => {
                let predicate = user.predicate().expect("it is a comparison");
                user.replace_with(builder.build_compare(predicate, get_generic(0), get_generic(1)));
            }
            (Opcode::LLVMSelect, _) => {
                let select = builder.build_select(operands[0], get_generic(1), get_generic(2));
                replace_merge(user, select);
            }
            (Opcode::LLVMPHI, _) => {
                let mut incoming = user.as_phi().expect("it is a phi").incoming();
                for index in 0..incoming.len() {
                    let (value, block) = incoming[index];
                    // Two edges from one block must bring the same value.
                    let earlier = incoming[..index].iter().find(|(_, it)| *it == block);
                    incoming[index].0 = earlier.map_or_else(
                        || Builder::before(block.terminator()).build_generic_address(value),
                        |it| it.0,
                    );
                }
                replace_merge(
                    user,
                    builder.build_phi(new.get_type(), &incoming).as_value(),
                );
            }
            _ => user.replace_operand(
                old.as_value(),
                builder.build_pointer_cast(new, old.get_type()),
            ),
        }
    }
    old.erase();
}

/// A phi or a select may use its own result, so it lets go of its operands first.
fn replace_merge(old: Instruction, new: Value) {
    for operand in old
        .operands()
        .into_iter()
        .filter(|it| it.get_type() == old.get_type())
    {
        old.replace_operand(operand, old.get_type().const_poison());
    }
    replace_private_pointer(old, new);
}
