//! `Deglobalize`: takes variables out of the data-sharing stack.
//!
//! A local that may be shared has been globalized: it is allocated with `__kmpc_alloc_shared`.
//! One that no other thread can reach goes back on the thread's stack, and from there to registers.
//! One of a kernel's serial code goes in static shared memory, as far as that has capacity.

use std::collections::HashSet;

use ompdevice_abi::context::Features;
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::{Vendor, symbols};
use ompdevice_ir::{Alloca, Builder, Call, Function, Module, Value};

use super::kernel_info::get_original_name;
use super::pointer_uses::{PointerUseAnalysis, PointerUses};
use super::shared_usage::find_reachable_shared_variables;
use crate::globalize::SHARED_ALIGNMENT;
use crate::kernel::Kernel;
use crate::{Options, Pass};

/// A larger variable would take that much of every resident thread's stack.
pub const MAX_PRIVATE_BYTES: u64 = 64 << 10;

/// A call of `__kmpc_alloc_shared` whose size is constant.
#[derive(Clone, Copy)]
pub struct GlobalizedVariable {
    call: Call,
    pub size: u64,
}

impl GlobalizedVariable {
    pub fn find_all(function: Function) -> Vec<Self> {
        let convert = |call: Call| {
            let size = call.arguments().first()?.as_integer()?.try_into().ok()?;
            // If the address reaches its `free` in any other way, that call could not be deleted.
            let is_freed_directly = call
                .users()
                .into_iter()
                .any(|it| is_call_of(it, symbols::FREE_SHARED));
            is_freed_directly.then_some(Self { call, size })
        };
        let calls = function
            .calls()
            .into_iter()
            .filter(|it| is_call_of(it.as_value(), symbols::ALLOC_SHARED));
        let variables: Vec<_> = calls.filter_map(convert).collect();
        let has_merged_free = function.calls().into_iter().any(|call| {
            is_call_of(call.as_value(), symbols::FREE_SHARED)
                && !is_call_of(call.arguments()[0], symbols::ALLOC_SHARED)
        });
        if has_merged_free {
            Vec::new()
        } else {
            variables
        }
    }

    /// The caller must then clear the function's `tail` flags.
    pub fn move_to_stack(self) -> Alloca {
        let builder = Builder::at_entry(self.call.function());
        let alloca = builder.build_alloca(builder.module().bytes_type(self.size), SHARED_ALIGNMENT);
        self.replace_with(builder.build_generic_address(alloca.as_value()));
        alloca
    }

    fn replace_with(self, address: Value) {
        let users = self.call.user_instructions().into_iter();
        users
            .filter(|it| is_call_of(it.as_value(), symbols::FREE_SHARED))
            .for_each(|it| it.erase());
        self.call.replace_with(address);
    }
}

/// Also true of a specialization of `name`.
fn is_call_of(value: Value, name: &str) -> bool {
    value
        .as_call()
        .is_some_and(|call| get_original_name(&call.callee_name()) == name)
}

pub fn clear_tail_flags(function: Function) {
    function.calls().into_iter().for_each(Call::clear_tail_flag);
}

fn find_allocations(module: Module) -> impl Iterator<Item = Call> {
    (module.functions().into_iter())
        .filter(|it| get_original_name(&it.name()) == symbols::ALLOC_SHARED)
        .flat_map(Function::call_sites)
}

/// Says which of the variables that are still globalized overflow the data-sharing stack.
pub fn note_heap_variables(module: Module) {
    /// No stack of either vendor is larger: a team's first thread's, and any other thread's in a
    /// team of the default size.
    const MAIN_STACK_BYTES: i64 = 1024;
    const THREAD_STACK_BYTES: i64 = 48;
    for call in find_allocations(module) {
        let capacity = match call.function().has_attribute("kernel") {
            true => MAIN_STACK_BYTES,
            false => THREAD_STACK_BYTES,
        };
        let size = match call.arguments()[0].as_integer() {
            Some(bytes) if bytes <= capacity => continue,
            Some(bytes) => format!("{bytes} bytes"),
            None => "run-time size".to_owned(),
        };
        let text = format!(
            "a variable of {size} is globalized, since another thread may access it, and overflows from the data-sharing stack to the heap"
        );
        Pass::Deglobalize.emit_note(NoteKind::HeapVariable, *call, &text);
    }
}

