//! The critical paths of a launch, and the events counted in critical sections.

use ompdevice_counts::{Contention, EventCounts};
use rustc_hash::FxHashMap;

use super::{LaunchCounters, WarpCounters};
use crate::{memory::SHARED_WINDOW, program::AtomicOperation};

/// The maximum number of locks that are tracked per warp.
const MAX_LOCK_HOLDS: usize = 8;

/// The value that one lane's atomic operation read, and the new value if it changed.
#[derive(Clone, Copy)]
pub struct AtomicEffect {
    pub address: u64,
    pub old: u64,
    pub new: Option<u64>,
}

/// The longest path that ends in a warp: `prefix_counts` plus the warp's own events since
/// `start_counts`.
#[derive(Default)]
pub struct CriticalPath {
    prefix_counts: EventCounts,
    start_counts: EventCounts,
}

impl CriticalPath {
    fn compute_length(&self, counts: EventCounts) -> EventCounts {
        let mut path = self.prefix_counts;
        path += counts - self.start_counts;
        path
    }

    fn extend_if_longer(&mut self, other: EventCounts, counts: EventCounts) {
        if other.estimate_cycles() > self.compute_length(counts).estimate_cycles() {
            *self = CriticalPath {
                prefix_counts: other,
                start_counts: counts,
            };
        }
    }
}

pub struct LockHold {
    address: u64,
    start_counts: EventCounts,
    /// The value whose store releases the lock. `None` means any change.
    release_value: Option<u64>,
}

impl WarpCounters {
    /// Returns the critical paths within the team and within the grid.
    pub fn get_critical_paths(&self) -> [EventCounts; 2] {
        [
            self.in_team.compute_length(self.counts),
            self.in_grid.compute_length(self.counts),
        ]
    }

    pub fn extend_if_longer(&mut self, [in_team, in_grid]: [EventCounts; 2]) {
        self.in_team.extend_if_longer(in_team, self.counts);
        self.in_grid.extend_if_longer(in_grid, self.counts);
    }
}

pub fn select_longest_paths(
    critical_paths: impl Iterator<Item = [EventCounts; 2]>,
) -> [EventCounts; 2] {
    critical_paths.fold(Default::default(), |a, b| {
        [0, 1].map(|index| select_longer_path(a[index], b[index]))
    })
}

pub fn select_longer_path(a: EventCounts, b: EventCounts) -> EventCounts {
    std::cmp::max_by_key(a, b, EventCounts::estimate_cycles)
}

#[derive(Default)]
pub struct TeamCounters {
    /// The critical paths at the team's last atomic write to each address.
    writes: FxHashMap<u64, [EventCounts; 2]>,
    pub contention: FxHashMap<u64, Contention>,
}

impl LaunchCounters {
    /// Ends or begins the warp's critical section on a global address.
    fn update_lock_holds(
        &mut self,
        counters: &mut WarpCounters,
        AtomicEffect { address, old, new }: AtomicEffect,
        waits: bool,
        accumulates: bool,
    ) {
        let ends = |hold: &LockHold| {
            hold.address == address
                && new.is_some()
                && hold
                    .release_value
                    .is_none_or(|release_value| Some(release_value) == new)
        };
        let ended = counters
            .lock_holds
            .iter()
            .position(ends)
            .map(|index| counters.lock_holds.remove(index));
        // A load followed by an accumulation provides no mutual exclusion.
        if let Some(hold) = ended
            .as_ref()
            .filter(|hold| hold.release_value.is_some() || !accumulates)
        {
            *self.locks.entry(address).or_default() += counters.counts - hold.start_counts;
        }
        if waits && ended.is_none_or(|hold| hold.release_value.is_none()) {
            counters.lock_holds.retain(|hold| hold.address != address);
            if counters.lock_holds.len() == MAX_LOCK_HOLDS {
                counters.lock_holds.remove(0);
            }
            counters.lock_holds.push(LockHold {
                address,
                start_counts: counters.counts,
                release_value: new.map(|_| old),
            });
        }
    }

    /// Propagates critical paths from atomic writes to their readers, and measures critical
    /// sections.
    pub fn record_atomic(
        &mut self,
        team: &mut TeamCounters,
        counters: &mut WarpCounters,
        operation: AtomicOperation,
        effects: &[AtomicEffect],
    ) {
        // An attempt may fail, and an accumulation cannot.
        let (attempts, accumulates) = match operation {
            AtomicOperation::Update {
                is_lock_attempt, ..
            } => (is_lock_attempt, !is_lock_attempt),
            AtomicOperation::CompareExchange { .. } => (true, false),
            AtomicOperation::Load { .. } | AtomicOperation::Store => (false, false),
        };
        let waits = attempts || matches!(operation, AtomicOperation::Load { can_poll: true });
        // An accumulation by several lanes is treated as data rather than synchronization.
        let signals = !accumulates || effects.len() == 1;

        for (index, &effect) in effects.iter().enumerate() {
            let (address, changes) = (effect.address, effect.new.is_some());
            let is_global = !SHARED_WINDOW.contains(&address);
            let is_equivalent =
                |other: &AtomicEffect| other.address == address && other.new.is_some() == changes;
            let is_first = !effects[..index].iter().any(is_equivalent);
            if accumulates || attempts && changes {
                let contention_map = if is_global {
                    &mut self.contention
                } else {
                    &mut team.contention
                };
                let contention = contention_map.entry(address).or_default();
                contention.lanes += 1;
                contention.instructions += u64::from(is_first);
            }
            if !is_first {
                continue;
            }
            if waits && let Some(&critical_paths) = team.writes.get(&address) {
                counters.extend_if_longer(critical_paths);
            }
            if waits
                && !self.locks.contains_key(&address)
                && let Some(&path) = self.writes.get(&address)
            {
                counters.in_grid.extend_if_longer(path, counters.counts);
            }
            if changes && signals {
                let critical_paths = counters.get_critical_paths();
                team.writes.insert(address, critical_paths);
                if is_global {
                    let path = self.writes.entry(address).or_default();
                    // A reader may not depend on this particular write, so no path crosses two
                    // teams' writes.
                    *path = select_longer_path(*path, critical_paths[0]);
                }
            }
            if is_global {
                self.update_lock_holds(counters, effect, waits, accumulates);
            }
        }
    }
}
