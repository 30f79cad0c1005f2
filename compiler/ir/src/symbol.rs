//! Functions and variables as symbols, and variables themselves.

use llvm_sys::core::*;

use crate::{Linkage, Module, Symbol, Type, Value, Variable, Visibility, shim};

impl Symbol {
    pub fn module(self) -> Module {
        // SAFETY: the symbol is live.
        Module(unsafe { LLVMGetGlobalParent(self.raw()) })
    }

    /// A function's signature, or the type of a variable's contents.
    pub fn value_type(self) -> Type {
        // SAFETY: the symbol is live.
        Type(unsafe { LLVMGlobalGetValueType(self.raw()) })
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: the symbol is live.
        unsafe { LLVMIsDeclaration(self.raw()) != 0 }
    }

    /// Whether the link may choose a definition that behaves differently from this one.
    pub fn is_interposable(self) -> bool {
        // SAFETY: the symbol is live.
        unsafe { shim::ompdevice_is_interposable(self.raw()) }
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: the symbol is live.
        unsafe { LLVMGetLinkage(self.raw()) }
    }

    pub fn is_local(self) -> bool {
        matches!(
            self.linkage(),
            Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage
        )
    }

    pub fn set_linkage(self, linkage: Linkage) {
        // SAFETY: the symbol is live.
        unsafe { LLVMSetLinkage(self.raw(), linkage) }
    }

    pub fn make_internal(self) {
        self.set_linkage(Linkage::LLVMInternalLinkage);
        self.clear_comdat();
    }

    pub fn clear_comdat(self) {
        // SAFETY: the symbol is live, and is checked to be able to have a comdat.
        unsafe {
            if !LLVMIsAGlobalObject(self.raw()).is_null() {
                llvm_sys::comdat::LLVMSetComdat(self.raw(), std::ptr::null_mut());
            }
        }
    }

    pub fn visibility(self) -> Visibility {
        // SAFETY: the symbol is live.
        unsafe { LLVMGetVisibility(self.raw()) }
    }

    pub fn set_visibility(self, visibility: Visibility) {
        // SAFETY: the symbol is live.
        unsafe { LLVMSetVisibility(self.raw(), visibility) }
    }

    pub fn remove_from_used_lists(self) {
        // SAFETY: the symbol is live.
        unsafe { shim::ompdevice_remove_from_used_lists(self.raw()) }
    }

    /// Deletes the constants that refer to this symbol and that nothing uses.
    pub fn remove_dead_users(self) {
        // SAFETY: the symbol is live.
        unsafe { shim::ompdevice_remove_dead_constant_users(self.raw()) }
    }

    /// Turns the constant expressions that use the symbol into instructions, where functions use them.
    pub fn expand_constant_users(self) {
        // SAFETY: the symbol is live.
        unsafe { shim::ompdevice_expand_constant_users(self.raw()) }
    }

    /// The symbol's address in the generic address space.
    pub fn get_generic_address(self) -> Value {
        self.cast_constant_pointer(self.module().pointer_type())
    }
}

impl Variable {
    pub fn initializer(self) -> Option<Value> {
        self.operands().first().copied()
    }

    pub fn set_initializer(self, value: Value) {
        assert!(value.is_constant() && value.get_type() == self.value_type());
        // SAFETY: the variable is live, and the value is a constant of its type.
        unsafe { LLVMSetInitializer(self.raw(), value.raw()) }
    }

    pub fn is_read_only(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { LLVMIsGlobalConstant(self.raw()) != 0 }
    }

    pub fn make_read_only(self) {
        // SAFETY: the variable is live.
        unsafe { LLVMSetGlobalConstant(self.raw(), 1) }
    }

    pub fn set_alignment(self, bytes: u32) {
        // SAFETY: the variable is live.
        unsafe { LLVMSetAlignment(self.raw(), bytes) }
    }

    pub fn set_section(self, section: &std::ffi::CStr) {
        // SAFETY: the variable is live, and LLVM copies the name.
        unsafe { LLVMSetSection(self.raw(), section.as_ptr()) }
    }

    pub fn erase(self) {
        self.remove_dead_users();
        assert!(self.users().is_empty(), "the variable is in use");
        // SAFETY: the variable is live, and nothing refers to it.
        unsafe { LLVMDeleteGlobal(self.raw()) }
    }
}
