//! Reductions across teams, through the launch's own buffer of records and its counter.
//!
//! Team `n` adds its total to record `n % records`, and the last team to finish reduces the records.
//! Where there are more teams than records, each round of teams waits for the round before, so that
//! the order of the additions is fixed.
//!
//! Neither vendor promises that teams start in order, so the teams that wait could keep the earlier
//! ones from starting. A wait therefore has a timeout, which makes the launch *unordered*: no team
//! waits for a round from then on, and those that would have waited share record 0 under a lock.

use core::ffi::c_void;
use core::num::NonZeroU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ompdevice_abi::release::RELEASE_NUMBER;

use super::Partial;
use super::team::reduce_to_leader;
use crate::arch::atomic::{AtomicU32, Scope};
use crate::arch::{Backend, Target, annotations};
use crate::mapping::group;
use crate::mapping::shared::Shared;
use crate::mapping::state::{self, KernelFlags};
use crate::synchronization::team::Team;
use crate::{mapping, shared};

shared! {
    /// The leader writes it before a barrier.
    static IS_LAST_TEAM: Shared<bool>;
}

/// Several seconds on a GPU. A timeout without cause only changes the order of the additions.
pub const MAX_POLLS: u32 = 1 << 22;

/// Between polls. A pause that grows would take a register.
const PAUSE_NS: u32 = 64;

/// Added to the count of finished teams, which is less, once a wait has timed out.
const UNORDERED: u32 = 1 << 31;

/// The states of record 0.
const EMPTY: u32 = 0;
const FILLED: u32 = 1;
const LOCKED: u32 = 2;

/// Works on `buffer[index]` and a thread's variables, with plain accesses.
pub type RecordCallback = unsafe extern "C" fn(buffer: *mut c_void, index: i32, list: *mut c_void);

#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub buffer: *mut c_void,
    pub count: NonZeroU32,
    /// The teams that have finished. It starts at zero.
    pub finished_count: &'a AtomicU32,
    /// It starts as [`EMPTY`], and is used only in a launch whose teams may wait.
    pub first_record_state: &'a AtomicU32,
    /// The timeout of a wait for other teams.
    pub max_polls: u32,
    pub store: RecordCallback,
    /// Without it, a team adds the record to its own variables, and stores those.
    pub add_to_record: Option<RecordCallback>,
    pub load: RecordCallback,
    pub add_to_list: RecordCallback,
}

/// The record that takes a team's total.
#[derive(Clone, Copy)]
struct Destination {
    index: u32,
    is_empty: bool,
}

impl Destination {
    /// Its lock tells whether it is empty.
    const FIRST_RECORD: Self = Self {
        index: 0,
        is_empty: false,
    };
}

/// A `reduction` clause of `teams`. One thread of the grid gets `true`, and has the total.
#[derive(Clone, Copy)]
pub struct GridReduction<'a> {
    partial: Partial,
    records: Records<'a>,
}

impl<'a> GridReduction<'a> {
    /// # Safety
    /// The callbacks are the compiler's for `partial`, and the buffer has `records.count` records.
    #[inline(always)]
    pub unsafe fn new(partial: Partial, records: Records<'a>) -> Self {
        Self { partial, records }
    }

    /// The threads that reach the compiler's own call make it.
    #[inline(always)]
    pub fn reduce(self) -> bool {
        let (flags, region_state) = (state::get_kernel_flags(), state::get_region_state());
        // flang calls from inside the region. If that is smaller than the block, only its leader
        // has a value. In a kernel that OpenMPOpt has converted, all threads name one copy.
        let has_copy_in_each_thread = match region_state.is_outside() {
            true => flags.contains(KernelFlags::SPMD_AS_WRITTEN),
            false => state::fills_block(region_state),
        };
        if has_copy_in_each_thread {
            self.reduce_with_block(mapping::get_block_size(), 1)
        } else {
            (!flags.contains(KernelFlags::SPMD) || mapping::get_thread_id() == 0)
                && self.reduce_with_one_thread()
        }
    }

    /// All threads of the block call, each with its own variables. Those of each lane group's first
    /// thread have values.
    #[inline(always)]
    pub fn reduce_group_totals(self) -> bool {
        let (active_count, spacing) = match group::is_whole_block() {
            true => (1, 1),
            false => (mapping::get_block_size(), group::get_size()),
        };
        self.reduce_with_block(active_count, spacing)
    }

    /// `active_count` and `spacing` select the threads that have values, as in [`reduce_to_leader`].
    #[inline(always)]
    fn reduce_with_block(self, mut active_count: u32, mut spacing: u32) -> bool {
        annotations::keep_loops_rolled();
        let mut has_all_teams = mapping::get_team_count() == 1;
        // Once for the team's own copies, and in the last team once more for the records.
        loop {
            let team = Team::whole_block().opaque();
            if active_count > 1 {
                reduce_to_leader(self.partial, team, active_count, spacing);
            }
            if has_all_teams {
                return team.is_leader();
            }
            if team.is_leader() {
                let count = self.records.count;
                let team_id = Target::opaque(mapping::get_team_id());
                let destination = self.wait_for_record(team_id);
                let teams_may_wait = Target::opaque(mapping::get_team_count()) > count.get();
                self.add_to_record(destination, teams_may_wait);
                IS_LAST_TEAM.set(self.signal_completion().is_some());
            }
            // This also passes on the leader's view of the records.
            team.barrier();
            // SAFETY: the leader stored it before the barrier.
            if !unsafe { IS_LAST_TEAM.get() } {
                return false;
            }
            let used_count =
                Target::opaque(mapping::get_team_count()).min(self.records.count.get());
            if team.thread_num < used_count {
                self.run_callback(self.records.load, team.thread_num);
                self.add_records(team.thread_num + team.size, used_count, team.size);
            }
            (active_count, spacing, has_all_teams) = (used_count.min(team.size), 1, true);
        }
    }

