//! What all values have in common, and constants.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Instruction, Type, Value, collect_list, copy_string, shim};

impl Value {
    pub(crate) fn wrap(raw: LLVMValueRef) -> Self {
        Self(raw)
    }

    pub(crate) fn raw(self) -> LLVMValueRef {
        self.0
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: the value is live, and owns `length` bytes of name.
        unsafe { copy_string(LLVMGetValueName2(self.0, &mut length), length) }
    }

    /// LLVM adds a suffix if the name is taken.
    pub fn set_name(self, name: &str) {
        // SAFETY: the value is live, and LLVM copies the name.
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn get_type(self) -> Type {
        // SAFETY: the value is live.
        Type(unsafe { LLVMTypeOf(self.0) })
    }

    /// One entry for each use.
    pub fn users(self) -> Vec<Self> {
        // SAFETY: the value is live, and so is each of its uses.
        unsafe {
            collect_list(LLVMGetFirstUse(self.0), LLVMGetNextUse, |it| {
                Self(LLVMGetUser(it))
            })
        }
    }

    /// The users that are instructions.
    pub fn user_instructions(self) -> Vec<Instruction> {
        self.users()
            .into_iter()
            .filter_map(Self::as_instruction)
            .collect()
    }

    /// The operands of an instruction, the parts of a constant, or the initializer of a variable.
    pub fn operands(self) -> Vec<Self> {
        // SAFETY: the value is live, is checked to have operands, and each index is in range.
        unsafe {
            if LLVMIsAUser(self.0).is_null() {
                return Vec::new();
            }
            (0..LLVMGetNumOperands(self.0) as u32)
                .map(|index| Self(LLVMGetOperand(self.0, index)))
                .filter(|operand| !operand.0.is_null())
                .collect()
        }
    }

    pub fn replace_uses_with(self, replacement: Self) {
        assert!(
            self.get_type() == replacement.get_type(),
            "the types differ"
        );
        // SAFETY: both values are live, and have one type.
        unsafe { LLVMReplaceAllUsesWith(self.0, replacement.0) }
    }

    pub fn is_constant(self) -> bool {
        // SAFETY: the value is live.
        unsafe { LLVMIsConstant(self.0) != 0 }
    }

    pub fn is_null(self) -> bool {
        // SAFETY: the value is live.
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    pub fn is_parameter(self) -> bool {
        // SAFETY: the value is live.
        unsafe { !LLVMIsAArgument(self.0).is_null() }
    }

    /// The sign-extended value of an integer constant of at most 64 bits.
    pub fn as_integer(self) -> Option<i64> {
        // SAFETY: the value is live, and is checked to be an integer that fits.
        unsafe {
            let fits = !LLVMIsAConstantInt(self.0).is_null()
                && LLVMGetIntTypeWidth(LLVMTypeOf(self.0)) <= 64;
            fits.then(|| LLVMConstIntGetSExtValue(self.0))
        }
    }

    /// The member `index` of a constant structure or array.
    pub fn get_member(self, index: usize) -> Option<Self> {
        assert!(self.is_constant(), "not a constant");
        // SAFETY: a live constant. LLVM returns null for an index that is out of range.
        let member = unsafe { LLVMGetAggregateElement(self.0, index as u32) };
        (!member.is_null()).then_some(Self(member))
    }

    /// A copy of this constant structure, with `member` at `index`.
    pub fn with_member(self, index: usize, member: Self) -> Self {
        let mut members: Vec<_> = (0..).map_while(|at| self.get_member(at)).collect();
        assert!(
            members[index].get_type() == member.get_type(),
            "the types differ"
        );
        members[index] = member;
        let (start, count) = (members.as_mut_ptr().cast(), members.len() as u32);
        // SAFETY: the members are live constants, with the types of the structure's fields.
        Self(unsafe { LLVMConstNamedStruct(self.get_type().0, start, count) })
    }

    /// Casts a constant pointer to another address space.
    pub fn cast_constant_pointer(self, pointer_type: Type) -> Self {
        assert!(self.is_constant(), "not a constant");
        // SAFETY: a live constant. The verifier checks that both types are pointers.
        Self(unsafe { LLVMConstPointerCast(self.0, pointer_type.0) })
    }

    /// Looks through casts of address space, and offsets of zero.
    pub fn strip_pointer_casts(self) -> Self {
        // SAFETY: the value is live.
        Self(unsafe { shim::ompdevice_strip_pointer_casts(self.0) })
    }

    /// Looks through casts of address space, and all offsets.
    pub fn get_underlying_object(self) -> Self {
        // SAFETY: the value is live.
        Self(unsafe { shim::ompdevice_get_underlying_object(self.0) })
    }
}
