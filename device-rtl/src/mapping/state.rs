//! The kind of kernel that is running, and the parallel region that a thread is in.
//!
//! In code that the passes have specialized, both are constants. Other code reads them from shared
//! memory, or from the "global thread number" that the generated code passes back to the runtime.

pub use ompdevice_abi::context::{Features, KernelFlags, KnownContext, RegionState, ThreadContext};

use super::grid::{get_block_size, get_thread_id};
use super::shared::{FoldableShared, PerThread, SingleInitShared};
use crate::arch::environment::LinkConstant;
use crate::arch::{Backend, MAX_THREADS, Target};
use crate::shared;

shared! {
    /// Each thread sets these two on entry, and its region state again around each region.
    static KERNEL_FLAGS: FoldableShared<u32>;
    static REGION_STATE: PerThread<RegionState>;
    /// The size of a [`RegionState::VARIABLE_TEAM`]. Each of its threads sets it.
    static VARIABLE_TEAM_SIZE: SingleInitShared<u32>;
    /// A thread's nesting level. Valid only while its region is nested.
    static NESTED_LEVEL: PerThread<u16>;
}

/// The passes substitute another constant in each function that they specialize.
#[cfg_attr(gpu, unsafe(export_name = "__ompdevice_known_context"))]
static KNOWN_CONTEXT: LinkConstant<u64> = LinkConstant::with_default(0);

// Each is true if the link has taken the archive member that it is named after.
#[cfg_attr(gpu, unsafe(export_name = "__ompdevice_links_locks"))]
static LINKS_LOCKS: LinkConstant<bool> = LinkConstant::with_default(false);
#[cfg_attr(gpu, unsafe(export_name = "__ompdevice_links_ordered"))]
static LINKS_ORDERED: LinkConstant<bool> = LinkConstant::with_default(false);

#[inline(always)]
pub fn get_known_context() -> Option<KnownContext> {
    KnownContext::decode(KNOWN_CONTEXT.get())
}

/// Whether the kernel may use any of `features`, and so has their state.
#[inline(always)]
pub fn may_use(features: Features) -> bool {
    get_known_context().is_none_or(|known| known.features.intersects(features))
}

/// Lanes in lock step cannot wait for each other's locks, so their teams then have one thread.
#[inline(always)]
pub fn must_serialize_for_locks() -> bool {
    Target::LOCK_STEP && may_reach(Features::LOCKS, &LINKS_LOCKS)
}

#[inline(always)]
pub fn may_reach_ordered() -> bool {
    may_reach(Features::ORDERED, &LINKS_ORDERED)
}

#[inline(always)]
fn may_reach(feature: Features, is_linked: &'static LinkConstant<bool>) -> bool {
    get_known_context().map_or_else(|| is_linked.get(), |known| known.features.contains(feature))
}

#[inline(always)]
pub fn get_kernel_flags() -> KernelFlags {
    get_known_context().map_or_else(
        || KernelFlags::from_bits_retain(KERNEL_FLAGS.get()),
        |known| known.kernel_flags,
    )
}

#[inline(always)]
pub fn set_kernel_flags(flags: KernelFlags) {
    if may_use(Features::STATE_IN_MEMORY) {
        KERNEL_FLAGS.set(flags.bits());
    }
}

/// Never a [`RegionState::VARIABLE_TEAM`]: the result holds the team's size.
#[inline(always)]
pub fn get_region_state() -> RegionState {
    match get_known_context().map(|known| known.region_state) {
        Some(state) if state.thread_request() == 0 => {
            state.with_thread_request(VARIABLE_TEAM_SIZE.get())
        }
        Some(state) => state,
        None => REGION_STATE.get(),
    }
}

#[inline(always)]
pub fn set_region_state(state: RegionState) {
    if may_use(Features::STATE_IN_MEMORY) {
        REGION_STATE.set(state);
    }
}

/// Each thread that enters a region whose size is not constant calls this, with the same `size`.
#[inline(always)]
pub fn set_variable_team_size(size: u32) {
    if get_known_context().is_some() {
        VARIABLE_TEAM_SIZE.set(size);
    }
}

#[inline(always)]
pub fn get_thread_context() -> ThreadContext {
    ThreadContext::new(get_kernel_flags(), get_region_state())
}

/// The kernel's flags and the region state, given what the generated code has passed back.
#[inline(always)]
pub fn resolve_context(context: ThreadContext) -> (KernelFlags, RegionState) {
    match (get_known_context(), context.region_state()) {
        (None, Some(state)) => (context.kernel_flags(), state),
        (None, None) => (context.kernel_flags(), get_region_state()),
        (Some(known), _) => (known.kernel_flags, get_region_state()),
    }
}

/// The number of regions around a thread whose region state is `state`.
#[inline(always)]
pub fn get_level(state: RegionState) -> u16 {
    if state.is_nested() && may_use(Features::LEVEL_QUERIES) {
        NESTED_LEVEL.get()
    } else {
        (!state.is_outside()).into()
    }
}

#[inline(always)]
pub fn set_nested_level(level: u16) {
    if may_use(Features::LEVEL_QUERIES) {
        NESTED_LEVEL.set(level);
    }
}

/// Whether the outermost region has the whole block. A constant unless it has `num_threads`.
#[inline(always)]
pub fn fills_block(state: RegionState) -> bool {
    state.thread_request() == MAX_THREADS as u32 || state.thread_request() >= get_block_size()
}

#[inline(always)]
pub fn get_outermost_team_size(state: RegionState) -> u32 {
    if fills_block(state) {
        get_block_size()
    } else {
        state.thread_request()
    }
}

/// A team is the block's first threads, or else one thread anywhere in the block.
#[inline(always)]
pub fn get_outermost_thread_num(state: RegionState) -> u32 {
    if state.thread_request() > 1 {
        get_thread_id()
    } else {
        0
    }
}
