//! Instructions other than calls.

use std::ffi::CStr;

use llvm_sys::LLVMAtomicOrdering;
use llvm_sys::core::*;

use crate::{Alloca, Block, Function, Instruction, Load, Opcode, Phi, Store, Type, Value, shim};

/// Declares methods that only forward to a predicate of the shim.
macro_rules! shim_predicates {
    ($($(#[$doc:meta])* $name:ident = $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> bool {
            // SAFETY: the handle is live, and of the class that the shim takes.
            unsafe { shim::$function(self.raw()) }
        }
    )*};
}
pub(crate) use shim_predicates;

impl Value {
    /// The operands, if this is an instruction with that opcode.
    pub fn get_operands_if(self, opcode: Opcode) -> Option<Vec<Self>> {
        (self.as_instruction()?.opcode() == opcode).then(|| self.operands())
    }
}

impl Instruction {
    shim_predicates! {
        may_read_memory = ompdevice_may_read_memory;
        /// Also true of a fence, and of an atomic or volatile load.
        may_write_memory = ompdevice_may_write_memory;
        /// Whether executing this is harmless, whatever its operands are.
        is_speculatable = ompdevice_is_speculatable;
    }

    pub fn opcode(self) -> Opcode {
        // SAFETY: the instruction is live.
        unsafe { LLVMGetInstructionOpcode(self.raw()) }
    }

    /// Whether this is a `br`, with or without a condition.
    pub fn is_branch(self) -> bool {
        cfg_select! {
            llvm_release = "23" => matches!(self.opcode(), Opcode::LLVMUncondBr | Opcode::LLVMCondBr),
            _ => self.opcode() == Opcode::LLVMBr,
        }
    }

    pub fn is_terminator(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { !LLVMIsATerminatorInst(self.raw()).is_null() }
    }

    pub fn block(self) -> Block {
        // SAFETY: the instruction is live, and is in a block.
        Block(unsafe { LLVMGetInstructionParent(self.raw()) })
    }

    pub fn function(self) -> Function {
        self.block().function()
    }

    /// `None` for a terminator.
    pub fn next(self) -> Option<Self> {
        // SAFETY: the instruction is live.
        let next = unsafe { LLVMGetNextInstruction(self.raw()) };
        (!next.is_null()).then(|| Self::wrap(next))
    }

    /// `None` for the first instruction of a block.
    pub fn previous(self) -> Option<Self> {
        // SAFETY: the instruction is live.
        let previous = unsafe { LLVMGetPreviousInstruction(self.raw()) };
        (!previous.is_null()).then(|| Self::wrap(previous))
    }

    pub fn set_operand(self, index: usize, operand: Value) {
        assert!(index < self.operands().len(), "no such operand");
        // SAFETY: both values are live, and the index is in range.
        unsafe { LLVMSetOperand(self.raw(), index as u32, operand.raw()) }
    }

    pub fn replace_operand(self, from: Value, to: Value) {
        for (index, operand) in self.operands().into_iter().enumerate() {
            if operand == from {
                self.set_operand(index, to);
            }
        }
    }

    /// Moves this instruction and those after it to a new block, which the old one then jumps to.
    pub fn split_block_before(self) -> Block {
        assert!(self.as_phi().is_none(), "a block cannot be split at a phi");
        // SAFETY: the instruction is live, and is no phi.
        Block(unsafe { shim::ompdevice_split_block(self.raw()) })
    }

    pub fn erase(self) {
        assert!(self.users().is_empty(), "the instruction is in use");
        // SAFETY: the instruction is live, and nothing uses it.
        unsafe { LLVMInstructionEraseFromParent(self.raw()) }
    }

    /// Redirects the uses to `replacement`, and erases this instruction.
    pub fn replace_with(self, replacement: Value) {
        self.replace_uses_with(replacement);
        self.erase();
    }

    /// `None` unless this compares integers or pointers.
    pub fn predicate(self) -> Option<crate::Predicate> {
        // SAFETY: the instruction is live, and is checked to be a comparison.
        (self.opcode() == Opcode::LLVMICmp).then(|| unsafe { LLVMGetICmpPredicate(self.raw()) })
    }

    /// `None` unless this compares floating-point values.
    pub fn float_predicate(self) -> Option<crate::FloatPredicate> {
        // SAFETY: it is a comparison.
        (self.opcode() == Opcode::LLVMFCmp).then(|| unsafe { LLVMGetFCmpPredicate(self.raw()) })
    }

    /// The type that a `getelementptr` indexes.
    pub fn indexed_type(self) -> Option<Type> {
        // SAFETY: the instruction is live, and is checked to be a `getelementptr`.
        (self.opcode() == Opcode::LLVMGetElementPtr)
            .then(|| Type(unsafe { LLVMGetGEPSourceElementType(self.raw()) }))
    }

