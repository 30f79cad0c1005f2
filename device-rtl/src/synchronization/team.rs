//! The threads that run the innermost region together, and their barrier.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use crate::arch::atomic::{AtomicU32, Scope, spin_until};
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Target, annotations};
use crate::mapping::shared::Shared;
use crate::mapping::state::{self, KernelFlags, RegionState, ThreadContext};
use crate::mapping::{self, group};
use crate::shared;

shared! {
    /// The software barrier: the count of arrived warps below [`GENERATION`], and of completed
    /// barriers above it.
    static ARRIVALS: Shared<AtomicU32>;
}
const GENERATION: u32 = 1 << 8;

/// One thread calls this before the kernel's first barrier.
#[inline(always)]
pub fn initialize() {
    ARRIVALS.as_ref().initialize(0);
}

#[derive(Clone, Copy)]
pub struct Team {
    pub size: u32,
    /// The caller's number. In a team of several, it is also its number in its lane group.
    pub thread_num: u32,
    /// Whether all the block's threads run this code. Outside regions each is a team of one.
    is_block_converged: bool,
    fills_block: bool,
    is_lane_group: bool,
}

impl Team {
    #[inline(always)]
    pub fn from_context(context: ThreadContext) -> Self {
        let (flags, region_state) = state::resolve_context(context);
        Self::new(flags, region_state)
    }

    #[inline(always)]
    pub fn get_current() -> Self {
        Self::new(state::get_kernel_flags(), state::get_region_state())
    }

    #[inline(always)]
    pub fn new(flags: KernelFlags, region_state: RegionState) -> Self {
        let is_outermost = !region_state.is_nested();
        if group::is_enabled() && is_outermost && !region_state.is_outside() {
            return Self::from_group();
        }
        Self {
            is_lane_group: false,
            size: if is_outermost {
                state::get_outermost_team_size(region_state)
            } else {
                1
            },
            thread_num: if is_outermost {
                state::get_outermost_thread_num(region_state)
            } else {
                0
            },
            fills_block: is_outermost
                && !region_state.is_outside()
                && state::fills_block(region_state),
            is_block_converged: flags.contains(KernelFlags::SPMD)
                && is_outermost
                && if region_state.is_outside() {
                    !flags.contains(KernelFlags::GUARDED)
                } else {
                    state::fills_block(region_state)
                },
        }
    }

    /// All the threads of an SPMD kernel.
    #[inline(always)]
    pub fn whole_block() -> Self {
        Self {
            size: mapping::get_block_size(),
            thread_num: mapping::get_thread_id(),
            is_block_converged: true,
            fills_block: true,
            is_lane_group: false,
        }
    }

    /// The threads that run a guarded kernel's serial code together.
    #[inline(always)]
    pub fn from_group() -> Self {
        Self {
            size: group::get_size(),
            thread_num: group::get_member_id(),
            is_block_converged: group::is_whole_block(),
            fills_block: !group::is_enabled(),
            is_lane_group: group::is_enabled(),
        }
    }

    /// Like `size == 1`, but a constant in a region that has the whole block, even a block of one.
    #[inline(always)]
    pub fn is_serialized_by_request(self) -> bool {
        !self.fills_block && self.size == 1
    }

    /// The same team, for code that rarely runs: nothing is computed for it ahead of time.
    #[inline(always)]
    pub fn opaque(self) -> Self {
        Self {
            size: Target::opaque(self.size),
            thread_num: Target::opaque(self.thread_num),
            ..self
        }
    }

    /// The caller's lane. The team has several threads.
    #[inline(always)]
    pub fn get_lane(self) -> u32 {
        self.thread_num & (mapping::get_warp_size() - 1)
    }

    /// How many of the team's first `thread_count` are in the caller's warp.
    #[inline(always)]
    pub fn count_lanes_among_first(self, thread_count: u32) -> u32 {
        (thread_count.saturating_sub(self.thread_num - self.get_lane()))
            .min(mapping::get_warp_size())
    }

    /// The mask for a collective of the team's part of this warp. Lanes past the block's end are
    /// harmless, and ptxas checks a non-constant mask before each use.
    #[inline(always)]
    pub fn get_lanes(self) -> Lanes {
        if self.is_lane_group {
            group::get_lanes()
        } else if self.fills_block {
            Lanes::first(mapping::get_warp_size())
        } else {
            Lanes::first(self.count_lanes_among_first(self.size))
        }
    }

    #[inline(always)]
    pub fn is_leader(self) -> bool {
        self.thread_num == 0
    }

    /// Waits for the whole team, and orders its memory accesses.
    pub fn barrier(self) {
        annotations::preserves_thread_private_slots();
        if self.is_block_converged {
            Target::aligned_block_barrier();
        } else if self.size > 1 && self.is_lane_group {
            self.get_lanes().sync();
        } else if self.size > 1 {
            wait_at_partial_barrier(self.size);
        }
    }
}

/// A barrier for the block's first `thread_count`, while the rest wait for the region to end. Out of
/// line, because every barrier holds a call until the optimizer has ruled it out.
#[inline(never)]
fn wait_at_partial_barrier(thread_count: u32) {
    let warp_count = mapping::count_warps(thread_count);
    if warp_count == mapping::count_full_warps(thread_count)
        && Target::try_leading_warps_barrier(thread_count)
    {
        return;
    }
    // In lock step a whole wave arrives at a barrier at once, with or without its idle lanes.
    if Target::LOCK_STEP && warp_count == mapping::count_warps(mapping::get_block_size()) {
        return Target::block_barrier();
    }
    let lanes = Lanes::first(mapping::count_lanes_among_first(thread_count));
    lanes.sync();
    if warp_count > 1 {
        if mapping::get_lane_id() == 0 {
            synchronize_warps(warp_count);
        }
        lanes.sync();
    }
}

/// One lane of each warp calls. Its release publishes its warp's writes, and its acquire takes
/// the other warps'; the lanes' own synchronisation on either side extends both to the warp.
#[inline(always)]
fn synchronize_warps(warp_count: u32) {
    let arrivals = ARRIVALS.as_ref();
    let previous = arrivals.fetch_add(1, AcqRel, Scope::Team);
    if previous % GENERATION == warp_count - 1 {
        arrivals.fetch_add(GENERATION - warp_count, Release, Scope::Team);
    } else {
        spin_until(|| arrivals.load(Acquire, Scope::Team) / GENERATION != previous / GENERATION);
    }
}
