//! `taskloop`: copies of a pattern task, each with a part of the iterations.

use super::{Task, TaskRef};
use crate::icv;
use crate::mapping::state::ThreadContext;
use crate::workshare::partition::divide_unchecked;

/// Constructs a copy's private variables, and tells it whether it has the last iteration.
pub type DuplicateCallback =
    Option<unsafe extern "C" fn(copy: *mut Task, pattern: *mut Task, is_last: i32)>;

#[derive(Clone, Copy, Debug)]
pub enum Division {
    /// The tasks run one after another, so one is best.
    Unspecified,
    Grainsize(u64),
    StrictGrainsize(u64),
    Tasks(u64),
}

/// Returns the quotient and the remainder. A `divisor` of zero is treated as 1.
#[inline(always)]
fn divide(value: u64, divisor: u64) -> (u64, u64) {
    // SAFETY: the divisor is at least 1.
    unsafe { divide_unchecked(value, divisor.max(1)) }
}

impl Division {
    /// The length of each task's part of `trip_count` iterations, in order.
    #[inline(always)]
    pub fn list_lengths(self, trip_count: u64) -> impl Iterator<Item = u64> {
        let split_evenly = |tasks: u64| divide(trip_count, tasks.min(trip_count));
        let (base_length, mut remainder) = match self {
            Self::Unspecified => (trip_count, 0),
            Self::Grainsize(grain) => split_evenly(divide(trip_count, grain).0),
            Self::StrictGrainsize(grain) => (grain.max(1), 0),
            Self::Tasks(tasks) => split_evenly(tasks),
        };
        let mut remaining = trip_count;
        core::iter::from_fn(move || {
            let length = (base_length + u64::from(remainder > 0)).min(remaining);
            (remaining, remainder) = (remaining - length, remainder.saturating_sub(1));
            (length > 0).then_some(length)
        })
    }
}

/// Runs the loop, and frees the pattern.
///
/// # Safety
/// `lower` and `upper` point into `pattern`, at the loop's inclusive bounds, and `duplicate` is
/// the compiler's callback for it.
#[inline(always)]
pub unsafe fn run(
    context: ThreadContext,
    pattern: TaskRef,
    (lower, upper): (*mut u64, *mut u64),
    step: i64,
    division: Division,
    duplicate: DuplicateCallback,
) {
    let (source, info) = (pattern.as_ptr(), pattern.get_info());
    // SAFETY: the pattern is live.
    let shareds = unsafe { (*source).shareds };
    // SAFETY: the bounds lie in the pattern.
    let (mut start, end) = unsafe { (*lower, *upper) };
    let distance = if step < 0 {
        start.wrapping_sub(end)
    } else {
        end.wrapping_sub(start)
    } as i64;
    // An empty loop comes with its bounds crossed.
    let mut remaining = if distance < 0 {
        0
    } else {
        divide(distance as u64, step.unsigned_abs()).0 + 1
    };
    let copy = TaskRef(super::allocate_storage(info.bytes).cast());
    for length in division.list_lengths(remaining) {
        remaining -= length;
        let last = start.wrapping_add((length - 1).wrapping_mul(step as u64));
        let translate_to_copy = |field: *mut u8| {
            copy.as_ptr()
                .cast::<u8>()
                .wrapping_add(field.addr() - source.addr())
        };
        // SAFETY: the copy is as large as the pattern, so each field has the same offset in it.
        unsafe {
            source
                .cast::<usize>()
                .copy_to_nonoverlapping(copy.as_ptr().cast(), info.bytes / super::WORD_BYTES);
            (*copy.as_ptr()).shareds = translate_to_copy(shareds.cast()).cast();
            translate_to_copy(lower.cast()).cast::<u64>().write(start);
            translate_to_copy(upper.cast()).cast::<u64>().write(last);
            if let Some(duplicate) = duplicate {
                duplicate(copy.as_ptr(), source, (remaining == 0).into());
            }
        }
        copy.run_and_keep(info, context, icv::get_task_flags().get_depth());
        // SAFETY: as above. The passes have a task change its lower bound if the whole loop is empty.
        if unsafe { translate_to_copy(lower.cast()).cast::<u64>().read() } != start {
            break;
        }
        start = last.wrapping_add(step as u64);
    }
    copy.free(info);
    pattern.destroy(info, context);
    pattern.free(info);
}
