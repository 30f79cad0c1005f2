//! flang 22 leaves out two things that clang gives every device function.

use ompdevice_ir::{Module, Visibility};

pub fn add_missing_attributes(module: Module) {
    for function in module.defined_functions() {
        // Otherwise the link keeps and compiles each routine, even if it is unused or inlined.
        if !function.is_local() && function.visibility() == Visibility::LLVMDefaultVisibility {
            function.set_visibility(Visibility::LLVMHiddenVisibility);
        }
        // Otherwise a barrier in it may be moved or duplicated.
        function.add_attribute("convergent");
    }
}
