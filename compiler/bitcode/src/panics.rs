//! Sends the Fortran runtime's panics, which rustc compiles to bare traps, to an export that can
//! report them. In the OpenMP runtime, which has only a few, the same would raise register counts.

use anyhow::Result;
use ompdevice_ir::Module;

/// Every trap of the Fortran runtime is a panic, since it reports its own errors by a call.
pub fn redirect_panics(module: Module) -> Result<()> {
    let trap = module.get_or_declare_intrinsic("llvm.trap")?;
    let handler = module.get_or_declare_function("__ompdevice_panic", trap.value_type());
    for attribute in ["cold", "noreturn", "nounwind"] {
        handler.add_attribute(attribute);
    }
    trap.replace_uses_with(handler.as_value());
    Ok(())
}
