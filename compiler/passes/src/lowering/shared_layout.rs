//! nvlink gives a shared variable one offset in all kernels that use it, and a kernel allocates
//! everything below its last variable. So one kernel's large arrays can inflate another kernel.

use std::collections::{HashMap, HashSet};

use ompdevice_ir::{Function, Module, SHARED_SPACE, Value, Variable};

/// Gives each kernel its own copy of each shared variable that only kernels name. That changes no
/// result, since a kernel's shared memory lasts for one team, and kernels do not call each other.
pub fn split_shared_variables(module: Module) {
    let mut substitutions: HashMap<Function, Vec<[Variable; 2]>> = HashMap::new();
    for variable in module.variables() {
        if variable.get_type().address_space() != Some(SHARED_SPACE) || !variable.is_local() {
            continue;
        }
        variable.remove_dead_users();
        let (mut kernels, mut seen) = (Vec::new(), HashSet::new());
        if !collect_kernels(variable.as_value(), &mut kernels) {
            continue;
        }
        kernels.retain(|&it| seen.insert(it));
        // The first kernel keeps the original.
        for kernel in kernels.into_iter().skip(1) {
            let copy = module.add_shared_variable(
                &variable.name(),
                variable.value_type(),
                variable.alignment(),
            );
            substitutions
                .entry(kernel)
                .or_default()
                .push([variable, copy]);
        }
    }
    for (kernel, substitutions) in substitutions {
        kernel.substitute_variables(&substitutions);
    }
}

/// Adds the kernels that use `constant`. Returns false if anything else uses it.
fn collect_kernels(constant: Value, kernels: &mut Vec<Function>) -> bool {
    constant
        .users()
        .into_iter()
        .all(|user| match user.as_instruction() {
            Some(instruction) => {
                let function = instruction.function();
                kernels.push(function);
                function.has_attribute("kernel")
            }
            None => user.as_symbol().is_none() && collect_kernels(user, kernels),
        })
}
