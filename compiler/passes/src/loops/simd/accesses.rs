//! The memory that a `simd` loop accesses, and whether threads can share its iterations.

use std::collections::HashSet;

use ompdevice_abi::symbols;
use ompdevice_ir::{Alloca, Call, Function, Instruction, Opcode, Value};

use super::flang_privates::COPY_OUT;
use super::strides::{Stride, Strides};
use crate::natural_loop::Loop;

/// With a longer stride, each thread's access is to a cache line of its own.
const MAX_CONTIGUOUS_BYTES: u64 = 64;

/// An access to memory that other iterations can reach.
#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: Instruction,
    pub is_write: bool,
    address: Value,
    stride: Stride,
}

impl Access {
    /// Whether one iteration's `self` may have to precede another iteration's `later`.
    pub fn may_conflict_with(self, later: Self) -> bool {
        let objects = [self, later].map(|it| it.address.get_underlying_object());
        let is_identified = |it: &Value| it.as_alloca().is_some() || it.as_variable().is_some();
        let are_distinct = objects[0] != objects[1] && objects.iter().all(is_identified);
        let is_within_iteration = self.address == later.address
            && matches!(self.stride, Stride::Constant(bytes) if [self, later].iter().all(|it| it.get_size().is_some_and(|size| size <= bytes.unsigned_abs())));
        (self.is_write || later.is_write) && !are_distinct && !is_within_iteration
    }

    fn get_size(self) -> Option<u64> {
        let value = self.instruction.as_store().map(|it| it.stored_value());
        let value = value.or(self.instruction.as_load().map(|it| it.as_value()))?;
        Some(
            self.instruction
                .function()
                .module()
                .get_size(value.get_type()),
        )
    }

    /// Whether this may be to a reduction's private copy of an array, which any iterations may update.
    /// flang reaches such a copy through a parameter.
    fn may_be_to_reduction_copy(self, is_fortran: bool) -> bool {
        let mut object = self.address.get_underlying_object();
        while let Some(load) = object.as_load() {
            object = load.address().get_underlying_object();
        }
        is_fortran || object.as_instruction().is_some()
    }
}

pub struct Accesses {
    pub shared: Vec<Access>,
    /// Each thread gets its own copy of these.
    pub private_variables: HashSet<Alloca>,
    /// Whether an iteration may update what an earlier one's later statement has updated.
    pub needs_barrier_at_latch: bool,
}

impl Accesses {
    /// An error completes the sentence "one thread runs this loop, because".
    pub fn collect(
        natural: &Loop,
        strides: &Strides,
        is_fortran: bool,
    ) -> Result<Self, &'static str> {
        let mut shared = Vec::new();
        let mut private_variables = HashSet::new();
        for instruction in natural.instructions() {
            let mut addresses = get_addresses(instruction)?;
            addresses.retain(|(address, _)| {
                let variable = address.get_underlying_object().as_alloca();
                let variable = variable.filter(|&it| {
                    private_variables.contains(&it) || is_private(it, natural, strides)
                });
                variable.map(|it| private_variables.insert(it)).is_none()
            });
            if addresses.len() > 1 {
                return Err("it copies a structure from memory to memory");
            }
            let convert = |(address, is_write)| Access {
                instruction,
                is_write,
                address,
                stride: strides.get(address),
            };
            shared.extend(addresses.into_iter().map(convert));
        }
        let mut stores = shared.clone();
        stores.retain(|it| it.is_write && !it.instruction.is_atomic());
        if stores.iter().any(|it| it.stride == Stride::INVARIANT) {
            return Err("its iterations store to the same address");
        }
        stores.retain(|it| it.may_be_to_reduction_copy(is_fortran));
        let is_irregular = |it: &Access| it.stride == Stride::Irregular;
        if stores.iter().any(is_irregular)
            && shared.iter().any(|it| !it.is_write && is_irregular(it))
        {
            return Err("it may update an array's elements more than once");
        }
        Ok(Self {
            shared,
            private_variables,
            needs_barrier_at_latch: stores.len() > 1,
        })
    }

    /// Whether threads that divide this loop access memory better than threads that divide the
    /// loop around it. Those would all read the same address of a vector that every row uses.
    pub fn is_contiguous(&self, natural: &Loop) -> bool {
        let is_short = |it: &Access| matches!(it.stride, Stride::Constant(bytes) if bytes.unsigned_abs() <= MAX_CONTIGUOUS_BYTES);
        let mut by_row = self.shared.clone();
        by_row.retain(|it| {
            ![Stride::INVARIANT, Stride::Irregular].contains(&it.stride)
                && varies_by_row(it.address, natural)
        });
        !by_row.is_empty() && by_row.iter().all(is_short)
    }
}

