//! Makes rustc's output safe to optimize.

use anyhow::Result;
use ompdevice_ir::{Linkage, Module, SHARED_SPACE, Variable, Visibility};

/// The launch's dynamic shared memory: an external array, to which Rust cannot give a section.
pub const DYNAMIC_SHARED: &str = "__ompdevice_dynamic_shared";

/// Attributes that tie a function to one GPU or to a host's stack.
const NON_PORTABLE_ATTRIBUTES: [&str; 6] = [
    "target-cpu",
    "target-features",
    "probe-stack",
    "frame-pointer",
    "uwtable",
    "nonlazybind",
];

pub fn is_rust_symbol(name: &str) -> bool {
    rustc_demangle::try_demangle(name).is_ok() && name.starts_with("_R")
}

/// Returns the names of the definitions that other modules can refer to.
pub fn list_exports(module: Module) -> Vec<String> {
    let symbols = module.defined_symbols().into_iter();
    symbols
        .filter(|it| !it.is_local())
        .map(|it| it.name())
        .collect()
}

/// Makes every definition but `exports` internal, and deletes those that they do not reach.
pub fn internalize_except(module: Module, exports: &[String]) -> Result<()> {
    for symbol in module.defined_symbols() {
        if !exports.contains(&symbol.name()) {
            symbol.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    module.run_portable_passes("globaldce")
}

pub fn normalize_functions(module: Module) {
    for function in module.functions() {
        if function.name().starts_with("llvm.") {
            continue;
        }
        for attribute in NON_PORTABLE_ATTRIBUTES {
            function.remove_attribute(attribute);
        }
        // Without it, LLVM may duplicate or move a barrier. It drops the attribute where it can.
        function.add_attribute("convergent");
        if function.is_declaration() {
            // Neither the driver nor the other runtime crate calls back into the program.
            function.add_attribute("nocallback");
        }
        let callbacks = function.calls().into_iter().filter(|it| it.is_indirect());
        callbacks.for_each(|call| call.add_attribute("convergent"));
    }
}

pub fn normalize_variables(module: Module) {
    for variable in module.variables() {
        if variable.is_in_section(c".shared") || variable.name() == DYNAMIC_SHARED {
            move_to_shared_memory(variable);
        } else if !variable.is_declaration() && !variable.is_local() {
            export_variable(variable);
        }
    }
}

/// Leaves `variable` unused, for the optimizer to delete: rustc refers only to its generic address.
fn move_to_shared_memory(variable: Variable) {
    let (name, value_type) = (variable.name(), variable.value_type());
    variable.set_name("");
    let replacement = variable
        .module()
        .declare_variable(&name, value_type, SHARED_SPACE);
    replacement.set_alignment(variable.alignment());
    if !variable.is_declaration() {
        replacement.set_initializer(value_type.const_undef());
        replacement.make_internal();
        variable.make_internal();
    }
    variable
        .get_generic_address()
        .replace_uses_with(replacement.get_generic_address());
}

/// Makes `variable` weak, so that its value does not fold before the compiler or the host sets it.
fn export_variable(variable: Variable) {
    variable.set_linkage(Linkage::LLVMWeakAnyLinkage);
    variable.set_visibility(if variable.is_read_only() {
        Visibility::LLVMHiddenVisibility
    } else {
        // The host looks these up by name.
        Visibility::LLVMProtectedVisibility
    });
    variable.set_section(c"");
}
