//! The OpenMP device runtime for NVIDIA and AMD GPUs.
//!
//! The modules are layers, and each uses only those before it: [`arch`], [`mapping`], [`rpc`],
//! [`libc`], [`icv`], [`allocator`], [`synchronization`], [`workshare`], [`reduction`],
//! [`parallelism`] and `exports`. The host back end runs a thread for each lane, so that
//! `cargo test` can test the algorithms.

#![cfg_attr(gpu, no_std)]
#![cfg_attr(
    gpu,
    feature(abi_unadjusted, c_variadic, core_intrinsics, link_llvm_intrinsics),
    expect(internal_features, reason = "GPU intrinsics have no stable names")
)]
#![cfg_attr(target_arch = "nvptx64", feature(stdarch_nvptx))]
#![cfg_attr(target_arch = "amdgpu", feature(stdarch_amdgpu))]

pub mod allocator;
pub mod arch;
#[cfg(gpu)]
mod exports;
pub mod icv;
pub mod libc;
pub mod mapping;
pub mod parallelism;
pub mod reduction;
pub mod rpc;
pub mod synchronization;
pub mod workshare;