/// Each address that `instruction` accesses, and whether it writes there.
fn get_addresses(instruction: Instruction) -> Result<Vec<(Value, bool)>, &'static str> {
    let operands = instruction.operands();
    Ok(match instruction.as_call() {
        Some(call) => return get_call_addresses(call),
        _ if instruction.has_metadata(COPY_OUT) => Vec::new(),
        _ if instruction.is_plain_access() => vec![(
            operands[operands.len() - 1],
            instruction.as_store().is_some(),
        )],
        _ if instruction.is_relaxed_update() && instruction.users().is_empty() => {
            vec![(operands[0], true)]
        }
        _ if instruction.as_alloca().is_some() => return Err("it allocates an array"),
        _ if instruction.may_read_memory() || instruction.may_write_memory() => {
            return Err("it has an atomic or volatile access");
        }
        _ => Vec::new(),
    })
}

fn get_call_addresses(call: Call) -> Result<Vec<(Value, bool)>, &'static str> {
    let name = call.callee_name();
    let pointers = call
        .arguments()
        .into_iter()
        .filter(|it| it.get_type().is_pointer());
    let is_pure = !call.may_read_memory()
        && !call.may_write_memory()
        && !symbols::reads_thread_position(&name);
    match () {
        _ if is_pure
            && (call.is_intrinsic()
                || !call
                    .callee()
                    .is_some_and(|it| it.has_attribute("convergent"))) =>
        {
            Ok(Vec::new())
        }
        _ if symbols::is_optimizer_hint(&name) => Ok(Vec::new()),
        _ if name.starts_with("llvm.mem") => Ok(pointers.zip([true, false]).collect()),
        _ if symbols::is_math_function(&name) => Ok(pointers.map(|it| (it, true)).collect()),
        _ => Err("it calls a function that cannot be inlined"),
    }
}

/// Whether no value in `variable` passes from one iteration to another, or into or out of the loop.
fn is_private(variable: Alloca, natural: &Loop, strides: &Strides) -> bool {
    let (mut pending, mut is_declared_inside, mut is_indexed) =
        (vec![variable.as_value()], false, false);
    while let Some(pointer) = pending.pop() {
        is_indexed |= strides.get(pointer) != Stride::INVARIANT;
        for user in pointer.user_instructions() {
            let is_inside = natural.contains(user.block());
            match (user.opcode(), user.as_call()) {
                (_, Some(call)) if call.callee_name().starts_with("llvm.lifetime.") => {
                    is_declared_inside |= is_inside
                }
                (Opcode::LLVMAddrSpaceCast, _) => pending.push(*user),
                _ if !is_inside => return false,
                (Opcode::LLVMGetElementPtr, _) => pending.push(*user),
                (Opcode::LLVMStore, _) if user.operands()[0] != pointer => {}
                (Opcode::LLVMLoad | Opcode::LLVMCall, _) => {}
                _ => return false,
            }
        }
    }
    // The iterations could otherwise use the same elements only in a backward dependence.
    variable.get_size().is_some() && (is_declared_inside || !is_indexed)
}

/// Whether `address` depends on the iteration of a loop around `natural`, here or in a caller.
fn varies_by_row(address: Value, natural: &Loop) -> bool {
    let function = natural.header().function();
    let (mut pending, mut seen) = (vec![address], HashSet::new());
    while let Some(value) = pending.pop() {
        let is_outer_phi = value.as_phi().is_some() && !natural.defines(value);
        if is_outer_phi
            || value.as_alloca().is_some()
            || value.is_parameter() && !is_capture(function, value)
        {
            return true;
        }
        if value.as_instruction().is_some() && seen.insert(value) {
            pending.extend(value.operands());
        }
    }
    false
}

/// The first parameter of the body of one of flang's loops is its index.
fn is_capture(function: Function, parameter: Value) -> bool {
    let name = function.name();
    let is_outlined = function.has_attribute("kernel")
        || name.contains("omp_outlined")
        || name.contains("..omp_par");
    is_outlined && !(parameter == function.parameters()[0] && parameter.get_type().is_integer())
}
