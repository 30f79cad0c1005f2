//! Chooses the number of blocks and their size, for a kernel that cannot tell what they are.

use std::env;
use std::num::NonZeroU32;
use std::sync::LazyLock;

use ompdevice_abi::launch::{KernelTraits, LaunchHints, TeamMapping};
use ompdevice_image::{Occupancy, Resources};

/// A multiple of every warp's size.
const WAVE_SIZE: u32 = 64;
/// The smallest warp.
const WARP_SIZE: u32 = 32;

/// With several blocks for each that is resident, uneven ones balance out.
const BLOCKS_PER_SLOT: u64 = 4;
/// The iterations that a thread takes of a short loop body, once the GPU is full.
const STREAMING_ITERATIONS: u64 = 8;
/// The iterations that a thread takes in a short reduction before another block helps.
const REDUCTION_ITERATIONS: u64 = 2;

/// The most that a multiprocessor of any GPU holds.
const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
const MAX_RESIDENT_BLOCKS: u32 = 32;
/// A multiprocessor runs about this many warps as fast as one.
const INDEPENDENT_WARPS: u32 = 8;

pub struct Gpu {
    /// A name such as `sm_90`.
    pub model: String,
    pub multiprocessor_count: u32,
}

/// `None` leaves a choice to libomptarget, or is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchSize {
    pub team_count: Option<NonZeroU32>,
    pub thread_count: Option<NonZeroU32>,
}

/// libomptarget applies these limits too.
pub static ENVIRONMENT_LIMITS: LazyLock<LaunchSize> = LazyLock::new(|| {
    let read = |name| env::var(name).ok()?.trim().parse().ok();
    LaunchSize {
        team_count: read("OMP_NUM_TEAMS"),
        thread_count: read("OMP_TEAMS_THREAD_LIMIT"),
    }
});

pub struct LaunchRequest<'a> {
    pub hints: LaunchHints,
    pub resources: &'a Resources,
    /// Zero if the host does not know it.
    pub trip_count: u64,
    pub clauses: LaunchSize,
    pub environment: LaunchSize,
}

