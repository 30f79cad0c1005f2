//! LLVM's own attributes where they take an argument, or apply to a parameter or a return value.
//! The verifier checks that each is valid at its position.

use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex as FUNCTION_INDEX, LLVMAttributeReturnIndex};

use crate::{Call, Function, Type};

#[derive(Clone, Copy)]
pub enum AttributePosition {
    Function,
    Return,
    /// The first parameter has index 0.
    Parameter(usize),
}

impl AttributePosition {
    fn get_index(self) -> u32 {
        match self {
            Self::Function => FUNCTION_INDEX,
            Self::Return => LLVMAttributeReturnIndex,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

/// The argument of `memory`: a read bit and a write bit for each kind of location.
#[derive(Clone, Copy)]
pub struct MemoryEffects(u64);

impl MemoryEffects {
    pub const NONE: Self = Self(0);
    pub const INACCESSIBLE_READ_WRITE: Self = Self(0b1100);

    pub fn may_write(self) -> bool {
        const WRITE_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        self.0 & WRITE_BITS != 0
    }
}

fn get_kind(name: &str) -> u32 {
    // SAFETY: the name is passed with its length.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert!(kind != 0, "LLVM has no attribute {name}");
    kind
}

impl Function {
    /// `argument` is 0 for an attribute that takes none.
    pub fn add_attribute_at(self, position: AttributePosition, name: &str, argument: u64) {
        let context = self.get_type().context();
        // SAFETY: the function is live, and the attribute is of its context.
        unsafe {
            let attribute = LLVMCreateEnumAttribute(context, get_kind(name), argument);
            LLVMAddAttributeAtIndex(self.raw(), position.get_index(), attribute);
        }
    }

    pub fn add_type_attribute_at(self, position: AttributePosition, name: &str, argument: Type) {
        // SAFETY: the function and the type are live.
        unsafe {
            let attribute = LLVMCreateTypeAttribute(argument.context(), get_kind(name), argument.0);
            LLVMAddAttributeAtIndex(self.raw(), position.get_index(), attribute);
        }
    }

    pub fn has_attribute_at(self, position: AttributePosition, name: &str) -> bool {
        // SAFETY: the function is live.
        !unsafe { LLVMGetEnumAttributeAtIndex(self.raw(), position.get_index(), get_kind(name)) }
            .is_null()
    }

    pub fn remove_attribute_at(self, position: AttributePosition, name: &str) {
        // SAFETY: the function is live.
        unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw(), position.get_index(), get_kind(name)) }
    }

    /// Without a `memory` attribute, a function may have every effect.
    pub fn get_memory_effects(self) -> MemoryEffects {
        // SAFETY: the function is live, and the attribute is checked for null.
        unsafe {
            let attribute =
                LLVMGetEnumAttributeAtIndex(self.raw(), FUNCTION_INDEX, get_kind("memory"));
            if attribute.is_null() {
                return MemoryEffects(u64::MAX);
            }
            MemoryEffects(LLVMGetEnumAttributeValue(attribute))
        }
    }
}

impl Call {
    pub fn set_memory_effects(self, effects: MemoryEffects) {
        let context = self.get_type().context();
        // SAFETY: the call is live, and the attribute is of its context.
        unsafe {
            let attribute = LLVMCreateEnumAttribute(context, get_kind("memory"), effects.0);
            LLVMAddCallSiteAttribute(self.raw(), FUNCTION_INDEX, attribute);
        }
    }
}
