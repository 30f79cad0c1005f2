//! flang's loops, in which the runtime calls the body once for each iteration.

use ompdevice_abi::schedule::ONE_CHUNK_EACH;

use super::Index;
use crate::arch::environment::{ASSUME_TEAMS_OVERSUBSCRIPTION, ASSUME_THREADS_OVERSUBSCRIPTION};
use crate::mapping;
use crate::mapping::state;
use crate::rpc::debug;
use crate::synchronization::team::Team;

/// The worker `id` of `count`, to which chunks of `chunk` iterations are assigned round-robin. The
/// fields are wide enough for any grid.
#[derive(Clone, Copy)]
struct CyclicSchedule {
    id: u64,
    count: u64,
    chunk: u64,
}

impl CyclicSchedule {
    /// A chunk of zero is the runtime's choice: 1, which keeps a warp's accesses together.
    #[inline(always)]
    fn new<U: Index>(id: u64, count: u64, chunk: U) -> Self {
        Self {
            id,
            count,
            chunk: chunk.max(U::one()).into(),
        }
    }

    /// Calls `run` with the start and length of each of this worker's chunks of `0..trip_count`.
    #[inline(always)]
    fn for_each_chunk<U: Index>(
        self,
        trip_count: U,
        is_single_pass: bool,
        mut run: impl FnMut(U, U),
    ) {
        let clamp = |value: u64| U::truncate(value.min(trip_count.into()));
        let chunk = if self.chunk == U::truncate(ONE_CHUNK_EACH as u64).into() {
            u64::div_ceil(trip_count.into(), self.count.max(1))
        } else {
            self.chunk
        };
        let (mut start, stride) = (
            clamp(self.id.saturating_mul(chunk)),
            clamp(self.count.saturating_mul(chunk)),
        );
        if start == trip_count {
            return;
        }
        // Comparing with this, and not with `trip_count` after the step, cannot overflow.
        let last_start_bound = (trip_count - stride).opaque();
        loop {
            run(
                start,
                if chunk == 1 {
                    U::one()
                } else {
                    clamp(chunk).min(trip_count - start)
                },
            );
            if is_single_pass || start >= last_start_bound {
                return;
            }
            start = start + stride;
        }
    }

    #[inline(always)]
    fn for_each<U: Index>(self, trip_count: U, is_single_pass: bool, mut body: impl FnMut(U)) {
        self.for_each_chunk(trip_count, is_single_pass, |start, length| {
            let mut iteration = start;
            while iteration != start + length {
                body(iteration);
                iteration = iteration + U::one();
            }
        });
    }
}

/// `!$omp do`. flang calls no barrier after it, with or without `nowait`.
#[inline(always)]
pub fn run_for_loop<U: Index>(trip_count: U, chunk: U, body: impl FnMut(U)) {
    let team = Team::get_current();
    // `ordered` does not receive its iteration, so only one thread can keep the order.
    let thread_count = if state::may_reach_ordered() {
        1
    } else {
        team.size
    };
    if !state::may_reach_ordered() || team.is_leader() {
        CyclicSchedule::new(team.thread_num.into(), thread_count.into(), chunk)
            .for_each(trip_count, false, body);
    }
    team.barrier();
}

/// `!$omp distribute`. In an SPMD kernel all of a team's threads run the same iterations.
#[inline(always)]
pub fn run_distribute_loop<U: Index>(
    trip_count: U,
    chunk: U,
    is_one_iteration_per_worker: bool,
    body: impl FnMut(U),
) {
    let teams = CyclicSchedule::new(
        mapping::get_team_id().into(),
        mapping::get_team_count().into(),
        chunk,
    );
    let is_single_pass = is_one_iteration_per_worker
        && ASSUME_TEAMS_OVERSUBSCRIPTION.get() != 0
        && teams.count >= trip_count.into();
    teams.for_each(trip_count, is_single_pass, body);
}

/// `!$omp distribute parallel do`, called inside the region.
#[inline(always)]
pub fn run_distribute_for_loop<U: Index>(
    trip_count: U,
    team_chunk: U,
    thread_chunk: U,
    is_one_iteration_per_worker: bool,
    mut body: impl FnMut(U),
) {
    let team = Team::get_current();
    let (team_id, team_count) = (
        u64::from(mapping::get_team_id()),
        u64::from(mapping::get_team_count()),
    );
    let (thread_num, thread_count) = (u64::from(team.thread_num), u64::from(team.size));
    // The assumption is about the launch's size, and the team may have fewer threads than that.
    let is_single_pass = is_one_iteration_per_worker
        && !state::must_serialize_for_locks()
        && ASSUME_THREADS_OVERSUBSCRIPTION.get() != 0;
    debug::assert(
        || !is_single_pass || team_count * thread_count >= trip_count.into(),
        c"the loop has more iterations than threads: build without -fopenmp-assume-threads-oversubscription",
    );
    if team_chunk.is_zero() {
        CyclicSchedule::new(
            team_id * thread_count + thread_num,
            team_count * thread_count,
            thread_chunk,
        )
        .for_each(trip_count, is_single_pass, body);
    } else {
        CyclicSchedule::new(team_id, team_count, team_chunk).for_each_chunk(
            trip_count,
            false,
            |start, length| {
                CyclicSchedule::new(thread_num, thread_count, thread_chunk).for_each(
                    length,
                    false,
                    |offset| body(start + offset),
                );
            },
        );
    }
}
