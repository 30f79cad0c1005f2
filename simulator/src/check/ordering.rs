//! The happens-before relation that barriers, fences and atomics establish.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    clock::{JoinCache, VectorClock},
    shadow::{AGENT_BITS, AccessKind, AccessRecord},
};
use crate::{
    lanes::LaneMask,
    program::{MemoryOrder, Scope},
};

const FIRST_WARP: u64 = 1024;
const WHOLE_TEAM: u64 = (1 << AGENT_BITS) - 1;

/// For each address, the vector clock that atomic writes to it have released.
pub type ReleaseClocks = FxHashMap<u64, VectorClock>;

/// Teams are numbered across launches. All lower-numbered teams happen before a launch, except
/// those in `overlapped`, whose launches were still running when it started.
#[derive(Clone)]
pub struct LaunchOrder {
    pub first_team: u64,
    pub overlapped: Vec<Range<u64>>,
    /// Changes whenever the devices become idle, after which no earlier access can race.
    pub epoch: u64,
}

/// A thread's clock at a release. Its own entry, `time`, is inserted lazily on publication.
#[derive(Clone, Default)]
struct ReleaseSnapshot {
    clock: VectorClock,
    time: u32,
}

impl ReleaseSnapshot {
    fn materialize_clock(&mut self, agent: u64) -> &VectorClock {
        if self.time != 0 {
            self.clock = self.clock.with_time(agent, std::mem::take(&mut self.time));
        }
        &self.clock
    }
}

/// One thread's clocks. Each array is indexed by scope level: `TEAM` or `DEVICE`.
#[derive(Clone, Default)]
struct ThreadClocks {
    known_past: VectorClock,
    /// The snapshot at the last release fence, which the next atomic write publishes.
    released: [ReleaseSnapshot; 2],
    /// The clocks that relaxed atomic reads observed, which the next acquire fence joins.
    pending_acquire: [VectorClock; 2],
}

const TEAM: usize = 0;
const DEVICE: usize = 1;

/// Returns the scope levels that `scope` includes.
fn get_scope_levels(scope: Scope) -> Range<usize> {
    match scope {
        Scope::Thread | Scope::Warp => 0..0,
        Scope::Team => TEAM..DEVICE,
        Scope::Device => TEAM..DEVICE + 1,
    }
}

pub struct TeamOrder {
    team: u64,
    warp_size: usize,
    now: u32,
    /// Every access by the team up to this time happens before all of its threads.
    ordered_until: u32,
    threads: Vec<ThreadClocks>,
    release_clocks: ReleaseClocks,
    warps: Vec<WarpClocks>,
    join_cache: JoinCache,
}

#[derive(Clone, Default)]
struct WarpClocks {
    /// The time of the warp's first write since its last release fence.
    first_unfenced_write: Option<u32>,
    /// Whether a barrier over all the warp's lanes would leave their clocks unchanged.
    is_synchronized: bool,
}

/// The lanes of one warp that arrive at a barrier.
#[derive(Clone, Copy)]
struct BarrierParticipant {
    warp: usize,
    lanes: LaneMask,
    /// If set, the lanes contribute only their clocks as of the last release fence.
    has_unfenced_writes: bool,
}

impl TeamOrder {
    pub fn new(team: u64, threads: usize, warp_size: usize) -> TeamOrder {
        TeamOrder {
            team,
            warp_size,
            now: 1,
            ordered_until: 0,
            threads: vec![ThreadClocks::default(); threads],
            release_clocks: ReleaseClocks::default(),
            warps: vec![WarpClocks::default(); threads.div_ceil(warp_size)],
            join_cache: JoinCache::default(),
        }
    }

    pub fn get_agent_id(&self, thread: usize) -> u64 {
        self.team << AGENT_BITS | thread as u64
    }

    pub fn now(&self) -> u32 {
        self.now
    }

    fn advance_time(&mut self) -> u32 {
        self.now += 1;
        self.now - 1
    }

    /// Whether `earlier` happens before the current operation of every thread in the team.
    #[inline]
    pub fn is_ordered_for_team(&self, earlier: AccessRecord, launch: &LaunchOrder) -> bool {
        let team = earlier.team();
        if team == self.team {
            return earlier.time <= self.ordered_until;
        }
        team < launch.first_team && !launch.overlapped.iter().any(|teams| teams.contains(&team))
    }

