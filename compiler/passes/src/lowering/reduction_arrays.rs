//! Lets a thread keep its copy of a reduction's small array in registers, which cannot be indexed.
//! An access at a variable index becomes a choice among accesses at constant ones.

use ompdevice_abi::symbols;
use ompdevice_ir::{Alloca, Builder, Instruction, Module, Opcode, Predicate, Type, Value};

use crate::Pass;
use crate::clang_loops::find_stores_within;

/// Beyond this, the selections take longer than the accesses to the stack.
const MAX_ELEMENT_COUNT: u64 = 16;

pub fn expand_variable_indices(module: Module) {
    const LIST: usize = 2;
    for call in module.find_calls(symbols::PARALLEL_REDUCE) {
        let entries = find_stores_within(call.arguments()[LIST].get_underlying_object());
        let casts = call.arguments()[LIST]
            .get_underlying_object()
            .user_instructions()
            .into_iter()
            .filter(|it| it.opcode() == Opcode::LLVMAddrSpaceCast);
        for entry in entries
            .into_iter()
            .chain(casts.flat_map(|it| find_stores_within(*it)))
        {
            if let Some(array) = entry.stored_value().strip_pointer_casts().as_alloca() {
                expand_accesses(array);
            }
        }
    }
}

fn expand_accesses(array: Alloca) -> Option<()> {
    let element_type = array
        .allocated_type()
        .element_type()
        .filter(|it| !it.is_aggregate())?;
    let element_count = array.get_size()? / array.function().module().get_size(element_type);
    if element_count > MAX_ELEMENT_COUNT {
        return None;
    }
    let casts = array
        .user_instructions()
        .into_iter()
        .filter(|it| it.opcode() == Opcode::LLVMAddrSpaceCast);
    let users = casts
        .flat_map(|it| it.user_instructions())
        .chain(array.user_instructions());
    for address in Vec::from_iter(users) {
        if let Some(index) = get_variable_index(address, element_type) {
            let elements = Elements {
                base: address.operands()[0],
                element_type,
                element_count,
                index,
            };
            let accesses = address
                .user_instructions()
                .into_iter()
                .filter(|it| it.is_plain_access());
            let (stores, loads): (Vec<_>, Vec<_>) =
                accesses.partition(|it| it.as_store().is_some());
            stores
                .into_iter()
                .for_each(|it| elements.expand_store(it, *address));
            loads
                .into_iter()
                .filter(|it| it.get_type() == element_type)
                .for_each(|it| elements.expand_load(it));
            Pass::LowerReductions.emit_remark(
                address,
                "a thread can keep its copy of this array in registers",
            );
        }
    }
    Some(())
}

fn get_variable_index(address: Instruction, element_type: Type) -> Option<Value> {
    let indexed_type = address.indexed_type()?;
    let index = match address.operands()[..] {
        [_, index] if indexed_type == element_type => index,
        [_, first, index]
            if first.is_null() && indexed_type.element_type() == Some(element_type) =>
        {
            index
        }
        _ => return None,
    };
    (!index.is_constant()).then_some(index)
}

/// The elements among which `index` selects. Any other index would be out of bounds.
struct Elements {
    base: Value,
    element_type: Type,
    element_count: u64,
    index: Value,
}

impl Elements {
    /// Returns each element's address, its value, and whether it is the selected one.
    fn build_loads(&self, builder: &Builder) -> Vec<[Value; 3]> {
        let build_load = |position: u64| {
            let position = self.index.get_type().const_integer(position as i64);
            let address = builder.build_element_address(self.element_type, self.base, &[position]);
            let value = builder.build_load(self.element_type, address).as_value();
            [
                address,
                value,
                builder.build_compare(Predicate::LLVMIntEQ, self.index, position),
            ]
        };
        (0..self.element_count).map(build_load).collect()
    }

    fn expand_load(&self, load: Instruction) {
        let builder = Builder::before(load);
        let select = |result, [_, value, is_selected]: [Value; 3]| {
            builder.build_select(is_selected, value, result)
        };
        load.replace_with(
            self.build_loads(&builder)
                .into_iter()
                .fold(self.element_type.const_poison(), select),
        );
    }

    /// An update of the element is repeated for each, which the back end can predicate.
    fn expand_store(&self, store: Instruction, address: Value) {
        let stored = store.operands()[0];
        if stored.get_type() != self.element_type {
            return;
        }
        let mut earlier = std::iter::successors(store.previous(), |it| it.previous())
            .take_while(|it| !it.may_write_memory());
        let old = earlier.find(|it| it.as_load().is_some_and(|it| it.address() == address));
        let update = stored.as_instruction().zip(old).filter(|(update, old)| {
            update.is_speculatable()
                && !update.may_read_memory()
                && old.get_type() == self.element_type
                && update.operands().contains(old)
        });
        let builder = Builder::before(store);
        for [element_address, value, is_selected] in self.build_loads(&builder) {
            let new = update.map_or(stored, |(update, old)| {
                let copy = builder.build_copy(update);
                copy.replace_operand(*old, value);
                *copy
            });
            builder.build_store(
                builder.build_select(is_selected, new, value),
                element_address,
            );
        }
        store.erase();
    }
}
