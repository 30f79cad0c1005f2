//! Loops whose threads request chunks repeatedly: dynamic, guided, run-time and ordered schedules.
//!
//! A thread's progress lives in the generated code's own four variables, the [`LoopState`]. They are
//! in registers, and nest with the loops. Clang starts them as the whole loop with a stride of 1,
//! and never reads the stride of such a loop.
//!
//! A loop with at most one chunk for each thread, as in `distribute parallel for`, needs no other
//! state. A longer one is described once for the team, between two barriers. Thread `n` starts with
//! chunk `n`, and a warp then claims its next chunks with one atomic.

use core::sync::atomic::Ordering::Relaxed;

use super::chunk_map::ChunkIndexMap;
use super::ordered::{self, Handoff};
use super::partition::{self, Span, Worker};
use super::{Index, distribute, is_in_doacross_loop};
use crate::arch::atomic::{AtomicU32, Scope};
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Target};
use crate::icv::ScheduleKind;
use crate::mapping::shared::{PerThread, Shared};
use crate::mapping::state::ThreadContext;
use crate::rpc::debug;
use crate::shared;
use crate::synchronization::team::Team;

#[derive(Clone, Copy, Debug)]
pub struct Schedule<U> {
    pub kind: ScheduleKind,
    pub chunk: U,
    pub ordered: bool,
    /// Whether the passes have made the loop's waits yield to the other lanes of a wave.
    pub yields_to_lanes: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct LoopState<U> {
    pub lower: U,
    pub upper: U,
    /// [`FINISHED`], [`NOT_STARTED`], or the index of the thread's current chunk plus
    /// [`FIRST_CHUNK`].
    pub progress: u32,
    pub has_last: bool,
}
const FINISHED: u32 = 0;
pub const NOT_STARTED: u32 = 1;
const FIRST_CHUNK: u32 = 2;

/// Values of `PLAN`.
const ALL_TO_LEADER: u8 = 0;
const FOLLOW_TEAM_LOOP: u8 = u8::MAX;

#[repr(C)]
struct TeamLoop<U> {
    kind: ScheduleKind,
    passes_turn: bool,
    span: Span<U>,
    chunk_map: ChunkIndexMap<U>,
}

shared! {
    /// What `begin` tells the first `next`: a special value, or the size of each thread's only chunk.
    static PLAN: PerThread<u8>;
    /// The leader writes these between two barriers. The first has capacity for either index type.
    static TEAM_LOOP: Shared<TeamLoop<u64>>;
    /// The index of the next chunk to claim.
    static COUNTER: Shared<AtomicU32>;
}

#[inline(always)]
fn get_team_loop<U>() -> *mut TeamLoop<U> {
    TEAM_LOOP.as_ptr().cast()
}

/// Every thread of the team calls this with the same arguments.
#[inline(always)]
pub fn begin<U: Index>(context: ThreadContext, span: Span<U>, schedule: Schedule<U>) {
    let team = Team::from_context(context);
    let Schedule {
        mut kind, ordered, ..
    } = schedule;
    let chunk = schedule.chunk.max(U::one());
    if team.is_leader() {
        debug::trace(c"a dispatched loop starts");
    }
    // An ordered loop gains from several threads only if its chunks have one iteration, but a
    // static schedule requires them. Lanes in lock step cannot wait for each other unless they yield.
    if ordered && kind == ScheduleKind::Dynamic && chunk == U::one() {
        kind = ScheduleKind::RoundRobin;
    }
    let may_serialize = Target::LOCK_STEP && !schedule.yields_to_lanes
        || matches!(kind, ScheduleKind::Dynamic | ScheduleKind::Guided);
    let is_serial = is_in_doacross_loop() || ordered && may_serialize;
    let has_chunks = kind != ScheduleKind::Blocked;
    if team.size == 1 || is_serial || has_chunks && chunk > U::one() && chunk > span.get_extent() {
        if ordered {
            ordered::begin(team, Handoff::Never);
        }
        return PLAN.set(ALL_TO_LEADER);
    }
    if has_chunks
        && !ordered
        && chunk < U::from_u32(FOLLOW_TEAM_LOOP.into())
        && span.get_extent() < chunk * U::from_u32(team.size)
    {
        return PLAN.set(chunk.into() as u8);
    }
    // With `nowait`, a thread may still be in the last loop.
    team.barrier();
    let has_unit_chunks = has_chunks && chunk == U::one();
    match (ordered, has_unit_chunks) {
        (true, true) => ordered::begin(team, Handoff::AfterBlock),
        (true, false) => ordered::begin(team, Handoff::AfterChunk),
        (false, _) => {}
    }
    if team.is_leader() {
        let chunk_map = match kind {
            ScheduleKind::Guided => ChunkIndexMap::guided(span.get_extent(), chunk, team.size),
            _ => ChunkIndexMap::uniform(span.get_extent(), chunk),
        };
        // SAFETY: the barriers exclude the other threads' accesses.
        unsafe {
            get_team_loop().write(TeamLoop {
                kind,
                passes_turn: ordered && !has_unit_chunks,
                span,
                chunk_map,
            })
        };
        COUNTER.as_ref().initialize(team.size);
    }
    team.barrier();
    PLAN.set(FOLLOW_TEAM_LOOP);
}

/// Advances `loop_state` to the caller's next range. Returns false after the last.
#[inline(always)]
pub fn next<U: Index>(context: ThreadContext, loop_state: &mut LoopState<U>) -> bool {
    let team = Team::from_context(context);
    let has_chunk = match loop_state.progress {
        FINISHED => false,
        NOT_STARTED if PLAN.get() != FOLLOW_TEAM_LOOP => {
            take_only_chunk(team, PLAN.get(), loop_state)
        }
        _ => follow_team_loop(team, loop_state),
    };
    if !has_chunk {
        distribute::record_last_iteration(context, || loop_state.has_last);
    }
    has_chunk
}

impl<U: Index> LoopState<U> {
    #[inline(always)]
    fn move_to(&mut self, span: Span<U>, (first, last): (U, U)) {
        (self.lower, self.upper, self.has_last) = (
            span.get_iteration(first),
            span.get_iteration(last),
            last == span.get_extent(),
        );
    }
}

#[inline(always)]
fn take_only_chunk<U: Index>(team: Team, plan: u8, loop_state: &mut LoopState<U>) -> bool {
    let span = Span {
        lower: loop_state.lower,
        upper: loop_state.upper,
        type_max: U::max_value(),
    };
    let chunk = U::from_u32(plan.into());
    let first = U::from_u32(team.thread_num) * chunk;
    loop_state.progress = FINISHED;
    if first > span.get_extent() || plan == ALL_TO_LEADER && !team.is_leader() {
        return false;
    }
    // With `ALL_TO_LEADER`, `chunk - 1` wraps around to the type's maximum.
    loop_state.move_to(
        span,
        (
            first,
            first + chunk.wrapping_sub(&U::one()).min(span.get_extent() - first),
        ),
    );
    true
}

#[inline(always)]
fn follow_team_loop<U: Index>(team: Team, loop_state: &mut LoopState<U>) -> bool {
    // SAFETY: `begin` wrote it, and it does not change until every thread has left this loop.
    let TeamLoop {
        kind,
        passes_turn,
        span,
        chunk_map,
    } = unsafe { &*get_team_loop::<U>() };
    let (counter, current_index) = (
        COUNTER.as_ref(),
        loop_state.progress.wrapping_sub(FIRST_CHUNK),
    );
    let chunk_index = match kind {
        _ if loop_state.progress == NOT_STARTED => team.thread_num,
        ScheduleKind::Dynamic | ScheduleKind::Guided => {
            let lanes = Lanes::active();
            lanes.broadcast_from_leader(|| counter.fetch_add(lanes.count(), Relaxed, Scope::Team))
                + lanes.rank()
        }
        _ => {
            if *passes_turn {
                ordered::pass_turn(team);
            }
            current_index + team.size
        }
    };
    let chunk = match kind {
        ScheduleKind::Blocked => {
            (chunk_index < team.size && U::from_u32(chunk_index) <= span.get_extent()).then(|| {
                let assigned =
                    partition::assign_blocked(*span, Worker::from_team_member(chunk_index, team));
                (
                    assigned.lower.wrapping_sub(&span.lower),
                    assigned.upper.wrapping_sub(&span.lower),
                )
            })
        }
        _ => chunk_map.get_chunk(chunk_index),
    };
    let Some(chunk) = chunk else {
        return false;
    };
    loop_state.progress = chunk_index + FIRST_CHUNK;
    loop_state.move_to(*span, chunk);
    true
}
