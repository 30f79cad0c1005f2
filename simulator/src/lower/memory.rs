//! Lowers stack variables, loads, stores, atomics and fences.

use anyhow::{Context, Result, ensure};
use llvm_sys::{
    LLVMAtomicOrdering::{self, *},
    LLVMAtomicRMWBinOp::*,
    LLVMOpcode::*,
    LLVMTypeKind,
};

use super::{Builder, CONSTANT_SPACE, PRIVATE_SPACE, SHARED_SPACE};
use crate::{
    arithmetic::{AluOperation, bits, convert, float, integer, make_mask},
    ir::{Type, Value},
    memory::UNINITIALISED_PATTERN,
    program::{
        Access, AddressSpace, Atomic, AtomicOperation, Cost, MemoryOrder, Op, Scope,
        SpecialRegister, VirtualRegister,
    },
};

/// The widest hardware access, and therefore the maximum alignment that the hardware requires.
const MAX_ACCESS_BYTES: u64 = 16;

fn convert_ordering(ordering: LLVMAtomicOrdering) -> MemoryOrder {
    let both = matches!(
        ordering,
        LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent
    );
    MemoryOrder {
        acquire: both || ordering == LLVMAtomicOrderingAcquire,
        release: both || ordering == LLVMAtomicOrderingRelease,
    }
}

/// Whether a load or store is neither atomic nor volatile. Both vendors make a volatile access a
/// relaxed atomic one of system scope.
fn is_plain(access: Value) -> bool {
    access.ordering() == LLVMAtomicOrderingNotAtomic && !access.is_volatile()
}

/// Collects `pointer` and its casts in `pointers`. Returns whether all their uses are plain loads
/// and stores of a whole `ty`.
fn collect_promotable_pointers(pointer: Value, ty: Type, pointers: &mut Vec<Value>) -> bool {
    pointers.push(pointer);
    pointer.users().all(|user| match user.opcode() {
        Some(LLVMLoad) => user.ty() == ty && is_plain(user),
        Some(LLVMStore) => {
            user.operand(0) != pointer && user.operand(0).ty() == ty && is_plain(user)
        }
        Some(LLVMAddrSpaceCast) => collect_promotable_pointers(user, ty, pointers),
        _ => false,
    })
}

impl Builder<'_, '_> {
    pub fn lower_alloca(
        &mut self,
        alloca: Value,
        in_entry_block: bool,
    ) -> Result<Vec<VirtualRegister>> {
        let (ty, count) = (alloca.allocated_type(), alloca.operand(0));
        let size = self.lowering.module.get_allocation_size(ty);
        self.set_cost(Cost::Free);
        let offset = match count.as_integer().filter(|_| in_entry_block) {
            Some(count) => {
                // Unoptimised code keeps every scalar on the stack. Registers are much faster to
                // interpret.
                let mut pointers = Vec::new();
                if count == 1
                    && size <= 8
                    && ty.member_count().is_none()
                    && collect_promotable_pointers(alloca, ty, &mut pointers)
                {
                    let (register, bits) = (self.allocate_register(), self.get_bit_width(ty));
                    let pattern = self.intern_constant(UNINITIALISED_PATTERN & make_mask(bits));
                    self.emit_assign(register, bits::MARK_UNDEFINED, pattern, bits);
                    self.promoted_variables
                        .extend(pointers.into_iter().map(|name| (name, vec![register])));
                    return Ok(Vec::new());
                }
                self.allocate_stack_variable(size.saturating_mul(count), alloca.alignment())?
            }
            None => {
                let (to, count) = (self.allocate_register(), self.get_register(count)?);
                let size = self.emit_with_constant("mul", count, size, 64);
                self.emit(Op::Allocate {
                    to,
                    size,
                    align: alloca.alignment() as u32,
                });
                to
            }
        };
        Ok(vec![self.emit_stack_pointer(offset, alloca.ty())])
    }

