//! Lane groups. Where a program cannot tell, the passes make each of its teams a few lanes of one
//! warp, so that a block runs many teams. In any other kernel, a group is the whole block.

use core::num::NonZeroU64;

use ompdevice_abi::BLOCK_SIZE_SHIFT;

use super::grid::{self, get_block_size, get_thread_id, get_warp_size};
use super::shared::FoldableShared;
use super::state::{self, KernelFlags};
use crate::arch::warp::Lanes;
use crate::shared;

shared! {
    /// A group has `1 << SIZE_SHIFT` threads, or the whole block if that has fewer. Every thread
    /// sets it on entry, and the passes forward that value to the loads.
    static SIZE_SHIFT: FoldableShared<u32>;
}

/// What the passes know of a kernel's loops. All threads of the grid have the same values.
#[derive(Clone, Copy)]
pub struct LoopNest {
    pub outer_count: Option<NonZeroU64>,
    /// The most iterations of a loop that a team's threads divide.
    pub inner_count: Option<NonZeroU64>,
    /// Whether consecutive inner iterations, and not outer ones, access consecutive addresses.
    pub is_inner_contiguous: bool,
}

/// Returns the base-2 logarithm of `count`, rounded up, but at most [`BLOCK_SIZE_SHIFT`].
#[inline(always)]
fn get_shift_to_cover(count: NonZeroU64) -> u32 {
    let last = (count.get() - 1).min((1 << BLOCK_SIZE_SHIFT) - 1) as u32;
    u32::BITS - last.leading_zeros()
}

/// About as many as a large GPU runs at once.
const RESIDENT_THREADS: u64 = 1 << 18;

impl LoopNest {
    /// A lane that has several iterations amortizes the row's setup and reduction, but all the
    /// grid's `thread_count` threads should have work.
    #[inline(always)]
    fn choose_size_shift(self, thread_count: u64, warp_shift: u32) -> u32 {
        /// Four lanes fill a sector of 32 bytes.
        const SECTOR_SHIFT: u32 = 2;
        /// For lengths that depend on the data, as the rows of a sparse matrix do.
        const DEFAULT_SHIFT: u32 = 4;
        let inner_shift = self
            .inner_count
            .map_or(BLOCK_SIZE_SHIFT, get_shift_to_cover);
        let preferred_shift = match self.inner_count {
            _ if !self.is_inner_contiguous => 0,
            // One thread reads a whole sector anyway.
            Some(_) if inner_shift <= SECTOR_SHIFT => 0,
            Some(_) => inner_shift
                .saturating_sub(2)
                .clamp(SECTOR_SHIFT, warp_shift),
            None => DEFAULT_SHIFT,
        };
        let filling_shift = match self.outer_count {
            Some(count) => (count.leading_zeros()).saturating_sub(thread_count.leading_zeros()),
            // The host launches a small grid if it has a block for each iteration.
            None if thread_count < RESIDENT_THREADS / 4 * 3 => BLOCK_SIZE_SHIFT,
            None => 0,
        };
        preferred_shift.max(filling_shift).min(inner_shift)
    }
}

/// Every thread calls this first. The kernel has shared memory for groups of `1 << min_shift`.
#[inline(always)]
pub fn initialize(nest: LoopNest, min_shift: u32) {
    let warp_shift = get_warp_size().trailing_zeros();
    let thread_count =
        (u64::from(grid::get_team_count()) * u64::from(get_block_size())).min(RESIDENT_THREADS);
    let shift = nest
        .choose_size_shift(thread_count, warp_shift)
        .max(min_shift);
    // The host limits the number of teams by launching blocks that end in a partial warp.
    let divides_block = shift <= warp_shift && get_block_size().is_multiple_of(get_warp_size());
    SIZE_SHIFT.set(if divides_block {
        shift
    } else {
        BLOCK_SIZE_SHIFT
    });
}

/// In place of [`initialize`], makes each thread a team.
#[inline(always)]
pub fn initialize_single_lanes() {
    SIZE_SHIFT.set(0);
}

#[inline(always)]
pub fn is_enabled() -> bool {
    state::get_known_context()
        .is_some_and(|known| known.kernel_flags.contains(KernelFlags::LANE_GROUPS))
}

#[inline(always)]
fn get_size_shift() -> u32 {
    if is_enabled() {
        SIZE_SHIFT.get()
    } else {
        BLOCK_SIZE_SHIFT
    }
}

#[inline(always)]
pub fn is_whole_block() -> bool {
    get_size_shift() == BLOCK_SIZE_SHIFT
}

#[inline(always)]
pub fn get_size() -> u32 {
    get_block_size().min(1 << get_size_shift())
}

/// The caller's number in its group.
#[inline(always)]
pub fn get_member_id() -> u32 {
    if is_enabled() {
        get_thread_id() & ((1 << get_size_shift()) - 1)
    } else {
        get_thread_id()
    }
}

/// The number of the caller's group in its block.
#[inline(always)]
pub fn get_index() -> u32 {
    if is_enabled() {
        get_thread_id() >> get_size_shift()
    } else {
        0
    }
}

#[inline(always)]
fn count_per_block() -> u32 {
    if is_enabled() {
        (get_block_size() >> get_size_shift()).max(1)
    } else {
        1
    }
}

/// The number of the caller's group in the grid. The host launches fewer than 2^32 groups.
#[inline(always)]
pub fn get_team_id() -> u32 {
    grid::get_team_id() * count_per_block() + get_index()
}

#[inline(always)]
pub fn get_team_count() -> u32 {
    grid::get_team_count() * count_per_block()
}

/// The group's lanes in the caller's warp, and any that are past the block's end.
#[inline(always)]
pub fn get_lanes() -> Lanes {
    let lane_count = get_warp_size().min(1 << get_size_shift());
    Lanes(Lanes::first(lane_count).0 << (grid::get_lane_id() & !(lane_count - 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chooses_group_size_from_trip_counts() {
        for (outer_count, inner_count, is_inner_contiguous, expected_size) in [
            (1 << 20, 1, true, 1),
            (1 << 20, 3, true, 1),
            (1 << 20, 5, true, 4),
            (1 << 20, 27, true, 8),
            (1 << 20, 1000, true, 32),
            (1 << 20, 0, true, 16),
            (1 << 20, 1000, false, 1),
            (1 << 15, 1000, false, 8),
            (100, 16, true, 16),
            (100, 1 << 40, true, 1024),
            (0, 64, true, 16),
        ] {
            let nest = LoopNest {
                outer_count: NonZeroU64::new(outer_count),
                inner_count: NonZeroU64::new(inner_count),
                is_inner_contiguous,
            };
            let actual_size = 1 << nest.choose_size_shift(RESIDENT_THREADS, 5);
            assert_eq!(actual_size, expected_size, "{outer_count} x {inner_count}");
        }
    }

    #[test]
    fn small_grid_with_unknown_trip_counts_has_whole_blocks() {
        let nest = LoopNest {
            outer_count: None,
            inner_count: None,
            is_inner_contiguous: true,
        };
        assert_eq!(nest.choose_size_shift(512 * 128, 5), BLOCK_SIZE_SHIFT);
        assert_eq!(1 << nest.choose_size_shift(RESIDENT_THREADS, 5), 16);
    }
}
