//! A resident team, and its barriers.

use std::ops::Range;

use super::{
    context::LaunchContext,
    count::{TeamCounters, select_longest_paths},
    warp::{SpinDetector, SplitState, Warp, WarpSplit},
};
use crate::{
    check::TeamOrder,
    error::{ErrorKind, Result, SimulationError},
    lanes::{LaneMask, MAX_LANES},
    memory::{SharedMemory, Stacks},
    program::{Barrier, Op},
};

pub const BARRIER_COUNT: usize = 16;
/// On a GPU, warps leave a barrier simultaneously. The uniform schedule single-steps them for this
/// many operations, so that code with a race that hardware timing hides can be counted.
const SINGLE_STEPS_AFTER_BARRIER: u8 = 32;

/// The state that a team's warps share.
pub struct TeamState {
    /// The team's linear index in the grid.
    pub index: u64,
    pub shared: SharedMemory,
    /// The shared memory ranges of this launch, in addition to the program's variables.
    pub static_lds: Range<u64>,
    pub dynamic: Range<u64>,
    pub order: Option<TeamOrder>,
    pub counters: TeamCounters,
}

pub struct Team {
    pub team_state: TeamState,
    pub warps: Vec<Warp>,
    /// For each barrier, the warps that have arrived, and whether each one waits.
    arrivals: [Vec<(usize, bool)>; BARRIER_COUNT],
}

