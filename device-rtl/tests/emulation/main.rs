//! The runtime's algorithms on the host back end, with a thread for each lane.

mod heap;
mod libc;
mod loops;
mod partitions;
mod reductions;
mod regions;
mod synchronization;

use std::ptr::{null, null_mut};

use ompdevice_abi::kernel::{ExecutionMode, KernelEnvironment, LaunchEnvironment};
use ompdevice_rtl::arch::host::Grid;
use ompdevice_rtl::mapping::state::{self, ThreadContext};
use ompdevice_rtl::parallelism::kernel::{self, Role};
use ompdevice_rtl::parallelism::region::{Clauses, RegionFrame};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const GENERIC: ExecutionMode = ExecutionMode::GENERIC;
const SPMD: ExecutionMode = ExecutionMode::SPMD;
const GENERIC_SPMD: ExecutionMode = GENERIC.union(SPMD);

fn make_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        max_shrink_iters: 16,
        ..ProptestConfig::default()
    }
}

/// Blocks from one thread to three warps, most of them with a partial last warp.
fn generate_grids(teams: std::ops::RangeInclusive<u32>) -> impl Strategy<Value = Grid> {
    (
        teams,
        prop_oneof![1..=140_u32, Just(64), Just(128)],
        prop_oneof![Just(32), Just(64)],
        1..=2_u32,
    )
        .prop_map(|(teams, threads, warp_size, resident_teams)| Grid {
            teams,
            threads,
            warp_size,
            resident_teams,
        })
}

/// Runs `body` as a launch's only thread.
fn run_single_thread(body: impl Fn() + Sync) {
    let grid = Grid {
        teams: 1,
        threads: 1,
        warp_size: 32,
        resident_teams: 1,
    };
    grid.launch(body);
}

/// What the compiler and the host set up for one launch.
struct Kernel {
    environment: KernelEnvironment,
    launch: LaunchEnvironment,
    /// The team that starts first. The others follow it cyclically.
    first_team: u32,
}

// SAFETY: its pointers are null, or lead to a buffer that the runtime's own protocol guards.
unsafe impl Sync for Kernel {}

impl Kernel {
    fn new(execution_mode: ExecutionMode) -> Self {
        let environment = KernelEnvironment {
            use_generic_state_machine: 0,
            may_use_nested_parallelism: 1,
            execution_mode,
            min_threads: 1,
            max_threads: 0,
            min_teams: 0,
            max_teams: 0,
            reduction_record_size: 0,
            #[cfg(not(llvm_release = "23"))]
            reduction_record_count: 0,
            ident: null(),
            dynamic: null_mut(),
        };
        Self {
            environment,
            // SAFETY: zero is a valid value for every field.
            launch: unsafe { std::mem::zeroed() },
            first_team: 0,
        }
    }

    fn run_with_workers(
        &self,
        grid: Grid,
        body: impl Fn(ThreadContext) + Sync,
        worker: impl Fn() + Sync,
    ) {
        let get_team = |position| (self.first_team + position) % grid.teams;
        grid.launch_in_order(get_team, || {
            match kernel::enter(&self.environment, (&raw const self.launch).cast_mut()) {
                Role::RunsKernel => {
                    body(state::get_thread_context());
                    kernel::exit();
                }
                Role::Worker => worker(),
                Role::Idle => {}
            }
        });
    }

    fn run(&self, grid: Grid, body: impl Fn(ThreadContext) + Sync) {
        self.run_with_workers(grid, body, || panic!("an SPMD kernel has no workers"));
    }
}

fn make_clauses(threads: Option<u32>) -> Clauses {
    Clauses::new(true, threads.map_or(-1, |count| count as i32))
}

/// Runs a region on the threads that reach it, as the generated code does.
fn run_region(context: ThreadContext, threads: Option<u32>, body: impl FnOnce(ThreadContext)) {
    let frame = RegionFrame::begin(context, make_clauses(threads));
    if frame.is_member() {
        body(frame.context);
    }
    frame.end();
}

/// Runs `body` in one region of `threads` in each team.
fn run_in_region(grid: Grid, threads: Option<u32>, body: impl Fn(ThreadContext) + Sync) {
    Kernel::new(SPMD).run(grid, |context| run_region(context, threads, &body));
}

fn get_team_size(grid: Grid, threads: Option<u32>) -> u32 {
    threads.map_or(grid.threads, |threads| threads.min(grid.threads))
}

fn generate_num_threads_clauses() -> impl Strategy<Value = Option<u32>> {
    proptest::option::of(1..=150_u32)
}
