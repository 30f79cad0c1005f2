//! Arithmetic that the OpenMP and Fortran device runtimes share.
//!
//! This crate has no state and no exports. Each runtime links its own copy, so every function is
//! either always inlined or generic over that runtime's [`Annotations`].

#![cfg_attr(not(test), no_std)]

pub mod complex;
pub mod decimal;
pub mod digits;
pub mod float;
pub mod memory;
pub mod random;

/// A runtime's code generation annotations. Each method must be `#[inline(always)]`, so that it
/// applies to its caller.
pub trait Annotations {
    /// Prevents inlining of the calling function.
    fn keep_out_of_line();
    /// Prevents unrolling of the calling function's loops.
    fn keep_loops_rolled();
}
