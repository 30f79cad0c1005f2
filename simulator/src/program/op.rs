//! The operations that the machine runs.

use super::{Pc, VirtualRegister};
use crate::{arithmetic::AluOperation, error::ErrorKind};

/// An explicit tag is quicker to decode than one that shares the bits of a field.
#[repr(u8)]
pub enum Op {
    Compute(Compute),
    ReadSpecialRegister {
        to: VirtualRegister,
        special_register: SpecialRegister,
    },
    Load {
        to: VirtualRegister,
        from: Access,
    },
    Store {
        value: VirtualRegister,
        to: Access,
    },
    Atomic(Box<Atomic>),
    Fence {
        order: MemoryOrder,
        scope: Scope,
    },
    /// `memmove`, between generic addresses.
    Copy {
        to: VirtualRegister,
        from: VirtualRegister,
        length: VirtualRegister,
    },
    /// `memset`, at a generic address.
    Fill {
        to: VirtualRegister,
        byte: VirtualRegister,
        length: VirtualRegister,
    },
    /// Allocates `size` bytes on the stack, and writes their offset to `to`.
    Allocate {
        to: VirtualRegister,
        size: VirtualRegister,
        align: u32,
    },
    RestoreStack {
        top: VirtualRegister,
    },
    Jump {
        to: Pc,
    },
    /// Lanes that diverge here reconverge at `reconvergence`.
    Branch {
        condition: VirtualRegister,
        then: Pc,
        otherwise: Pc,
        reconvergence: Pc,
    },
    Switch(Box<Switch>),
    Call(Box<Call>),
    Return {
        values: Box<[VirtualRegister]>,
    },
    /// Ends the thread on NVIDIA, and the whole wave on AMD.
    Exit,
    Barrier(Barrier),
    Collective(Box<Collective>),
    Sleep,
    DriverCall {
        to: VirtualRegister,
        driver_function: DriverFunction,
        inputs: [VirtualRegister; 4],
    },
    Abort {
        kind: ErrorKind,
        message: Box<str>,
    },
}

/// Arithmetic within each lane.
#[derive(Clone, Copy)]
pub struct Compute {
    pub to: VirtualRegister,
    pub alu_op: AluOperation,
    pub inputs: [VirtualRegister; 4],
    pub parameter: u64,
    /// The width of the result.
    pub bits: u8,
}

/// A hardware register, or another value that is known only at launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpecialRegister {
    Thread(usize),
    TeamSize(usize),
    Team(usize),
    GridSize(usize),
    Lane,
    Warp,
    Processor,
    /// The launch's sequence number.
    Launch,
    ActiveLanes,
    Nanoseconds,
    DynamicSharedBytes,
    /// The generic address of the thread's stack.
    StackBase,
    /// The offset in the stack of the running function's variables.
    Frame,
    StackTop,
    Arguments,
    ImplicitArguments,
    DispatchPacket,
    SharedTableIndex,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AddressSpace {
    Generic,
    /// A generic address that is read through the constant cache.
    Constant,
    /// An offset in the team's shared memory.
    Shared,
    /// An offset in the thread's stack.
    Private,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: VirtualRegister,
    pub offset: u32,
    pub space: AddressSpace,
    pub bits: u8,
    pub align: u8,
    /// The optimiser may have hoisted this load to a path on which its value is unused.
    pub speculative: bool,
    /// This load cannot be issued together with the loads before it.
    pub starts_round_trip: bool,
}

