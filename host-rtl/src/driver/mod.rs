//! Replaces some of the driver functions that libomptarget calls.
//!
//! libomptarget fills its tables of CUDA and HSA functions through LLVM's `DynamicLibrary`, whose
//! lookup this library interposes. One that was linked with a static LLVM or with the drivers
//! themselves calls them directly, and only misses these savings.

mod cache;
mod cuda;
mod hsa;
mod operation;
mod profiled_cuda;
mod profiled_hsa;
mod wait;

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

pub use cuda::release_unused_memory;
pub use hsa::get_largest_amd_gpu;
pub use operation::Operation;

/// `llvm::sys::DynamicLibrary::getAddressOfSymbol`.
macro_rules! lookup_name {
    () => {
        "_ZN4llvm3sys14DynamicLibrary18getAddressOfSymbolEPKc"
    };
}

/// # Safety
/// `library` is a `DynamicLibrary`, and `name` is a C string.
#[unsafe(export_name = lookup_name!())]
unsafe extern "C" fn find_symbol(library: *mut c_void, name: *const c_char) -> *mut c_void {
    type Lookup = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
    static LLVM_LOOKUP: LazyLock<Lookup> = LazyLock::new(|| {
        // SAFETY: the name is a C string, and the type is that of LLVM's function.
        let lookup: Option<Lookup> = unsafe {
            let name = concat!(lookup_name!(), "\0");
            std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()))
        };
        lookup.expect("libomptarget depends on libLLVM, which is loaded after this library")
    });
    // SAFETY: the caller guarantees this.
    let (original, name) = unsafe { (LLVM_LOOKUP(library, name), CStr::from_ptr(name)) };
    if original.is_null() {
        report_missing_function(name);
        return original;
    }
    if crate::profile::is_enabled() {
        // SAFETY: `original` is the driver's function of that name.
        let hsa_replacement = unsafe { profiled_hsa::replace(name, original) };
        if let Some(replacement) = profiled_cuda::find_replacement(name).or(hsa_replacement) {
            return replacement.cast_mut();
        }
    }
    // SAFETY: `original` is the driver's function of that name.
    let replacement = cuda::find_replacement(name).or(unsafe { hsa::replace(name, original) });
    replacement.map_or(original, <*const c_void>::cast_mut)
}

/// libomptarget takes a driver that lacks one of its functions for a machine with no GPU, and says
/// nothing. It tries a name with `_v2` first, and then the same name without.
fn report_missing_function(name: &CStr) {
    let (vendor, release) = match name.to_bytes() {
        [.., b'_', b'v', b'2'] => return,
        [b'c', b'u', b'A'..=b'Z', ..] => ("NVIDIA", "the driver of CUDA 12.4 or later"),
        [b'h', b's', b'a', b'_', ..] => ("AMD", "a later ROCm"),
        _ => return,
    };
    eprintln!(
        "ompdevice: warning: no {vendor} GPU will be used, because the driver is too old to have {}: install {release}",
        name.to_string_lossy()
    );
}
