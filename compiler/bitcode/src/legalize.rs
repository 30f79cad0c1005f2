//! Rewrites optimized IR that ptxas or the AMDGPU back end cannot compile.

use anyhow::Result;
use ompdevice_abi::Vendor;
use ompdevice_ir::{Builder, Function, Instruction, Module, Opcode, Variable};

pub fn legalize_module(module: Module, vendor: Vendor) -> Result<()> {
    module
        .variables()
        .into_iter()
        .for_each(widen_boolean_variable);
    if vendor == Vendor::Amd {
        outline_traps(module)?;
    }
    let instructions = module
        .functions()
        .into_iter()
        .flat_map(Function::instructions);
    instructions.for_each(widen_narrow_division);
    Ok(())
}

/// The optimizer shrinks a local variable that has two values to `i1`. Declared in another module,
/// that becomes a `.pred` in global memory, which ptxas rejects.
fn widen_boolean_variable(variable: Variable) {
    if !variable.is_local() || variable.value_type().integer_width() != Some(1) {
        return;
    }
    let (module, name) = (variable.module(), variable.name());
    let is_true = variable.initializer().is_some_and(|value| !value.is_null());
    let initializer = module.integer_type(8).const_integer(is_true.into());
    variable.set_name("");
    let replacement = module.add_variable(&name, initializer, variable.address_space());
    replacement.set_alignment(variable.alignment());
    // An `i1` is loaded and stored as a byte, so the accesses need no change.
    variable.replace_uses_with(replacement.as_value());
    variable.erase();
}

/// For gfx11, LLVM 22 leaves the blocks that follow a trap's block incomplete, and crashes on them.
fn outline_traps(module: Module) -> Result<()> {
    let intrinsic = module.get_or_declare_intrinsic("llvm.trap")?;
    let trap = module.get_or_declare_function("__ompdevice_trap", intrinsic.value_type());
    for attribute in ["cold", "noinline", "noreturn", "nounwind", "nocallback"] {
        trap.add_attribute(attribute);
    }
    for call in intrinsic.call_sites() {
        if call.function() != trap {
            Builder::before(*call).build_call(trap, &[]);
            call.erase();
        }
    }
    Ok(())
}

/// At -O0, the AMDGPU back end cannot select a division or a remainder of fewer than 32 bits.
fn widen_narrow_division(instruction: Instruction) {
    let (opcode, narrow_type) = (instruction.opcode(), instruction.get_type());
    let extension = match opcode {
        Opcode::LLVMSDiv | Opcode::LLVMSRem => Opcode::LLVMSExt,
        Opcode::LLVMUDiv | Opcode::LLVMURem => Opcode::LLVMZExt,
        _ => return,
    };
    if narrow_type.integer_width().is_none_or(|width| width >= 32) {
        return;
    }
    let builder = Builder::before(instruction);
    let (operands, wide_type) = (instruction.operands(), builder.module().integer_type(32));
    let [left, right] =
        [0, 1].map(|index| builder.build_cast(extension, operands[index], wide_type));
    let result = builder.build_binary(opcode, left, right);
    instruction.replace_with(builder.build_integer_cast(result, narrow_type));
}
