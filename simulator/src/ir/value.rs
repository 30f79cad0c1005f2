//! Handles to LLVM's values, types and blocks.

use std::ffi::c_char;

use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMAttributeFunctionIndex, LLVMIntPredicate,
    LLVMLinkage, LLVMOpcode, LLVMRealPredicate, LLVMTypeKind, LLVMValueKind, core::*, debuginfo::*,
    prelude::*,
};

use super::{get_attribute_kind, iterate_list, take_message};

/// Defines a handle, with one accessor for each LLVM function that takes nothing else.
macro_rules! define_handle {
    ($name:ident($raw:ty) { $($accessor:ident: $result:ty = $function:ident;)* }) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name($raw);

        impl From<$raw> for $name {
            fn from(raw: $raw) -> Self {
                Self(raw)
            }
        }

        impl $name {
            pub(super) fn raw(self) -> $raw {
                self.0
            }

            $(pub fn $accessor(self) -> $result {
                // SAFETY: the handle is live and of the right kind, as the parent module requires.
                unsafe { $function(self.0) }.into()
            })*
        }
    };
}

define_handle!(Value(LLVMValueRef) {
    ty: Type = LLVMTypeOf;
    kind: LLVMValueKind = LLVMGetValueKind;
    block: Block = LLVMGetInstructionParent;
    alignment: u64 = LLVMGetAlignment;
    linkage: LLVMLinkage = LLVMGetLinkage;
    value_type: Type = LLVMGlobalGetValueType;
    aliasee: Value = LLVMAliasGetAliasee;
    allocated_type: Type = LLVMGetAllocatedType;
    indexed_type: Type = LLVMGetGEPSourceElementType;
    called_type: Type = LLVMGetCalledFunctionType;
    callee: Value = LLVMGetCalledValue;
    argument_count: u32 = LLVMGetNumArgOperands;
    calling_convention: u32 = LLVMGetFunctionCallConv;
    integer_predicate: LLVMIntPredicate = LLVMGetICmpPredicate;
    float_predicate: LLVMRealPredicate = LLVMGetFCmpPredicate;
    ordering: LLVMAtomicOrdering = LLVMGetOrdering;
    success_ordering: LLVMAtomicOrdering = LLVMGetCmpXchgSuccessOrdering;
    failure_ordering: LLVMAtomicOrdering = LLVMGetCmpXchgFailureOrdering;
    atomic_operation: LLVMAtomicRMWBinOp = LLVMGetAtomicRMWBinOp;
    scope: u32 = LLVMGetAtomicSyncScopeID;
    condition: Value = LLVMGetCondition;
    location: LLVMMetadataRef = LLVMInstructionGetDebugLoc;
});

define_handle!(Type(LLVMTypeRef) {
    kind: LLVMTypeKind = LLVMGetTypeKind;
    element: Type = LLVMGetElementType;
    address_space: u32 = LLVMGetPointerAddressSpace;
    parameter_count: u32 = LLVMCountParamTypes;
    return_type: Type = LLVMGetReturnType;
});

define_handle!(Block(LLVMBasicBlockRef) {
    terminator: Value = LLVMGetBasicBlockTerminator;
});

/// Wraps an LLVM call on a handle in `unsafe`.
macro_rules! call_llvm {
    ($call:expr) => {
        // SAFETY: the handle is live and of the right kind, as the parent module requires.
        unsafe { $call }
    };
}

/// Copies a string that LLVM returns as a pointer and a length.
fn copy_llvm_string<N: Default + TryInto<usize>>(
    get: impl FnOnce(&mut N) -> *const c_char,
) -> String {
    let mut length = N::default();
    let start = get(&mut length);
    match length.try_into() {
        Ok(length @ 1..) => {
            // SAFETY: LLVM returned `start` with this `length`.
            let bytes = unsafe { std::slice::from_raw_parts(start.cast(), length) };
            String::from_utf8_lossy(bytes).into()
        }
        _ => String::new(),
    }
}