    /// Whether `earlier` happens before the current operation of `thread`. Call it only if
    /// `is_ordered_for_team` is false.
    #[inline]
    pub fn happens_before(&self, thread: usize, earlier: AccessRecord) -> bool {
        let (team, other) = (earlier.team(), earlier.thread_index());
        let has_observed = |agent: u64| {
            self.threads[thread]
                .known_past
                .get_time(team << AGENT_BITS | agent)
                >= earlier.time
        };
        (team, other) == (self.team, thread)
            || has_observed(WHOLE_TEAM)
            || has_observed(FIRST_WARP + (other / self.warp_size) as u64)
            || has_observed(other as u64)
    }

    #[inline]
    pub fn record_access(&mut self, warp: usize, access_kind: AccessKind) {
        let warp = &mut self.warps[warp];
        warp.is_synchronized = false;
        if access_kind.contains(AccessKind::WRITE) {
            warp.first_unfenced_write.get_or_insert(self.now);
        }
    }

    pub fn record_fence(&mut self, warp: usize, lanes: LaneMask, order: MemoryOrder, scope: Scope) {
        if scope < Scope::Team {
            return;
        }
        let (time, first) = (self.advance_time(), warp * self.warp_size);
        for level in get_scope_levels(scope).filter(|_| order.acquire) {
            for lane in lanes {
                let ThreadClocks {
                    known_past,
                    pending_acquire,
                    ..
                } = &mut self.threads[first + lane];
                self.join_cache
                    .join(known_past, &std::mem::take(&mut pending_acquire[level]));
            }
        }
        if order.release {
            for lane in lanes {
                let ThreadClocks {
                    known_past,
                    released,
                    ..
                } = &mut self.threads[first + lane];
                for release in &mut released[get_scope_levels(scope)] {
                    release.clock.assign(known_past);
                    release.time = time;
                }
            }
            self.warps[warp].first_unfenced_write = None;
        }
        self.warps[warp].is_synchronized = false;
    }

    /// `device` is `None` for shared memory.
    pub fn record_atomic_read(
        &mut self,
        thread: usize,
        address: u64,
        acquires: bool,
        scope: Scope,
        device: Option<&ReleaseClocks>,
    ) {
        let ThreadClocks {
            known_past,
            pending_acquire,
            ..
        } = &mut self.threads[thread];
        for level in get_scope_levels(scope) {
            if let Some(clock) =
                [Some(&self.release_clocks), device][level].and_then(|clocks| clocks.get(&address))
            {
                let target_clock = if acquires {
                    &mut *known_past
                } else {
                    &mut pending_acquire[level]
                };
                self.join_cache.join(target_clock, clock);
                self.warps[thread / self.warp_size].is_synchronized = false;
            }
        }
    }

    /// A store starts a new release sequence, and a read-modify-write continues the current one.
    pub fn record_atomic_write(
        &mut self,
        thread: usize,
        address: u64,
        (releases, scope): (bool, Scope),
        is_store: bool,
        device: Option<&mut ReleaseClocks>,
    ) {
        let agent = self.get_agent_id(thread);
        let thread_clock = releases
            .then(|| self.advance_time())
            .map(|time| self.threads[thread].known_past.with_time(agent, time));
        if releases && scope >= Scope::Team {
            self.warps[thread / self.warp_size].first_unfenced_write = None;
        }
        for (level, clocks) in [Some(&mut self.release_clocks), device]
            .into_iter()
            .enumerate()
            .take(get_scope_levels(scope).end)
        {
            let Some(clocks) = clocks else { continue };
            let clock = thread_clock
                .as_ref()
                .unwrap_or_else(|| self.threads[thread].released[level].materialize_clock(agent));
            if is_store && !clocks.is_empty() {
                clocks.remove(&address);
            }
            if !clock.is_empty() {
                clocks.entry(address).or_default().join(clock);
            }
        }
    }

    /// Records a warp barrier among `lanes`, which is a subset of `live`.
    pub fn synchronize_warp(&mut self, warp: usize, lanes: LaneMask, live: LaneMask) {
        if self.warps[warp].is_synchronized {
            return;
        }
        let (time, first) = (self.advance_time(), warp * self.warp_size);
        let agents = match lanes == live {
            true => vec![(FIRST_WARP + warp as u64, time)],
            false => Vec::from_iter(lanes.into_iter().map(|lane| ((first + lane) as u64, time))),
        };
        self.merge_clocks(
            &[BarrierParticipant {
                warp,
                lanes,
                has_unfenced_writes: false,
            }],
            agents,
        );
        self.warps[warp].is_synchronized = lanes == live;
    }

