//! A kernel's `stop` ends the program through libomptarget 22's RPC server, which calls `quick_exit`.
//! That loses what the host's Fortran runtime has buffered, so this has it flush its units then.

use ompdevice_ir::{Builder, Function, Module};

const CONSTRUCTOR: &str = "ompdevice.register_flush";

/// For a host module from flang.
pub fn flush_units_at_quick_exit(module: Module) {
    if module.find_function("__tgt_target_kernel").is_none()
        || module.find_function(CONSTRUCTOR).is_some()
    {
        return;
    }
    const ALL_UNITS: i32 = -1;
    let flush = define_function(module, "ompdevice.flush_units", |builder| {
        builder.build_call_by_name(
            module.void_type(),
            "_FortranAFlush",
            &[module.const_i32(ALL_UNITS)],
        );
    });
    let constructor = define_function(module, CONSTRUCTOR, |builder| {
        builder.build_call_by_name(
            module.integer_type(32),
            "at_quick_exit",
            &[flush.as_value()],
        );
    });
    constructor.register_as_constructor();
}

fn define_function(module: Module, name: &str, build_body: impl FnOnce(&Builder)) -> Function {
    let function = module.add_function(name, module.void_type().function_of(&[]));
    function.make_internal();
    let builder = Builder::at_end(function.append_block());
    build_body(&builder);
    builder.build_return_void();
    function
}