impl Value {
    pub fn name(self) -> String {
        copy_llvm_string(|length| call_llvm!(LLVMGetValueName2(self.0, length)))
    }

    pub fn print_to_string(self) -> String {
        call_llvm!(take_message(LLVMPrintValueToString(self.0)))
            .trim()
            .into()
    }

    pub fn get_assembly_text(self) -> String {
        copy_llvm_string(|length| call_llvm!(LLVMGetInlineAsmAsmString(self.0, length)))
    }

    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        match self.kind() {
            LLVMValueKind::LLVMInstructionValueKind => {
                Some(call_llvm!(LLVMGetInstructionOpcode(self.0)))
            }
            LLVMValueKind::LLVMConstantExprValueKind => {
                Some(call_llvm!(LLVMGetConstOpcode(self.0)))
            }
            _ => None,
        }
    }

    pub fn has_opcode(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand(self, index: u32) -> Value {
        Value(call_llvm!(LLVMGetOperand(self.0, index)))
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..call_llvm!(LLVMGetNumOperands(self.0)) as u32).map(move |index| self.operand(index))
    }

    pub fn users(self) -> impl Iterator<Item = Value> {
        iterate_list(call_llvm!(LLVMGetFirstUse(self.0)), LLVMGetNextUse)
            .map(|edge| Value(call_llvm!(LLVMGetUser(edge))))
    }

    /// The value of an integer constant of up to 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        let fits = self.kind() == LLVMValueKind::LLVMConstantIntValueKind
            && self.ty().is_integer()
            && call_llvm!(LLVMGetIntTypeWidth(self.ty().0)) <= 64;
        fits.then(|| call_llvm!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// A member of a constant struct, array or vector.
    pub fn member(self, index: u64) -> Value {
        Value(call_llvm!(LLVMGetAggregateElement(self.0, index as u32)))
    }

    pub fn is_zero(self) -> bool {
        call_llvm!(LLVMIsNull(self.0)) != 0
    }

    pub fn is_undefined(self) -> bool {
        call_llvm!(LLVMIsUndef(self.0)) != 0
    }

    pub fn is_declaration(self) -> bool {
        call_llvm!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn is_read_only(self) -> bool {
        call_llvm!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        call_llvm!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn initializer(self) -> Option<Value> {
        (!self.is_declaration()).then(|| Value(call_llvm!(LLVMGetInitializer(self.0))))
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        iterate_list(call_llvm!(LLVMGetFirstParam(self.0)), LLVMGetNextParam).map(Value)
    }

    pub fn entry_block(self) -> Block {
        Block(call_llvm!(LLVMGetEntryBasicBlock(self.0)))
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        (0..call_llvm!(LLVMGetNumSuccessors(self.0)))
            .map(move |index| Block(call_llvm!(LLVMGetSuccessor(self.0, index))))
    }

    /// Returns the case value of a switch for the index `successor`, which is at least 1.
    pub fn get_case_value(self, successor: usize) -> Value {
        Value(call_llvm!(LLVMGetSwitchCaseValue(self.0, successor as u32)))
    }

    pub fn incoming(self) -> impl Iterator<Item = (Block, Value)> {
        (0..call_llvm!(LLVMCountIncoming(self.0))).map(move |index| {
            (
                Block(call_llvm!(LLVMGetIncomingBlock(self.0, index))),
                Value(call_llvm!(LLVMGetIncomingValue(self.0, index))),
            )
        })
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        call_llvm!(std::slice::from_raw_parts(
            LLVMGetIndices(self.0),
            LLVMGetNumIndices(self.0) as usize
        ))
        .to_vec()
    }

    /// The source of an element of a `shufflevector`, if it has one.
    pub fn get_shuffle_source(self, element: u64) -> Option<usize> {
        call_llvm!(LLVMGetMaskValue(self.0, element as u32))
            .try_into()
            .ok()
    }

    pub fn has_attribute(self, name: &str) -> bool {
        !call_llvm!(LLVMGetEnumAttributeAtIndex(
            self.0,
            LLVMAttributeFunctionIndex,
            get_attribute_kind(name)
        ))
        .is_null()
    }

    /// Returns the integers in a function's attribute such as `"amdgpu-lds-size"="64,64"`.
    pub fn get_attribute_integers(self, name: &str) -> Vec<u32> {
        let (key, length) = (name.as_ptr().cast(), name.len() as u32);
        let attribute = call_llvm!(LLVMGetStringAttributeAtIndex(
            self.0,
            LLVMAttributeFunctionIndex,
            key,
            length
        ));
        if attribute.is_null() {
            return Vec::new();
        }
        let text =
            copy_llvm_string(|length| call_llvm!(LLVMGetStringAttributeValue(attribute, length)));
        text.split(',')
            .filter_map(|number| number.parse().ok())
            .collect()
    }

    /// The type that a function's parameter, or a call's argument, points to under an attribute
    /// such as `byval`.
    pub fn get_pointee_type(self, index: usize, attribute: &str) -> Option<Type> {
        let (index, kind) = (index as u32 + 1, get_attribute_kind(attribute));
        let attribute = match self.kind() {
            LLVMValueKind::LLVMFunctionValueKind => {
                call_llvm!(LLVMGetEnumAttributeAtIndex(self.0, index, kind))
            }
            _ => call_llvm!(LLVMGetCallSiteEnumAttribute(self.0, index, kind)),
        };
        (!attribute.is_null()).then(|| Type(call_llvm!(LLVMGetTypeAttributeValue(attribute))))
    }

    /// An instruction's `file:line:column`, then those of the calls that it was inlined through.
    pub fn source_lines(self) -> Vec<String> {
        let lines =
            iterate_list(self.location(), LLVMDILocationGetInlinedAt).filter_map(|location| {
                let (line, column) = call_llvm!((
                    LLVMDILocationGetLine(location),
                    LLVMDILocationGetColumn(location)
                ));
                let file = call_llvm!(LLVMDIScopeGetFile(LLVMDILocationGetScope(location)));
                let name =
                    || copy_llvm_string(|length| call_llvm!(LLVMDIFileGetFilename(file, length)));
                (line != 0 && !file.is_null()).then(|| format!("{}:{line}:{column}", name()))
            });
        lines.collect()
    }
}

impl Type {
    pub fn is_struct(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMStructTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMVectorTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMIntegerTypeKind
    }

    pub fn is_sized(self) -> bool {
        call_llvm!(LLVMTypeIsSized(self.0)) != 0
    }

    pub fn is_variadic(self) -> bool {
        call_llvm!(LLVMIsFunctionVarArg(self.0)) != 0
    }

    /// A vector's element, or else the type itself.
    pub fn scalar_type(self) -> Type {
        if self.is_vector() {
            self.element()
        } else {
            self
        }
    }

    /// How many members a struct, array or vector has.
    pub fn member_count(self) -> Option<u64> {
        match self.kind() {
            LLVMTypeKind::LLVMStructTypeKind => {
                Some(call_llvm!(LLVMCountStructElementTypes(self.0)).into())
            }
            LLVMTypeKind::LLVMArrayTypeKind => Some(call_llvm!(LLVMGetArrayLength2(self.0))),
            LLVMTypeKind::LLVMVectorTypeKind => Some(call_llvm!(LLVMGetVectorSize(self.0)).into()),
            _ => None,
        }
    }
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        iterate_list(
            call_llvm!(LLVMGetFirstInstruction(self.raw())),
            LLVMGetNextInstruction,
        )
        .map(Value)
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions()
            .take_while(|instruction| instruction.has_opcode(LLVMOpcode::LLVMPHI))
    }
}
