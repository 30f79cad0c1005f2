//! clang 22 cannot reduce an array whose length is not constant on a GPU. For NVIDIA it says so. For AMD
//! it emits callbacks that use a value of another function, on which the optimizer crashes.

use anyhow::{Result, bail};
use ompdevice_ir::{Function, Module};

pub fn reject_variable_lengths(module: Module) -> Result<()> {
    let mut callbacks = module.defined_functions();
    callbacks.retain(|it| it.name().contains("reduction"));
    for user in callbacks.into_iter().flat_map(Function::instructions) {
        let mut operands = user
            .operands()
            .into_iter()
            .filter_map(|it| it.as_instruction());
        if let Some(foreign) = operands.find(|it| it.function() != user.function()) {
            bail!(
                "{}: clang cannot reduce an array whose length is not constant on a GPU: give the \
                 `reduction` clause a constant length, or update the elements with `atomic`",
                foreign.describe_location()
            );
        }
    }
    Ok(())
}
