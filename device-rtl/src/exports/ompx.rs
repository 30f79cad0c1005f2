//! `ompx.h` and dynamic shared memory. These keep no state, so bare kernels may call them.

use core::ffi::c_void;

use crate::arch::warp::{Lanes, Shuffled};
use crate::arch::{Axis, Backend, Target, annotations};

#[inline(always)]
fn read_axis(dim: i32, read: fn(Axis) -> u32, default: i32) -> i32 {
    match dim {
        0 => read(Axis::X) as i32,
        1 => read(Axis::Y) as i32,
        2 => read(Axis::Z) as i32,
        _ => default,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_thread_id(dim: i32) -> i32 {
    read_axis(dim, Target::thread_id, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_block_id(dim: i32) -> i32 {
    read_axis(dim, Target::block_id, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_block_dim(dim: i32) -> i32 {
    read_axis(dim, Target::block_size, 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_grid_dim(dim: i32) -> i32 {
    read_axis(dim, Target::grid_size, 1)
}

/// The barrier orders the block's memory accesses whatever `ordering` asks.
#[unsafe(no_mangle)]
pub extern "C" fn ompx_sync_block(_ordering: i32) {
    annotations::aligned_barrier();
    Target::aligned_block_barrier();
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_sync_block_acq_rel() {
    annotations::aligned_barrier();
    Target::aligned_block_barrier();
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_sync_block_divergent(_ordering: i32) {
    Target::block_barrier();
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_ballot_sync(mask: u64, predicate: i32) -> u64 {
    Lanes(mask).ballot(predicate != 0).0
}

/// Shuffles down within segments of `width` lanes. A lane with no source keeps its own value.
#[inline(always)]
fn shuffle_down<T: Shuffled>(mask: u64, value: T, delta: u32, width: i32) -> T {
    let (lane, width) = (Target::lane_id(), (width as u32).min(Target::warp_size()));
    let has_source = delta < width - (lane & width.wrapping_sub(1));
    Lanes(mask).shuffle(value, if has_source { lane + delta } else { lane })
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_shfl_down_sync_i(mask: u64, value: i32, delta: u32, width: i32) -> i32 {
    shuffle_down(mask, value as u32, delta, width) as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_shfl_down_sync_l(mask: u64, value: i64, delta: u32, width: i32) -> i64 {
    shuffle_down(mask, value as u64, delta, width) as i64
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_shfl_down_sync_f(mask: u64, value: f32, delta: u32, width: i32) -> f32 {
    f32::from_bits(shuffle_down(mask, value.to_bits(), delta, width))
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_shfl_down_sync_d(mask: u64, value: f64, delta: u32, width: i32) -> f64 {
    f64::from_bits(shuffle_down(mask, value.to_bits(), delta, width))
}

unsafe extern "C" {
    /// The bitcode build moves this to shared memory, where the launch sets its size.
    static mut __ompdevice_dynamic_shared: [u128; 0];
}

#[unsafe(no_mangle)]
pub extern "C" fn llvm_omp_target_dynamic_shared_alloc() -> *mut c_void {
    (&raw mut __ompdevice_dynamic_shared).cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn llvm_omp_get_dynamic_shared() -> *mut c_void {
    llvm_omp_target_dynamic_shared_alloc()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_get_dynamic_shared() -> *mut c_void {
    llvm_omp_target_dynamic_shared_alloc()
}