    pub fn emit_stack_address(&mut self, offset: VirtualRegister) -> VirtualRegister {
        let base = self.emit_special_read(SpecialRegister::StackBase);
        self.emit_integer("add", base, offset, 64)
    }

    /// A pointer of type `ty` to an offset in the stack.
    pub fn emit_stack_pointer(&mut self, offset: VirtualRegister, ty: Type) -> VirtualRegister {
        if ty.address_space() == PRIVATE_SPACE {
            offset
        } else {
            self.emit_stack_address(offset)
        }
    }

    pub fn make_access(&self, address: VirtualRegister, space: AddressSpace, align: u64) -> Access {
        // AMD interleaves stacks by 4-byte words, and LLVM relies on that for variadic arguments.
        let is_word_interleaved = space == AddressSpace::Private && !self.lowering.gpu.is_nvidia();
        let align = align.clamp(
            1,
            if is_word_interleaved {
                4
            } else {
                MAX_ACCESS_BYTES
            },
        ) as u8;
        Access {
            address,
            offset: 0,
            space,
            bits: 0,
            align,
            speculative: false,
            starts_round_trip: true,
        }
    }

    pub fn make_pointer_access(&mut self, pointer: Value, align: u64) -> Result<Access> {
        let space = match pointer.ty().address_space() {
            SHARED_SPACE => AddressSpace::Shared,
            CONSTANT_SPACE => AddressSpace::Constant,
            PRIVATE_SPACE => AddressSpace::Private,
            _ => AddressSpace::Generic,
        };
        let address = self.get_register(pointer)?;
        Ok(self.make_access(address, space, align))
    }

    /// Splits `base_access` into one access per component of `ty`.
    fn split_access(&self, ty: Type, base_access: Access) -> Vec<Access> {
        let components = self.get_components(ty);
        let size = components
            .last()
            .map_or(1, |last| last.offset + last.bits.div_ceil(8));
        let align = base_access
            .align
            .min(1 << size.min(MAX_ACCESS_BYTES).ilog2());
        let make_component_access = |component: &super::builder::ScalarComponent| Access {
            offset: base_access.offset + component.offset as u32,
            bits: component.bits as u8,
            align: if component.offset == 0 { align } else { 1 },
            ..base_access
        };
        components.iter().map(make_component_access).collect()
    }

    pub fn emit_load(&mut self, ty: Type, from: Access) -> Vec<VirtualRegister> {
        let registers = self.allocate_registers(ty);
        for (&to, from) in registers.iter().zip(self.split_access(ty, from)) {
            self.emit(Op::Load { to, from });
        }
        registers
    }

    pub fn emit_store(&mut self, ty: Type, registers: &[VirtualRegister], to: Access) {
        for (&value, to) in registers.iter().zip(self.split_access(ty, to)) {
            self.emit(Op::Store { value, to });
        }
    }

    fn check_layout(&self, ty: Type) -> Result<()> {
        ensure!(
            !ty.is_vector() || self.get_bit_width(ty.element()).is_multiple_of(8),
            "a vector of packed bits in memory"
        );
        Ok(())
    }

    pub fn lower_load(&mut self, load: Value, speculative: bool) -> Result<Vec<VirtualRegister>> {
        if let Some(variable) = self.promoted_variables.get(&load.operand(0)).cloned() {
            return Ok(variable
                .into_iter()
                .map(|register| self.emit_compute(bits::COPY, &[register], 0, 64))
                .collect());
        }
        self.check_layout(load.ty())?;
        let from = self.make_pointer_access(load.operand(0), load.alignment())?;
        if is_plain(load) {
            return Ok(self.emit_load(
                load.ty(),
                Access {
                    speculative,
                    ..from
                },
            ));
        }
        let order = MemoryOrder {
            release: false,
            ..convert_ordering(load.ordering())
        };
        let scope = self.get_scope(load);
        let can_poll = load.ordering() != LLVMAtomicOrderingUnordered;
        let components = self.split_access(load.ty(), from).into_iter();
        Ok(components
            .map(|access| {
                self.emit_atomic(
                    AtomicOperation::Load { can_poll },
                    access,
                    VirtualRegister::ZERO,
                    order,
                    scope,
                )
            })
            .collect())
    }

