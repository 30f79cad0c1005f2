//! flang's language runtime for GPUs: the `_FortranA*` entry points, and what else a Fortran
//! target region refers to outside OpenMP's own runtime.
//!
//! Invariants:
//! - Nothing is recursive and no call is indirect. Either would leave a kernel's stack size
//!   unknown, so nested derived types are walked with a list on the heap.
//! - Raw memory is reached through [`memory::Bytes`] and [`descriptor::Descriptor`], which check
//!   their bounds.
//! - A failure is returned as an [`error::Error`], and the entry point aborts with its source line.

#![cfg_attr(not(test), no_std)]
#![cfg_attr(gpu, feature(core_float_math))]

/// Exports functions under their own names, for flang's generated code alone to call.
///
/// They are not marked `unsafe`, since Rust never calls them. Their `unsafe` blocks rely on flang
/// to pass what its runtime's headers describe.
macro_rules! export_entry_points {
    ($($(#[$attribute:meta])* fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters $(-> $result)? $body
    )*};
}

/// Prevents inlining of the calling function. rustc drops `#[inline(never)]` for AMD GPUs, so this
/// emits an annotation for the bitcode build. It is a macro because the annotation must be in the
/// body of that function.
macro_rules! out_of_line {
    () => {
        #[cfg(gpu)]
        crate::out_of_line_mark();
    };
}

#[cfg(gpu)]
unsafe extern "C" {
    #[link_name = "mark.out_of_line"]
    safe fn out_of_line_mark();
}

struct FortranAnnotations;

impl ompdevice_common::Annotations for FortranAnnotations {
    #[inline(always)]
    fn keep_out_of_line() {
        out_of_line!();
    }

    /// The bitcode build keeps every loop of this crate rolled.
    #[inline(always)]
    fn keep_loops_rolled() {}
}

mod allocation;
mod assign;

mod character;

mod derived;
mod descriptor;
mod elements;
mod error;
mod inquiry;
mod io;
mod locate;
mod memory;
mod numeric;
mod openmp;
mod pointer;
mod products;
mod reduce;
mod string;
mod system;
mod temporaries;
#[cfg(test)]
mod tests;
mod transform;
mod type_code;
mod value;
