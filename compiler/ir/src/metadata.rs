//! Metadata of instructions and functions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::prelude::*;

use crate::{Function, Instruction, Module, Value, copy_string};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Metadata(LLVMMetadataRef);

impl Module {
    pub fn create_metadata_string(self, text: &str) -> Metadata {
        // SAFETY: the context is live, and LLVM copies the text.
        Metadata(unsafe {
            LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len())
        })
    }

    pub fn create_metadata_node(self, operands: &[Metadata]) -> Metadata {
        let start = operands.as_ptr().cast_mut().cast();
        // SAFETY: the operands are live, and LLVM only reads the list.
        Metadata(unsafe { LLVMMDNodeInContext2(self.context(), start, operands.len()) })
    }

    /// Returns a node for `prof`: its name, and then its counts.
    pub fn create_profile_node(self, name: &str, counts: &[Value]) -> Metadata {
        let counts = counts.iter().map(|count| count.to_metadata());
        let operands = [self.create_metadata_string(name)]
            .into_iter()
            .chain(counts);
        self.create_metadata_node(&Vec::from_iter(operands))
    }

    /// Returns a node that differs from all others, as its first operand is itself. Such a node
    /// identifies a loop, an alias scope or a domain of scopes.
    pub fn create_unique_node(self, properties: &[Metadata]) -> Metadata {
        // SAFETY: the temporary node is replaced once, by the node whose first operand it is.
        unsafe {
            let temporary = LLVMTemporaryMDNode(self.context(), std::ptr::null_mut(), 0);
            let node = self.create_metadata_node(&[&[Metadata(temporary)], properties].concat());
            LLVMMetadataReplaceAllUsesWith(temporary, node.0);
            node
        }
    }

    fn get_zero_offset(self) -> Metadata {
        self.const_i64(0).to_metadata()
    }

    /// For an argument of an intrinsic.
    pub fn wrap_metadata(self, node: Metadata) -> Value {
        // SAFETY: the context and the node are live.
        Value::wrap(unsafe { LLVMMetadataAsValue(self.context(), node.0) })
    }
}

impl Value {
    fn get_metadata_kind_id(self, kind: &str) -> u32 {
        let context = self.get_type().context();
        // SAFETY: the context is live, and the name has its length.
        unsafe { LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32) }
    }

    pub fn to_metadata(self) -> Metadata {
        // SAFETY: the value is live.
        Metadata(unsafe { LLVMValueAsMetadata(self.raw()) })
    }
}

impl Instruction {
    /// The node of the accessed type in type-based alias analysis.
    fn find_access_type(self) -> Option<LLVMValueRef> {
        // SAFETY: the instruction is live, and the verifier checks that a tag has a second operand.
        unsafe {
            let kind = LLVMGetMDKindIDInContext(self.get_type().context(), c"tbaa".as_ptr(), 4);
            let tag = LLVMGetMetadata(self.raw(), kind);
            (!tag.is_null()).then(|| LLVMGetOperand(tag, 1))
        }
    }

    pub fn get_access_type_name(self) -> Option<String> {
        let mut length = 0;
        // SAFETY: a type's node has a first operand, and the result is null unless that is a string.
        unsafe {
            let name = LLVMGetMDString(LLVMGetOperand(self.find_access_type()?, 0), &mut length);
            (!name.is_null()).then(|| {
                let bytes = std::slice::from_raw_parts(name.cast(), length as usize);
                String::from_utf8_lossy(bytes).into_owned()
            })
        }
    }

    /// Replaces the accessed type, if there is one, with a child of it, which aliases it.
    pub fn refine_access_type(self, name: &str) {
        let Some(parent) = self.find_access_type() else {
            return;
        };
        let module = self.function().module();
        // SAFETY: the node is live.
        let parent = Metadata(unsafe { LLVMValueAsMetadata(parent) });
        let operands = [
            module.create_metadata_string(name),
            parent,
            module.get_zero_offset(),
        ];
        self.set_access_type(module.create_metadata_node(&operands));
    }

    /// Replaces the accessed type with its parent, which aliases more. The type must have one.
    pub fn widen_access_type(self) {
        let child = self.find_access_type().expect("the access has a type");
        // SAFETY: the operands of a live node are live.
        self.set_access_type(Metadata(unsafe {
            LLVMValueAsMetadata(get_node_operands(child)[1])
        }));
    }

    fn set_access_type(self, node: Metadata) {
        let module = self.function().module();
        let operands = [node, node, module.get_zero_offset()];
        self.set_metadata("tbaa", module.create_metadata_node(&operands));
    }
}

impl Function {
    pub fn set_metadata(self, kind: &str, node: Metadata) {
        // SAFETY: both handles are live, and the verifier checks that the node suits `kind`.
        unsafe { LLVMGlobalSetMetadata(self.raw(), self.get_metadata_kind_id(kind), node.0) }
    }
}

impl Instruction {
    pub fn set_metadata(self, kind: &str, node: Metadata) {
        // SAFETY: all handles are live, and `node` is checked to be a node.
        unsafe {
            let node = LLVMMetadataAsValue(self.get_type().context(), node.0);
            assert!(!LLVMIsAMDNode(node).is_null(), "the metadata is not a node");
            LLVMSetMetadata(self.raw(), self.get_metadata_kind_id(kind), node);
        }
    }

    fn get_metadata(self, kind: &str) -> LLVMValueRef {
        // SAFETY: the instruction is live.
        unsafe { LLVMGetMetadata(self.raw(), self.get_metadata_kind_id(kind)) }
    }

    pub fn has_metadata(self, kind: &str) -> bool {
        !self.get_metadata(kind).is_null()
    }

    /// Whether this branch closes a loop that has the hint `name`.
    pub fn has_loop_hint(self, name: &str) -> bool {
        let has_name = |hint| {
            get_node_operands(hint).first().is_some_and(|&first| {
                let mut length = 0;
                // SAFETY: `first` is live if it is not null. Anything but a string has length zero.
                !first.is_null()
                    && unsafe { copy_string(LLVMGetMDString(first, &mut length), length as usize) }
                        == name
            })
        };
        get_node_operands(self.get_metadata("llvm.loop"))
            .into_iter()
            .any(has_name)
    }
}

/// Empty unless `value`, which is null or live, is a node.
fn get_node_operands(value: LLVMValueRef) -> Vec<LLVMValueRef> {
    // SAFETY: `value` is checked to be a node, and the list has capacity for its operands.
    unsafe {
        if value.is_null() || LLVMIsAMDNode(value).is_null() {
            return Vec::new();
        }
        let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(value) as usize];
        LLVMGetMDNodeOperands(value, operands.as_mut_ptr());
        operands
    }
}
