//! Every partition of a loop, against a model in integers too wide to overflow.

use ompdevice_rtl::parallelism::task::taskloop::Division;
use ompdevice_rtl::workshare::Index;
use ompdevice_rtl::workshare::chunk_map::ChunkIndexMap;
use ompdevice_rtl::workshare::partition::{self, Span, StaticPartition, Worker};
use proptest::prelude::*;

use crate::make_seeded_config;

const TYPE_MAXIMA: [u64; 4] = [i32::MAX as u64, u32::MAX as u64, i64::MAX as u64, u64::MAX];

#[derive(Clone, Copy, Debug)]
enum Schedule {
    Cyclic,
    Chunked(u64),
    Blocked,
}

/// An inclusive range of iterations, and the worker that runs it.
type Run = (u128, u128, u32);

fn make_worker(id: u32, count: u32) -> Worker {
    Worker::new(id, count.try_into().unwrap())
}

/// Walks every worker's partition as the generated code does.
fn list_runs<U: Index>(span: Span<u64>, workers: u32, schedule: Schedule) -> Vec<Run> {
    let narrow = Span {
        lower: U::truncate(span.lower),
        upper: U::truncate(span.upper),
        type_max: U::truncate(span.type_max),
    };
    let widen = |value: U| u128::from(value.into());
    let (end, mut runs) = (u128::from(span.upper), Vec::new());
    for id in 0..workers {
        let worker = make_worker(id, workers);
        let StaticPartition {
            lower,
            upper,
            stride,
            has_last,
        } = match schedule {
            // SAFETY: every generated span ends below `type_max`.
            Schedule::Cyclic => unsafe { partition::assign_cyclic(narrow, worker) },
            Schedule::Chunked(chunk) => {
                partition::assign_chunked(narrow, worker, U::truncate(chunk))
            }
            Schedule::Blocked => partition::assign_blocked(narrow, worker),
        };
        let (mut lower, mut upper, mut ran_last) = (widen(lower), widen(upper).min(end), false);
        while lower <= upper {
            runs.push((lower, upper, id));
            ran_last |= upper == end;
            (lower, upper) = (lower + widen(stride), (upper + widen(stride)).min(end));
        }
        assert!(
            lower <= span.type_max.into(),
            "worker {id} steps past the type's maximum"
        );
        assert_eq!(has_last, ran_last, "worker {id}");
    }
    runs.sort_unstable();
    runs
}

fn list_checked_runs(span: Span<u64>, workers: u32, schedule: Schedule) -> Vec<Run> {
    let walk = if span.type_max <= u32::MAX.into() {
        list_runs::<u32>
    } else {
        list_runs::<u64>
    };
    let runs = walk(span, workers, schedule);
    assert_tiles(
        runs.iter().map(|&(first, last, _)| (first, last)),
        span.lower.into(),
        span.upper.into(),
    );
    runs
}

fn assert_tiles(ranges: impl Iterator<Item = (u128, u128)>, lower: u128, upper: u128) {
    let end = ranges.fold(lower, |next, (first, last)| {
        assert!(
            first == next && last >= first,
            "{first}..={last} follows {next}"
        );
        last + 1
    });
    assert_eq!(end, upper + 1);
}

/// Short loops, anywhere from zero to just below the type's maximum.
fn generate_short_spans() -> impl Strategy<Value = Span<u64>> {
    let gaps = prop_oneof![1..4_u64, 1..3000_u64, Just(u64::MAX)];
    (
        proptest::sample::select(&TYPE_MAXIMA[..]),
        0..2000_u64,
        gaps,
    )
        .prop_map(|(type_max, extent, gap)| {
            let upper = type_max.saturating_sub(gap).max(extent);
            Span {
                lower: upper - extent,
                upper,
                type_max,
            }
        })
}

/// Loops from zero to near the type's maximum, with a chunk size that gives few chunks.
fn generate_long_spans() -> impl Strategy<Value = (Span<u64>, u64)> {
    (
        proptest::sample::select(&TYPE_MAXIMA[..]),
        1..3000_u64,
        1..500_u64,
        0..100_u64,
    )
        .prop_map(|(type_max, gap, chunks, shortfall)| {
            (
                Span {
                    lower: 0,
                    upper: type_max - gap,
                    type_max,
                },
                type_max / chunks - shortfall,
            )
        })
}

fn list_chunk_ranges<U: Index>(chunk_map: ChunkIndexMap<U>) -> Vec<(u128, u128)> {
    let chunks = (0..).map_while(|chunk_index| chunk_map.get_chunk(chunk_index));
    chunks
        .map(|(first, last)| (u128::from(first.into()), u128::from(last.into())))
        .collect()
}

