//! The OpenMP routines that query a thread's position among the parallel regions.

use core::ffi::c_void;

use crate::arch::environment::get_device_environment;
use crate::icv;
use crate::mapping;
use crate::mapping::shared::Shared;
use crate::mapping::state::{self, KernelFlags, RegionState};
use crate::shared;

shared! {
    static MAX_BLOCK_SIZE: Shared<u32>;
}

/// One thread of a generic kernel calls this before the first barrier.
#[inline(always)]
pub fn initialize(max_block_size: u32) {
    MAX_BLOCK_SIZE.set(max_block_size);
}

#[inline(always)]
pub fn get_level() -> i32 {
    state::get_level(state::get_region_state()).into()
}

/// Only the outermost region can be active.
#[inline(always)]
pub fn get_active_level() -> i32 {
    (state::get_outermost_team_size(state::get_region_state()) > 1).into()
}

/// Returns a property of the caller's ancestor at `ancestor_level`, or -1 if there is none. Levels
/// other than 1 have one thread, and give `serialized_value`.
#[inline(always)]
fn query_ancestor(
    ancestor_level: i32,
    serialized_value: u32,
    get_outermost_value: impl FnOnce(RegionState) -> u32,
) -> i32 {
    match ancestor_level {
        _ if ancestor_level < 0 || ancestor_level > get_level() => -1,
        1 => get_outermost_value(state::get_region_state()) as i32,
        _ => serialized_value as i32,
    }
}

#[inline(always)]
pub fn get_ancestor_thread_num(level: i32) -> i32 {
    query_ancestor(level, 0, state::get_outermost_thread_num)
}

#[inline(always)]
pub fn get_team_size(level: i32) -> i32 {
    query_ancestor(level, 1, state::get_outermost_team_size)
}

#[inline(always)]
pub fn get_thread_limit() -> u32 {
    let flags = state::get_kernel_flags();
    // The host adds the main thread's warp to any limit, and then clamps to the kernel's maximum.
    // SAFETY: a generic kernel stores it before its first barrier.
    let is_unclamped = || mapping::get_block_size() < unsafe { MAX_BLOCK_SIZE.get() };
    if flags.contains(KernelFlags::EXTRA_WARP)
        || !flags.contains(KernelFlags::SPMD) && is_unclamped()
    {
        mapping::get_worker_count().max(1)
    } else {
        mapping::get_block_size()
    }
}

#[inline(always)]
pub fn get_max_threads() -> u32 {
    let available = if state::get_kernel_flags().contains(KernelFlags::SPMD) {
        mapping::get_block_size()
    } else {
        mapping::get_worker_count().max(1)
    };
    icv::get_settings().get_thread_count().unwrap_or(available)
}

/// The device's address for a function whose address was taken on the host; any other is returned.
pub fn find_device_function(address: *const c_void) -> *const c_void {
    let environment = get_device_environment();
    if environment.indirect_calls.is_null() {
        return address;
    }
    // SAFETY: the host wrote a table of this length.
    let table = unsafe {
        core::slice::from_raw_parts(
            environment.indirect_calls,
            environment.indirect_call_count as usize,
        )
    };
    let search_result = table.binary_search_by_key(&address, |entry| entry.host);
    search_result
        .ok()
        .and_then(|index| table.get(index))
        .map_or(address, |entry| entry.device)
}
