//! `critical`, exclusive across the whole device.
//!
//! Clang queries the active lanes, then admits them one at a time, in order, synchronizing the warp
//! after each. So the first lane acquires the lock, each hands it off to the next through shared
//! memory, and the last releases it: a warp needs one acquisition and one fence.

use core::cell::Cell;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Release};

use super::lock::{TicketLock, has_lock_step_contention};
use crate::arch::MAX_WARPS;
use crate::arch::atomic::{AtomicU64, Scope};
use crate::arch::warp::Lanes;
use crate::mapping;
use crate::mapping::shared::Shared;
use crate::mapping::state::{self, Features};
use crate::rpc::debug;
use crate::shared;

/// The lock handoff state of a warp, which one group of its lanes uses at a time.
struct CohortLock {
    /// Zero while no group has claimed this.
    lanes: AtomicU64,
    /// Null, or the lock of the outermost critical region. Only the admitted lane accesses it.
    held_lock: Cell<*const TicketLock>,
}

/// Added to `held_lock` while a lane is inside the region. Without it, the lock is held for the
/// next lane.
const IN_USE: usize = 1;

shared! {
    static COHORT_LOCKS: Shared<[CohortLock; MAX_WARPS]>;
}

#[inline(always)]
fn get_warp_cohort() -> &'static CohortLock {
    // SAFETY: a warp's number is below `MAX_WARPS`.
    unsafe {
        COHORT_LOCKS
            .as_ref()
            .get_unchecked(mapping::get_warp_id() as usize)
    }
}

/// Returns the warp's cohort lock and its lanes, if the caller is one of them.
#[inline(always)]
fn find_caller_cohort() -> Option<(&'static CohortLock, Lanes)> {
    let cohort = get_warp_cohort();
    let lanes = Lanes(cohort.lanes.load_unordered());
    lanes.contains_caller().then_some((cohort, lanes))
}

#[inline(always)]
pub fn initialize() {
    if state::may_use(Features::CRITICAL) && mapping::get_lane_id() == 0 {
        get_warp_cohort().lanes.initialize(0);
    }
}

/// Returns the active lanes, each of which must now enter and leave a critical, lowest first.
#[inline(always)]
pub fn begin_serialization() -> Lanes {
    let (lanes, cohort) = (Lanes::active(), get_warp_cohort());
    if lanes.is_led_by_caller()
        && lanes.count() > 1
        && cohort
            .lanes
            .compare_exchange(0, lanes.0, Acquire, Scope::Team)
            .is_ok()
    {
        cohort.held_lock.set(ptr::null());
    }
    lanes
}

#[inline(always)]
pub fn enter(lock: &'static TicketLock) {
    debug::assert(|| !has_lock_step_contention(), c"several lanes of one wave entered a critical region together: build Fortran with ompdevice's flags");
    if let Some((cohort, _)) = find_caller_cohort()
        && cohort.held_lock.get().addr() & IN_USE == 0
    {
        let held = cohort.held_lock.replace(tag_in_use(lock));
        if ptr::eq(held, lock) {
            return;
        }
        // SAFETY: it is null or the last lane's lock, and those last as long as the program.
        if let Some(held) = unsafe { held.as_ref() } {
            // Lanes from different constructs were active together.
            held.release(Scope::Device);
        }
    }
    lock.acquire(Scope::Device);
}

#[inline(always)]
fn tag_in_use(lock: &TicketLock) -> *const TicketLock {
    ptr::from_ref(lock).wrapping_byte_add(IN_USE)
}

#[inline(always)]
pub fn leave(lock: &'static TicketLock) {
    if let Some((cohort, lanes)) = find_caller_cohort()
        && cohort.held_lock.get() == tag_in_use(lock)
    {
        if lanes.0 >> mapping::get_lane_id() > 1 {
            return cohort.held_lock.set(lock);
        }
        cohort.lanes.store(0, Release, Scope::Team);
    }
    lock.release(Scope::Device);
}
