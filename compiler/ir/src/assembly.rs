//! Inline assembly and `freeze`, through which the optimizer cannot follow a value.

use llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
use llvm_sys::core::*;

use crate::{Builder, Call, Instruction, Type, UNNAMED, Value};

/// The verifier checks that `constraints` match `signature`.
fn create_assembly(signature: Type, text: &str, constraints: &str, is_volatile: bool) -> Value {
    // SAFETY: both callers pass a live function type, and LLVM copies the strings.
    Value::wrap(unsafe {
        LLVMGetInlineAsm(
            signature.0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            is_volatile.into(),
            0,
            LLVMInlineAsmDialectATT,
            0,
        )
    })
}

impl Call {
    pub fn set_called_value(self, target: Value) {
        self.set_operand(self.operands().len() - 1, target);
    }

    /// Replaces the callee with inline assembly that has no side effects.
    pub fn set_assembly(self, text: &str, constraints: &str) {
        // SAFETY: the call is live.
        let signature = Type(unsafe { LLVMGetCalledFunctionType(self.raw()) });
        self.set_called_value(create_assembly(signature, text, constraints, false));
    }
}

impl Builder {
    /// Adds inline assembly that has side effects and no operands.
    pub fn build_volatile_assembly(&self, text: &str) -> Call {
        let signature = self.module().void_type().function_of(&[]);
        let assembly = create_assembly(signature, text, "", true).raw();
        // SAFETY: the builder has an insertion point, and the call has the assembly's signature.
        Call::wrap(unsafe {
            LLVMBuildCall2(
                self.raw,
                signature.0,
                assembly,
                std::ptr::null_mut(),
                0,
                UNNAMED,
            )
        })
    }

    /// Returns `value`, through assembly that has no instruction. `constraints` name its register class.
    pub fn build_opaque_copy(&self, value: Value, constraints: &str) -> Value {
        let signature = value.get_type().function_of(&[value.get_type()]);
        let assembly = create_assembly(signature, "", constraints, false).raw();
        // SAFETY: the assembly has `signature`, whose one parameter has the type of `value`.
        Value::wrap(unsafe {
            LLVMBuildCall2(
                self.raw,
                signature.0,
                assembly,
                &mut value.raw(),
                1,
                UNNAMED,
            )
        })
    }

    pub fn build_freeze(&self, value: Value) -> Instruction {
        // SAFETY: the builder has an insertion point, and never folds a `freeze` to a constant.
        Instruction::wrap(unsafe { LLVMBuildFreeze(self.raw, value.raw(), UNNAMED) })
    }
}
