//! A reference that makes the linker extract the runtime's archive member for parallel regions.
//! The lowering calls into that member even if the source has no region, as for a `simd` loop,
//! and by then the linker has chosen the members.

use ompdevice_abi::symbols;
use ompdevice_ir::{GLOBAL_SPACE, Linkage, Module, Visibility};

const NAME: &str = "__ompdevice_runtime_reference";

/// Refers to an entry point that LLVM's runtime defines too, so the object links with either.
pub fn add_reference(module: Module) {
    if module.find_variable(NAME).is_some() {
        return;
    }
    // The link replaces the declaration, whatever its type.
    let signature = module.void_type().function_of(&[]);
    let entry_point = module.get_or_declare_function(symbols::PARALLEL, signature);
    let variable = module.add_variable(NAME, entry_point.as_value(), GLOBAL_SPACE);
    variable.set_linkage(Linkage::LLVMWeakAnyLinkage);
    variable.set_visibility(Visibility::LLVMHiddenVisibility);
}

/// The analyses would take the reference for a function pointer.
pub fn remove_reference(module: Module) {
    if let Some(variable) = module.find_variable(NAME) {
        variable.erase();
    }
}