    pub fn lower_store(&mut self, store: Value) -> Result<()> {
        let (ty, registers) = (store.operand(0).ty(), self.get_registers(store.operand(0))?);
        if let Some(variable) = self.promoted_variables.get(&store.operand(1)) {
            self.emit_copy(variable[0], registers[0]);
            return Ok(());
        }
        self.check_layout(ty)?;
        let to = self.make_pointer_access(store.operand(1), store.alignment())?;
        if is_plain(store) {
            self.emit_store(ty, &registers, to);
            return Ok(());
        }
        let order = MemoryOrder {
            acquire: false,
            ..convert_ordering(store.ordering())
        };
        for (access, value) in self.split_access(ty, to).into_iter().zip(registers) {
            self.emit_atomic(
                AtomicOperation::Store,
                access,
                value,
                order,
                self.get_scope(store),
            );
        }
        Ok(())
    }

    pub fn emit_atomic(
        &mut self,
        operation: AtomicOperation,
        access: Access,
        value: VirtualRegister,
        order: MemoryOrder,
        scope: Scope,
    ) -> VirtualRegister {
        let to = self.allocate_register();
        self.emit(Op::Atomic(Box::new(Atomic {
            operation,
            to,
            access,
            value,
            order,
            scope,
        })));
        to
    }

    fn get_scope(&self, instruction: Value) -> Scope {
        let is_access = instruction.has_opcode(LLVMLoad) || instruction.has_opcode(LLVMStore);
        if is_access && instruction.ordering() == LLVMAtomicOrderingNotAtomic {
            return Scope::Device;
        }
        const NAMES: [(&str, Scope); 7] = [
            ("singlethread", Scope::Thread),
            ("singlethread-one-as", Scope::Thread),
            ("wavefront", Scope::Warp),
            ("wavefront-one-as", Scope::Warp),
            ("workgroup", Scope::Team),
            ("workgroup-one-as", Scope::Team),
            ("block", Scope::Team),
        ];
        let named = NAMES
            .into_iter()
            .find(|(name, _)| self.lowering.module.has_scope(instruction, name));
        named.map_or(Scope::Device, |(_, scope)| scope)
    }

    pub fn lower_fence(&mut self, fence: Value) -> Vec<VirtualRegister> {
        self.emit(Op::Fence {
            order: convert_ordering(fence.ordering()),
            scope: self.get_scope(fence),
        });
        Vec::new()
    }

    /// The one access of an atomic operation on a `ty`.
    pub fn make_atomic_access(&mut self, pointer: Value, ty: Type) -> Result<Access> {
        let bits = self.get_bit_width(ty);
        ensure!(
            bits <= 64 && !ty.is_vector(),
            "an atomic operation on a vector or on more than 64 bits"
        );
        Ok(Access {
            bits: bits as u8,
            ..self.make_pointer_access(pointer, bits / 8)?
        })
    }

