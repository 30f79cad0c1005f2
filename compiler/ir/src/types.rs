//! Types, and their constants.

use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Type, Value, take_message};

impl Type {
    pub(crate) fn context(self) -> LLVMContextRef {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeContext(self.0) }
    }

    fn kind(self) -> LLVMTypeKind {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMPointerTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMIntegerTypeKind
    }

    /// Whether this is `float` or `double`.
    pub fn is_float_or_double(self) -> bool {
        matches!(
            self.kind(),
            LLVMTypeKind::LLVMFloatTypeKind | LLVMTypeKind::LLVMDoubleTypeKind
        )
    }

    /// Whether this is the `long double` of x86-64, which has 80 bits, or that of AArch64, which has 128.
    pub fn is_long_double(self) -> bool {
        matches!(
            self.kind(),
            LLVMTypeKind::LLVMX86_FP80TypeKind | LLVMTypeKind::LLVMFP128TypeKind
        )
    }

    /// `None` unless this is an array.
    pub fn element_type(self) -> Option<Self> {
        // SAFETY: it is an array type.
        (self.kind() == LLVMTypeKind::LLVMArrayTypeKind)
            .then(|| Self(unsafe { LLVMGetElementType(self.0) }))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(
            self.kind(),
            LLVMTypeKind::LLVMArrayTypeKind | LLVMTypeKind::LLVMStructTypeKind
        )
    }

    /// `None` unless this is a pointer.
    pub fn address_space(self) -> Option<u32> {
        // SAFETY: the type is live, and is checked to be a pointer.
        (self.is_pointer()).then(|| unsafe { LLVMGetPointerAddressSpace(self.0) })
    }

    /// `None` unless this is a structure.
    pub fn field_types(self) -> Option<Vec<Self>> {
        // SAFETY: the type is live and a structure, and each index is in range.
        (self.kind() == LLVMTypeKind::LLVMStructTypeKind).then(|| unsafe {
            (0..LLVMCountStructElementTypes(self.0))
                .map(|index| Self(LLVMStructGetTypeAtIndex(self.0, index)))
                .collect()
        })
    }

    /// Empty unless this is a named structure.
    pub fn get_struct_name(self) -> String {
        let text = self.to_string();
        text.strip_prefix('%').map_or(String::new(), |rest| {
            rest.split(' ').next().unwrap_or(rest).to_owned()
        })
    }

    pub fn array_of(self, length: u64) -> Self {
        // SAFETY: the type is live.
        Self(unsafe { LLVMArrayType2(self.0, length) })
    }

    /// The type of a function that returns this type.
    pub fn function_of(self, parameters: &[Self]) -> Self {
        let (start, count) = (
            parameters.as_ptr().cast_mut().cast(),
            parameters.len() as u32,
        );
        // SAFETY: the types are live, and LLVM only reads the list.
        Self(unsafe { LLVMFunctionType(self.0, start, count, 0) })
    }

    pub fn const_integer(self, value: i64) -> Value {
        assert!(self.is_integer(), "not an integer type");
        // SAFETY: a live integer type. LLVM truncates the value to it.
        Value::wrap(unsafe { LLVMConstInt(self.0, value as u64, 1) })
    }

    pub fn const_float(self, value: f64) -> Value {
        assert!(self.is_float_or_double(), "not a floating-point type");
        // SAFETY: it is a floating-point type.
        Value::wrap(unsafe { LLVMConstReal(self.0, value) })
    }

    pub fn const_zero(self) -> Value {
        // SAFETY: the type is live.
        Value::wrap(unsafe { LLVMConstNull(self.0) })
    }

    pub fn const_poison(self) -> Value {
        // SAFETY: the type is live.
        Value::wrap(unsafe { LLVMGetPoison(self.0) })
    }

    pub fn const_undef(self) -> Value {
        // SAFETY: the type is live.
        Value::wrap(unsafe { LLVMGetUndef(self.0) })
    }
}

/// As IR spells it.
impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // SAFETY: the type is live, and the string is the caller's to free.
        formatter.write_str(&unsafe { take_message(LLVMPrintTypeToString(self.0)) })
    }
}