    /// One thread would take long over a thousand records, so the grid's last few teams each reduce
    /// a part of them first.
    #[inline(always)]
    fn reduce_with_one_thread(self) -> bool {
        const HELPER_TEAMS: u32 = 32;
        let (team_count, record_count) = (mapping::get_team_count(), self.records.count.get());
        if team_count == 1 {
            return true;
        }
        let helper_count = if team_count.min(record_count) >= 4 * HELPER_TEAMS {
            HELPER_TEAMS
        } else {
            0
        };
        let first_helper = team_count - helper_count;
        let used_count = first_helper.min(record_count);
        let teams_may_wait = used_count < team_count;
        let team_id = Target::opaque(mapping::get_team_id());
        match team_id.checked_sub(first_helper) {
            // A launch cannot become unordered after one helper's wait has succeeded.
            Some(helper_index) if self.wait_for_teams(first_helper) => {
                self.add_records(helper_index, used_count, helper_count);
                self.run_callback(self.records.store, helper_index);
            }
            Some(_) => self.add_to_record(Destination::FIRST_RECORD, true),
            None => self.add_to_record(self.wait_for_record(team_id), teams_may_wait),
        }
        let Some(is_ordered) = self.signal_completion() else {
            return false;
        };
        let remaining_count = if helper_count > 0 && is_ordered {
            helper_count
        } else {
            used_count
        };
        self.run_callback(self.records.load, 0);
        self.add_records(1, remaining_count, 1);
        true
    }

    #[inline(always)]
    fn wait_for_record(self, team_id: u32) -> Destination {
        let is_empty = team_id < self.records.count.get();
        if is_empty || self.wait_for_teams(team_id - team_id % self.records.count) {
            // Computed again, so that it takes no register during the wait.
            let index = Target::opaque(mapping::get_team_id()) % self.records.count;
            Destination { index, is_empty }
        } else {
            Destination::FIRST_RECORD
        }
    }

    #[inline(always)]
    fn add_to_record(self, mut destination: Destination, teams_may_wait: bool) {
        let state = self.records.first_record_state;
        let needs_lock = teams_may_wait && destination.index == 0;
        if needs_lock {
            // The holder is a team that is running, and it waits for nothing.
            // An exchange would cost two more registers.
            let try_lock = |from| {
                state
                    .compare_exchange(from, LOCKED, Acquire, Scope::Device)
                    .is_ok()
            };
            destination.is_empty = try_lock(match RELEASE_NUMBER {
                22 => EMPTY,
                // See `LaunchEnvironment::first_record_state`.
                _ => state.load(Relaxed, Scope::Device) & !(FILLED | LOCKED),
            });
            while !destination.is_empty && !try_lock(FILLED) {
                Target::pause(PAUSE_NS);
            }
        }
        if destination.is_empty {
            self.run_callback(self.records.store, destination.index);
        } else if let Some(add_to_record) = self.records.add_to_record {
            self.run_callback(add_to_record, destination.index);
        } else {
            self.run_callback(self.records.add_to_list, destination.index);
            self.run_callback(self.records.store, destination.index);
        }
        if needs_lock {
            state.store(FILLED, Release, Scope::Device);
        }
    }

    /// Waits for the first `team_count` teams. No later team can be counted before they all are,
    /// unless the launch is unordered, in which case this returns false.
    #[inline(always)]
    fn wait_for_teams(self, team_count: u32) -> bool {
        annotations::keep_loops_rolled();
        let counter = self.records.finished_count;
        let mut remaining_polls = Target::opaque(self.records.max_polls);
        loop {
            // An acquiring load would invalidate the multiprocessor's L1 cache at each poll.
            let count = counter.load(Relaxed, Scope::Device);
            if count >= team_count {
                Target::fence(Acquire, Scope::Device);
                return count < UNORDERED;
            }
            if remaining_polls == 0 {
                _ = counter.compare_exchange(count, count | UNORDERED, Relaxed, Scope::Device);
            }
            remaining_polls = remaining_polls.saturating_sub(1);
            Target::pause(PAUSE_NS);
        }
    }

    /// Publishes this team's record. The last team acquires all the others, and gets whether the
    /// launch has stayed ordered.
    #[inline(always)]
    fn signal_completion(self) -> Option<bool> {
        let records = self.records;
        let earlier_count = records.finished_count.fetch_add(1, Release, Scope::Device);
        if earlier_count & !UNORDERED != mapping::get_team_count() - 1 {
            return None;
        }
        Target::fence(Acquire, Scope::Device);
        // No team reads them again, and the host library reuses them for a later launch.
        records.finished_count.store(0, Relaxed, Scope::Device);
        (records.first_record_state).store(EMPTY, Relaxed, Scope::Device);
        Some(earlier_count < UNORDERED)
    }

    #[inline(always)]
    fn add_records(self, mut index: u32, end: u32, step: u32) {
        // Unrolled, this loop would set the whole kernel's register count.
        annotations::keep_loops_rolled();
        while index < end {
            self.run_callback(self.records.add_to_list, index);
            index += step;
        }
    }

    #[inline(always)]
    fn run_callback(self, callback: RecordCallback, index: u32) {
        annotations::inline_callbacks();
        // SAFETY: the caller of `new` guarantees that the callback fits, and every index is below the count.
        unsafe { callback(self.records.buffer, index as i32, self.partial.list) }
    }
}
