//! What the device link tells the host library, so that it can choose a launch's size.

use bitflags::bitflags;

/// Follows a kernel's name in that of the variable that holds its encoded [`LaunchHints`].
pub const HINTS_SUFFIX: &str = "_ompdevice_launch";

/// How a kernel's teams map to the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TeamMapping {
    /// Each team is a block, and the program may depend on how many there are.
    Blocks,
    /// Each team is a block whose threads divide one loop with all other threads of the grid.
    CombinedLoop,
    /// Each team is one thread.
    Threads,
    /// Each team is a lane group, or a whole block if that ends in a partial warp.
    LaneGroups,
    /// Each team is a block, and each of its OpenMP threads is a lane group.
    ThreadsAsLaneGroups,
}

impl TeamMapping {
    pub fn has_lane_groups(self) -> bool {
        !matches!(self, Self::Blocks | Self::CombinedLoop)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KernelTraits: u8 {
        /// Each block copies an array or ends with a reduction, so fewer blocks are better.
        const COSTLY_BLOCKS = 1;
        /// Starting a thread for one iteration would take longer than the iteration.
        const SHORT_ITERATIONS = 1 << 1;
        /// The kernel has no parallel region, so the host's limit of one thread does not apply.
        const IGNORES_THREAD_LIMIT = 1 << 2;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchHints {
    pub teams: TeamMapping,
    pub flags: KernelTraits,
    /// Zero if only the launch's `thread_limit` says.
    pub max_threads: u16,
}

impl LaunchHints {
    pub fn encode(self) -> [u8; 4] {
        let [low, high] = self.max_threads.to_le_bytes();
        [self.teams as u8, self.flags.bits(), low, high]
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        use TeamMapping::*;
        let &[teams, flags, low, high] = bytes else {
            return None;
        };
        Some(Self {
            teams: *[
                Blocks,
                CombinedLoop,
                Threads,
                LaneGroups,
                ThreadsAsLaneGroups,
            ]
            .get(usize::from(teams))?,
            flags: KernelTraits::from_bits(flags)?,
            max_threads: u16::from_le_bytes([low, high]),
        })
    }
}