impl LaunchRequest<'_> {
    pub fn choose_size(&self, gpu: &Gpu) -> LaunchSize {
        let LaunchHints {
            teams,
            flags,
            max_threads,
        } = self.hints;
        let mut size = self.clauses;
        if flags.contains(KernelTraits::IGNORES_THREAD_LIMIT) {
            size.thread_count = None;
        }
        let limits = [
            size.thread_count,
            self.environment.thread_count,
            NonZeroU32::new(max_threads.into()),
        ];
        let max_threads = limits
            .into_iter()
            .flatten()
            .min()
            .map_or(WAVE_SIZE, NonZeroU32::get);
        let limits_teams = size.team_count.or(self.environment.team_count).is_some();
        let (team_count, thread_count) = match teams {
            TeamMapping::Blocks => return size,
            // These two keep a block from holding several teams.
            TeamMapping::Threads if limits_teams => (0, 1),
            TeamMapping::LaneGroups if limits_teams => (
                0,
                max_threads - u32::from(max_threads.is_multiple_of(WARP_SIZE)),
            ),
            _ if limits_teams => return size,
            TeamMapping::LaneGroups | TeamMapping::ThreadsAsLaneGroups => {
                self.size_for_groups(gpu, max_threads)
            }
            TeamMapping::Threads | TeamMapping::CombinedLoop => {
                self.size_for_threads(gpu, max_threads)
            }
        };
        // The runtime numbers lane groups with 32 bits, and HSA all threads.
        let team_count = team_count.min(u64::from(i32::MAX as u32 / thread_count)) as u32;
        LaunchSize {
            team_count: NonZeroU32::new(team_count).or(size.team_count),
            thread_count: NonZeroU32::new(thread_count),
        }
    }

    fn count_resident_blocks(&self, gpu: &Gpu, thread_count: u32) -> u64 {
        /// For a GPU whose limits are unknown.
        const TYPICAL_RESIDENT_THREADS: u32 = 1024;
        let occupancy = Occupancy::compute(&gpu.model, thread_count, self.resources);
        let block_count = occupancy.map_or(TYPICAL_RESIDENT_THREADS / thread_count, |it| it.teams);
        u64::from(block_count.max(1)) * u64::from(gpu.multiprocessor_count)
    }

    /// As many blocks as keep the GPU busy, with few reductions.
    fn count_filling_blocks(&self, gpu: &Gpu, thread_count: u32) -> u64 {
        let factor = if self.hints.flags.contains(KernelTraits::COSTLY_BLOCKS) {
            1
        } else {
            BLOCKS_PER_SLOT
        };
        factor * self.count_resident_blocks(gpu, thread_count)
    }

    /// The kernel chooses the groups' size, up to a block for each iteration.
    fn size_for_groups(&self, gpu: &Gpu, max_threads: u32) -> (u64, u32) {
        // Groups need whole warps, but a short loop is better served by all the threads it may have.
        let is_short =
            (1..=self.count_resident_blocks(gpu, max_threads)).contains(&self.trip_count);
        let thread_count = if max_threads < WAVE_SIZE || is_short {
            max_threads
        } else {
            max_threads - max_threads % WAVE_SIZE
        };
        // With groups of one lane, any further block would start only to end. A kernel that does not
        // know its trip count takes a grid that is not full as a sign of a short loop.
        let full_count = gpu.multiprocessor_count * THREADS_PER_MULTIPROCESSOR / thread_count;
        let block_count = (self.trip_count / u64::from(thread_count))
            .min(self.count_filling_blocks(gpu, thread_count))
            .max(self.count_resident_blocks(gpu, thread_count))
            .max(
                full_count
                    .min(gpu.multiprocessor_count * MAX_RESIDENT_BLOCKS)
                    .into(),
            );
        // All blocks then take about the same number of iterations.
        let block_count = match self.trip_count {
            0 => block_count,
            count => count.div_ceil(count.div_ceil(block_count)),
        };
        (block_count, thread_count)
    }

    fn size_for_threads(&self, gpu: &Gpu, max_threads: u32) -> (u64, u32) {
        let (flags, trip_count) = (self.hints.flags, self.trip_count);
        if trip_count == 0 {
            return (self.count_filling_blocks(gpu, max_threads), max_threads);
        }
        let is_short = flags.contains(KernelTraits::SHORT_ITERATIONS);
        // Teams that were written to be independent may diverge, so a few do not fill their warps.
        let warp_count = gpu.multiprocessor_count * INDEPENDENT_WARPS;
        let lane_count = trip_count.div_ceil(warp_count.into());
        if self.hints.teams == TeamMapping::Threads
            && !flags.intersects(KernelTraits::SHORT_ITERATIONS | KernelTraits::COSTLY_BLOCKS)
            && lane_count < WARP_SIZE.min(max_threads).into()
        {
            return (trip_count.div_ceil(lane_count), lane_count as u32);
        }
        // A few long iterations are spread over all multiprocessors.
        let spread = if is_short {
            1
        } else {
            gpu.multiprocessor_count
        };
        let thread_count = trip_count.div_ceil(spread.into()).min(max_threads.into()) as u32;
        let thread_count = thread_count.next_multiple_of(WARP_SIZE).min(max_threads);
        let covering = trip_count.div_ceil(thread_count.into());
        let filling = self.count_filling_blocks(gpu, thread_count);
        let block_count = match (flags.contains(KernelTraits::COSTLY_BLOCKS), is_short) {
            (true, true) => covering.div_ceil(REDUCTION_ITERATIONS).min(filling),
            (true, false) => covering.min(filling),
            (false, true) => covering.min(filling).max(covering / STREAMING_ITERATIONS),
            (false, false) => covering,
        };
        (block_count, thread_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_TRAITS: KernelTraits = KernelTraits::empty();
    const SHORT: KernelTraits = KernelTraits::SHORT_ITERATIONS;

    fn create_size((team_count, thread_count): (u32, u32)) -> LaunchSize {
        LaunchSize {
            team_count: NonZeroU32::new(team_count),
            thread_count: NonZeroU32::new(thread_count),
        }
    }

    #[test]
    fn chooses_size_from_gpu_kernel_and_limits() {
        use TeamMapping::*;
        let gpu = Gpu {
            model: "sm_90".into(),
            multiprocessor_count: 100,
        };
        // Eight blocks of 128 threads are resident on a multiprocessor.
        let resources = &Resources {
            registers: 64,
            ..Resources::default()
        };
        for (teams, flags, trip_count, clauses, environment, expected) in [
            (
                CombinedLoop,
                NO_TRAITS,
                1 << 24,
                (0, 0),
                (0, 0),
                (1 << 17, 128),
            ),
            (CombinedLoop, NO_TRAITS, 3000, (0, 0), (0, 0), (94, 32)),
            (
                CombinedLoop,
                NO_TRAITS,
                1 << 40,
                (0, 0),
                (0, 0),
                (i32::MAX as u32 / 128, 128),
            ),
            (CombinedLoop, SHORT, 1 << 24, (0, 0), (0, 0), (1 << 14, 128)),
            (CombinedLoop, SHORT, 1 << 20, (0, 0), (0, 0), (3200, 128)),
            (CombinedLoop, SHORT, 1000, (0, 100), (0, 0), (10, 100)),
            (CombinedLoop, SHORT, 1000, (7, 0), (0, 0), (7, 0)),
            (
                CombinedLoop,
                KernelTraits::COSTLY_BLOCKS,
                1 << 24,
                (0, 0),
                (0, 0),
                (800, 128),
            ),
            (
                Threads,
                KernelTraits::IGNORES_THREAD_LIMIT,
                0,
                (0, 1),
                (0, 0),
                (3200, 128),
            ),
            (Threads, SHORT, 1000, (0, 0), (3, 0), (0, 1)),
            (LaneGroups, NO_TRAITS, 500, (0, 100), (0, 0), (500, 100)),
            (LaneGroups, NO_TRAITS, 5000, (0, 100), (0, 0), (2500, 64)),
            (LaneGroups, NO_TRAITS, 4000, (0, 0), (0, 0), (1334, 128)),
            (LaneGroups, NO_TRAITS, 0, (0, 0), (0, 0), (1600, 128)),
            (
                LaneGroups,
                NO_TRAITS,
                3200 << 10,
                (0, 0),
                (0, 0),
                (3200, 128),
            ),
            (Threads, NO_TRAITS, 2000, (0, 0), (0, 0), (667, 3)),
            (LaneGroups, NO_TRAITS, 500, (0, 0), (3, 64), (0, 63)),
            (
                Blocks,
                KernelTraits::IGNORES_THREAD_LIMIT,
                500,
                (1, 1),
                (0, 0),
                (1, 0),
            ),
        ] {
            let hints = LaunchHints {
                teams,
                flags,
                max_threads: 128,
            };
            let (clauses, environment) = (create_size(clauses), create_size(environment));
            let request = LaunchRequest {
                hints,
                resources,
                trip_count,
                clauses,
                environment,
            };
            assert_eq!(
                request.choose_size(&gpu),
                create_size(expected),
                "{hints:?} {trip_count}"
            );
        }
    }
}
