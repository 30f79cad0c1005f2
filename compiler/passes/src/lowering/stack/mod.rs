//! `SizeStacks`: keeps each thread within its stack, where the code generator cannot size that.
//!
//! Before the link optimizes, [`variables`] has each variable of run-time size ask how much stack
//! is free. Afterwards, [`limits`] estimates the frames, answers those queries, checks each
//! recursive call, and records for the host library how large a stack the kernels need.

mod limits;
mod variables;

pub use limits::size_stacks;
pub use variables::place_dynamic_variables;

/// An `i32` that is always zero. [`limits`] replaces each load of it with the bytes that are free.
const FREE_BYTES_PLACEHOLDER: &str = "__ompdevice_free_stack_bytes";
