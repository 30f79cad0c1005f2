//! A warp's control flow: its splits, their frames, and their reconvergence points.

mod spin;

use slab::Slab;

pub use spin::{Poll, SpinDetector};

use super::{count::WarpCounters, frame::Frame};
use crate::{
    lanes::{LaneMask, MAX_LANES},
    memory::Stacks,
    program::Pc,
};

/// Converged lanes: they share a program counter and a frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WarpSplit {
    pub lanes: LaneMask,
    pub pc: Pc,
    pub frame: usize,
    /// The index of the split's innermost reconvergence point.
    pub reconvergence: Option<usize>,
    pub state: SplitState,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SplitState {
    Ready,
    AtBarrier {
        id: u8,
        threads: Option<u32>,
    },
    /// Blocked until all these lanes reach a collective of the same kind.
    AtCollective(LaneMask),
}

pub struct ReconvergencePoint {
    pub pc: Pc,
    pub frame: usize,
    outer: Option<usize>,
    pending: LaneMask,
    pub arrived: LaneMask,
}

pub struct Warp {
    pub index: usize,
    pub live: LaneMask,
    /// In lockstep execution, only the last split may run.
    pub splits: Vec<WarpSplit>,
    pub reconvergence_points: Slab<ReconvergencePoint>,
    pub frames: Slab<Frame>,
    pub stacks: Stacks,
    pub stack_tops: [u32; MAX_LANES],
    /// Whether dynamic allocations may have given the lanes of one frame different stack tops.
    pub has_divergent_stack_tops: bool,
    pub spin_detector: SpinDetector,
    pub counters: Option<Box<WarpCounters>>,
    /// The number of times that the scheduler may still release a reconvergence point early.
    pub early_release_budget: u8,
    /// The warp runs on average once in this many rounds.
    pub scheduling_period: u8,
    /// The number of remaining one-operation time slices in the uniform schedule.
    pub single_step_count: u8,
}

impl Warp {
    /// Records that `split` diverges, and returns the index of its reconvergence point at `pc`.
    pub fn diverge(&mut self, split: &WarpSplit, pc: Pc) -> usize {
        let WarpSplit {
            lanes,
            frame,
            reconvergence: outer,
            ..
        } = *split;
        // Reuse the enclosing point, because each loop iteration would otherwise nest another.
        let existing = outer.filter(|&outer| {
            (
                self.reconvergence_points[outer].pc,
                self.reconvergence_points[outer].frame,
            ) == (pc, frame)
        });
        existing.unwrap_or_else(|| {
            self.reconvergence_points.insert(ReconvergencePoint {
                pc,
                frame,
                outer,
                pending: lanes,
                arrived: LaneMask::NONE,
            })
        })
    }

    #[inline]
    pub fn is_at_reconvergence(&self, split: &WarpSplit) -> bool {
        split.reconvergence.is_some_and(|reconvergence| {
            (
                self.reconvergence_points[reconvergence].pc,
                self.reconvergence_points[reconvergence].frame,
            ) == (split.pc, split.frame)
        })
    }

    /// Returns `split` to the warp's list, or records its arrival at its reconvergence point.
    pub fn insert_split(&mut self, split: WarpSplit) {
        if let Some(index) = split
            .reconvergence
            .filter(|_| split.state == SplitState::Ready && self.is_at_reconvergence(&split))
        {
            self.reconvergence_points[index].arrived |= split.lanes;
            return self.remove_pending_lanes(index, split.lanes);
        }
        match self.splits.iter_mut().find(|other| {
            WarpSplit {
                lanes: split.lanes,
                ..**other
            } == split
        }) {
            Some(mergeable) => mergeable.lanes |= split.lanes,
            None => self.splits.push(split),
        }
    }

    fn remove_pending_lanes(&mut self, index: usize, lanes: LaneMask) {
        self.reconvergence_points[index].pending -= lanes;
        if self.reconvergence_points[index].pending.is_empty() {
            self.release_arrived_lanes(index);
            self.reconvergence_points.remove(index);
        }
    }

    fn release_arrived_lanes(&mut self, index: usize) {
        let ReconvergencePoint {
            pc,
            frame,
            outer,
            arrived,
            ..
        } = &mut self.reconvergence_points[index];
        let split = WarpSplit {
            lanes: std::mem::take(arrived),
            pc: *pc,
            frame: *frame,
            reconvergence: *outer,
            state: SplitState::Ready,
        };
        if !split.lanes.is_empty() {
            self.insert_split(split);
        }
    }

    /// Releases the lanes at the innermost reconvergence point before the rest arrive, as NVIDIA's
    /// scheduler does when the rest are blocked. Returns whether any were released.
    pub fn release_innermost_reconvergence(&mut self) -> bool {
        let waiting = self
            .reconvergence_points
            .iter()
            .filter(|(_, reconvergence)| !reconvergence.arrived.is_empty());
        let innermost = waiting
            .min_by_key(|(_, reconvergence)| (reconvergence.arrived | reconvergence.pending).len())
            .map(|(index, _)| index);
        innermost
            .map(|index| self.release_arrived_lanes(index))
            .is_some()
    }

    /// Terminates the threads of `split`, which is not in the warp's list.
    pub fn exit(&mut self, split: &WarpSplit) {
        self.live -= split.lanes;
        let mut reconvergence = split.reconvergence;
        while let Some(index) = reconvergence {
            reconvergence = self.reconvergence_points[index].outer;
            self.remove_pending_lanes(index, split.lanes);
        }
    }

    /// Advances the splits that match `is_done` past their blocking operation.
    pub fn resume_splits(&mut self, is_done: impl Fn(&WarpSplit) -> bool) {
        let woken: Vec<WarpSplit> = self.splits.extract_if(.., |split| is_done(split)).collect();
        for split in woken {
            self.insert_split(WarpSplit {
                pc: split.pc + 1,
                state: SplitState::Ready,
                ..split
            });
        }
    }

    /// Returns the index of a runnable split.
    pub fn find_ready_split(&self, is_lockstep: bool) -> Option<usize> {
        let is_ready = |split: &WarpSplit| split.state == SplitState::Ready;
        match is_lockstep {
            true => self
                .splits
                .last()
                .filter(|last| is_ready(last))
                .map(|_| self.splits.len() - 1),
            false => self.splits.iter().rposition(is_ready),
        }
    }

    /// Iterates over the frames of `split` from the innermost, each with its program counter.
    pub fn iterate_call_stack(&self, split: &WarpSplit) -> impl Iterator<Item = (&Frame, Pc)> {
        let call_sites = std::iter::successors(Some((split.frame, split.pc)), |&(frame, _)| {
            self.frames[frame].caller
        });
        call_sites.map(|(frame, pc)| (&self.frames[frame], pc))
    }
}