/// Returns the partition of a thread of a grid, with its values widened. The loop starts at zero.
fn get_grid_stride_partition(
    upper: u64,
    type_max: u64,
    team: Worker,
    thread: Worker,
) -> StaticPartition<u64> {
    fn get_partition<U: Index>(
        upper: u64,
        type_max: u64,
        team: Worker,
        thread: Worker,
    ) -> StaticPartition<u64> {
        let span = Span {
            lower: U::zero(),
            upper: U::truncate(upper),
            type_max: U::truncate(type_max),
        };
        // SAFETY: `type_max` is one of `TYPE_MAXIMA`.
        let assigned = unsafe { partition::assign_grid_stride(span, team, thread) };
        StaticPartition {
            lower: assigned.lower.into(),
            upper: assigned.upper.into(),
            stride: assigned.stride.into(),
            has_last: assigned.has_last,
        }
    }
    if type_max <= u32::MAX.into() {
        get_partition::<u32>(upper, type_max, team, thread)
    } else {
        get_partition::<u64>(upper, type_max, team, thread)
    }
}

proptest! {
    #![proptest_config(make_seeded_config(600))]

    #[test]
    fn grid_stride_runs_every_iteration_once(
        type_max in proptest::sample::select(&TYPE_MAXIMA[..]),
        upper in prop_oneof![0..8_u64, 0..3000_u64],
        (team_count, thread_count) in (1..=12_u32, 1..=140_u32),
    ) {
        let mut iterations = Vec::new();
        for (team_id, thread_id) in (0..team_count).flat_map(|team| (0..thread_count).map(move |thread| (team, thread))) {
            let assigned = get_grid_stride_partition(upper, type_max, make_worker(team_id, team_count), make_worker(thread_id, thread_count));
            let own_iterations = Vec::from_iter((assigned.lower..=upper).step_by(assigned.stride as usize));
            prop_assert_eq!(assigned.upper, assigned.lower);
            prop_assert_eq!(assigned.has_last, own_iterations.last() == Some(&upper));
            iterations.extend(own_iterations);
        }
        iterations.sort_unstable();
        prop_assert_eq!(iterations, Vec::from_iter(0..=upper));
    }

    /// These loops and grids are too large to enumerate, so each sampled thread is compared with the
    /// model: thread `n` of the grid runs the iterations that equal `n` modulo the grid's size.
    #[test]
    fn grid_stride_matches_model_at_index_type_limits(
        type_max in proptest::sample::select(&TYPE_MAXIMA[..]),
        gap in prop_oneof![1..4_u64, 1..100_000_u64, any::<u64>().prop_map(|gap| gap.max(1))],
        team_count in prop_oneof![1..100_u32, (1_u32 << 21) - 2..(1 << 21) + 2, (1_u32 << 22) - 2..(1 << 22) + 2, 1..=i32::MAX as u32],
        thread_count in prop_oneof![1..=1024_u32, Just(1024)],
        random_id: u64,
    ) {
        let upper = type_max.saturating_sub(gap);
        let grid_size = u64::from(team_count) * u64::from(thread_count);
        let last_id = upper % grid_size;
        // An id that is 2^32 above `last_id` would equal it if it were truncated.
        let ids = [0, last_id, last_id + 1, last_id + (1 << 32), type_max, grid_size - 1, random_id];
        for id in ids.map(|id| id % grid_size) {
            let (team_id, thread_id) = ((id / u64::from(thread_count)) as u32, (id % u64::from(thread_count)) as u32);
            let assigned = get_grid_stride_partition(upper, type_max, make_worker(team_id, team_count), make_worker(thread_id, thread_count));
            prop_assert!(assigned.lower <= type_max && (1..=type_max).contains(&assigned.stride));
            // The first two iterations determine the rest.
            let list_first_iterations = |lower: u64, stride: u64| {
                [Some(lower), lower.checked_add(stride)].map(|index| index.filter(|&index| index <= upper))
            };
            prop_assert_eq!(list_first_iterations(assigned.lower, assigned.stride), list_first_iterations(id, grid_size));
            prop_assert_eq!(assigned.has_last, id == last_id);
        }
    }

    #[test]
    fn cyclic_assigns_iterations_round_robin(span in generate_short_spans(), workers in 1..=300_u32) {
        let runs = list_checked_runs(span, workers, Schedule::Cyclic);
        if span.type_max - span.upper >= workers.into() {
            prop_assert!(runs.iter().zip(0..).all(|(&(first, last, id), n)| first == last && id == n % workers));
        }
    }

    #[test]
    fn chunked_assigns_chunks_round_robin(
        (span, chunk) in prop_oneof![(generate_short_spans(), 1..300_u64), generate_long_spans()],
        workers in 1..=300_u32,
    ) {
        let runs = list_checked_runs(span, workers, Schedule::Chunked(chunk));
        let (chunk, lower) = (u128::from(chunk), u128::from(span.lower));
        prop_assert!(runs.iter().all(|run| (run.0 - lower) % chunk == 0));
        let round = chunk * u128::from(workers);
        if round <= (span.type_max - span.upper).into() || round > span.get_extent().into() {
            prop_assert!(runs.iter().zip(0..).all(|(run, n)| run.0 == lower + u128::from(n) * chunk && run.2 == n % workers));
        }
    }

    #[test]
    fn blocked_assigns_one_balanced_range_per_worker(
        span in prop_oneof![generate_short_spans(), generate_long_spans().prop_map(|(span, _)| span)],
        workers in 1..=300_u32,
    ) {
        let runs = list_checked_runs(span, workers, Schedule::Blocked);
        let assigned = (u128::from(span.get_extent()) + 1) / u128::from(workers);
        prop_assert!(runs.iter().zip(0..).all(|(&(first, last, id), n)| id == n && (assigned..=assigned + 1).contains(&(last - first + 1))));
    }

    #[test]
    fn uniform_map_indexes_equal_chunks(
        (span, chunk) in prop_oneof![(generate_short_spans(), 1..300_u64), generate_long_spans()],
    ) {
        let ranges = match u32::try_from(span.get_extent()).ok().zip(u32::try_from(chunk).ok()) {
            Some((extent, chunk)) => list_chunk_ranges(ChunkIndexMap::uniform(extent, chunk)),
            None => list_chunk_ranges(ChunkIndexMap::uniform(span.get_extent(), chunk)),
        };
        prop_assert!(ranges.iter().zip(0..).all(|(range, n)| range.0 == n * u128::from(chunk)));
        assert_tiles(ranges.into_iter(), 0, span.get_extent().into());
    }

    #[test]
    fn guided_chunks_shrink_to_minimum_size(
        extent in prop_oneof![0..100_000_u64, any::<u32>().prop_map(u64::from), (1..9_u64).prop_map(|gap| u64::MAX - gap)],
        min_chunk in 1..100_u32,
        threads in 1..=64_u32,
    ) {
        let ranges = match u32::try_from(extent) {
            Ok(extent) => list_chunk_ranges(ChunkIndexMap::guided(extent, min_chunk, threads)),
            Err(_) => list_chunk_ranges(ChunkIndexMap::guided(extent, min_chunk.into(), threads)),
        };
        let lengths: Vec<_> = ranges.iter().map(|(first, last)| last - first + 1).collect();
        prop_assert!(lengths.is_sorted_by(|earlier, later| earlier >= later));
        prop_assert!(lengths.iter().rev().skip(1).all(|&length| length >= min_chunk.into()));
        prop_assert!(lengths[0] * 16 * u128::from(threads) >= extent.into());
        assert_tiles(ranges.into_iter(), 0, extent.into());
    }

    #[test]
    fn taskloop_lengths_match_clauses(trip_count in 1..3000_u64, value in 1..400_u64) {
        let lengths = |division: Division| {
            let lengths: Vec<_> = division.list_lengths(trip_count).collect();
            assert_eq!(lengths.iter().sum::<u64>(), trip_count);
            lengths
        };
        prop_assert_eq!(lengths(Division::Tasks(value)).len() as u64, value.min(trip_count));
        prop_assert!(lengths(Division::Grainsize(value)).iter().all(|length| (value.min(trip_count)..2 * value).contains(length)));
        prop_assert!(lengths(Division::StrictGrainsize(value)).iter().rev().skip(1).all(|&length| length == value));
    }
}

#[test]
fn chunks_grow_when_count_exceeds_index_range() {
    for extent in [u64::from(u32::MAX), 1 << 40, u64::MAX - 1] {
        let chunk_map = ChunkIndexMap::uniform(extent, 3);
        let length = chunk_map.get_chunk(0).expect("a first chunk").1 + 1;
        let last_index = u32::try_from(extent / length).expect("chunk indices fit 32 bits");
        assert_eq!(length % 3, 0);
        assert_eq!(
            chunk_map.get_chunk(last_index).map(|chunk| chunk.1),
            Some(extent)
        );
        assert_eq!(chunk_map.get_chunk(last_index + 1), None);
    }
}
