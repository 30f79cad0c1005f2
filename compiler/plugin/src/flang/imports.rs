//! The functions that flang's executable imports from shared libraries.

use std::ffi::{CStr, c_void};

use anyhow::{Context, Result, ensure};
use ompdevice_abi::release::LLVM_RELEASE;

/// Has flang's own calls of the function `name` go to `replacement`.
///
/// # Safety
/// `replacement` has that function's signature, and no other thread is running.
pub unsafe fn redirect_import(name: &CStr, replacement: *const c_void) -> Result<()> {
    let name = name.to_str()?;
    let program = plthook::ObjectFile::open_main_program()?;
    // SAFETY: the caller guarantees the same preconditions.
    let result = unsafe { program.replace(name, replacement) };
    let context = || {
        format!(
            "flang does not import {name}: use a flang {LLVM_RELEASE} that links LLVM's and MLIR's shared libraries"
        )
    };
    result.with_context(context)?.discard();
    Ok(())
}

/// Undoes [`redirect_import`].
///
/// # Safety
/// No other thread is calling the function.
pub unsafe fn restore_import(name: &CStr) -> Result<()> {
    // SAFETY: the function has its own signature.
    unsafe { redirect_import(name, find_function(libc::RTLD_DEFAULT, name)?) }
}

/// Returns the function `name` of `library`, as an `F`.
///
/// # Safety
/// `library` is a handle for `dlsym`, and `F` is a raw pointer or that function's pointer type.
pub unsafe fn find_function<F>(library: *mut c_void, name: &CStr) -> Result<F> {
    // SAFETY: the handle is valid, and the name ends in NUL.
    let address = unsafe { libc::dlsym(library, name.as_ptr()) };
    ensure!(
        !address.is_null(),
        "the process has no function {name:?}: use a compiler of LLVM {LLVM_RELEASE}"
    );
    // SAFETY: `F` is a pointer to what is at that address.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}