    /// Records a barrier among `warps`. If `needs_fences` is set, it orders only the writes that
    /// precede a release fence.
    pub fn synchronize_warps(&mut self, warps: &[usize], is_whole_team: bool, needs_fences: bool) {
        let time = self.advance_time();
        let first_unfenced_write = |warp: usize| {
            self.warps[warp]
                .first_unfenced_write
                .filter(|_| needs_fences)
        };
        let member = |&warp: &usize| BarrierParticipant {
            warp,
            lanes: self.get_warp_lanes(warp),
            has_unfenced_writes: first_unfenced_write(warp).is_some(),
        };
        let members: Vec<BarrierParticipant> = warps.iter().map(member).collect();
        let agents = if is_whole_team && !members.iter().any(|member| member.has_unfenced_writes) {
            self.ordered_until = time;
            vec![(WHOLE_TEAM, time)]
        } else {
            let get_ordered_time =
                |warp| first_unfenced_write(warp).map_or(time, |since| since - 1);
            Vec::from_iter(
                warps
                    .iter()
                    .map(|&warp| (FIRST_WARP + warp as u64, get_ordered_time(warp))),
            )
        };
        self.merge_clocks(&members, agents);
    }

    fn get_warp_lanes(&self, warp: usize) -> LaneMask {
        LaneMask::from_count(
            self.warp_size
                .min(self.threads.len() - warp * self.warp_size),
        )
    }

    /// Sets the clocks of all `members` to their join, including the times in `agents`. As on a
    /// GPU, one thread's device fence or atomic read then applies to the others too.
    fn merge_clocks(&mut self, members: &[BarrierParticipant], agents: Vec<(u64, u32)>) {
        let team = self.team << AGENT_BITS;
        let (mut clocks, empty_clock) = (<[VectorClock; 3]>::default(), VectorClock::default());
        for &BarrierParticipant {
            warp,
            lanes,
            has_unfenced_writes,
        } in members
        {
            let threads = &self.threads[warp * self.warp_size..];
            let mut previous = [&empty_clock; 3];
            for thread in lanes.into_iter().map(|lane| &threads[lane]) {
                let thread_clock = [
                    if has_unfenced_writes {
                        &thread.released[TEAM].clock
                    } else {
                        &thread.known_past
                    },
                    &thread.released[DEVICE].clock,
                    &thread.pending_acquire[DEVICE],
                ];
                for index in (0..3).filter(|&index| !thread_clock[index].ptr_eq(previous[index])) {
                    clocks[index].join(thread_clock[index]);
                }
                previous = thread_clock;
            }
            // If the whole warp executed one fence, a single warp entry replaces the per-thread
            // entries.
            let time = |lane: usize| threads[lane].released[DEVICE].time;
            let fenced = lanes.filter_lanes(|lane| time(lane) != 0);
            if fenced == self.get_warp_lanes(warp)
                && fenced.into_iter().all(|lane| time(lane) == time(0))
            {
                clocks[1] = clocks[1].with_time(team | (FIRST_WARP + warp as u64), time(0));
            } else {
                for lane in fenced {
                    clocks[1] = clocks[1]
                        .with_time(self.get_agent_id(warp * self.warp_size + lane), time(lane));
                }
            }
        }
        let [known_past, released, pending_acquire] = clocks;
        let known_past = agents
            .into_iter()
            .fold(known_past, |known_past, (agent, time)| {
                known_past.with_time(team | agent, time)
            });
        for &BarrierParticipant {
            warp,
            lanes,
            has_unfenced_writes,
        } in members
        {
            for lane in lanes {
                let thread = &mut self.threads[warp * self.warp_size + lane];
                match has_unfenced_writes {
                    true => self.join_cache.join(&mut thread.known_past, &known_past),
                    false => thread.known_past.assign(&known_past),
                }
                thread.pending_acquire[DEVICE].assign(&pending_acquire);
                thread.released[DEVICE].clock.assign(&released);
                thread.released[DEVICE].time = 0;
            }
        }
    }
}