pub fn deglobalize_private_variables(module: Module) {
    let mut functions: Vec<_> = find_allocations(module).map(|it| it.function()).collect();
    let mut seen = HashSet::new();
    functions.retain(|&function| seen.insert(function));

    let mut analysis = PointerUseAnalysis::default();
    for function in functions {
        let mut variables = GlobalizedVariable::find_all(function);
        variables.retain(|it| {
            let uses = analysis.analyze_variable(it.call.as_value());
            it.size <= MAX_PRIVATE_BYTES
                && !uses.intersects(PointerUses::CAPTURED | PointerUses::RETURNED)
        });
        if !variables.is_empty() {
            clear_tail_flags(function);
        }
        for variable in variables {
            let remark = format!(
                "moved a variable of {} bytes to the thread's stack",
                variable.size
            );
            Pass::Deglobalize.emit_remark(*variable.call, &remark);
            variable.move_to_stack();
        }
    }
}

/// For a kernel with the state machine. A kernel is never recursive, so one copy serves a team.
pub fn move_team_variables_to_shared_memory(
    kernel: Kernel,
    vendor: Vendor,
    features: Features,
    options: &Options,
) {
    let mut variables = GlobalizedVariable::find_all(kernel.function);
    variables.sort_by_key(|it| it.size);
    let mut budget = SharedMemoryBudget::new(
        kernel.function,
        vendor,
        features | Features::DATA_SHARING_STACK,
        options,
    );
    for variable in variables {
        if let Some(address) = budget.allocate(variable.size, SHARED_ALIGNMENT) {
            let remark = format!(
                "moved a variable of {} bytes to shared memory",
                variable.size
            );
            Pass::Deglobalize.emit_remark(*variable.call, &remark);
            variable.replace_with(address);
        }
    }
}

/// The shared memory that a kernel's team variables may take, if the kernel is still to link.
pub struct SharedMemoryBudget {
    module: Module,
    free_bytes: u64,
}

impl SharedMemoryBudget {
    pub fn new(kernel: Function, vendor: Vendor, features: Features, options: &Options) -> Self {
        /// Upper bounds on the runtime's own variables, beyond the few that any kernel may have.
        const RESERVES: [(Features, u64); 5] = [
            (Features::DATA_SHARING_STACK, 12 << 10),
            (Features::TASKS, 14 << 10),
            (Features::ICV_SETTERS, 17 << 10),
            (Features::LEVEL_QUERIES, 2 << 10),
            (Features::STATE_IN_MEMORY, 2 << 10),
        ];
        const BASE_RESERVE: u64 = 2 << 10;
        // A kernel with all state holds neither the larger stacks nor the tables of ICVs.
        let features = match features.contains(Features::ALL_STATE) {
            true => features - Features::TASKS - Features::ICV_SETTERS,
            false => features,
        };
        let reserves = RESERVES
            .iter()
            .filter(|(feature, _)| features.contains(*feature));
        let used_bytes = BASE_RESERVE
            + reserves.map(|(_, bytes)| bytes).sum::<u64>()
            + measure_shared_variables(kernel);
        let capacity = if options.is_enabled(Pass::Deglobalize) {
            vendor.max_shared_bytes()
        } else {
            0
        };
        Self {
            module: kernel.module(),
            free_bytes: capacity.saturating_sub(used_bytes),
        }
    }

    /// Returns the generic address of a new variable, if it fits.
    pub fn allocate(&mut self, size: u64, alignment: u32) -> Option<Value> {
        self.free_bytes = self
            .free_bytes
            .checked_sub(size.next_multiple_of(alignment.into()))?;
        let variable = self.module.add_shared_variable(
            "team_variable",
            self.module.bytes_type(size),
            alignment,
        );
        Some(variable.get_generic_address())
    }
}

/// The bytes of the program's own shared variables that `kernel` can reach.
fn measure_shared_variables(kernel: Function) -> u64 {
    let is_program = |it: Function| !it.has_attribute(ompdevice_abi::attributes::RUNTIME);
    let variables = find_reachable_shared_variables(kernel, is_program).into_iter();
    variables
        .map(|it| kernel.module().get_size(it.value_type()))
        .sum()
}
