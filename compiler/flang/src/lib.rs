//! Workarounds for the bugs of flang that leave no trace in LLVM IR, or that end the compilation
//! before there is any. They rewrite flang's MLIR, before and after its own OpenMP passes.
//!
//! This is a library of its own because it refers to MLIR, which only flang has loaded.

mod fir;
mod lists;
mod mlir;
mod openmp;
mod source;
mod workarounds;

use mlir::{Location, Operation};

/// Runs before the first error of the lowering, which is at `location`. The plugin looks this name up.
#[unsafe(no_mangle)]
pub extern "C" fn ompdevice_filter_errors(location: Location) {
    extern "C" fn is_handled(diagnostic: mlir::Diagnostic, _data: usize) -> bool {
        workarounds::is_stride_error(diagnostic)
    }
    location.drop_diagnostics_if(is_handled);
}

/// Runs on the module as flang has lowered it. The plugin looks this name up.
#[unsafe(no_mangle)]
pub extern "C" fn ompdevice_fix_lowered_module(module: Operation) {
    if let Err(error) = workarounds::fix_lowered_module(module) {
        eprintln!("error: ompdevice: {error:#}");
        std::process::exit(1)
    }
}

/// Runs once flang's OpenMP passes have succeeded. The plugin looks this name up.
#[unsafe(no_mangle)]
pub extern "C" fn ompdevice_fix_finalized_module(module: Operation) {
    workarounds::fix_finalized_module(module);
}
