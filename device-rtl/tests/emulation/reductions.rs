//! Reductions, with callbacks that behave as the compiler's do.

use std::ffi::c_void;
use std::num::NonZeroU32;
use std::sync::Mutex;

use ompdevice_abi::kernel::ExecutionMode;
use ompdevice_abi::{MAX_WARP_PARTIAL_BYTES, MAX_WARPS};
use ompdevice_rtl::arch::host::Grid;
use ompdevice_rtl::mapping;
use ompdevice_rtl::mapping::shared::Shared;
use ompdevice_rtl::mapping::state::ThreadContext;
use ompdevice_rtl::reduction::grid::{GridReduction, Records};
use ompdevice_rtl::reduction::{Partial, team};
use ompdevice_rtl::shared;
use ompdevice_rtl::synchronization::team::Team;
use ompdevice_rtl::workshare::distribute;
use ompdevice_rtl::workshare::partition::{Span, StaticSchedule};
use proptest::prelude::*;

use crate::GENERIC_SPMD;
use crate::Kernel;
use crate::SPMD;
use crate::generate_grids;
use crate::generate_num_threads_clauses;
use crate::get_team_size;
use crate::make_seeded_config;
use crate::run_in_region;
use crate::run_region;

/// More variables than the runtime unrolls the shuffles for.
const MAX_VARIABLES: usize = 17;

/// The number of words of each record that `gather_warp_partials` copies in one round.
const ROUND_WORDS: usize = MAX_WARP_PARTIAL_BYTES as usize / size_of::<team::Word>();

/// A reduction's variables, summed. Here it is both the list and the record.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Sums {
    count: usize,
    values: [f64; MAX_VARIABLES],
}

impl Sums {
    fn zero(count: usize) -> Self {
        Self {
            count,
            values: [0.0; MAX_VARIABLES],
        }
    }

    /// The sums over `items`. With a `scale` of 1 every total is exact.
    fn from_items(count: usize, items: impl Iterator<Item = u32>, scale: f64) -> Self {
        let mut sums = Self::zero(count);
        for item in items {
            for (value, variable) in sums.values[..count].iter_mut().zip(1..) {
                *value += f64::from((item + 1) * variable) * scale;
            }
        }
        sums
    }

    fn add(&mut self, other: Self) {
        self.values
            .iter_mut()
            .zip(other.values)
            .for_each(|(value, other)| *value += other);
    }

    fn as_partial(&mut self) -> Partial {
        // SAFETY: the callbacks take a `Sums`, and every caller keeps this one alive.
        unsafe {
            Partial::new(
                (&raw mut *self).cast(),
                8 * self.count as u64,
                shuffle,
                inter_warp,
            )
        }
    }
}

/// # Safety
/// `address` leads to a `Sums` that no other thread is using.
unsafe fn get_sums<'a>(address: *mut c_void, index: i32) -> &'a mut Sums {
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { &mut *address.cast::<Sums>().add(index as usize) }
}

unsafe extern "C" fn shuffle(list: *mut c_void, lane: i16, offset: i16, algorithm: i16) {
    // SAFETY: the list is the calling thread's.
    let partial_sums = unsafe { get_sums(list, 0) };
    let mut fetched = *partial_sums;
    for value in &mut fetched.values[..partial_sums.count] {
        *value = f64::from_bits(team::shuffle_down(value.to_bits(), offset as u32));
    }
    match algorithm {
        1 if lane >= offset => *partial_sums = fetched,
        2 if lane % 2 == 1 || offset <= 0 => {}
        _ => partial_sums.add(fetched),
    }
}

unsafe extern "C" fn inter_warp(list: *mut c_void, warps: i32) {
    shared! {
        static TRANSFER_SLOTS: Shared<[Sums; 32]>;
    }
    let slots = TRANSFER_SLOTS.as_ptr().cast();
    Team::get_current().barrier();
    if mapping::get_lane_id() == 0 {
        // SAFETY: the list is the calling thread's, and the slot its warp's.
        unsafe { *get_sums(slots, mapping::get_warp_id() as i32) = *get_sums(list, 0) };
    }
    Team::get_current().barrier();
    if mapping::get_thread_id() < warps as u32 {
        // SAFETY: the list is the calling thread's, and the barrier follows the slot's writer.
        unsafe { *get_sums(list, 0) = *get_sums(slots, mapping::get_thread_id() as i32) };
    }
}

