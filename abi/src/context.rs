//! What the runtime must know of the kernel and the parallel region that a thread is in.
//!
//! Without the passes the runtime keeps this in shared memory. With them, each function that
//! needs it is cloned for a [`KnownContext`], which is a constant.

use bitflags::bitflags;

use crate::MAX_THREADS;
use crate::kernel::ExecutionMode;

bitflags! {
    /// Constant facts about a kernel. They lie above the bits of a [`RegionState`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KernelFlags: u32 {
        /// All threads run the kernel's body. Otherwise the main thread runs it alone.
        const SPMD = 1 << 16;
        /// Each thread has its own copy of the team's variables, as clang emits an SPMD kernel.
        const SPMD_AS_WRITTEN = 1 << 17;
        const REDUCES_ACROSS_TEAMS = 1 << 18;
        /// The state machine is OpenMPOpt's, and serves only the regions that it could see.
        const CUSTOM_STATE_MACHINE = 1 << 19;
        /// The host added a warp for the main thread on top of the thread limit.
        const EXTRA_WARP = 1 << 20;
        /// The passes have guarded the serial code, so only thread 0 calls the runtime from it.
        const GUARDED = 1 << 21;
        /// Each team is a lane group: some lanes of one warp, or else the whole block.
        const LANE_GROUPS = 1 << 22;
    }
}

impl KernelFlags {
    /// The arguments are fields of the kernel's environment.
    #[inline(always)]
    pub fn new(mode: ExecutionMode, max_threads: i32, reduction_record_size: i32) -> Self {
        let is_spmd = mode.contains(ExecutionMode::SPMD);
        let select = |flag, is_set| if is_set { flag } else { Self::empty() };
        select(Self::SPMD, is_spmd)
            | select(
                Self::SPMD_AS_WRITTEN,
                !mode.contains(ExecutionMode::GENERIC),
            )
            | select(Self::REDUCES_ACROSS_TEAMS, reduction_record_size != 0)
            | select(Self::EXTRA_WARP, !is_spmd && max_threads <= 0)
    }
}

bitflags! {
    /// The constructs that a kernel can reach, among those that need state or special treatment.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u32 {
        const TASKS = 1;
        const DETACHED_TASKS = 1 << 1;
        /// Routines that set an internal control variable.
        const ICV_SETTERS = 1 << 2;
        const DOACROSS = 1 << 3;
        const CRITICAL = 1 << 4;
        const DATA_SHARING_STACK = 1 << 5;
        const LEVEL_QUERIES = 1 << 6;
        const BARRIERS = 1 << 7;
        /// A region may have fewer threads than the block.
        const PARTIAL_TEAMS = 1 << 8;
        /// Unspecialized code may run, and reads the context from shared memory.
        const STATE_IN_MEMORY = 1 << 9;
        const LOCKS = 1 << 10;
        const ORDERED = 1 << 11;
        /// The serial code may set a control variable, which a region's threads must then inherit.
        const INHERITED_ICVS = 1 << 12;
    }
}

impl Features {
    /// Unspecialized code assumes that the kernel has initialized the state of all these.
    pub const ALL_STATE: Self = Self::from_bits_retain(Self::LOCKS.bits() - 1);
}

/// A thread's position among the parallel regions. Only the outermost region has a real team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct RegionState(u16);

impl RegionState {
    /// The threads requested, not those given: that keeps the value a compile-time constant.
    const THREAD_REQUEST: u16 = 0x7FF;
    const IN_REGION: u16 = 1 << 11;
    const NESTED: u16 = 1 << 12;

    pub const OUTSIDE: Self = Self(1);
    pub const FULL_TEAM: Self = Self::outermost(MAX_THREADS as u32);
    pub const SERIALIZED: Self = Self::outermost(1);
    /// Only in a [`KnownContext`]: the team's size is in shared memory.
    pub const VARIABLE_TEAM: Self = Self::outermost(0);

    /// In an outermost region that requested `thread_count` threads, at most [`MAX_THREADS`].
    #[inline(always)]
    pub const fn outermost(thread_count: u32) -> Self {
        Self(Self::IN_REGION | thread_count as u16)
    }

    /// The state in a region that a thread in this state runs by itself.
    #[inline(always)]
    pub fn enter_serialized(self) -> Self {
        if self.is_outside() {
            Self::SERIALIZED
        } else {
            Self(self.0 | Self::NESTED)
        }
    }

    #[inline(always)]
    pub fn is_outside(self) -> bool {
        self.0 & Self::IN_REGION == 0
    }

    #[inline(always)]
    pub fn is_nested(self) -> bool {
        self.0 & Self::NESTED != 0
    }

    /// The threads that the outermost region requested, or 0 in a [`Self::VARIABLE_TEAM`].
    #[inline(always)]
    pub fn thread_request(self) -> u32 {
        (self.0 & Self::THREAD_REQUEST).into()
    }

    #[inline(always)]
    pub fn with_thread_request(self, thread_count: u32) -> Self {
        Self(self.0 & !Self::THREAD_REQUEST | thread_count as u16 & Self::THREAD_REQUEST)
    }
}

/// What the generated code passes back to the runtime as the "global thread number".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ThreadContext(u32);

impl ThreadContext {
    /// A worker of a generic kernel, whose region state is in shared memory. OpenMPOpt's state
    /// machine also takes this for a thread number, and serves regions with the low numbers.
    pub const WORKER: Self = Self(0);

    #[inline(always)]
    pub fn new(kernel_flags: KernelFlags, region_state: RegionState) -> Self {
        Self(kernel_flags.bits() | u32::from(region_state.0))
    }

    #[inline(always)]
    pub fn kernel_flags(self) -> KernelFlags {
        KernelFlags::from_bits_truncate(self.0)
    }

    /// `None` in [`Self::WORKER`]: no region state is all zeros.
    #[inline(always)]
    pub fn region_state(self) -> Option<RegionState> {
        (self.0 as u16 != 0).then_some(RegionState(self.0 as u16))
    }

    #[inline(always)]
    pub fn into_raw(self) -> i32 {
        self.0 as i32
    }
}

/// The constant for which a function is specialized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownContext {
    pub kernel_flags: KernelFlags,
    pub region_state: RegionState,
    pub features: Features,
}

impl KnownContext {
    /// How many times larger the data-sharing stack's arena is than in unspecialized code, with which
    /// it must agree if that may run. The larger arena keeps tasks out of the heap.
    #[inline(always)]
    pub fn get_arena_scale(self) -> u32 {
        1 + u32::from(
            self.features & (Features::TASKS | Features::STATE_IN_MEMORY) == Features::TASKS,
        )
    }

    /// Never zero, which stands for an unknown context.
    #[inline(always)]
    pub fn encode(self) -> u64 {
        let context = ThreadContext::new(self.kernel_flags, self.region_state);
        u64::from(self.features.bits()) << 32 | u64::from(context.0)
    }

    #[inline(always)]
    pub fn decode(bits: u64) -> Option<Self> {
        let context = ThreadContext(bits as u32);
        Some(Self {
            kernel_flags: context.kernel_flags(),
            region_state: context.region_state()?,
            features: Features::from_bits_truncate((bits >> 32) as u32),
        })
    }
}

/// The size of the thread-private memory that lasts from a region's beginning to its end. Its
/// first four bytes are the region's [`ThreadContext`].
pub const REGION_FRAME_BYTES: usize = 48;
