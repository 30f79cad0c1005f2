//! Static partitions of a loop, as pure functions.
//!
//! The generated code runs `lower..=upper`, cut off at the loop's end, then adds `stride` to both
//! and repeats until `lower` is past the end. That last addition must not overflow either.

use core::num::NonZeroU32;

use super::Index;
use crate::arch::MAX_THREADS;
use crate::mapping::group;
use crate::synchronization::team::Team;

/// A loop's iterations. There is at least one, and the last is below the index type's maximum.
#[derive(Clone, Copy, Debug)]
pub struct Span<U> {
    pub lower: U,
    pub upper: U,
    /// The largest value of the loop's own index type.
    pub type_max: U,
}

impl<U: Index> Span<U> {
    /// The last iteration's offset from the first.
    #[inline(always)]
    pub fn get_extent(self) -> U {
        self.upper.wrapping_sub(&self.lower)
    }

    /// The largest stride that no iteration overflows by.
    #[inline(always)]
    fn get_headroom(self) -> U {
        self.type_max.wrapping_sub(&self.upper)
    }

    #[inline(always)]
    pub fn get_iteration(self, offset: U) -> U {
        self.lower.wrapping_add(&offset)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum StaticSchedule<U> {
    Blocked,
    Chunked(U),
    /// For both loops of a `distribute parallel for` that the passes have merged.
    GridStride,
    /// For a `distribute` loop that the passes have made to step by its stride.
    Cyclic,
}

/// One of the threads or teams that divide a loop.
#[derive(Clone, Copy, Debug)]
pub struct Worker {
    id: u32,
    /// Never zero: the partitions divide by it unchecked.
    count: u32,
}

impl Worker {
    #[inline(always)]
    pub fn new(id: u32, count: NonZeroU32) -> Self {
        Self {
            id,
            count: count.get(),
        }
    }

    /// The member `id` of `team`, which must come unmodified from one of its constructors.
    #[inline(always)]
    pub(super) fn from_team_member(id: u32, team: Team) -> Self {
        Self {
            id,
            count: team.size,
        }
    }

    #[inline(always)]
    pub fn get_current_team() -> Self {
        Self {
            id: group::get_team_id(),
            count: group::get_team_count(),
        }
    }

    pub const SINGLE: Self = Self { id: 0, count: 1 };
}

#[derive(Clone, Copy, Debug)]
pub struct StaticPartition<U> {
    pub lower: U,
    pub upper: U,
    pub stride: U,
    /// Whether this worker runs the loop's last iteration.
    pub has_last: bool,
}

impl<U: Index> StaticPartition<U> {
    #[inline(always)]
    pub fn empty(span: Span<U>) -> Self {
        Self {
            lower: span.upper.wrapping_add(&U::one()),
            upper: span.upper,
            stride: U::one(),
            has_last: false,
        }
    }

    /// All the iterations.
    #[inline(always)]
    pub fn whole(span: Span<U>) -> Self {
        Self::from_offsets(span, U::zero(), span.get_extent())
    }

    /// One range of offsets, with a stride that lands just past the loop's end.
    #[inline(always)]
    fn from_offsets(span: Span<U>, first: U, last: U) -> Self {
        Self {
            lower: span.get_iteration(first),
            upper: span.get_iteration(last),
            stride: span.get_extent() - first + U::one(),
            has_last: last == span.get_extent(),
        }
    }
}

/// Returns the quotient and the remainder, with no test for a zero divisor.
///
/// # Safety
/// `divisor` is not zero.
#[inline(always)]
pub unsafe fn divide_unchecked<U: Index>(value: U, divisor: U) -> (U, U) {
    // SAFETY: the caller guarantees it.
    unsafe { core::hint::assert_unchecked(!divisor.is_zero()) };
    (value / divisor, value % divisor)
}

/// Assigns single iterations round-robin. `distribute parallel for` ignores `upper` and steps only
/// by `stride`, so near the type's maximum the only way to avoid overflow is to use fewer workers.
///
/// # Safety
/// `span.upper` is not `span.type_max`.
#[inline(always)]
pub unsafe fn assign_cyclic<U: Index>(span: Span<U>, worker: Worker) -> StaticPartition<U> {
    let (id, mut stride) = (U::from_u32(worker.id), U::from_u32(worker.count));
    let mut lower = span.get_iteration(id);
    if span.upper > span.type_max - U::from_u32(MAX_THREADS as u32) {
        core::hint::cold_path();
        // Opaque, so that this stays a branch and other loops skip it.
        stride = stride.min(span.get_headroom().opaque());
        if id >= stride {
            lower = StaticPartition::empty(span).lower;
        }
    }
    StaticPartition {
        lower,
        upper: lower,
        stride,
        // SAFETY: neither the worker count nor the headroom is zero.
        has_last: unsafe { divide_unchecked(span.get_extent(), stride) }.1 == id,
    }
}

/// Assigns single iterations round-robin to the grid's threads. The loop starts at zero, and the
/// passes have made its step safe from overflow for any stride up to the index type's maximum.
///
/// # Safety
/// `span.type_max` is not zero.
#[inline(always)]
pub unsafe fn assign_grid_stride<U: Index>(
    span: Span<U>,
    team: Worker,
    thread: Worker,
) -> StaticPartition<U> {
    let clamp = |value: u64| U::truncate(value.min(span.type_max.into()));
    let lower = clamp(u64::from(team.id) * u64::from(thread.count) + u64::from(thread.id));
    let stride = clamp(u64::from(team.count) * u64::from(thread.count));
    StaticPartition {
        lower,
        upper: lower,
        stride,
        // SAFETY: neither the worker counts nor `type_max` is zero.
        has_last: unsafe { divide_unchecked(span.upper, stride) }.1 == lower,
    }
}

/// Assigns chunks of `chunk` iterations, or of 1 if that is zero, round-robin.
#[inline(always)]
pub fn assign_chunked<U: Index>(span: Span<U>, worker: Worker, chunk: U) -> StaticPartition<U> {
    let (id, count) = (U::from_u32(worker.id), U::from_u32(worker.count));
    let chunk = chunk.max(U::one());
    let round_length = count.checked_mul(&chunk);
    // Such a loop would need 2^52 chunks to get near the limit, and no GPU could finish those.
    let cannot_overflow = size_of::<U>() == 8 && span.lower.is_zero() && chunk <= U::from_u32(1024);
    if let Some(stride) =
        round_length.filter(|&round_length| cannot_overflow || round_length <= span.get_headroom())
    {
        let lower = span.get_iteration(id * chunk);
        // SAFETY: `chunk` is at least 1.
        let last_chunk = unsafe { divide_unchecked(span.get_extent(), chunk) }.0;
        return StaticPartition {
            lower,
            upper: lower.wrapping_add(&(chunk - U::one())),
            stride,
            // SAFETY: a worker count is not zero.
            has_last: unsafe { divide_unchecked(last_chunk, count) }.1 == id,
        };
    }
    core::hint::cold_path();
    // Stepping by `round_length` would overflow, so each worker gets one contiguous range of
    // chunks. If one round covers the loop, that is still the requested partition.
    let run_length = match round_length.filter(|&round_length| round_length <= span.get_extent()) {
        Some(round_length) => {
            let half = chunk
                << (round_length.leading_zeros() - span.get_extent().leading_zeros()) as usize;
            half.saturating_add(half)
        }
        None => chunk,
    };
    match id
        .checked_mul(&run_length)
        .filter(|&first| first <= span.get_extent())
    {
        Some(first) => StaticPartition::from_offsets(
            span,
            first,
            first + (run_length - U::one()).min(span.get_extent() - first),
        ),
        None => StaticPartition::empty(span),
    }
}

/// One range for each worker, their lengths differing by at most one.
#[inline(always)]
pub fn assign_blocked<U: Index>(span: Span<U>, worker: Worker) -> StaticPartition<U> {
    let id = U::from_u32(worker.id);
    if id > span.get_extent() {
        return StaticPartition::empty(span);
    }
    // SAFETY: a worker count is not zero.
    let (base_length, remainder) =
        unsafe { divide_unchecked(span.get_extent() + U::one(), U::from_u32(worker.count)) };
    let first = id * base_length + id.min(remainder);
    StaticPartition::from_offsets(
        span,
        first,
        first + base_length - U::from_u32((id >= remainder).into()),
    )
}
