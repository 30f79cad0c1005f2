//! flang 22 miscompiles a reduction of an array or an allocatable.
//!
//! Such a variable is listed by its descriptor. For another thread's or team's value a callback
//! makes a second descriptor, but sets only its address, so the strides are undefined. Where it
//! should copy that value, it copies the address, which is in its own stack frame. And the runtime
//! and the host are told the size of an address, and not that of the array.

use std::collections::HashSet;

use ompdevice_abi::kernel::ConfigurationField;
use ompdevice_abi::symbols;
use ompdevice_ir::{
    Alloca, Builder, Call, Function, Instruction, Module, Opcode, Store, Type, Value,
};

use crate::kernel::Kernel;

/// How a descriptor's type begins.
const DESCRIPTOR: &str = "{ ptr, i64, i32, i8, i8, i8, i8";

/// The runtime's entry points, and which argument is the size of the variables.
const ENTRIES: [(&str, usize); 2] = [(symbols::PARALLEL_REDUCE, 1), (symbols::TEAMS_REDUCE, 3)];

/// AMD's back end would unroll the loops over a larger array in each inlined copy of a callback.
const MAX_UNROLLED_BYTES: u64 = 64;

pub fn fix_array_reductions(module: Module) {
    for (name, size_index) in ENTRIES {
        module
            .find_calls(name)
            .into_iter()
            .for_each(|call| fix_reduction(module, call, size_index));
    }
    for kernel in Kernel::find_all(module) {
        let mut copies = find_referenced_functions(kernel.function);
        copies.retain(|it| {
            it.name()
                .starts_with("_omp_reduction_list_to_global_copy_func")
        });
        let types = copies
            .into_iter()
            .flat_map(Function::instructions)
            .filter_map(Instruction::indexed_type);
        let records = types.filter(|it| {
            it.get_struct_name()
                .starts_with("struct._globalized_locals_ty")
        });
        if let Some(size) = records.map(|record| module.get_size(record) as i32).max() {
            let field = ConfigurationField::ReductionRecordSize;
            kernel.set_field(field, size.max(kernel.get_field(field)));
        }
    }
}

/// The functions that the kernel's own code refers to, through those that flang outlined from it.
fn find_referenced_functions(kernel: Function) -> HashSet<Function> {
    let (mut pending, mut found) = (vec![kernel], HashSet::new());
    while let Some(function) = pending.pop() {
        let operands = function
            .calls()
            .into_iter()
            .flat_map(|call| call.operands());
        let new = operands
            .filter_map(Value::as_function)
            .filter(|&it| found.insert(it));
        pending.extend(new.filter(|it| it.name().contains("..omp_par")));
    }
    found
}

fn fix_reduction(module: Module, call: Call, size_index: usize) {
    let arguments = call.arguments();
    let callbacks: Vec<_> = arguments.iter().filter_map(|it| it.as_function()).collect();
    let [shuffle, inter_warp, ..] = callbacks[..] else {
        return;
    };
    let (shuffle_code, inter_warp_code) = (shuffle.instructions(), inter_warp.instructions());
    let entries = complete_descriptors(shuffle, 0);
    let arrays: Vec<_> = entries
        .iter()
        .filter_map(ListEntry::get_data_type)
        .collect();
    if arrays.is_empty() {
        return;
    }
    for &callback in callbacks[1..]
        .iter()
        .filter(|it| it.name().contains("_reduce_func"))
    {
        complete_descriptors(callback, 2);
    }
    let array_bytes: u64 = arrays.iter().map(|&it| module.get_size(it)).sum();
    let size = arguments[size_index].as_integer().unwrap_or(0) + array_bytes as i64;
    call.set_operand(size_index, module.const_i64(size));

    let both_callbacks = [&shuffle_code[..], &inter_warp_code].concat();
    if array_bytes > MAX_UNROLLED_BYTES {
        let combiners = shuffle.calls().into_iter().filter_map(Call::callee);
        (combiners
            .flat_map(Function::instructions)
            .chain(both_callbacks))
        .filter(|it| it.is_branch())
        .for_each(Instruction::disable_unrolling);
    }
    let stores = shuffle_code.iter().filter_map(|it| it.as_store());
    stores.for_each(|store| copy_value_for_address(store, &entries));
}

/// The stack variable and the index, if `address` is that of one of its members.
fn match_member(address: Value) -> Option<(Alloca, i64)> {
    let [whole, _, index] = address.get_operands_if(Opcode::LLVMGetElementPtr)?[..] else {
        return None;
    };
    Some((
        whole.strip_pointer_casts().as_alloca()?,
        index.as_integer()?,
    ))
}

/// A descriptor that a callback makes, and puts in a list of its own.
struct ListEntry {
    list: Alloca,
    index: i64,
    descriptor: Alloca,
    data: Value,
}

impl ListEntry {
    /// Matches `descriptor.address = data; list[index] = &descriptor`.
    fn match_stores(first: Store, second: Store) -> Option<Self> {
        let descriptor = second.stored_value().strip_pointer_casts().as_alloca()?;
        let (list, index) = match_member(second.address())?;
        let is_descriptor = descriptor
            .allocated_type()
            .to_string()
            .starts_with(DESCRIPTOR);
        (is_descriptor && match_member(first.address())?.0 == descriptor).then_some(Self {
            list,
            index,
            descriptor,
            data: first.stored_value(),
        })
    }

    /// Known if the data is on the callback's stack.
    fn get_data_type(&self) -> Option<Type> {
        self.data
            .strip_pointer_casts()
            .as_alloca()
            .map(Alloca::allocated_type)
    }

    /// Whether `value` is `list[index]->address`.
    fn is_read_by(&self, value: Value) -> bool {
        let slot = value.as_load().and_then(|it| it.address().as_load());
        slot.and_then(|it| match_member(it.address())) == Some((self.list, self.index))
    }
}

fn build_copy(builder: &Builder, to: Value, from: Value, object: Type) {
    builder.build_memcpy(
        to,
        from,
        builder.module().get_size(object),
        builder.module().get_alignment(object),
    );
}

/// Takes the bounds and strides from the calling thread's own list, which is that parameter.
fn complete_descriptors(callback: Function, own_list_index: usize) -> Vec<ListEntry> {
    let Some(&own_list) = callback.parameters().get(own_list_index) else {
        return Vec::new();
    };
    let complete = |pair: &[Instruction]| {
        let entry = ListEntry::match_stores(pair[0].as_store()?, pair[1].as_store()?)?;
        let (builder, descriptor) = (Builder::before(pair[1]), entry.descriptor);
        let own_descriptor = builder.build_load_entry(own_list, entry.index as usize);
        build_copy(
            &builder,
            descriptor.as_value(),
            own_descriptor,
            descriptor.allocated_type(),
        );
        builder.build_store(entry.data, descriptor.as_value());
        Some(entry)
    };
    callback
        .instructions()
        .windows(2)
        .filter_map(complete)
        .collect()
}

fn copy_value_for_address(store: Store, entries: &[ListEntry]) {
    let from = store.stored_value();
    if let Some(data_type) = entries
        .iter()
        .find(|entry| entry.is_read_by(from))
        .and_then(ListEntry::get_data_type)
    {
        let builder = Builder::before(*store);
        build_copy(
            &builder,
            builder.build_load_entry(store.address(), 0),
            from,
            data_type,
        );
        store.erase();
    }
}
