//! `distribute` loops, and their `lastprivate` variables in kernels that the passes have not lowered.

use core::ptr::null_mut;

use super::Index;
use super::partition::{self, Span, StaticPartition, StaticSchedule, Worker};
use crate::allocator::stack;
use crate::arch::{Backend, Target, annotations};
use crate::mapping;
use crate::mapping::shared::FoldableShared;
use crate::mapping::state::{self, KernelFlags, ThreadContext};
use crate::shared;

shared! {
    /// These matter only in kernels that are SPMD as written, where every thread sets them alike.
    static IS_RUNNING: FoldableShared<bool>;
    /// Null unless the threads allocated globalized variables before the loop, such as
    /// `lastprivate` copies. Then it is the end of the data-sharing stack's slots, so that only a
    /// kernel with such variables uses the arena.
    static SPARE_SLOTS: FoldableShared<*mut *mut i32>;
    /// Null, or the end of the slots in which the threads keep the addresses of their `last` flags.
    static LAST_FLAGS: FoldableShared<*mut *mut i32>;
}

#[inline(always)]
pub fn initialize() {
    // The passes leave no kernel SPMD as written.
    if state::get_known_context().is_none() {
        IS_RUNNING.set(false);
        SPARE_SLOTS.set(null_mut());
        LAST_FLAGS.set(null_mut());
    }
}

#[inline(always)]
pub fn record_globalized_variable() {
    if state::get_kernel_flags().contains(KernelFlags::SPMD_AS_WRITTEN) && !IS_RUNNING.get() {
        SPARE_SLOTS.set_out_of_line(stack::get_slots_end());
    }
}

/// Returns the team's partition of a loop. The caller stores `has_last` in `*last_flag`.
///
/// Every thread of an SPMD kernel has its own copy of a `lastprivate` variable, and copies it out
/// if its flag is set. Only the thread that runs the last iteration holds the value, and the inner
/// loop's schedule has not chosen that thread yet, so the inner loop sets the flag.
///
/// # Safety
/// `last_flag` stays valid until the loop has ended.
#[inline(always)]
pub unsafe fn partition_among_teams<U: Index>(
    context: ThreadContext,
    span: Span<U>,
    schedule: StaticSchedule<U>,
    last_flag: *mut i32,
) -> StaticPartition<U> {
    let team = Worker::get_current_team();
    let mut assigned = match schedule {
        StaticSchedule::Chunked(chunk) => partition::assign_chunked(span, team, chunk),
        StaticSchedule::Blocked => partition::assign_blocked(span, team),
        StaticSchedule::GridStride => StaticPartition::whole(span),
        StaticSchedule::Cyclic => StaticPartition {
            upper: span.upper,
            // SAFETY: no index type has a maximum of zero.
            ..unsafe { partition::assign_grid_stride(span, team, Worker::SINGLE) }
        },
    };
    if !state::resolve_context(context)
        .0
        .contains(KernelFlags::SPMD_AS_WRITTEN)
    {
        return assigned;
    }
    let slots_end = SPARE_SLOTS.get();
    if !slots_end.is_null() {
        // No thread may see `IS_RUNNING` set before it has allocated its globalized variables.
        Target::aligned_block_barrier();
        if assigned.has_last {
            LAST_FLAGS.set(slots_end);
            // SAFETY: the slot is this thread's.
            unsafe { get_thread_slot(slots_end).write(last_flag) };
            assigned.has_last = mapping::get_thread_id() == 0;
        }
    }
    IS_RUNNING.set(true);
    assigned
}

#[inline(always)]
fn get_thread_slot(slots_end: *mut *mut i32) -> *mut *mut i32 {
    slots_end.wrapping_sub(mapping::get_thread_id() as usize + 1)
}

/// Each thread of a `for` loop says whether it runs that loop's last iteration.
#[inline(always)]
pub fn record_last_iteration(context: ThreadContext, has_last: impl FnOnce() -> bool) {
    if !state::resolve_context(context)
        .0
        .contains(KernelFlags::SPMD_AS_WRITTEN)
    {
        return;
    }
    let slots_end = LAST_FLAGS.get();
    if !slots_end.is_null() && !state::resolve_context(context).1.is_nested() {
        // SAFETY: every thread filled its slot before the loop, with a flag that outlives it.
        set_flag(unsafe { &mut **get_thread_slot(slots_end) }, has_last());
    }
}

fn set_flag(flag: &mut i32, is_set: bool) {
    annotations::preserves_thread_private_slots();
    *flag = is_set.into();
}
