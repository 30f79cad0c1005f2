//! Floating-point, structure and non-generic pointer types, and the widths of integer types.

use llvm_sys::core::*;

use crate::{Module, Type};

impl Module {
    pub fn float_type(self) -> Type {
        // SAFETY: the context is live.
        Type(unsafe { LLVMFloatTypeInContext(self.context()) })
    }

    pub fn double_type(self) -> Type {
        // SAFETY: the context is live.
        Type(unsafe { LLVMDoubleTypeInContext(self.context()) })
    }

    pub fn pointer_type_in(self, address_space: u32) -> Type {
        // SAFETY: the context is live.
        Type(unsafe { LLVMPointerTypeInContext(self.context(), address_space) })
    }

    /// An unnamed structure with natural padding.
    pub fn struct_type(self, fields: &[Type]) -> Type {
        let (start, count) = (fields.as_ptr().cast_mut().cast(), fields.len() as u32);
        // SAFETY: the types are live, and LLVM only reads the list.
        Type(unsafe { LLVMStructTypeInContext(self.context(), start, count, 0) })
    }
}

impl Type {
    /// In bits. `None` unless this is an integer.
    pub fn integer_width(self) -> Option<u32> {
        // SAFETY: the type is live, and is checked to be an integer.
        self.is_integer()
            .then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }
}
