//! A thread's position in the hardware's grid. Only bare kernels have more than one axis.

use crate::arch::{Axis, Backend, MAX_THREADS, Target};

#[inline(always)]
pub fn get_thread_id() -> u32 {
    Target::thread_id(Axis::X)
}

#[inline(always)]
pub fn get_block_size() -> u32 {
    let size = Target::block_size(Axis::X);
    // SAFETY: no vendor launches an empty block or a larger one.
    unsafe { core::hint::assert_unchecked(size.wrapping_sub(1) < MAX_THREADS as u32) };
    size
}

#[inline(always)]
pub fn get_team_id() -> u32 {
    Target::block_id(Axis::X)
}

#[inline(always)]
pub fn get_team_count() -> u32 {
    Target::grid_size(Axis::X)
}

/// 32 or 64.
#[inline(always)]
pub fn get_warp_size() -> u32 {
    Target::warp_size()
}

/// `thread_count / get_warp_size()`, as a shift even where the size is not yet known.
#[inline(always)]
pub fn count_full_warps(thread_count: u32) -> u32 {
    thread_count >> get_warp_size().trailing_zeros()
}

/// The warps that the block's first `thread_count` occupy.
#[inline(always)]
pub fn count_warps(thread_count: u32) -> u32 {
    count_full_warps(thread_count + get_warp_size() - 1)
}

#[inline(always)]
pub fn get_warp_id() -> u32 {
    count_full_warps(get_thread_id())
}

/// The thread's lane in a one-dimensional block.
#[inline(always)]
pub fn get_lane_id() -> u32 {
    get_thread_id() & (get_warp_size() - 1)
}

/// How many of the block's first `thread_count` are in the caller's warp. The caller is one of them.
#[inline(always)]
pub fn count_lanes_among_first(thread_count: u32) -> u32 {
    (thread_count - (get_thread_id() - get_lane_id())).min(get_warp_size())
}

/// In a generic kernel, the main thread has the last warp to itself: in lock step it could not wait
/// for a lane of its own wave.
#[inline(always)]
pub fn get_main_thread_id() -> u32 {
    (get_block_size() - 1) & !(get_warp_size() - 1)
}

/// The thread limit may be a warp less than the block, and the launch does not say whether it is.
#[inline(always)]
pub fn get_worker_count() -> u32 {
    get_block_size().saturating_sub(get_warp_size())
}
