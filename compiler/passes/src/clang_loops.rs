//! Reads clang's unoptimized loops, in which each of a loop's variables is an `alloca`.

use ompdevice_abi::symbols::LoopEntry;
use ompdevice_abi::{attributes, schedule, symbols};
use ompdevice_ir::{Builder, Call, Function, Instruction, Load, Opcode, Store, Type, Value};

/// The index of the schedule among the arguments of each call that starts a loop.
pub const SCHEDULE_ARGUMENT: usize = 2;

/// The index of the outlined function among the arguments of `__kmpc_parallel_60`.
pub const REGION_ARGUMENT: usize = 5;

/// The index of the array of captures among the arguments of `__kmpc_parallel_60`.
pub const CAPTURES_ARGUMENT: usize = 7;

/// A call of `__kmpc_{for,distribute}_static_init`.
#[derive(Clone, Copy)]
pub struct StaticInit(pub Call);

impl StaticInit {
    pub const LAST: usize = 3;
    pub const LOWER: usize = 4;
    pub const UPPER: usize = 5;
    pub const STRIDE: usize = 6;
    pub const CHUNK: usize = 8;

    pub fn get_argument(self, index: usize) -> Value {
        self.0.arguments()[index]
    }

    pub fn get_schedule(self) -> Option<i32> {
        Some(self.get_argument(SCHEDULE_ARGUMENT).as_integer()? as i32 & !schedule::MODIFIERS)
    }

    pub fn set_chosen_schedule(self, schedule: i32) {
        self.0
            .set_attribute(attributes::SCHEDULE, &schedule.to_string());
        self.0.add_attribute("nomerge");
    }

    /// Whether the schedule is `static, 1`.
    pub fn has_unit_chunks(self) -> bool {
        self.get_schedule() == Some(schedule::STATIC_CHUNKED)
            && self.get_argument(Self::CHUNK).as_integer() == Some(1)
    }

    /// The variable that counts iterations, which starts from a copy of the lower bound.
    pub fn find_index_variable(self) -> Option<Value> {
        let copies = find_loads(self.get_argument(Self::LOWER))
            .into_iter()
            .flat_map(|it| it.users())
            .filter_map(Value::as_store);
        let mut indices: Vec<_> = copies.map(|store| store.address()).collect();
        indices.dedup();
        (indices.len() == 1).then(|| indices[0])
    }

    /// Undoes the call's change to the upper bound.
    pub fn preserve_upper_bound(self, index_type: Type) {
        let upper = self.get_argument(Self::UPPER);
        let bound = Builder::before(*self.0).build_load(index_type, upper);
        Builder::after(*self.0).build_store(bound.as_value(), upper);
    }

    /// Whether this starts a `distribute` loop whose chunks clang has made as long as the block, as
    /// it does in an SPMD kernel if there is no `dist_schedule`.
    pub fn has_default_chunks(self) -> bool {
        let chunk = self
            .0
            .arguments()
            .get(Self::CHUNK)
            .and_then(|&it| strip_conversions(it).as_call());
        chunk.is_some_and(|it| it.callee_name() == symbols::GET_BLOCK_SIZE)
            && self.get_schedule() == Some(schedule::DISTRIBUTE_CHUNKED)
    }

    /// Only a combined construct passes its region the chunk's bounds.
    pub fn passes_bounds_to(self, fork: Call) -> bool {
        let stores = fork
            .arguments()
            .get(CAPTURES_ARGUMENT)
            .map_or(Vec::new(), |&it| find_stores_within(it));
        let loads = stores
            .into_iter()
            .filter_map(|store| strip_conversions(store.stored_value()).as_load());
        let captured: Vec<_> = loads.map(Load::address).collect();
        [Self::LOWER, Self::UPPER]
            .iter()
            .all(|&bound| captured.contains(&self.get_argument(bound)))
    }
}

pub fn find_calls(function: Function, has_name: impl Fn(&str) -> bool) -> Vec<Call> {
    function
        .calls()
        .into_iter()
        .filter(|call| has_name(&call.callee_name()))
        .collect()
}

/// Returns the calls that start the loops of a parallel region, unless it has none.
pub fn find_inner_loops(region: Function) -> Option<Vec<Call>> {
    // With `-g`, the region only calls the function that holds its code.
    let debug_body = find_calls(region, |name| name.contains("_debug__"))
        .first()
        .and_then(|call| call.callee());
    let inits = find_calls(debug_body.unwrap_or(region), |name| {
        LoopEntry::parse(name).is_some()
    });
    (!inits.is_empty()).then_some(inits)
}

pub fn find_loads(address: Value) -> Vec<Load> {
    address
        .users()
        .into_iter()
        .filter_map(Value::as_load)
        .collect()
}

/// The stores to a variable, or to the elements of an array.
pub fn find_stores_within(address: Value) -> Vec<Store> {
    let find_in = |user: Instruction| match user.as_store() {
        Some(store) if store.address() == address => vec![store],
        None if user.indexed_type().is_some() => find_stores_within(user.as_value()),
        _ => Vec::new(),
    };
    address
        .user_instructions()
        .into_iter()
        .flat_map(find_in)
        .collect()
}

pub fn is_conversion(instruction: Instruction) -> bool {
    use Opcode::{LLVMIntToPtr, LLVMSExt, LLVMTrunc, LLVMZExt};
    matches!(
        instruction.opcode(),
        LLVMIntToPtr | LLVMSExt | LLVMTrunc | LLVMZExt
    )
}

pub fn strip_conversions(value: Value) -> Value {
    match value.as_instruction() {
        Some(instruction) if is_conversion(instruction) => {
            strip_conversions(instruction.operands()[0])
        }
        _ => value,
    }
}

/// Whether clang made `function` from the body of a construct.
pub fn is_outlined(function: Function) -> bool {
    let name = function.name();
    name.contains("omp_outlined") || name.starts_with(crate::ENTRY_PREFIX)
}

pub fn is_task_body(function: Function) -> bool {
    function.name().starts_with(".omp_outlined.")
}

/// With `-g`, the fork names a function that calls the one with the region's code.
pub fn is_parallel_region(function: Function) -> bool {
    let is_forked = |function: Function| {
        let mut calls = function.users().into_iter().filter_map(Value::as_call);
        calls.any(|it| it.callee_name() == symbols::PARALLEL)
    };
    is_outlined(function)
        && (is_forked(function)
            || function
                .call_sites()
                .iter()
                .any(|it| is_forked(it.function())))
}
