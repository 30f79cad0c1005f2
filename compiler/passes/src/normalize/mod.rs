//! Gives the constructs that changed in LLVM 23 the form that LLVM 22 emits, which the passes know.

mod fortran_locals;
mod fused_loops;
mod missing_loops;
mod teams_reductions;

use anyhow::Result;
use ompdevice_abi::release::RELEASE_NUMBER;
use ompdevice_ir::Module;

pub fn normalize_constructs(module: Module, is_fortran: bool) -> Result<()> {
    if RELEASE_NUMBER == 22 {
        return Ok(());
    }
    if is_fortran {
        fortran_locals::restore_stack_variables(module);
    } else {
        fused_loops::restore_distribute_loops(module)?;
        missing_loops::add_missing_loops(module)?;
    }
    teams_reductions::restore_record_arguments(module)
}
