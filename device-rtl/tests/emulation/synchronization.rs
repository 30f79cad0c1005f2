//! Barriers, locks, `critical` and `copyprivate`.

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ompdevice_rtl::arch::host::{Grid, run_converged};
use ompdevice_rtl::arch::warp::Lanes;
use ompdevice_rtl::mapping;
use ompdevice_rtl::synchronization::lock::{SimpleLock, TicketLock};
use ompdevice_rtl::synchronization::nest_lock::NestLock;
use ompdevice_rtl::synchronization::team::Team;
use ompdevice_rtl::synchronization::{copyprivate, critical};
use proptest::prelude::*;

use crate::generate_grids;
use crate::generate_num_threads_clauses;
use crate::get_team_size;
use crate::make_seeded_config;
use crate::run_in_region;

/// Loses counts unless its callers exclude each other.
#[derive(Default)]
struct RacyCounter(AtomicU32);

impl RacyCounter {
    fn increment(&self) {
        let previous = self.0.load(Relaxed);
        std::thread::yield_now();
        self.0.store(previous + 1, Relaxed);
    }
}

/// A ticket lock is slow where threads far outnumber cores.
fn generate_small_grids() -> impl Strategy<Value = Grid> {
    (1..=40_u32).prop_map(|threads| Grid {
        teams: 2,
        threads,
        warp_size: 32,
        resident_teams: 2,
    })
}

/// Clang's loop around a critical region, for lanes that are all active.
fn run_in_critical(lanes: Lanes, lock: &'static TicketLock, body: impl Fn()) {
    run_converged(lanes.0, critical::begin_serialization).serialize_lanes(|| {
        critical::enter(lock);
        body();
        critical::leave(lock);
    });
}

unsafe extern "C" fn copy_word(target: *mut *mut c_void, source: *mut *mut c_void) {
    // SAFETY: each list names one `u32`.
    unsafe { *(*target).cast::<u32>() = *(*source).cast::<u32>() };
}

proptest! {
    #![proptest_config(make_seeded_config(12))]

    #[test]
    fn no_thread_passes_a_barrier_early(grid in generate_grids(1..=1), threads in generate_num_threads_clauses()) {
        let arrived = AtomicU32::new(0);
        run_in_region(grid, threads, |context| {
            let team = Team::from_context(context);
            for round in 1..=4 {
                arrived.fetch_add(1, Relaxed);
                team.barrier();
                assert_eq!(arrived.load(Relaxed), round * get_team_size(grid, threads));
                team.barrier();
            }
        });
    }

    #[test]
    fn locks_are_mutually_exclusive(grid in generate_small_grids()) {
        let (simple, nest) = (SimpleLock::default(), NestLock::default());
        let (under_simple, under_nest) = (RacyCounter::default(), RacyCounter::default());
        run_in_region(grid, None, |_| {
            if !simple.test() {
                simple.set();
            }
            assert!(!simple.test());
            under_simple.increment();
            simple.unset();

            nest.set();
            assert_eq!(nest.test(), 2);
            nest.unset();
            under_nest.increment();
            nest.unset();
        });
        prop_assert_eq!([under_simple.0.into_inner(), under_nest.0.into_inner()], [2 * grid.threads; 2]);
    }

    #[test]
    fn critical_with_lock_handoff_is_mutually_exclusive(grid in generate_small_grids(), pattern: u64) {
        let locks: &'static [TicketLock; 3] = Box::leak(Box::default());
        let counters: [RacyCounter; 3] = Default::default();
        run_in_region(grid, None, |_| {
            // Lanes that are active together may even be in different constructs.
            let name = (pattern >> mapping::get_thread_id() & 1) as usize;
            run_in_critical(Lanes::first(mapping::count_lanes_among_first(grid.threads)), &locks[name], || {
                counters[name].increment();
                run_in_critical(Lanes(1 << mapping::get_lane_id()), &locks[2], || counters[2].increment());
            });
        });
        let second = (pattern & Lanes::first(grid.threads).0).count_ones();
        prop_assert_eq!(counters.map(|counter| counter.0.into_inner()), [grid.threads - second, second, grid.threads].map(|count| 2 * count));
    }

    #[test]
    fn copyprivate_broadcasts_to_whole_team(grid in generate_grids(1..=3), threads in generate_num_threads_clauses(), source in 0..200_u32) {
        run_in_region(grid, threads, |context| {
            let team = Team::from_context(context);
            let mut value = mapping::get_team_id() * 1000 + team.thread_num;
            let mut list = [(&raw mut value).cast()];
            // SAFETY: the callback fits the list.
            unsafe { copyprivate::broadcast(team, list.as_mut_ptr(), 1, copy_word, team.thread_num == source % team.size) };
            assert_eq!(value, mapping::get_team_id() * 1000 + source % team.size);
        });
    }
}
