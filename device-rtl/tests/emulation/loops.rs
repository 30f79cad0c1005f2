//! Loops that need a running team: dispatched ones, and flang's.

use std::sync::Mutex;

use ompdevice_rtl::icv::ScheduleKind;
use ompdevice_rtl::mapping::state::ThreadContext;
use ompdevice_rtl::workshare::dispatch::{self, LoopState, NOT_STARTED, Schedule};
use ompdevice_rtl::workshare::partition::Span;
use ompdevice_rtl::workshare::{callback, ordered};
use proptest::prelude::*;

use crate::generate_grids;
use crate::generate_num_threads_clauses;
use crate::make_seeded_config;
use crate::run_in_region;

/// Runs a loop as the generated code does. Returns whether the caller was told it ran the last.
fn run_dispatched_loop(
    context: ThreadContext,
    span: Span<u32>,
    schedule: Schedule<u32>,
    mut body: impl FnMut(u32),
) -> bool {
    let mut loop_state = LoopState {
        lower: span.lower,
        upper: span.upper,
        progress: NOT_STARTED,
        has_last: false,
    };
    dispatch::begin(context, span, schedule);
    while dispatch::next(context, &mut loop_state) {
        for iteration in loop_state.lower..=loop_state.upper {
            if !schedule.ordered {
                body(iteration);
                continue;
            }
            ordered::wait_for_turn(context);
            body(iteration);
            ordered::leave_block(context);
            ordered::end_iteration(context);
        }
    }
    loop_state.has_last
}

fn generate_loops() -> impl Strategy<Value = (Span<u32>, Schedule<u32>)> {
    let kinds = proptest::sample::select(
        &[
            ScheduleKind::Blocked,
            ScheduleKind::RoundRobin,
            ScheduleKind::Dynamic,
            ScheduleKind::Guided,
        ][..],
    );
    let lowers = prop_oneof![Just(0), Just(u32::MAX - 1500)];
    (
        lowers,
        prop_oneof![0..100_u32, 0..1500_u32],
        kinds,
        prop_oneof![1..4_u32, 1..400_u32],
        proptest::bool::weighted(0.2),
    )
        .prop_map(|(lower, extent, kind, chunk, ordered)| {
            // Every chunk of an ordered loop is a switch between host threads.
            let upper = lower + if ordered { extent / 10 } else { extent };
            (
                Span {
                    lower,
                    upper,
                    type_max: u32::MAX,
                },
                Schedule {
                    kind,
                    chunk,
                    ordered,
                    yields_to_lanes: false,
                },
            )
        })
}

proptest! {
    #![proptest_config(make_seeded_config(30))]

    #[test]
    fn overlapping_loops_run_every_iteration_once(
        grid in generate_grids(1..=1),
        threads in generate_num_threads_clauses(),
        loops in proptest::collection::vec(generate_loops(), 3),
    ) {
        let executed: [Mutex<Vec<u32>>; 3] = Default::default();
        run_in_region(grid, threads, |context| {
            for (&(span, schedule), executed) in loops.iter().zip(&executed) {
                let mut ran_last = false;
                let has_last = run_dispatched_loop(context, span, schedule, |iteration| {
                    ran_last = iteration == span.upper;
                    executed.lock().unwrap().push(iteration);
                });
                assert_eq!(has_last, ran_last);
            }
        });
        for ((span, schedule), executed) in loops.into_iter().zip(executed) {
            let mut executed = executed.into_inner().unwrap();
            if !schedule.ordered {
                executed.sort_unstable();
            }
            prop_assert_eq!(executed, Vec::from_iter(span.lower..=span.upper));
        }
    }

    #[test]
    fn flang_loops_run_every_iteration_once(
        grid in generate_grids(1..=3),
        threads in generate_num_threads_clauses(),
        trip_count in prop_oneof![Just(0), 0..900_u32],
        team_chunk in prop_oneof![Just(0), 1..300_u32, Just(u32::MAX)],
        thread_chunk in prop_oneof![Just(0), 1..9_u32, Just(u32::MAX)],
    ) {
        let (combined, nested) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        run_in_region(grid, threads, |_| {
            callback::run_distribute_for_loop(trip_count, team_chunk, thread_chunk, false, |n| combined.lock().unwrap().push(n));
            callback::run_distribute_loop(4_u64, team_chunk.into(), false, |outer_index| {
                callback::run_for_loop(trip_count, thread_chunk, |n| nested.lock().unwrap().push(outer_index as u32 * trip_count + n));
            });
        });
        for (executed, count) in [(combined, trip_count), (nested, 4 * trip_count)] {
            let mut executed = executed.into_inner().unwrap();
            executed.sort_unstable();
            prop_assert_eq!(executed, Vec::from_iter(0..count));
        }
    }
}
