//! Atomic instructions.

use llvm_sys::core::*;

use crate::{AtomicOperation, AtomicOrdering, Builder, Instruction, Opcode, UNNAMED, Value, shim};

impl Builder {
    /// Adds a fence with the scope of `atomic`.
    pub fn build_fence_like(&self, atomic: Instruction, ordering: AtomicOrdering) {
        assert!(atomic.is_atomic(), "the instruction is not atomic");
        // SAFETY: the builder has an insertion point, and `atomic` is live and has a scope.
        unsafe {
            let scope_id = LLVMGetAtomicSyncScopeID(atomic.raw());
            LLVMBuildFenceSyncScope(self.raw, ordering, scope_id, UNNAMED);
        }
    }

    /// Adds an `atomicrmw` with the scope of `exchange`, a `cmpxchg`, and its ordering on success.
    pub fn build_atomic_update_like(
        &self,
        exchange: Instruction,
        operation: AtomicOperation,
        operand: Value,
    ) -> Instruction {
        assert!(
            exchange.opcode() == Opcode::LLVMAtomicCmpXchg,
            "not a `cmpxchg`"
        );
        let address = exchange.operands()[0].raw();
        // SAFETY: all handles are live, and `exchange` has the class that its getters need.
        Instruction::wrap(unsafe {
            let ordering = LLVMGetCmpXchgSuccessOrdering(exchange.raw());
            let scope_id = LLVMGetAtomicSyncScopeID(exchange.raw());
            LLVMBuildAtomicRMWSyncScope(
                self.raw,
                operation,
                address,
                operand.raw(),
                ordering,
                scope_id,
            )
        })
    }
}

impl Instruction {
    /// Also true of a fence.
    pub fn is_atomic(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { LLVMIsAtomic(self.raw()) != 0 }
    }

    fn get_sync_scope_id(self, name: &str) -> u32 {
        assert!(self.is_atomic(), "the instruction is not atomic");
        // SAFETY: the context is live, and the name is passed with its length.
        unsafe { LLVMGetSyncScopeID(self.get_type().context(), name.as_ptr().cast(), name.len()) }
    }

    /// Sets the `syncscope` of an atomic instruction. The system scope has the empty name.
    pub fn set_sync_scope(self, name: &str) {
        let scope_id = self.get_sync_scope_id(name);
        // SAFETY: the instruction is live, and was checked to be atomic.
        unsafe { LLVMSetAtomicSyncScopeID(self.raw(), scope_id) }
    }

    pub fn has_system_scope(self) -> bool {
        let system_id = self.get_sync_scope_id("");
        // SAFETY: the instruction is live, and was checked to be atomic.
        unsafe { LLVMGetAtomicSyncScopeID(self.raw()) == system_id }
    }

    /// `None` unless this is an `atomicrmw`.
    pub fn atomic_operation(self) -> Option<AtomicOperation> {
        // SAFETY: the instruction is live, and is checked to be an `atomicrmw`.
        (self.opcode() == Opcode::LLVMAtomicRMW)
            .then(|| unsafe { LLVMGetAtomicRMWBinOp(self.raw()) })
    }

    /// Whether this is an `atomicrmw` that orders no other access, and is not volatile.
    pub fn is_relaxed_update(self) -> bool {
        // SAFETY: it is an `atomicrmw`.
        self.atomic_operation().is_some()
            && unsafe {
                LLVMGetOrdering(self.raw()) == AtomicOrdering::LLVMAtomicOrderingMonotonic
                    && LLVMGetVolatile(self.raw()) == 0
            }
    }

    /// `None` unless this is atomic. For a `cmpxchg`, it is the ordering on success.
    pub fn get_ordering(self) -> Option<AtomicOrdering> {
        // SAFETY: the instruction is live, and has the class that its getter needs.
        self.is_atomic().then(|| unsafe {
            match self.opcode() {
                Opcode::LLVMAtomicCmpXchg => LLVMGetCmpXchgSuccessOrdering(self.raw()),
                _ => LLVMGetOrdering(self.raw()),
            }
        })
    }

    /// Sets the ordering of a load or a store, which need not be atomic yet.
    pub fn make_atomic(self, ordering: AtomicOrdering) {
        assert!(self.as_load().is_some() || self.as_store().is_some());
        // SAFETY: a live load or store.
        unsafe { LLVMSetOrdering(self.raw(), ordering) }
    }

    /// Replaces an atomic access with plain loads and stores, which may erase the instruction.
    pub fn lower_atomic(self) {
        match self.opcode() {
            // SAFETY: a live `atomicrmw`.
            Opcode::LLVMAtomicRMW => unsafe { shim::ompdevice_lower_atomic_update(self.raw()) },
            // SAFETY: a live `cmpxchg`.
            Opcode::LLVMAtomicCmpXchg => unsafe {
                shim::ompdevice_lower_atomic_exchange(self.raw())
            },
            _ => {
                self.set_sync_scope("");
                self.set_ordering(AtomicOrdering::LLVMAtomicOrderingNotAtomic);
            }
        }
    }

    /// The verifier checks that this atomic instruction can have `ordering`.
    pub fn set_ordering(self, ordering: AtomicOrdering) {
        assert!(
            self.is_atomic() && self.opcode() != Opcode::LLVMAtomicCmpXchg,
            "the instruction does not have exactly one ordering"
        );
        // SAFETY: a live load, store, fence or `atomicrmw`.
        unsafe { LLVMSetOrdering(self.raw(), ordering) }
    }
}