macro_rules! record_callback {
    (|$record:ident, $list:ident| $body:expr) => {{
        unsafe extern "C" fn callback(buffer: *mut c_void, index: i32, list: *mut c_void) {
            // SAFETY: the runtime gives one thread at a time a record within the buffer.
            let ($record, $list) = unsafe { (get_sums(buffer, index), get_sums(list, 0)) };
            $body
        }
        callback
    }};
}

/// Runs a kernel whose threads each give their `partial_sums` copy to a reduction across teams.
fn reduce_across_teams(
    mode: ExecutionMode,
    grid: Grid,
    records: u32,
    partial_sums: impl Fn(ThreadContext) -> Sums + Sync,
) -> Sums {
    reduce_from_first_team(mode, grid, records, 0, partial_sums)
}

/// The same, where the team `first_team` starts first.
fn reduce_from_first_team(
    mode: ExecutionMode,
    grid: Grid,
    records: u32,
    first_team: u32,
    partial_sums: impl Fn(ThreadContext) -> Sums + Sync,
) -> Sums {
    let mut buffer = vec![
        Sums {
            count: 0,
            values: [f64::NAN; MAX_VARIABLES]
        };
        records as usize
    ];
    let mut kernel = Kernel::new(mode);
    kernel.first_team = first_team;
    kernel.environment.reduction_record_size = size_of::<Sums>() as i32;
    kernel.launch.reduction_buffer = buffer.as_mut_ptr().cast();
    let (kernel, totals) = (&kernel, Mutex::new(Vec::new()));
    kernel.run(grid, |context| {
        let mut partial_sums = partial_sums(context);
        let records = Records {
            buffer: kernel.launch.reduction_buffer,
            count: NonZeroU32::new(records).unwrap(),
            finished_count: (&kernel.launch.finished_count).into(),
            first_record_state: (&kernel.launch.first_record_state).into(),
            max_polls: if first_team == 0 { u32::MAX } else { 20 },
            store: record_callback!(|record, list| *record = *list),
            add_to_record: Some(record_callback!(|record, list| record.add(*list))),
            load: record_callback!(|record, list| *list = *record),
            add_to_list: record_callback!(|record, list| list.add(*record)),
        };
        // SAFETY: the callbacks take `Sums`, and the buffer has that many.
        if unsafe { GridReduction::new(partial_sums.as_partial(), records) }.reduce() {
            totals.lock().unwrap().push(partial_sums);
        }
    });
    let counters = [
        &kernel.launch.finished_count,
        &kernel.launch.first_record_state,
    ]
    .map(|it| it.load(std::sync::atomic::Ordering::Relaxed));
    assert_eq!(counters, [0, 0], "a later launch can reuse the counters");
    let totals = totals.into_inner().unwrap();
    assert_eq!(totals.len(), 1, "one thread of the grid holds the total");
    totals[0]
}

/// `distribute parallel for reduction`, as clang writes it.
fn run_combined_loop(
    context: ThreadContext,
    threads: Option<u32>,
    variables: usize,
    trip_count: u32,
    chunk: u32,
    scale: f64,
) -> Sums {
    let (mut team_sums, mut last) = (Sums::zero(variables), 0);
    let span = Span {
        lower: 0,
        upper: trip_count - 1,
        type_max: u32::MAX,
    };
    // SAFETY: `last` outlives the loop.
    let assigned = unsafe {
        distribute::partition_among_teams(
            context,
            span,
            StaticSchedule::Chunked(chunk),
            &raw mut last,
        )
    };
    for start in (assigned.lower..trip_count).step_by(assigned.stride as usize) {
        let end = trip_count.min(start + chunk);
        run_region(context, threads, |context| {
            let team = Team::from_context(context);
            let mut partial_sums = Sums::from_items(
                variables,
                (start + team.thread_num..end).step_by(team.size as usize),
                scale,
            );
            if team::reduce(partial_sums.as_partial()) {
                team_sums.add(partial_sums);
            }
        });
    }
    team_sums
}

fn generate_variable_counts() -> impl Strategy<Value = usize> {
    proptest::sample::select(&[1, 1, 2, 5, MAX_VARIABLES][..])
}

