//! The handle types. They refer to each other, so the other modules add their methods.

use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use llvm_sys::target_machine::LLVMTargetMachineRef;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Module(pub(crate) LLVMModuleRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(crate) LLVMTypeRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(crate) LLVMBasicBlockRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(crate) LLVMValueRef);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct TargetMachine(pub(crate) LLVMTargetMachineRef);

/// Declares the handle of a subclass, and the checked conversion to it from [`Value`].
macro_rules! subclass {
    ($(#[$doc:meta])* $name:ident: $base:ident, $convert:ident if $test:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name($base);

        impl $name {
            /// The caller knows the class from where it got `raw`.
            #[allow(dead_code, reason = "not every class is returned by LLVM")]
            pub(crate) fn wrap(raw: LLVMValueRef) -> Self {
                Self($base::wrap(raw))
            }

            pub fn as_value(self) -> Value {
                Value::wrap(self.raw())
            }
        }

        impl std::ops::Deref for $name {
            type Target = $base;
            fn deref(&self) -> &$base {
                &self.0
            }
        }

        impl Value {
            pub fn $convert(self) -> Option<$name> {
                // SAFETY: the value is live.
                let raw = unsafe { llvm_sys::core::$test(self.raw()) };
                (!raw.is_null()).then(|| $name::wrap(raw))
            }
        }
    };
}

subclass! { Instruction: Value, as_instruction if LLVMIsAInstruction }
subclass! { Alloca: Instruction, as_alloca if LLVMIsAAllocaInst }
subclass! { Load: Instruction, as_load if LLVMIsALoadInst }
subclass! { Store: Instruction, as_store if LLVMIsAStoreInst }
subclass! { Phi: Instruction, as_phi if LLVMIsAPHINode }
subclass! { Call: Instruction, as_call if LLVMIsACallInst }
subclass! {
    /// A function, a variable or an alias.
    Symbol: Value, as_symbol if LLVMIsAGlobalValue
}
subclass! { Variable: Symbol, as_variable if LLVMIsAGlobalVariable }
subclass! { Function: Symbol, as_function if LLVMIsAFunction }
