//! Parallel regions.
//!
//! A region is `if !dispatch() { frame = begin(); if frame.is_member() { body }; frame.end() }`.
//! The passes emit that sequence around a direct call, and `__kmpc_parallel_60` around an indirect one.

use core::ffi::c_void;
use core::ptr::NonNull;

use ompdevice_abi::context::REGION_FRAME_BYTES;

use super::state_machine::{self, Capture};
use crate::arch::environment::WHOLE_PROGRAM;
use crate::arch::{Backend, MAX_THREADS, Target};
use crate::icv::{self, TaskState};
use crate::mapping;
use crate::mapping::state::{self, Features, KernelFlags, RegionState, ThreadContext};
use crate::rpc::debug;

/// What a region's `if` and `num_threads` clauses request.
#[derive(Clone, Copy)]
pub struct Clauses {
    /// At least 1.
    thread_count: Option<u32>,
}

impl Clauses {
    #[inline(always)]
    fn warn_if_above(self, available_count: u32) {
        debug::warn_if(
            || self.thread_count.is_some_and(|count| count > available_count),
            c"the team is smaller than num_threads requests: raise thread_limit, in a generic kernel to a warp above it",
        );
    }

    /// `num_threads` is not positive if there is no such clause.
    #[inline(always)]
    pub fn new(if_clause: bool, num_threads: i32) -> Self {
        let thread_count = (num_threads > 0).then_some(num_threads as u32);
        Self {
            thread_count: if if_clause { thread_count } else { Some(1) },
        }
    }

    /// The size of an outermost region's team, given the task's ICVs and at most `limit` threads.
    #[inline(always)]
    fn get_team_size(self, settings: icv::Settings, limit: u32) -> u32 {
        if state::must_serialize_for_locks() || !settings.allows_active_region() {
            return 1;
        }
        self.thread_count
            .or(settings.get_thread_count())
            .unwrap_or(limit)
            .min(limit)
    }
}

/// What a thread keeps from a region's beginning to its end.
#[repr(C)]
pub struct RegionFrame {
    /// The region's function reads this as its global thread number.
    pub context: ThreadContext,
    is_member: bool,
    joins_block: bool,
    outer_state: RegionState,
    outer_level: u16,
    outer_task: TaskState,
}
static_assertions::const_assert!(size_of::<RegionFrame>() <= REGION_FRAME_BYTES);
static_assertions::const_assert!(align_of::<RegionFrame>() <= 8);

/// Has the workers run the region, if the caller is a generic kernel's main thread and the team has
/// several threads. Returns whether they did.
///
/// # Safety
/// `wrapper` is the compiler's for a region whose `capture_count` captures are at `captures`.
#[inline(always)]
pub unsafe fn dispatch(
    context: ThreadContext,
    clauses: Clauses,
    wrapper: NonNull<c_void>,
    captures: *const Capture,
    capture_count: usize,
) -> bool {
    let (flags, outer_state) = state::resolve_context(context);
    // OpenMPOpt does not look for regions in tasks, so its state machine may not know this one.
    if flags.contains(KernelFlags::SPMD)
        || !outer_state.is_outside()
        || flags.contains(KernelFlags::CUSTOM_STATE_MACHINE) && icv::get_task_flags().is_explicit()
    {
        return false;
    }
    let size = clauses.get_team_size(icv::get_settings(), mapping::get_worker_count());
    clauses.warn_if_above(mapping::get_worker_count().max(1));
    if size > 1 {
        debug::trace(c"a parallel region starts on the workers");
        // SAFETY: the caller guarantees the same preconditions.
        unsafe { state_machine::run_region(wrapper, size, captures, capture_count) };
    }
    size > 1
}

impl RegionFrame {
    /// Begins a region on the threads that reach it: the block of an unguarded SPMD kernel, or else
    /// one thread.
    #[inline(always)]
    pub fn begin(context: ThreadContext, clauses: Clauses) -> Self {
        let (flags, outer_state) = state::resolve_context(context);
        if outer_state.is_outside()
            && flags & (KernelFlags::SPMD | KernelFlags::GUARDED) == KernelFlags::SPMD
        {
            Target::aligned_block_barrier();
            if !WHOLE_PROGRAM.get() {
                // Without LTO the optimizer forgets the flags at each barrier.
                state::set_kernel_flags(flags);
            }
            let size = clauses.get_team_size(icv::Settings::DEFAULT, MAX_THREADS as u32);
            return Self {
                joins_block: true,
                ..Self::enter_team(flags, RegionState::outermost(size), TaskState::INITIAL)
            };
        }
        debug::warn_if(
            || !outer_state.is_outside() && clauses.thread_count.is_some_and(|count| count > 1),
            c"a nested parallel region has one thread, whatever num_threads requests",
        );
        debug::trace(c"a parallel region starts");
        let (outer_task, outer_level) = (TaskState::capture(), state::get_level(outer_state));
        let inner_state = outer_state.enter_serialized();
        icv::set_task_flags(outer_task.for_implicit_task().flags);
        state::set_nested_level(outer_level + 1);
        state::set_region_state(inner_state);
        Self {
            context: ThreadContext::new(flags, inner_state),
            is_member: true,
            joins_block: false,
            outer_state,
            outer_level,
            outer_task,
        }
    }

    /// All threads of a guarded kernel call this, in the region's own known context. The passes have
    /// placed the barriers before and after the region.
    #[inline(always)]
    pub fn begin_in_guarded_kernel(clauses: Clauses) -> Self {
        let outer_task = TaskState::capture();
        let mut settings = icv::Settings::DEFAULT;
        if state::may_use(Features::INHERITED_ICVS) {
            if mapping::get_thread_id() == 0 {
                state_machine::publish_task_state();
            }
            Target::aligned_block_barrier();
            // SAFETY: thread 0 published the state before the barrier.
            unsafe { state_machine::inherit_task_state() };
            settings = icv::get_settings();
        }
        if mapping::get_thread_id() == 0 {
            clauses.warn_if_above(mapping::get_block_size());
        }
        let mut inner_state = RegionState::FULL_TEAM;
        if state::get_known_context()
            .is_some_and(|known| known.region_state == RegionState::VARIABLE_TEAM)
        {
            let size = clauses.get_team_size(settings, MAX_THREADS as u32);
            state::set_variable_team_size(size);
            inner_state = RegionState::outermost(size);
        }
        Self::enter_team(state::get_kernel_flags(), inner_state, outer_task)
    }

    #[inline(always)]
    fn enter_team(flags: KernelFlags, inner_state: RegionState, outer_task: TaskState) -> Self {
        state::set_region_state(inner_state);
        if mapping::get_thread_id() == 0 {
            debug::trace(c"a parallel region starts");
        }
        Self {
            context: ThreadContext::new(flags, inner_state),
            is_member: state::fills_block(inner_state)
                || mapping::get_thread_id() < inner_state.thread_request(),
            joins_block: false,
            outer_state: RegionState::OUTSIDE,
            outer_level: 0,
            outer_task,
        }
    }

    /// Whether the caller is in the region's team, and so runs its body.
    #[inline(always)]
    pub fn is_member(&self) -> bool {
        self.is_member
    }

    /// Each thread that began the region calls this, in the context that is around the region.
    #[inline(always)]
    pub fn end(&self) {
        state::set_region_state(self.outer_state);
        self.outer_task.install();
        if self.outer_state.is_nested() {
            state::set_nested_level(self.outer_level);
        }
        if state::get_known_context().is_none() && self.joins_block {
            Target::aligned_block_barrier();
        }
    }
}