proptest! {
    #![proptest_config(make_seeded_config(16))]

    #[test]
    fn team_reduction_returns_total_in_one_thread(grid in generate_grids(1..=1), threads in generate_num_threads_clauses(), variables in generate_variable_counts()) {
        let totals = Mutex::new(Vec::new());
        run_in_region(grid, threads, |context| {
            // With no barrier between, as after `nowait`.
            for scale in [1.0, 2.0] {
                let mut partial_sums = Sums::from_items(variables, [Team::from_context(context).thread_num].into_iter(), scale);
                if team::reduce(partial_sums.as_partial()) {
                    totals.lock().unwrap().push(partial_sums);
                }
            }
        });
        let expected = [1.0, 2.0].map(|scale| Sums::from_items(variables, 0..get_team_size(grid, threads), scale));
        prop_assert_eq!(totals.into_inner().unwrap(), expected);
    }

    #[test]
    fn gathers_each_warp_record_into_the_thread_with_its_number(
        grid in generate_grids(1..=2),
        threads in generate_num_threads_clauses(),
        word_count in prop_oneof![1..4_usize, Just(ROUND_WORDS), ROUND_WORDS + 1..4 * ROUND_WORDS],
        skipped_warp_count in 0..2_u32,
    ) {
        const CANARY: u64 = u64::MAX;
        shared! {
            static SCRATCH: Shared<[u64; MAX_WARPS * ROUND_WORDS]>;
        }
        let warp_count = get_team_size(grid, threads).div_ceil(grid.warp_size).saturating_sub(skipped_warp_count).max(1);
        run_in_region(grid, threads, |context| {
            let thread_num = Team::from_context(context).thread_num;
            // Consecutive calls reuse the scratch memory with no barrier between them.
            for call in 0..3_u64 {
                let make_record = |thread: u32| -> Vec<u64> {
                    let words = (0..word_count as u64).map(|word| call << 48 | u64::from(thread) << 32 | word);
                    words.chain([CANARY]).collect()
                };
                let mut record = make_record(thread_num);
                // SAFETY: the whole team calls, and the scratch memory has a round's words for each warp.
                unsafe { team::gather_warp_partials(record.as_mut_ptr().cast(), word_count, SCRATCH.as_ptr().cast(), warp_count) };
                let source = if thread_num < warp_count { thread_num * grid.warp_size } else { thread_num };
                assert_eq!(record, make_record(source), "thread {thread_num}");
            }
        });
    }

    #[test]
    fn combined_loop_sums_every_chunk(
        grid in generate_grids(1..=4),
        threads in generate_num_threads_clauses(),
        variables in generate_variable_counts(),
        (trip_count, chunk, records) in (1..1200_u32, 100..200_u32, 1..5_u32),
    ) {
        let total = reduce_across_teams(SPMD, grid, records, |context| run_combined_loop(context, threads, variables, trip_count, chunk, 1.0));
        prop_assert_eq!(total, Sums::from_items(variables, 0..trip_count, 1.0));
    }

    #[test]
    fn single_thread_path_sums_any_team_count(teams in prop_oneof![1..20_u32, 120..400_u32], records in prop_oneof![1..9_u32, 128..200_u32]) {
        let grid = Grid { teams, threads: 2, warp_size: 32, resident_teams: 3 };
        let total = reduce_across_teams(GENERIC_SPMD, grid, records, |_| Sums::from_items(2, [mapping::get_team_id()].into_iter(), 1.0));
        prop_assert_eq!(total, Sums::from_items(2, 0..teams, 1.0));
    }
}

#[test]
fn sums_teams_that_start_out_of_order() {
    // The last three have helper teams, which wait even if each team has its own record.
    let cases = [
        (SPMD, 9, 4, 5),
        (SPMD, 9, 4, 1),
        (SPMD, 5, 1, 4),
        (GENERIC_SPMD, 9, 4, 5),
        (GENERIC_SPMD, 140, 200, 130),
        (GENERIC_SPMD, 140, 200, 3),
        (GENERIC_SPMD, 200, 128, 150),
    ];
    for (mode, teams, records, first_team) in cases {
        for resident_teams in [1, 3] {
            let grid = Grid {
                teams,
                threads: 1,
                warp_size: 32,
                resident_teams,
            };
            let total = reduce_from_first_team(mode, grid, records, first_team, |_| {
                Sums::from_items(2, [mapping::get_team_id()].into_iter(), 1.0)
            });
            let expected = Sums::from_items(2, 0..teams, 1.0);
            assert_eq!(total, expected, "{grid:?}, first team {first_team}");
        }
    }
}

#[test]
fn inexact_sum_is_independent_of_team_completion_order() {
    let sum_with_resident_teams = |resident_teams| {
        let grid = Grid {
            teams: 9,
            threads: 37,
            warp_size: 32,
            resident_teams,
        };
        reduce_across_teams(SPMD, grid, 4, |context| {
            run_combined_loop(context, None, 3, 2000, 64, 0.1)
        })
    };
    assert_eq!(
        [sum_with_resident_teams(4), sum_with_resident_teams(9)],
        [sum_with_resident_teams(1); 2]
    );
}
