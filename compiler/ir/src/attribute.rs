//! Attributes of functions and calls.

use llvm_sys::LLVMAttributeFunctionIndex as FUNCTION_INDEX;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Call, Function, copy_string};

/// An attribute's name. LLVM's own attributes and string attributes are told apart by it.
#[derive(Clone, Copy)]
struct Attribute<'a>(&'a str);

impl Attribute<'_> {
    /// `None` for a string attribute.
    fn kind(self) -> Option<u32> {
        // SAFETY: the name is passed with its length.
        let kind = unsafe { LLVMGetEnumAttributeKindForName(self.0.as_ptr().cast(), self.0.len()) };
        (kind != 0).then_some(kind)
    }

    fn create(self, context: LLVMContextRef, value: &str) -> LLVMAttributeRef {
        let (name, name_length) = (self.0.as_ptr().cast(), self.0.len() as u32);
        let (value, value_length) = (value.as_ptr().cast(), value.len() as u32);
        // SAFETY: the context is live, and LLVM copies the strings.
        unsafe {
            match self.kind() {
                Some(kind) => LLVMCreateEnumAttribute(context, kind, 0),
                None => LLVMCreateStringAttribute(context, name, name_length, value, value_length),
            }
        }
    }
}

macro_rules! attribute_methods {
    ($holder:ty: $add:ident, $get_enum:ident, $get_string:ident, $remove_enum:ident, $remove_string:ident) => {
        impl $holder {
            /// Adds one of LLVM's attributes that takes no argument, or an empty string attribute.
            pub fn add_attribute(self, name: &str) {
                self.set_attribute(name, "");
            }

            /// Sets a string attribute.
            pub fn set_attribute(self, name: &str, value: &str) {
                let attribute = Attribute(name).create(self.get_type().context(), value);
                // SAFETY: the holder is live, and the attribute is of its context.
                unsafe { $add(self.raw(), FUNCTION_INDEX, attribute) }
            }

            fn find_attribute(self, name: &str) -> Option<LLVMAttributeRef> {
                let (start, length) = (name.as_ptr().cast(), name.len() as u32);
                // SAFETY: the holder is live, and the name is passed with its length.
                let attribute = unsafe {
                    match Attribute(name).kind() {
                        Some(kind) => $get_enum(self.raw(), FUNCTION_INDEX, kind),
                        None => $get_string(self.raw(), FUNCTION_INDEX, start, length),
                    }
                };
                (!attribute.is_null()).then_some(attribute)
            }

            pub fn has_attribute(self, name: &str) -> bool {
                self.find_attribute(name).is_some()
            }

            /// The value of a string attribute.
            pub fn get_attribute(self, name: &str) -> Option<String> {
                let attribute = self.find_attribute(name)?;
                let mut length = 0;
                // SAFETY: the attribute is live, and is checked to own `length` bytes of value.
                unsafe {
                    (LLVMIsStringAttribute(attribute) != 0).then(|| {
                        let start = LLVMGetStringAttributeValue(attribute, &mut length);
                        copy_string(start, length as usize)
                    })
                }
            }

            pub fn remove_attribute(self, name: &str) {
                let (start, length) = (name.as_ptr().cast(), name.len() as u32);
                // SAFETY: the holder is live, and the name is passed with its length.
                unsafe {
                    match Attribute(name).kind() {
                        Some(kind) => $remove_enum(self.raw(), FUNCTION_INDEX, kind),
                        None => $remove_string(self.raw(), FUNCTION_INDEX, start, length),
                    }
                }
            }
        }
    };
}

attribute_methods!(Function: LLVMAddAttributeAtIndex, LLVMGetEnumAttributeAtIndex,
    LLVMGetStringAttributeAtIndex, LLVMRemoveEnumAttributeAtIndex, LLVMRemoveStringAttributeAtIndex);
attribute_methods!(Call: LLVMAddCallSiteAttribute, LLVMGetCallSiteEnumAttribute,
    LLVMGetCallSiteStringAttribute, LLVMRemoveCallSiteEnumAttribute, LLVMRemoveCallSiteStringAttribute);
