//! Calls.

use llvm_sys::core::*;

use crate::instruction::shim_predicates;
use crate::{Call, Function, Value, shim};

macro_rules! argument_predicates {
    ($($name:ident = $function:ident;)*) => {$(
        /// By the attributes of the call and of its callee.
        pub fn $name(self, index: usize) -> bool {
            assert!(index < self.argument_count(), "no such argument");
            // SAFETY: the call is live, and the index is in range.
            unsafe { shim::$function(self.raw(), index as u32) }
        }
    )*};
}

impl Call {
    shim_predicates! {
        is_convergent = ompdevice_is_convergent;
        is_empty_assembly = ompdevice_is_empty_assembly;
    }

    argument_predicates! {
        may_capture_argument = ompdevice_may_capture_argument;
        may_write_argument = ompdevice_may_write_argument;
        is_by_value_argument = ompdevice_is_by_value_argument;
    }

    pub fn called_value(self) -> Value {
        // SAFETY: the call is live.
        Value::wrap(unsafe { LLVMGetCalledValue(self.raw()) })
    }

    /// The function that this calls directly. Its signature may differ from the call's.
    pub fn callee(self) -> Option<Function> {
        self.called_value().as_function()
    }

    /// The callee, if the call has its signature.
    pub fn get_matching_callee(self) -> Option<Function> {
        self.callee()
            .filter(|&callee| self.has_signature_of(callee))
    }

    pub fn has_signature_of(self, function: Function) -> bool {
        // SAFETY: the call is live.
        let signature = unsafe { LLVMGetCalledFunctionType(self.raw()) };
        function.value_type().0 == signature
    }

    /// Empty unless the call is direct.
    pub fn callee_name(self) -> String {
        self.callee()
            .map(|callee| callee.name())
            .unwrap_or_default()
    }

    pub fn set_callee(self, callee: Function) {
        self.set_operand(self.operands().len() - 1, callee.as_value());
    }

    pub fn is_assembly(self) -> bool {
        // SAFETY: the called value is live.
        unsafe { !LLVMIsAInlineAsm(self.called_value().raw()).is_null() }
    }

    pub fn is_indirect(self) -> bool {
        self.callee().is_none() && !self.is_assembly()
    }

    pub fn is_intrinsic(self) -> bool {
        // SAFETY: the call is live.
        unsafe { !LLVMIsAIntrinsicInst(self.raw()).is_null() }
    }

    pub fn argument_count(self) -> usize {
        // SAFETY: the call is live.
        unsafe { LLVMGetNumArgOperands(self.raw()) as usize }
    }

    pub fn arguments(self) -> Vec<Value> {
        let mut operands = self.operands();
        operands.truncate(self.argument_count());
        operands
    }

    /// The operands of all the call's operand bundles.
    pub fn bundle_operands(self) -> Vec<Value> {
        let mut operands = self.operands();
        operands.pop();
        operands.split_off(self.argument_count())
    }

    /// Removes `tail`, which promises that the callee does not access the caller's stack.
    pub fn clear_tail_flag(self) {
        // SAFETY: the call is live.
        unsafe { LLVMSetTailCall(self.raw(), 0) }
    }

    /// Has a `memcpy`, `memmove` or `memset` use `new`, which is in another address space, for `old`.
    pub fn retype_memory_intrinsic(self, old: Value, new: Value) {
        // SAFETY: the call is live.
        assert!(unsafe { !LLVMIsAMemIntrinsic(self.raw()).is_null() });
        self.replace_operand(old, new);
        // SAFETY: a live memory intrinsic.
        unsafe { shim::ompdevice_redeclare_memory_intrinsic(self.raw()) }
    }

    /// Replaces the call with its callee's body. Returns false, having changed nothing, if LLVM
    /// cannot.
    #[must_use]
    pub fn inline_callee(self) -> bool {
        // SAFETY: the call is live, and is checked to be direct.
        self.get_matching_callee().is_some() && unsafe { shim::ompdevice_inline_call(self.raw()) }
    }
}
