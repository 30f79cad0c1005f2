//! clang 22 lists a target region's variables separately for the host and for the device, in the
//! order of their first use. If a `metadirective` or an `#if` makes the two bodies differ, the kernel
//! receives the wrong arguments. This stops the build if the types of the parameters show that.

use std::path::Path;

use anyhow::{Result, ensure};
use ompdevice_abi::kernel::IS_ENVIRONMENT_LAST;
use ompdevice_ir::{Context, Function, Module};

/// `host_path` is the bitcode of the same translation unit for the host.
pub fn compare_with_host(module: Module, host_path: &Path) -> Result<()> {
    let mut kernels = module.defined_functions();
    kernels.retain(|it| it.has_attribute("kernel"));
    if kernels.is_empty() {
        return Ok(());
    }
    let context = Context::default();
    let host_module = context.read_declarations(host_path)?;
    for kernel in kernels {
        // The host's version of the region has the kernel's name.
        if let Some(fallback) = host_module.find_function(&kernel.name()) {
            let mut flags = list_reference_flags(kernel);
            flags.remove(if IS_ENVIRONMENT_LAST {
                flags.len() - 1
            } else {
                0
            });
            ensure!(
                list_reference_flags(fallback).starts_with(&flags),
                "the host and the device use different variables in the target region {} (its name \
                 ends with its line), so clang would pass the wrong arguments: begin the region with \
                 `(void)variable;` for each variable that only one of its variants uses",
                kernel.name()
            );
        }
    }
    Ok(())
}

/// Whether each parameter is an address, and not a scalar's value.
fn list_reference_flags(function: Function) -> Vec<bool> {
    let parameters = function.parameters().into_iter();
    parameters.map(|it| it.get_type().is_pointer()).collect()
}
