//! Functions.

use std::ffi::c_void;

use anyhow::Result;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Block, Call, Function, Instruction, Type, UNNAMED, Value, Variable};
use crate::{collect_list, shim};

impl Function {
    pub fn parameters(self) -> Vec<Value> {
        // SAFETY: the function is live.
        unsafe { collect_list(LLVMGetFirstParam(self.raw()), LLVMGetNextParam, Value::wrap) }
    }

    pub fn return_type(self) -> Type {
        // SAFETY: a function's value type is a live function type.
        Type(unsafe { LLVMGetReturnType(self.value_type().0) })
    }

    /// The entry block comes first.
    pub fn blocks(self) -> Vec<Block> {
        // SAFETY: the function is live.
        unsafe {
            collect_list(
                LLVMGetFirstBasicBlock(self.raw()),
                LLVMGetNextBasicBlock,
                Block,
            )
        }
    }

    pub fn entry_block(self) -> Block {
        assert!(!self.is_declaration(), "the function has no body");
        // SAFETY: the function is live, and has a body.
        Block(unsafe { LLVMGetEntryBasicBlock(self.raw()) })
    }

    pub fn append_block(self) -> Block {
        let context = self.get_type().context();
        // SAFETY: the function and its context are live.
        Block(unsafe { LLVMAppendBasicBlockInContext(context, self.raw(), UNNAMED) })
    }

    pub fn instructions(self) -> Vec<Instruction> {
        self.blocks()
            .into_iter()
            .flat_map(Block::instructions)
            .collect()
    }

    /// The calls in this function's body.
    pub fn calls(self) -> Vec<Call> {
        self.instructions()
            .into_iter()
            .filter_map(|it| it.as_call())
            .collect()
    }

    /// The direct calls of this function.
    pub fn call_sites(self) -> Vec<Call> {
        let calls = self.users().into_iter().filter_map(Value::as_call);
        calls.filter(|call| call.callee() == Some(self)).collect()
    }

    /// The blocks of each natural loop, header first. A loop comes before the loops inside it.
    pub fn find_loops(self) -> Vec<Vec<Block>> {
        unsafe extern "C" fn push(
            list: *mut c_void,
            start: *const LLVMBasicBlockRef,
            count: usize,
        ) {
            // SAFETY: `list` is the vector below, and the shim passes `count` blocks.
            unsafe {
                let blocks = std::slice::from_raw_parts(start.cast::<Block>(), count);
                (*list.cast::<Vec<Vec<Block>>>()).push(blocks.to_vec());
            }
        }
        assert!(!self.is_declaration(), "the function has no body");
        let mut loops: Vec<Vec<Block>> = Vec::new();
        // SAFETY: the function is live, and the vector outlives the call.
        unsafe { shim::ompdevice_visit_loops(self.raw(), (&raw mut loops).cast(), push) };
        loops
    }

    /// Adds an internal copy to the module, with [`Self::substitute_variables`] applied to it.
    pub fn clone_with(self, substitutions: &[[Variable; 2]]) -> Self {
        // SAFETY: the function is live.
        let clone = Self::wrap(unsafe { shim::ompdevice_clone_function(self.raw()) });
        clone.substitute_variables(substitutions);
        clone.make_internal();
        clone
    }

    /// Replaces a function that nothing calls with one that has more parameters. Its instructions
    /// stay valid, and its parameters do not.
    pub fn append_parameters(self, types: &[crate::Type]) -> Self {
        assert!(self.call_sites().is_empty(), "the function has callers");
        let (start, count) = (types.as_ptr().cast(), types.len());
        // SAFETY: the function and the types are live, and `Type` is LLVM's handle.
        Self::wrap(unsafe { shim::ompdevice_append_parameters(self.raw(), start, count) })
    }

    /// Has the function use the second variable of each pair in place of the first.
    pub fn substitute_variables(self, substitutions: &[[Variable; 2]]) {
        assert!(
            substitutions
                .iter()
                .all(|[from, to]| from.get_type() == to.get_type())
        );
        let (start, count) = (substitutions.as_ptr().cast(), substitutions.len());
        // SAFETY: the function is live, and each pair of variables is live and of one type.
        unsafe { shim::ompdevice_substitute_values(self.raw(), start, count) }
    }

    /// Removes each loop's metadata whose name begins with `prefix`.
    pub fn remove_loop_hints(self, prefix: &str) {
        // SAFETY: the function is live, and the prefix is passed with its length.
        unsafe { shim::ompdevice_remove_loop_hints(self.raw(), prefix.as_ptr(), prefix.len()) }
    }

    /// Has the function run when the program starts.
    pub fn register_as_constructor(self) {
        // SAFETY: the function is live.
        unsafe { shim::ompdevice_add_constructor(self.raw()) }
    }

    /// Turns the function into an external declaration.
    pub fn delete_body(self) {
        self.clear_comdat();
        // SAFETY: the function is live.
        unsafe { shim::ompdevice_delete_body(self.raw()) }
    }

    pub fn erase(self) {
        self.remove_dead_users();
        assert!(self.users().is_empty(), "the function is in use");
        // SAFETY: the function is live, and nothing refers to it.
        unsafe { LLVMDeleteFunction(self.raw()) }
    }

    /// Runs a function pipeline in `opt`'s syntax, even if the function is `optnone`.
    pub fn run_passes(self, pipeline: &str) -> Result<()> {
        crate::pipeline::run_passes(self.module(), Some(self), pipeline, None)
    }
}