impl Team {
    pub fn start(context: &mut LaunchContext, index: u64) -> Team {
        let (config, kernel) = (context.config, context.kernel);
        let (threads, warp_size) = (
            context.geometry.get_thread_count() as usize,
            config.gpu.warp_size,
        );
        let dynamic_bytes = u64::from(context.geometry.dynamic_shared_bytes);
        let dynamic = kernel.program.dynamic_shared..kernel.program.dynamic_shared + dynamic_bytes;
        let static_lds = match config.gpu.is_nvidia() {
            true => 0..0,
            false => 0..kernel.signature.static_lds_bytes + dynamic_bytes,
        };
        let last_variable = kernel.program.shared.last().map(|(_, variable)| variable);
        let objects = [&static_lds, &dynamic].into_iter().chain(last_variable);
        let end = objects
            .filter(|object| !object.is_empty())
            .map(|object| object.end)
            .max();
        let team_state = TeamState {
            index,
            shared: SharedMemory::new(end.unwrap_or(0), config.check),
            static_lds,
            dynamic,
            order: config
                .check
                .then(|| TeamOrder::new(context.order.first_team + index, threads, warp_size)),
            counters: Default::default(),
        };
        let function = &kernel.program.functions[kernel.signature.function];
        let warps = (0..threads.div_ceil(warp_size)).map(|index| {
            let lanes = LaneMask::from_count(warp_size.min(threads - index * warp_size));
            let mut warp = Warp {
                index,
                live: lanes,
                splits: vec![WarpSplit {
                    lanes,
                    pc: function.entry,
                    frame: 0,
                    reconvergence: None,
                    state: SplitState::Ready,
                }],
                reconvergence_points: Default::default(),
                frames: Default::default(),
                stacks: Stacks::new(warp_size, config.check),
                stack_tops: [function.frame_size; MAX_LANES],
                has_divergent_stack_tops: false,
                single_step_count: 0,
                spin_detector: SpinDetector::default(),
                counters: context.launch_counters.is_some().then(Box::default),
                early_release_budget: if context.is_schedule_random()
                    && config.allows_early_release()
                {
                    2
                } else {
                    0
                },
                scheduling_period: if context.is_schedule_random() {
                    [1, 1, 2, 8][context.random.usize(..4)]
                } else {
                    1
                },
            };
            warp.frames
                .insert(context.create_frame(kernel.signature.function, lanes));
            warp.stacks
                .allocate_range(lanes, 0..function.frame_size as usize);
            warp
        });
        Team {
            team_state,
            warps: warps.collect(),
            arrivals: Default::default(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.warps.iter().all(|warp| warp.live.is_empty())
    }

    /// Records that warp `index` has no ready split, and releases any barrier that this completes.
    pub fn handle_blocked_warp(&mut self, context: &mut LaunchContext, index: usize) -> Result {
        let warp = &mut self.warps[index];
        let waiting = if context.is_lockstep {
            &warp.splits[warp.splits.len().saturating_sub(1)..]
        } else {
            &warp.splits
        };
        if let Some(&WarpSplit {
            state: state @ SplitState::AtBarrier { id, .. },
            pc,
            ..
        }) = waiting.first()
            && waiting.iter().all(|split| split.state == state)
        {
            let waits = get_barrier(context, pc).waits;
            self.arrivals[usize::from(id)].push((index, waits));
            if let Some(counters) = &mut warp.counters {
                counters.counts.barriers += 1;
            }
            if let SplitState::AtBarrier {
                threads: Some(threads),
                ..
            } = state
            {
                if !waits {
                    warp.resume_splits(|split| split.state == state);
                }
                if self.arrivals[usize::from(id)].len() * context.warp_size >= threads as usize {
                    self.release_barrier(context, id.into())?;
                }
                return Ok(());
            }
        }
        // A barrier does not wait for threads that have exited.
        let live = self
            .warps
            .iter()
            .filter(|warp| !warp.live.is_empty())
            .count();
        let waits_for_whole_team = |&(warp, _): &(usize, bool)| {
            matches!(
                self.warps[warp].splits.last(),
                Some(WarpSplit {
                    state: SplitState::AtBarrier { threads: None, .. },
                    ..
                })
            )
        };
        match self.arrivals.iter().position(|warps| {
            live > 0 && warps.len() == live && warps.iter().any(waits_for_whole_team)
        }) {
            Some(id) => self.release_barrier(context, id),
            None => Ok(()),
        }
    }

    fn release_barrier(&mut self, context: &mut LaunchContext, id: usize) -> Result {
        let arrivals = std::mem::take(&mut self.arrivals[id]);
        let arrived_warps: Vec<usize> = arrivals.iter().map(|&(warp, _)| warp).collect();
        let is_waiting = |split: &WarpSplit| matches!(split.state, SplitState::AtBarrier { id: barrier_id, .. } if usize::from(barrier_id) == id);
        let warps = arrivals
            .iter()
            .filter(|(_, waits)| *waits)
            .map(|&(warp, _)| warp);
        let splits = |warp: usize| {
            self.warps[warp]
                .splits
                .iter()
                .filter(|s| is_waiting(s))
                .map(move |s| (warp, *s))
        };
        let waiting: Vec<(usize, WarpSplit)> = warps.clone().flat_map(splits).collect();
        if context.config.check {
            self.check_aligned_barrier(context, &waiting)?;
        }
        self.count_votes(context, &waiting);
        if let Some(order) = &mut self.team_state.order {
            let is_whole_team = self
                .warps
                .iter()
                .all(|warp| warp.live.is_empty() || arrived_warps.contains(&warp.index));
            order.synchronize_warps(&arrived_warps, is_whole_team, context.is_lockstep);
        }
        if context.launch_counters.is_some() {
            self.merge_critical_paths(&arrived_warps);
        }
        for warp in warps {
            self.warps[warp].resume_splits(is_waiting);
            self.warps[warp].spin_detector.reset();
            self.warps[warp].single_step_count = SINGLE_STEPS_AFTER_BARRIER;
        }
        Ok(())
    }

    /// Extends the critical path of each warp in `arrived` to the longest among them.
    fn merge_critical_paths(&mut self, arrived: &[usize]) {
        let get_paths =
            |&warp: &usize| Some(self.warps[warp].counters.as_ref()?.get_critical_paths());
        let slowest = select_longest_paths(arrived.iter().filter_map(get_paths));
        for &warp in arrived {
            if let Some(counters) = &mut self.warps[warp].counters {
                counters.extend_if_longer(slowest);
            }
        }
    }

    /// PTX requires that all the threads at an aligned barrier are at the same instruction.
    fn check_aligned_barrier(
        &self,
        context: &LaunchContext,
        waiting: &[(usize, WarpSplit)],
    ) -> Result {
        let is_counted = |split: &WarpSplit| get_barrier(context, split.pc).threads.is_some();
        for (warp, aligned) in waiting
            .iter()
            .filter(|(_, split)| get_barrier(context, split.pc).aligned)
        {
            let is_divergent = |(other, split): &&(usize, WarpSplit)| {
                split.pc != aligned.pc && (other == warp || !is_counted(aligned))
            };
            if let Some((other_warp, other)) = waiting.iter().find(is_divergent) {
                let describe_split = |warp: usize, split| {
                    context.describe_split(self.team_state.index, &self.warps[warp], split, None)
                };
                let error = SimulationError::new(
                    ErrorKind::DivergentBarrier,
                    "the threads at an aligned barrier are at different instructions",
                );
                return Err(error
                    .add_note(describe_split(*warp, aligned))
                    .add_note(describe_split(*other_warp, other)));
            }
        }
        Ok(())
    }

    fn count_votes(&mut self, context: &LaunchContext, waiting: &[(usize, WarpSplit)]) {
        let get_voter = |&(warp, split): &(usize, WarpSplit)| {
            Some((warp, split, get_barrier(context, split.pc).vote_count?))
        };
        let voters = waiting.iter().filter_map(get_voter);
        let votes = voters.clone().map(|(warp, split, register)| {
            let predicates = self.warps[warp].frames[split.frame]
                .get_lane_values(&context.kernel.program, register);
            split.lanes.filter_nonzero(predicates).len() as u64
        });
        let votes = votes.sum();
        for (warp, split, register) in voters {
            self.warps[warp].frames[split.frame].fill(register, split.lanes, |_| votes);
        }
    }
}

fn get_barrier(context: &LaunchContext, pc: u32) -> Barrier {
    match context.kernel.program.code[pc as usize] {
        Op::Barrier(barrier) => barrier,
        _ => unreachable!("a split at a barrier has its pc at an `Op::Barrier`"),
    }
}
