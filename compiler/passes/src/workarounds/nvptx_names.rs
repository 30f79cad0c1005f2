//! flang 22 gives the lock of a `critical` a global name with dots, which ptxas rejects: LLVM makes
//! only local names valid for PTX. This uses clang's spelling, so C and Fortran share a name's lock.

use ompdevice_ir::Module;

pub fn rename_critical_locks(module: Module) {
    for variable in module.variables() {
        if let Some(rest) = variable.name().strip_prefix(".gomp_critical_user_") {
            variable.set_name(&format!("_gomp_critical_user_{}", rest.replace('.', "$")));
        }
    }
}