    pub fn lower_atomic_rmw(&mut self, instruction: Value) -> Result<Vec<VirtualRegister>> {
        let (ty, rmw_op) = (instruction.ty(), instruction.atomic_operation());
        let name = match rmw_op {
            LLVMAtomicRMWBinOpXchg => "xchg",
            LLVMAtomicRMWBinOpAdd => "add",
            LLVMAtomicRMWBinOpSub => "sub",
            LLVMAtomicRMWBinOpAnd => "and",
            LLVMAtomicRMWBinOpNand => "nand",
            LLVMAtomicRMWBinOpOr => "or",
            LLVMAtomicRMWBinOpXor => "xor",
            LLVMAtomicRMWBinOpMax => "smax",
            LLVMAtomicRMWBinOpMin => "smin",
            LLVMAtomicRMWBinOpUMax => "umax",
            LLVMAtomicRMWBinOpUMin => "umin",
            LLVMAtomicRMWBinOpUIncWrap => "uinc_wrap",
            LLVMAtomicRMWBinOpUDecWrap => "udec_wrap",
            LLVMAtomicRMWBinOpUSubCond => "usub_cond",
            LLVMAtomicRMWBinOpUSubSat => "usub.sat",
            LLVMAtomicRMWBinOpFAdd => "fadd",
            LLVMAtomicRMWBinOpFSub => "fsub",
            LLVMAtomicRMWBinOpFMax => "maxnum",
            LLVMAtomicRMWBinOpFMin => "minnum",
            LLVMAtomicRMWBinOpFMaximum => "maximum",
            LLVMAtomicRMWBinOpFMinimum => "minimum",
            #[cfg(llvm_release = "23")]
            LLVMAtomicRMWBinOpFMaximumNum => "maximumnum",
            #[cfg(llvm_release = "23")]
            LLVMAtomicRMWBinOpFMinimumNum => "minimumnum",
        };
        let access = self.make_atomic_access(instruction.operand(0), ty)?;
        // NVPTX lowers these to an unqualified `atom`, which is relaxed and has device scope. The
        // others become `cmpxchg` loops, which keep their ordering.
        let lowers_to_relaxed_atom = self.lowering.gpu.is_nvidia()
            && match name {
                "fadd" => true,
                "xchg" | "add" | "sub" | "and" | "or" | "xor" | "smax" | "smin" | "umax"
                | "umin" => access.bits >= 32,
                "uinc_wrap" | "udec_wrap" => access.bits == 32,
                _ => false,
            };
        let (order, scope) = if lowers_to_relaxed_atom {
            (MemoryOrder::RELAXED, Scope::Device)
        } else {
            (
                convert_ordering(instruction.ordering()),
                self.get_scope(instruction),
            )
        };
        let value = self.get_register(instruction.operand(1))?;
        let mut operation = make_update_operation(name, ty, access)?;
        if let AtomicOperation::Update {
            is_lock_attempt, ..
        } = &mut operation
        {
            // An update whose result is unused cannot be a lock attempt.
            *is_lock_attempt &= instruction.users().next().is_some();
        }
        Ok(vec![
            self.emit_atomic(operation, access, value, order, scope),
        ])
    }

    pub fn lower_cmpxchg(&mut self, instruction: Value) -> Result<Vec<VirtualRegister>> {
        let access =
            self.make_atomic_access(instruction.operand(0), instruction.operand(1).ty())?;
        let expected = self.get_register(instruction.operand(1))?;
        let value = self.get_register(instruction.operand(2))?;
        let acquires_on_failure = convert_ordering(instruction.failure_ordering()).acquire;
        let order = convert_ordering(instruction.success_ordering());
        let scope = self.get_scope(instruction);
        let old = self.emit_atomic(
            AtomicOperation::CompareExchange {
                expected,
                acquires_on_failure,
            },
            access,
            value,
            order,
            scope,
        );
        Ok(vec![
            old,
            self.emit_predicate("eq", instruction.operand(1).ty(), &[old, expected])?,
        ])
    }
}

/// Returns the read-modify-write operation called `name`.
pub fn make_update_operation(name: &str, ty: Type, access: Access) -> Result<AtomicOperation> {
    let alu_op: Option<AluOperation> = match (name, ty.kind()) {
        ("fadd", LLVMTypeKind::LLVMHalfTypeKind) => Some(convert::ADD_F16),
        _ => {
            integer::find_narrow_operation(name).or(float::find_operation(name, access.bits.into()))
        }
    };
    Ok(AtomicOperation::Update {
        alu_op: alu_op.context("an unknown atomic operation")?,
        is_lock_attempt: matches!(name, "xchg" | "or"),
    })
}
