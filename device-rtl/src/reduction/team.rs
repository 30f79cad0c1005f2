//! Reductions within a warp and within a team.

use core::mem::MaybeUninit;

use ompdevice_abi::MAX_WARP_PARTIAL_BYTES;

use super::{Partial, Reducible};
use crate::arch::warp::{Lanes, Shuffled};
use crate::arch::{MAX_WARPS, annotations};
use crate::mapping::{self, state};
use crate::synchronization::team::Team;

/// A `reduction` clause of a parallel region or a loop. Every thread of the team calls, and the one
/// that gets `true` has a total to add to the original variables.
#[inline(always)]
pub fn reduce(partial: Partial) -> bool {
    reduce_in_current_team(partial)
}

#[inline(always)]
pub(super) fn reduce_in_current_team(partial: impl Reducible) -> bool {
    let team = Team::get_current();
    if !team.is_serialized_by_request() {
        reduce_to_leader(partial, team, team.size, 1);
    }
    team.is_leader()
}

/// On return, the leader has the total of those among the first `active_count` threads whose
/// numbers are multiples of `spacing`, a power of two that divides a warp. The whole team calls.
#[inline(always)]
pub(super) fn reduce_to_leader(
    partial: impl Reducible,
    team: Team,
    mut active_count: u32,
    mut spacing: u32,
) {
    annotations::keep_loops_rolled();
    // Otherwise what follows from these would be computed before the program's loop, and take
    // registers all through it.
    let team = team.opaque();
    if team.size <= mapping::get_warp_size() {
        // With no barrier, this orders the lanes' reads of `omp_orig` before the total's store.
        team.get_lanes().sync();
    }
    // Once for all warps, and once for their totals: a loop, so that the shuffles are inlined once.
    loop {
        let lane_count = team.count_lanes_among_first(active_count);
        if partial.is_small() && spacing == 1 && lane_count == mapping::get_warp_size() {
            reduce_full_warp(partial);
        } else {
            reduce_lanes(partial, team, lane_count, spacing);
        }
        if active_count <= mapping::get_warp_size() {
            return;
        }
        (active_count, spacing) = (mapping::count_warps(active_count), 1);
        partial.gather_warps(active_count);
    }
}

/// On return, lane 0 has the total of the warp's first `lane_count` lanes.
#[inline(always)]
fn reduce_lanes(partial: impl Reducible, team: Team, lane_count: u32, spacing: u32) {
    annotations::keep_loops_rolled();
    let has_value = team.get_lane() & (spacing - 1) == 0;
    let mut distance = spacing;
    while distance < lane_count {
        partial.combine_with_lane(
            distance,
            has_value && team.get_lane() + distance < lane_count,
        );
        distance *= 2;
    }
}

/// On return, lane 0 has the warp's total. In other lanes the variables are unspecified.
#[inline(always)]
fn reduce_full_warp(partial: impl Reducible) {
    if mapping::get_warp_size() == 64 {
        partial.combine_with_lane(32, true);
    }
    partial.combine_with_lane(16, true);
    partial.combine_with_lane(8, true);
    partial.combine_with_lane(4, true);
    partial.combine_with_lane(2, true);
    partial.combine_with_lane(1, true);
}

/// The shuffle callback's fetch of one element. Outside a region, the whole block is reducing.
#[inline(always)]
pub fn shuffle_down<T: Shuffled>(element: T, distance: u32) -> T {
    let lanes = match state::get_region_state().is_outside() {
        true => Lanes::first(mapping::get_warp_size()),
        false => Team::get_current().get_lanes(),
    };
    lanes.shuffle_down(element, distance)
}

/// A word of a record, which may be padding.
pub type Word = MaybeUninit<u64>;

/// Copies the record of each warp's lane 0 to the thread with that warp's number.
///
/// # Safety
/// The whole team calls. `record` is the caller's own, of `word_count` words. `scratch` is the
/// team's, with that many words, or [`MAX_WARP_PARTIAL_BYTES`] if that is less, for each warp.
#[inline(always)]
pub unsafe fn gather_warp_partials(
    record: *mut Word,
    word_count: usize,
    scratch: *mut Word,
    warp_count: u32,
) {
    const ROUND_WORDS: usize = MAX_WARP_PARTIAL_BYTES as usize / size_of::<Word>();
    // Outside a region, the whole block is reducing across teams.
    let team = match state::get_region_state().is_outside() {
        true => Team::whole_block().opaque(),
        false => Team::get_current().opaque(),
    };
    let mut first_word = 0;
    while first_word < word_count {
        let round_length = ROUND_WORDS.min(word_count - first_word);
        // SAFETY: the offsets are within the record and the scratch memory. The first barrier ends
        // the last round's reads, and the second orders this round's writes before its reads.
        unsafe {
            let words = record.add(first_word);
            let get_slot =
                |warp: u32| scratch.add((warp as usize % MAX_WARPS) * word_count.min(ROUND_WORDS));
            team.barrier();
            if team.get_lane() == 0 {
                get_slot(mapping::count_full_warps(team.thread_num))
                    .copy_from_nonoverlapping(words, round_length);
            }
            team.barrier();
            if team.thread_num < warp_count {
                words.copy_from_nonoverlapping(get_slot(team.thread_num), round_length);
            }
        }
        first_word += ROUND_WORDS;
    }
}