impl Access {
    pub fn size(&self) -> u64 {
        self.bits.div_ceil(8).into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Scope {
    Thread,
    Warp,
    Team,
    /// The device or the system.
    Device,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MemoryOrder {
    pub acquire: bool,
    pub release: bool,
}

impl MemoryOrder {
    pub const RELAXED: MemoryOrder = MemoryOrder {
        acquire: false,
        release: false,
    };
    pub const ACQUIRE_RELEASE: MemoryOrder = MemoryOrder {
        acquire: true,
        release: true,
    };
}

pub struct Atomic {
    pub operation: AtomicOperation,
    /// Receives the old value.
    pub to: VirtualRegister,
    pub access: Access,
    pub value: VirtualRegister,
    pub order: MemoryOrder,
    pub scope: Scope,
}

#[derive(Clone, Copy)]
pub enum AtomicOperation {
    /// `can_poll` is false for an `unordered` load, which may be hoisted out of a loop.
    Load {
        can_poll: bool,
    },
    Store,
    /// `is_lock_attempt` marks operations that acquire locks, and that leave the value unchanged on
    /// failure.
    Update {
        alu_op: AluOperation,
        is_lock_attempt: bool,
    },
    CompareExchange {
        expected: VirtualRegister,
        acquires_on_failure: bool,
    },
}

pub struct Switch {
    pub value: VirtualRegister,
    /// Sorted by value.
    pub cases: Vec<(u64, Pc)>,
    pub otherwise: Pc,
    pub reconvergence: Pc,
}

pub struct Call {
    /// A function's address.
    pub callee: VirtualRegister,
    pub arguments: Vec<VirtualRegister>,
    pub results: Vec<VirtualRegister>,
}

#[derive(Clone, Copy)]
pub struct Barrier {
    pub id: VirtualRegister,
    /// The number of participating threads. `None` means the whole team.
    pub threads: Option<VirtualRegister>,
    pub aligned: bool,
    pub waits: bool,
    /// Contains the thread's predicate on entry, and receives the number of true predicates.
    pub vote_count: Option<VirtualRegister>,
}

pub struct Collective {
    pub collective_kind: CollectiveKind,
    pub to: VirtualRegister,
    /// The member mask. `None` means the active lanes.
    pub members: Option<VirtualRegister>,
    pub value: VirtualRegister,
    /// For `CollectiveKind::Read`, the lane to read from.
    pub source: VirtualRegister,
}

#[derive(Clone, Copy)]
pub enum CollectiveKind {
    /// Orders memory among the lanes.
    Synchronize,
    Read(InactiveSource),
    ReadFirst,
    Ballot,
    Match,
    /// Reduces 32-bit values.
    Reduce(AluOperation),
}

/// The result of reading from a lane that does not participate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InactiveSource {
    Undefined,
    Zero,
    /// The current value of that lane's register.
    Stale,
}

/// A function that NVIDIA's driver supplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DriverFunction {
    /// Takes a size, and an alignment or 0.
    Malloc,
    Free,
    Print,
    AssertFail,
}

impl Op {
    /// Visits every register that the operation reads, and then every register that it writes.
    pub fn for_each_register(&mut self, visit: impl FnMut(&mut VirtualRegister)) {
        let registers: Vec<&mut VirtualRegister> = match self {
            Op::Compute(Compute { to, inputs, .. }) | Op::DriverCall { to, inputs, .. } => {
                inputs.iter_mut().chain([to]).collect()
            }
            Op::Call(call) => {
                let inputs = call.arguments.iter_mut().chain([&mut call.callee]);
                inputs.chain(&mut call.results).collect()
            }
            Op::Return { values } => values.iter_mut().collect(),
            Op::ReadSpecialRegister { to, .. } => vec![to],
            Op::Load { to, from } => vec![&mut from.address, to],
            Op::Store { value, to } => vec![value, &mut to.address],
            Op::Atomic(atomic) => {
                let mut registers = vec![
                    &mut atomic.access.address,
                    &mut atomic.value,
                    &mut atomic.to,
                ];
                if let AtomicOperation::CompareExchange { expected, .. } = &mut atomic.operation {
                    registers.insert(0, expected);
                }
                registers
            }
            Op::Copy { to, from, length } => vec![to, from, length],
            Op::Fill { to, byte, length } => vec![to, byte, length],
            Op::Allocate { to, size, .. } => vec![size, to],
            Op::RestoreStack { top: register }
            | Op::Branch {
                condition: register,
                ..
            } => vec![register],
            Op::Switch(switch) => vec![&mut switch.value],
            Op::Barrier(barrier) => {
                let optional = barrier.threads.iter_mut().chain(&mut barrier.vote_count);
                [&mut barrier.id].into_iter().chain(optional).collect()
            }
            Op::Collective(collective) => {
                let registers = [
                    &mut collective.value,
                    &mut collective.source,
                    &mut collective.to,
                ];
                collective.members.iter_mut().chain(registers).collect()
            }
            Op::Fence { .. } | Op::Jump { .. } | Op::Exit | Op::Sleep | Op::Abort { .. } => vec![],
        };
        registers.into_iter().for_each(visit);
    }

    pub fn for_each_target(&mut self, mut visit: impl FnMut(&mut Pc)) {
        match self {
            Op::Jump { to } => visit(to),
            Op::Branch {
                then,
                otherwise,
                reconvergence,
                ..
            } => [then, otherwise, reconvergence].into_iter().for_each(visit),
            Op::Switch(switch) => {
                let cases = switch.cases.iter_mut().map(|(_, to)| to);
                cases
                    .chain([&mut switch.otherwise, &mut switch.reconvergence])
                    .for_each(visit);
            }
            _ => {}
        }
    }
}
