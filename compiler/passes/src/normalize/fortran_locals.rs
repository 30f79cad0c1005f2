//! flang 23 globalizes the variables of serial code that a region or a callee may reach, and gives a
//! generic kernel's regions a wrapper for the state machine. It frees those variables in another order
//! than it allocates them, in another function, or never. The passes place such variables themselves,
//! so this moves them back to the stack.

use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Module, Value};

use crate::globalize::SHARED_ALIGNMENT;

/// The index of the wrapper among the arguments of `__kmpc_parallel_60`.
const WRAPPER_ARGUMENT: usize = 6;

pub fn restore_stack_variables(module: Module) {
    for release in module.find_calls(symbols::FREE_SHARED) {
        release.erase();
    }
    for allocation in module.find_calls(symbols::ALLOC_SHARED) {
        move_to_stack(module, allocation);
    }
    for fork in module.find_calls(symbols::PARALLEL) {
        if let Some(wrapper) = fork.arguments()[WRAPPER_ARGUMENT].as_function() {
            fork.set_operand(WRAPPER_ARGUMENT, module.pointer_type().const_zero());
            wrapper.erase();
        }
    }
}

fn move_to_stack(module: Module, allocation: Call) {
    let (name, size) = (allocation.name(), allocation.arguments()[0]);
    if name.contains(".reloaded") {
        // An outlined function returns this copy's address only for its caller to free it.
        let stores = allocation.users().into_iter().filter_map(Value::as_store);
        let outputs = stores.filter(|it| it.address().get_underlying_object().is_parameter());
        outputs.for_each(|it| it.erase());
    }
    let (builder, variable);
    if let Some(bytes) = size.as_integer() {
        let alignment = (bytes as u64)
            .next_power_of_two()
            .min(SHARED_ALIGNMENT.into());
        builder = Builder::at_entry(allocation.function());
        variable = builder.build_alloca(module.bytes_type(bytes as u64), alignment as u32);
    } else {
        builder = Builder::before(*allocation);
        variable = builder.build_alloca(module.integer_type(8), SHARED_ALIGNMENT);
        variable.set_operand(0, size);
    }
    allocation.replace_with(builder.build_generic_address(variable.as_value()));
    variable.set_name(&name);
}