    /// The bytes that a `getelementptr` adds, if they are constant.
    pub fn get_constant_offset(self) -> Option<i64> {
        self.indexed_type()?;
        let mut offset = 0;
        // SAFETY: a live `getelementptr`, and a writable result.
        unsafe { shim::ompdevice_get_constant_offset(self.raw(), &mut offset) }.then_some(offset)
    }

    /// Makes an addition, a subtraction or a multiplication wrap on overflow.
    pub fn clear_wrap_flags(self) {
        use Opcode::{LLVMAdd, LLVMMul, LLVMSub};
        assert!(
            matches!(self.opcode(), LLVMAdd | LLVMSub | LLVMMul),
            "the instruction cannot overflow"
        );
        // SAFETY: a live addition.
        unsafe {
            LLVMSetNSW(self.raw(), 0);
            LLVMSetNUW(self.raw(), 0);
        }
    }

    fn assert_has_alignment(self) {
        use Opcode::{LLVMAlloca, LLVMLoad, LLVMStore};
        assert!(matches!(self.opcode(), LLVMAlloca | LLVMLoad | LLVMStore));
    }

    /// Of a load, a store or an `alloca`.
    pub fn alignment(self) -> u32 {
        self.assert_has_alignment();
        // SAFETY: a live instruction that has an alignment.
        unsafe { LLVMGetAlignment(self.raw()) }
    }

    pub fn set_alignment(self, bytes: u32) {
        self.assert_has_alignment();
        // SAFETY: a live instruction that has an alignment.
        unsafe { LLVMSetAlignment(self.raw(), bytes) }
    }

    /// Makes a load or a store volatile.
    pub fn make_volatile(self) {
        assert!(self.as_load().is_some() || self.as_store().is_some());
        // SAFETY: a live load or store.
        unsafe { LLVMSetVolatile(self.raw(), 1) }
    }

    /// Whether this is a load or a store that is neither atomic nor volatile.
    pub fn is_plain_access(self) -> bool {
        // SAFETY: the instruction is live, and is checked to be a load or a store.
        matches!(self.opcode(), Opcode::LLVMLoad | Opcode::LLVMStore)
            && unsafe {
                LLVMGetVolatile(self.raw()) == 0
                    && LLVMGetOrdering(self.raw())
                        == LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
            }
    }

    /// Forbids unrolling the loop that this branch closes, in LLVM and in ptxas.
    pub fn disable_unrolling(self) {
        let module = self.function().module();
        let hint = module.create_metadata_string("llvm.loop.unroll.disable");
        self.set_metadata(
            "llvm.loop",
            module.create_unique_node(&[module.create_metadata_node(&[hint])]),
        );
    }

    /// `FILE:LINE`, if there is debug information.
    pub fn get_source_line(self) -> Option<String> {
        let mut length = 0;
        // SAFETY: the instruction is live, and the file name has `length` bytes.
        let (file, line) = unsafe {
            let file = LLVMGetDebugLocFilename(self.raw(), &mut length);
            (
                crate::copy_string(file, length as usize),
                LLVMGetDebugLocLine(self.raw()),
            )
        };
        (line != 0).then(|| format!("{file}:{line}"))
    }

    /// `FILE:LINE` for an error message, or the function if there is no debug information.
    pub fn describe_location(self) -> String {
        self.get_source_line().unwrap_or_else(|| {
            let function = self.function().name();
            format!("in {function} (-gline-tables-only gives the line)")
        })
    }

    /// Emits an optimization remark, if the user has asked for those of `pass_name`.
    pub fn emit_remark(self, pass_name: &'static CStr, text: &str) {
        // SAFETY: the instruction is live, the name is static, and the text has its length.
        unsafe {
            shim::ompdevice_emit_remark(pass_name.as_ptr(), self.raw(), text.as_ptr(), text.len())
        }
    }
}

impl Alloca {
    pub fn allocated_type(self) -> Type {
        // SAFETY: a live `alloca`.
        Type(unsafe { LLVMGetAllocatedType(self.raw()) })
    }

    pub fn element_count(self) -> Value {
        self.operands()[0]
    }

    /// The size in bytes, if it is constant.
    pub fn get_size(self) -> Option<u64> {
        let element_size = self.function().module().get_size(self.allocated_type());
        element_size.checked_mul(self.element_count().as_integer()?.try_into().ok()?)
    }
}

impl Load {
    pub fn address(self) -> Value {
        self.operands()[0]
    }
}

impl Store {
    pub fn stored_value(self) -> Value {
        self.operands()[0]
    }

    pub fn address(self) -> Value {
        self.operands()[1]
    }
}

impl Phi {
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let entries = self.operands().into_iter().zip(0..);
        // SAFETY: a live phi has one block for each operand.
        let get_block = |index| Block(unsafe { LLVMGetIncomingBlock(self.raw(), index) });
        entries
            .map(|(value, index)| (value, get_block(index)))
            .collect()
    }

    pub fn add_incoming(self, value: Value, mut block: Block) {
        // SAFETY: all three are live.
        unsafe { LLVMAddIncoming(self.raw(), &mut value.raw(), &mut block.0, 1) }
    }
}
