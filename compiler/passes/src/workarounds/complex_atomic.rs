//! flang 22 leaves `atomic` on complex variables to library calls. It passes 8 as the size of an
//! update of any kind, and on AMD passes stack addresses that are not generic.

use ompdevice_ir::{Builder, Call, Module};

const FUNCTIONS: [&str; 3] = [
    "__atomic_load",
    "__atomic_store",
    "__atomic_compare_exchange",
];

pub fn fix_library_calls(module: Module) {
    for name in FUNCTIONS {
        if let Some(declaration) = module.find_function(name).filter(|it| it.is_declaration()) {
            declaration.set_name("");
            declaration
                .call_sites()
                .into_iter()
                .for_each(|call| replace_call(module, name, call));
        }
    }
}

fn replace_call(module: Module, name: &str, call: Call) {
    let builder = Builder::before(*call);
    let mut arguments = call.arguments();
    // The old value is loaded straight after the call, from the buffer that is its third argument.
    if let Some(old) = call
        .next()
        .and_then(|it| it.as_load())
        .filter(|it| it.address() == arguments[2])
    {
        arguments[0] = module.const_i64(module.get_size(old.get_type()) as i64);
    }
    for argument in arguments.iter_mut().filter(|it| it.get_type().is_pointer()) {
        *argument = builder.build_generic_address(*argument);
    }
    call.replace_with(
        builder
            .build_call_by_name(call.get_type(), name, &arguments)
            .as_value(),
    );
}
