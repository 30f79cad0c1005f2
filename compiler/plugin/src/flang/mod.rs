//! What the plugin does to flang before there is any LLVM IR. flang has no extension point there,
//! so the plugin redirects some of its calls into LLVM's shared libraries.

mod imports;
mod mlir;
mod nvptx_target;
mod openmp_version;
mod rocm;

use std::env;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use ompdevice_passes::{Options, Pass};

pub use imports::find_function;
pub use rocm::link_math_library;

/// Runs when flang loads the plugin, which is after it has parsed its arguments, and before it has
/// read any source or started any thread.
pub fn attach(options: &Options) -> Result<()> {
    // A command line may name the plugin twice.
    static IS_ATTACHED: AtomicBool = AtomicBool::new(false);
    let arguments = Vec::from_iter(env::args_os());
    let is_source = |pair: &[std::ffi::OsString]| {
        pair[0] == "-x" && pair[1].as_encoded_bytes().starts_with(b"f95")
    };
    let is_openmp_source =
        arguments.iter().any(|it| it == "-fopenmp") && arguments.windows(2).any(is_source);
    if is_openmp_source {
        openmp_version::set_default_version(&arguments)?;
    }
    if IS_ATTACHED.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    nvptx_target::intercept_target_machine(is_openmp_source)?;
    if is_openmp_source && options.is_enabled(Pass::All) && options.is_enabled(Pass::Workarounds) {
        mlir::run_workarounds_around_openmp_passes()?;
    }
    Ok(())
}
