//! Detects warps that spin on memory.

use std::hash::{Hash, Hasher};

use ompdevice_counts::EventCounts;
use rustc_hash::{FxHashSet, FxHasher};

use super::Warp;
use crate::program::Pc;

/// The maximum number of polling operations in a loop that is recognised as a spin.
const MAX_POLL_SITES: usize = 8;
/// The polls without global progress after which NVIDIA's lanes stop waiting for a spinning lane.
const IDLE_POLL_LIMIT: u32 = 8;
/// The same limit while other threads make progress.
const BUSY_POLL_LIMIT: u32 = 256;
/// Hashing a warp's state is slow, and sampling at this interval still detects a cycle.
const STATE_SAMPLE_INTERVAL: u32 = 32;
const MAX_STATE_HASHES: usize = 1 << 12;

/// An atomic operation that changed nothing.
#[derive(Clone, Copy)]
pub struct Poll {
    pub pc: Pc,
    /// The first lane's address and value.
    pub address: u64,
    pub value: u64,
    pub is_in_host: bool,
}

/// The polls that a warp has executed since its last side effect.
#[derive(Default)]
pub struct SpinDetector {
    /// Each poll, with the warp's counts at its first execution.
    recent: Vec<(Poll, Option<EventCounts>)>,
    repeats: u32,
    /// The repeated polls, and the hashes of the warp's states, since the global progress counter
    /// reached `progress`.
    idle_repeats: u32,
    states: FxHashSet<u64>,
    progress: u64,
    is_cycling: bool,
}

impl SpinDetector {
    #[inline]
    pub fn reset(&mut self) {
        self.recent.clear();
        (self.repeats, self.is_cycling) = (0, false);
    }

    /// Whether the warp has returned to an earlier state while memory was unchanged.
    pub fn is_spinning(&self, progress: u64) -> bool {
        self.is_cycling && self.progress == progress
    }

    pub fn awaits_host(&self) -> bool {
        self.recent.iter().any(|(poll, _)| poll.is_in_host)
    }
}

impl Warp {
    /// Returns whether `poll` repeats an earlier one, in which case the warp should yield.
    pub fn record_poll(&mut self, poll: Poll, progress: u64, is_lockstep: bool) -> bool {
        let spin_detector = &mut self.spin_detector;
        let counts = self.counters.as_mut().map(|counters| &mut counters.counts);
        let Some(poll_index) = spin_detector
            .recent
            .iter()
            .position(|(old, _)| (old.pc, old.address) == (poll.pc, poll.address))
        else {
            if spin_detector.recent.len() == MAX_POLL_SITES {
                spin_detector.recent.remove(0);
            }
            spin_detector.recent.push((poll, counts.copied()));
            spin_detector.is_cycling = false;
            return false;
        };
        let (old, initial_counts) = &mut spin_detector.recent[poll_index];
        let has_changed = std::mem::replace(old, poll).value != poll.value;
        // An iteration that executes plain loads stays in the counts.
        if let (Some(counts), Some(first)) = (counts, initial_counts) {
            let plain_loads =
                |counts: &EventCounts| counts.global_loads - counts.global_atomic_loads;
            if plain_loads(counts) == plain_loads(first) {
                *counts = *first
            } else {
                *first = *counts
            }
            spin_detector.recent.truncate(poll_index + 1);
        }
        if has_changed || spin_detector.progress != progress {
            (
                spin_detector.progress,
                spin_detector.idle_repeats,
                spin_detector.is_cycling,
            ) = (progress, 0, false);
            spin_detector.states.clear();
        }
        spin_detector.repeats += 1;
        spin_detector.idle_repeats += 1;
        let is_idle = spin_detector.idle_repeats >= IDLE_POLL_LIMIT;
        if !is_lockstep
            && (is_idle || spin_detector.repeats.is_multiple_of(BUSY_POLL_LIMIT))
            && self.release_innermost_reconvergence()
        {
            self.spin_detector.idle_repeats = 0;
        } else if self
            .spin_detector
            .idle_repeats
            .is_multiple_of(STATE_SAMPLE_INTERVAL)
        {
            let state = self.hash_state(poll.pc);
            if self.spin_detector.states.len() == MAX_STATE_HASHES {
                self.spin_detector.states.clear();
            }
            self.spin_detector.is_cycling = !self.spin_detector.states.insert(state);
        }
        true
    }

    fn hash_state(&self, pc: Pc) -> u64 {
        let mut hasher = FxHasher::default();
        (pc, &self.splits, self.stacks.as_words()).hash(&mut hasher);
        self.frames
            .iter()
            .for_each(|(_, frame)| frame.as_words().hash(&mut hasher));
        hasher.finish()
    }
}
