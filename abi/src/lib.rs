//! What the compilers, the runtime, the passes and the tools must agree on.

#![no_std]

pub mod attributes;
pub mod context;
pub mod kernel;
pub mod launch;
pub mod maps;
pub mod notes;
pub mod parameters;
pub mod release;
pub mod schedule;
pub mod services;
pub mod symbols;
mod vendor;

pub use vendor::Vendor;

/// The most threads that a team has on either vendor.
pub const MAX_THREADS: usize = 1024;

/// The base-2 logarithm of a size that no block exceeds.
pub const BLOCK_SIZE_SHIFT: u32 = MAX_THREADS.ilog2();

/// The most warps that a team has: no warp is narrower than 32 lanes.
pub const MAX_WARPS: usize = MAX_THREADS / 32;

/// The most bytes of reduction variables that one warp passes through shared memory at a time.
pub const MAX_WARP_PARTIAL_BYTES: u64 = 64;
