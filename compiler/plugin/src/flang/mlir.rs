//! Runs the workarounds of `compiler/flang` around the first of flang's MLIR pipelines, which has its
//! OpenMP passes.

use std::arch::naked_asm;
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStringExt;

use anyhow::{Result, bail};

use super::imports::{find_function, redirect_import, restore_import};
use crate::{exit_on_error, paths};

/// `InFlightDiagnostic mlir::emitError(Location, const Twine &)`.
const EMIT_ERROR: &CStr = c"_ZN4mlir9emitErrorENS_8LocationERKN4llvm5TwineE";

/// `LogicalResult mlir::PassManager::run(Operation *)`.
const RUN_PIPELINE: &CStr = c"_ZN4mlir11PassManager3runEPNS_9OperationE";
type RunPipeline = unsafe extern "C" fn(*mut c_void, *mut c_void) -> bool;

pub fn run_workarounds_around_openmp_passes() -> Result<()> {
    // SAFETY: each replacement has its import's signature, and flang has started no thread.
    unsafe {
        redirect_import(EMIT_ERROR, emit_first_error as *const c_void)?;
        redirect_import(
            RUN_PIPELINE,
            run_first_pipeline as RunPipeline as *const c_void,
        )
    }
}

/// Calls `install_error_filter`, and then jumps to `mlir::emitError` with the same arguments. That
/// constructs its result in place, at an address that no Rust signature can name on AArch64.
///
/// # Safety
/// As for `mlir::emitError`.
#[unsafe(naked)]
unsafe extern "C" fn emit_first_error() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rdi; push rsi; push rdx",
        "mov rdi, rsi",
        "call {}",
        "pop rdx; pop rsi; pop rdi",
        "jmp rax",
        sym install_error_filter,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x0, x1, [sp, #-32]!; stp x8, x30, [sp, #16]",
        "bl {}",
        "mov x16, x0",
        "ldp x8, x30, [sp, #16]; ldp x0, x1, [sp], #32",
        "br x16",
        sym install_error_filter,
    );
}

/// Returns the address of `mlir::emitError`. A handler that was added any earlier would run after
/// flang's own, which prints every error.
///
/// # Safety
/// `location` is live, and one thread lowers the source.
unsafe extern "C" fn install_error_filter(location: *mut c_void) -> *const c_void {
    // SAFETY: the caller guarantees the same preconditions.
    exit_on_error(|| unsafe {
        restore_import(EMIT_ERROR)?;
        call_library(c"ompdevice_filter_errors", location)?;
        find_function(libc::RTLD_DEFAULT, EMIT_ERROR)
    })
}

/// # Safety
/// As for `PassManager::run`.
unsafe extern "C" fn run_first_pipeline(pipeline: *mut c_void, module: *mut c_void) -> bool {
    // SAFETY: the function has that type, the module is live, and only this thread runs pipelines.
    exit_on_error(|| unsafe {
        restore_import(RUN_PIPELINE)?;
        restore_import(EMIT_ERROR)?;
        call_library(c"ompdevice_fix_lowered_module", module)?;
        let has_succeeded =
            find_function::<RunPipeline>(libc::RTLD_DEFAULT, RUN_PIPELINE)?(pipeline, module);
        if has_succeeded {
            call_library(c"ompdevice_fix_finalized_module", module)?;
        }
        Ok(has_succeeded)
    })
}

/// # Safety
/// `argument` is a live object of the class that the library's function `name` takes.
unsafe fn call_library(name: &CStr, argument: *mut c_void) -> Result<()> {
    let path = CString::new(paths::get_flang_library_path()?.into_os_string().into_vec())?;
    // SAFETY: the path ends in NUL, `dlerror` returns a string after a failure, and each of the
    // library's functions takes one pointer.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        if library.is_null() {
            bail!(
                "cannot load {}",
                CStr::from_ptr(libc::dlerror()).to_string_lossy()
            );
        }
        find_function::<unsafe extern "C" fn(*mut c_void)>(library, name)?(argument);
    }
    Ok(())
}
