//! Basic blocks.

use llvm_sys::core::*;

use crate::{Block, Builder, Function, Instruction, collect_list, shim};

impl Block {
    /// The block as an operand of a branch.
    pub fn as_value(self) -> crate::Value {
        // SAFETY: the block is live.
        crate::Value::wrap(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub fn function(self) -> Function {
        // SAFETY: the block is live, and is in a function.
        Function::wrap(unsafe { LLVMGetBasicBlockParent(self.0) })
    }

    pub fn instructions(self) -> Vec<Instruction> {
        // SAFETY: the block is live.
        unsafe {
            collect_list(
                LLVMGetFirstInstruction(self.0),
                LLVMGetNextInstruction,
                Instruction::wrap,
            )
        }
    }

    pub fn first_instruction(self) -> Instruction {
        // SAFETY: the block is live.
        let first = unsafe { LLVMGetFirstInstruction(self.0) };
        assert!(!first.is_null(), "the block is empty");
        Instruction::wrap(first)
    }

    pub fn terminator(self) -> Instruction {
        // SAFETY: the block is live.
        let terminator = unsafe { LLVMGetBasicBlockTerminator(self.0) };
        assert!(!terminator.is_null(), "the block has no terminator");
        Instruction::wrap(terminator)
    }

    /// For a conditional branch, the target on true comes first.
    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().raw();
        // SAFETY: the terminator is live, and each index is in range.
        unsafe {
            (0..LLVMGetNumSuccessors(terminator))
                .map(|index| Self(LLVMGetSuccessor(terminator, index)))
                .collect()
        }
    }

    /// One entry for each incoming edge.
    pub fn predecessors(self) -> Vec<Self> {
        // SAFETY: the block is live.
        let value = crate::Value::wrap(unsafe { LLVMBasicBlockAsValue(self.0) });
        value
            .user_instructions()
            .into_iter()
            .map(Instruction::block)
            .collect()
    }

    /// Puts a new block on the edge to the successor with that index, and returns it.
    pub fn split_edge(self, successor_index: usize) -> Self {
        let (terminator, target) = (self.terminator(), self.successors()[successor_index]);
        let middle = self.function().append_block();
        Builder::at_end(middle).build_jump(target);
        // SAFETY: the terminator and the block are live, and the index is in range.
        unsafe { LLVMSetSuccessor(terminator.raw(), successor_index as u32, middle.0) };
        // A phi has an entry for each edge, so the edges that remain get theirs back.
        let remaining_count = self.successors().iter().filter(|&&it| it == target).count();
        if remaining_count == 0 {
            // SAFETY: the three blocks are live.
            unsafe { shim::ompdevice_replace_phi_predecessor(target.0, self.0, middle.0) };
            return middle;
        }
        for phi in target
            .instructions()
            .into_iter()
            .map_while(|it| it.as_phi())
        {
            let mut incoming = phi.incoming();
            if let Some(entry) = incoming.iter_mut().find(|(_, block)| *block == self) {
                entry.1 = middle;
            }
            let replacement = Builder::before(*phi).build_phi(phi.get_type(), &incoming);
            phi.replace_with(replacement.as_value());
        }
        middle
    }

    /// Moves a single-entry region, whose header is first, to a new function that it then calls.
    /// Returns `None`, having changed nothing, if LLVM cannot.
    pub fn extract_region(blocks: &[Self]) -> Option<Function> {
        assert!(!blocks.is_empty(), "the region is empty");
        // SAFETY: the blocks are live, and are passed with their count.
        let raw = unsafe { shim::ompdevice_extract_blocks(blocks.as_ptr().cast(), blocks.len()) };
        (!raw.is_null()).then(|| Function::wrap(raw))
    }
}
