//! The back end for tests: every lane is a thread of the host.

mod block;

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::time::{SystemTime, UNIX_EPOCH};

use self::block::Block;
use super::{Axis, Backend, Scope};

/// The shape of a one-dimensional launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub teams: u32,
    pub threads: u32,
    pub warp_size: u32,
    /// How many teams run at once.
    pub resident_teams: u32,
}

struct Lane {
    grid: Grid,
    team: u32,
    thread: u32,
    block: Arc<Block>,
}

thread_local! {
    static LANE: OnceCell<Lane> = const { OnceCell::new() };
}

fn with_lane<R>(use_lane: impl FnOnce(&Lane) -> R) -> R {
    LANE.with(|lane| use_lane(lane.get().expect("device code runs inside `Grid::launch`")))
}

impl Grid {
    /// Runs `kernel` in every thread of the grid. Panics if one of them does.
    pub fn launch(self, kernel: impl Fn() + Sync) {
        self.launch_in_order(|position| position, kernel);
    }

    /// `get_team` gives the number of the team that starts at each position.
    pub fn launch_in_order(self, get_team: impl Fn(u32) -> u32 + Sync, kernel: impl Fn() + Sync) {
        let next_position = AtomicU32::new(0);
        let claim = || Some(next_position.fetch_add(1, Ordering::Relaxed)).filter(|&n| n < self.teams).map(&get_team);
        std::thread::scope(|slots| {
            for _ in 0..self.resident_teams {
                slots.spawn(|| std::iter::from_fn(claim).for_each(|team| self.run_team(team, &kernel)));
            }
        });
    }

    fn run_team(self, team: u32, kernel: &(impl Fn() + Sync)) {
        let block = Arc::new(Block::new(self.threads));
        std::thread::scope(|threads| {
            for thread in 0..self.threads {
                let block = &block;
                threads.spawn(move || {
                    let lane = Lane { grid: self, team, thread, block: Arc::clone(block) };
                    LANE.with(|cell| drop(cell.set(lane)));
                    let _guard = block.register_thread();
                    kernel();
                });
            }
        });
    }
}

pub fn run_with_scope<R>(_scope: Scope, atomics: impl FnOnce() -> R) -> R {
    atomics()
}

pub fn run_unordered<R>(atomics: impl FnOnce() -> R) -> R {
    atomics()
}

pub use run_unordered as run_thread_private;

/// The calling team's copy of a variable in shared memory. It is initially uninitialized.
pub fn get_team_address<T>(variable: *mut T) -> *mut T {
    with_lane(|lane| lane.block.get_shared_memory(variable.addr(), size_of::<T>()).cast())
}

pub fn make_global_pointer<T>(address: usize) -> *const T {
    address as *const T
}


pub struct Host;

/// Gives `value` to `lanes`, and returns theirs by lane.
fn exchange(lanes: u64, value: u32) -> [u32; 64] {
    with_lane(|lane| {
        let size = lane.grid.warp_size;
        // A GPU ignores the lanes that its warps do not have.
        let present = size.min(lane.grid.threads - lane.thread / size * size);
        let lanes = lanes & u64::MAX >> (64 - present);
        // A single lane needs no synchronization, and the heap's tests make millions of such calls.
        if lanes == 1 << (lane.thread % size) {
            let mut values = [block::UNINITIALIZED; 64];
            values[(lane.thread % size) as usize] = value;
            return values;
        }
        lane.block.exchange(lane.thread / size, lanes, lane.thread % size, value)
    })
}

fn read_x_axis(axis: Axis, default: u32, read: impl FnOnce(&Lane) -> u32) -> u32 {
    if axis == Axis::X { with_lane(read) } else { default }
}

impl Backend for Host {
    const LOCK_STEP: bool = false;
    const ORDERS_READ_MODIFY_WRITE: bool = true;
    const DEFAULT_TEAM_SIZE: usize = 128;
    const THREAD_STACK_BYTES: usize = 88;
    const MAIN_THREAD_STACK_BYTES: usize = 1024;

    fn thread_id(axis: Axis) -> u32 {
        read_x_axis(axis, 0, |lane| lane.thread)
    }

    fn block_size(axis: Axis) -> u32 {
        read_x_axis(axis, 1, |lane| lane.grid.threads)
    }

    fn block_id(axis: Axis) -> u32 {
        read_x_axis(axis, 0, |lane| lane.team)
    }

    fn grid_size(axis: Axis) -> u32 {
        read_x_axis(axis, 1, |lane| lane.grid.teams)
    }

    fn warp_size() -> u32 {
        with_lane(|lane| lane.grid.warp_size)
    }

    fn lane_id() -> u32 {
        with_lane(|lane| lane.thread % lane.grid.warp_size)
    }

    fn launch_id() -> u32 {
        0
    }

    fn active_lanes() -> u64 {
        CONVERGED.get().unwrap_or(1 << Self::lane_id())
    }

    fn ballot(lanes: u64, vote: bool) -> u64 {
        if lanes == 1 << Self::lane_id() {
            return u64::from(vote) * lanes;
        }
        let votes = exchange(lanes, vote.into()).into_iter().enumerate();
        votes.map(|(lane, vote)| u64::from(vote == 1) << lane).sum()
    }

    fn shuffle(lanes: u64, value: u32, source: u32) -> u32 {
        exchange(lanes, value)[source as usize % 64]
    }

    fn sync_lanes(lanes: u64) {
        exchange(lanes, 0);
    }

    fn aligned_block_barrier() {
        Self::block_barrier();
    }

    fn block_barrier() {
        with_lane(|lane| lane.block.barrier());
    }

    fn try_leading_warps_barrier(_threads: u32) -> bool {
        false
    }

    fn fence(order: Ordering, _scope: Scope) {
        fence(order);
    }

    fn pause(_nanoseconds: u32) {
        with_lane(|lane| lane.block.panic_if_failed());
        std::thread::yield_now();
    }

    fn clock() -> u64 {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        now.map_or(0, |time| time.as_nanos() as u64)
    }

    fn trap() -> ! {
        panic!("the kernel trapped");
    }

    unsafe fn fail_through_driver(test: *const u8, _: *const u8, _: u32, _: *const u8) {
        // SAFETY: the caller guarantees the validity of the string.
        panic!("the kernel trapped: {:?}", unsafe { std::ffi::CStr::from_ptr(test.cast()) });
    }

    fn is_private(_address: *const u8) -> bool {
        false
    }

    fn is_shared(address: *const u8) -> bool {
        with_lane(|lane| lane.block.contains_address(address.addr()))
    }
}

thread_local! {
    static CONVERGED: std::cell::Cell<Option<u64>> = const { std::cell::Cell::new(None) };
}

/// Makes the next reads of the active lanes give `lanes`, until `run` returns. The caller guarantees
/// that those lanes all make these reads; otherwise a host thread is the only active lane.
pub fn run_converged<R>(lanes: u64, run: impl FnOnce() -> R) -> R {
    let outer = CONVERGED.replace(Some(lanes));
    let result = run();
    CONVERGED.set(outer);
    result
}
