//! LLVM 23's call for a reduction across teams has no buffer, no size, and no callback that adds to a
//! record. In a generic kernel it also gets a copy of the variables, which the runtime does not need.

use anyhow::{Context, Result};
use ompdevice_abi::kernel::DEFAULT_RECORD_COUNT;
use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Function, Module, Value};

pub fn restore_record_arguments(module: Module) -> Result<()> {
    for call in module.find_calls(symbols::CROSS_TEAM_REDUCE) {
        let name = call.function().name();
        replace_call(module, call)
            .with_context(|| format!("a reduction across teams in {name} has an unknown form"))?;
    }
    Ok(())
}

fn replace_call(module: Module, call: Call) -> Option<()> {
    let [
        location,
        list,
        shuffle,
        inter_warp,
        store,
        load,
        add_to_list,
    ] = call.arguments()[..]
    else {
        return None;
    };
    let store_function = store.as_function()?;
    let mut types = store_function
        .instructions()
        .into_iter()
        .filter_map(|it| it.indexed_type());
    let record = types.find(|it| {
        it.get_struct_name()
            .starts_with("struct._globalized_locals_ty")
    })?;
    let list = remove_copy(call, store_function, load).unwrap_or(list);
    let builder = Builder::before(*call);
    let arguments = [
        location,
        builder
            .build_call_by_name(module.pointer_type(), symbols::GET_REDUCTION_BUFFER, &[])
            .as_value(),
        module.const_i32(DEFAULT_RECORD_COUNT as i32),
        module.const_i64(module.get_size(record) as i64),
        list,
        shuffle,
        inter_warp,
        store,
        build_sequence([add_to_list.as_function()?, store_function]).as_value(),
        load,
        add_to_list,
    ];
    let replacement =
        builder.build_call_by_name(call.get_type(), symbols::TEAMS_REDUCE, &arguments);
    replacement.add_attribute("convergent");
    call.replace_with(replacement.as_value());
    Some(())
}

/// Removes the calls that copy the variables before `call` and back after it, and returns their list.
fn remove_copy(call: Call, store: Function, load: Value) -> Option<Value> {
    let copy_in = call
        .previous()?
        .as_call()
        .filter(|it| it.callee() == Some(store))?;
    let [copy, _, list] = copy_in.arguments()[..] else {
        return None;
    };
    let mut copies_out = load.as_function()?.call_sites().into_iter();
    copies_out.find(|it| it.arguments()[0] == copy)?.erase();
    copy_in.erase();
    Some(list)
}

/// Returns a callback that calls each of `callbacks`.
fn build_sequence(callbacks: [Function; 2]) -> Function {
    let function = callbacks[0]
        .module()
        .add_function("add_to_record", callbacks[0].value_type());
    function.make_internal();
    function.add_attribute("alwaysinline");
    let builder = Builder::at_end(function.append_block());
    for callback in callbacks {
        builder.build_call(callback, &function.parameters());
    }
    builder.build_return_void();
    function
}
