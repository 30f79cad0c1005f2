//! clang 22 registers each `indirect` function, and the virtual table of each class in a `map`
//! clause, so that libomptarget gives the device a table of their addresses. But its device code never
//! consults the table, and calls the host's address. The lookup returns any other address unchanged.

use std::collections::HashSet;

use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{Builder, Function, Instruction, Load, Module, Opcode, Value};

use crate::{ENTRY_PREFIX, Pass};

/// Runs once the runtime is in the module, so after the calls with known targets have become direct.
pub fn translate_host_addresses(module: Module, is_whole_program: bool) {
    let variables = module.variables().into_iter();
    let entries = variables.filter(|it| it.name().starts_with(ENTRY_PREFIX));
    let registered = Vec::from_iter(
        entries.filter_map(|it| it.initializer()?.strip_pointer_casts().as_symbol()),
    );
    // Another translation unit may have registered either kind.
    let is_partial = !is_whole_program;
    let has_functions = is_partial || registered.iter().any(|it| it.as_function().is_some());
    let has_tables = is_partial || registered.iter().any(|it| it.name().starts_with("_ZTV"));
    let lookup = module.find_function(symbols::FIND_DEVICE_ADDRESS);
    let Some(lookup) = lookup.filter(|_| has_functions || has_tables) else {
        return;
    };
    let mut functions = module.defined_functions();
    functions.retain(|it| !it.has_attribute(attributes::RUNTIME));
    let mut translated_loads = HashSet::new();
    for instruction in functions.into_iter().flat_map(Function::instructions) {
        let call = instruction.as_call().filter(|it| it.is_indirect());
        let mut slots = Vec::from_iter(get_base_offset_load(instruction));
        if let Some(call) = call {
            slots = find_source_loads(call.called_value(), &mut HashSet::new());
        }
        let tables = slots
            .into_iter()
            .filter_map(|it| it.address().get_underlying_object().as_load());
        for table in tables.filter(|&it| has_tables && translated_loads.insert(it)) {
            let users = table.user_instructions();
            let address = build_lookup(&Builder::after(*table), lookup, table.as_value());
            (users.into_iter()).for_each(|it| it.replace_operand(table.as_value(), address));
            Pass::Workarounds.emit_remark(*table, "translates a host address of a virtual table");
        }
        if let Some(call) = call.filter(|_| has_functions) {
            let target = build_lookup(&Builder::before(*call), lookup, call.called_value());
            call.set_called_value(target);
            Pass::Workarounds
                .emit_remark(*call, "translates a host address of an indirect function");
        }
    }
}

/// The offsets of virtual bases precede the address that an object holds.
fn get_base_offset_load(instruction: Instruction) -> Option<Load> {
    let load = instruction.as_load()?;
    let address = load.address().as_instruction()?;
    let offset = (address.opcode() == Opcode::LLVMGetElementPtr)
        .then(|| address.get_constant_offset())??;
    let is_added_to_pointer = |user: Instruction| user.opcode() == Opcode::LLVMGetElementPtr;
    // The offset to the top of the object and the type's description come between.
    (offset <= -24
        && load.get_type().integer_width() == Some(64)
        && load
            .user_instructions()
            .into_iter()
            .any(is_added_to_pointer))
    .then_some(load)
}

/// A pointer to a member function chooses between a virtual table's slot and a plain address.
fn find_source_loads(value: Value, visited: &mut HashSet<Value>) -> Vec<Load> {
    match (value.as_load(), value.as_phi()) {
        (Some(load), _) => vec![load],
        (_, Some(phi)) if visited.insert(value) => (phi.operands().into_iter())
            .flat_map(|it| find_source_loads(it, visited))
            .collect(),
        _ => Vec::new(),
    }
}

fn build_lookup(builder: &Builder, lookup: Function, address: Value) -> Value {
    let result = builder.build_call(lookup, &[builder.build_generic_address(address)]);
    builder.build_pointer_cast(result.as_value(), address.get_type())
}
