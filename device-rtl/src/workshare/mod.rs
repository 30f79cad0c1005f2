//! Worksharing loops: the assignment of iterations to teams and threads.

pub mod callback;
pub mod chunk_map;
pub mod dispatch;
pub mod distribute;
pub mod ordered;
pub mod partition;

use num_traits::{PrimInt, Unsigned, WrappingAdd, WrappingSub};

use self::partition::{Span, StaticPartition, StaticSchedule, Worker};
use crate::arch::{Backend, Target};
use crate::icv::{self, TaskFlags};
use crate::mapping::shared::FoldableShared;
use crate::mapping::state::{self, Features, ThreadContext};
use crate::shared;
use crate::synchronization::team::Team;

shared! {
    /// Set by each thread that starts a doacross loop.
    static HAS_DOACROSS: FoldableShared<bool>;
}

/// The unsigned type as wide as a loop's index. Signed indices are handled as their bits.
pub trait Index: PrimInt + Unsigned + WrappingAdd + WrappingSub + From<u32> + Into<u64> {
    fn truncate(value: u64) -> Self;

    /// Keeps the optimizer from spending registers on a running copy of each address.
    fn opaque(self) -> Self;

    #[inline(always)]
    fn from_u32(value: u32) -> Self {
        value.into()
    }
}

impl Index for u32 {
    #[inline(always)]
    fn truncate(value: u64) -> Self {
        value as u32
    }

    #[inline(always)]
    fn opaque(self) -> Self {
        Target::opaque_index(self)
    }
}

impl Index for u64 {
    #[inline(always)]
    fn truncate(value: u64) -> Self {
        value
    }

    #[inline(always)]
    fn opaque(self) -> Self {
        Target::opaque_u64(self)
    }
}

#[inline(always)]
pub fn initialize() {
    ordered::initialize();
    if state::may_use(Features::DOACROSS) {
        HAS_DOACROSS.set(false);
    }
    distribute::initialize();
}

/// Returns the calling thread's partition of a `for` loop with a static schedule.
///
/// # Safety
/// `span.upper` is not `span.type_max`, which is not zero.
#[inline(always)]
pub unsafe fn partition_among_threads<U: Index>(
    context: ThreadContext,
    span: Span<U>,
    schedule: StaticSchedule<U>,
) -> StaticPartition<U> {
    // SAFETY: the caller guarantees the same preconditions.
    let assigned = unsafe { compute_thread_partition(context, span, schedule) };
    distribute::record_last_iteration(context, || assigned.has_last);
    if matches!(schedule, StaticSchedule::GridStride) && size_of::<U>() == 8 {
        // A collapsed loop divides its index, which is cheaper if that is known not to be negative.
        return assigned;
    }
    StaticPartition {
        lower: assigned.lower.opaque(),
        upper: assigned.upper.opaque(),
        ..assigned
    }
}

/// # Safety
/// As for [`partition_among_threads`].
#[inline(always)]
unsafe fn compute_thread_partition<U: Index>(
    context: ThreadContext,
    span: Span<U>,
    schedule: StaticSchedule<U>,
) -> StaticPartition<U> {
    let team = Team::from_context(context);
    let mut worker = Worker::from_team_member(team.thread_num, team);
    if is_in_doacross_loop() {
        if !team.is_leader() {
            return StaticPartition::empty(span);
        }
        worker = Worker::SINGLE;
    }
    match schedule {
        // SAFETY: the caller guarantees that `type_max` is not zero.
        StaticSchedule::GridStride | StaticSchedule::Cyclic => unsafe {
            partition::assign_grid_stride(span, Worker::get_current_team(), worker)
        },
        // The passes rely on these chunks having one iteration.
        // SAFETY: the caller guarantees that `upper` is not `type_max`.
        StaticSchedule::Chunked(chunk) if chunk <= U::one() => unsafe {
            partition::assign_cyclic(span, worker)
        },
        StaticSchedule::Chunked(chunk) => partition::assign_chunked(span, worker, chunk),
        StaticSchedule::Blocked => partition::assign_blocked(span, worker),
    }
}

/// Begins or ends a doacross loop. Lanes in lock step cannot wait for each other, so one thread
/// runs the loop in order, and no iteration has to wait.
#[inline(always)]
pub fn set_doacross(is_inside: bool) {
    HAS_DOACROSS.set_out_of_line(true);
    let mut flags = icv::get_task_flags();
    flags.set(TaskFlags::IN_DOACROSS_LOOP, is_inside);
    icv::set_task_flags(flags);
}

#[inline(always)]
fn is_in_doacross_loop() -> bool {
    state::may_use(Features::DOACROSS)
        && HAS_DOACROSS.get()
        && icv::get_task_flags().contains(TaskFlags::IN_DOACROSS_LOOP)
}
