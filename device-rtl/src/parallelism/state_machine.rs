//! Generic kernels: a main thread runs the serial code, and dispatches each region to the workers.
//!
//! It synchronizes with all the workers at two block barriers for each region: one after it has
//! published the work function, and one when they have finished.

use core::ffi::c_void;
use core::mem::transmute;
use core::ptr::{NonNull, null_mut};

use crate::allocator::stack;
use crate::arch::{Backend, Target};
use crate::icv::{Tables, TaskState};
use crate::mapping::shared::Shared;
use crate::mapping::state::{self, Features, RegionState, ThreadContext};
use crate::{mapping, shared};

/// A region's captured variable: a pointer, or a scalar's bits.
pub type Capture = *mut c_void;

/// The captures of a region that has more go on the main thread's data-sharing stack.
const ARGUMENT_BUFFER_LENGTH: usize = 32;

shared! {
    /// The main thread writes these before the first barrier, and workers read them after it.
    /// This one names the region's wrapper, and is null when the kernel ends.
    static WORK_FUNCTION: Shared<*mut c_void>;
    static TEAM_SIZE: Shared<u32>;
    static PARENT_TASK: Shared<TaskState>;
    static PARENT_TABLES: Shared<Tables>;
    static CAPTURES: Shared<*mut Capture>;
    /// The size of captures that are not in the buffer. Only the main thread reads it.
    static PUSHED_BYTES: Shared<usize>;
    static ARGUMENT_BUFFER: Shared<[Capture; ARGUMENT_BUFFER_LENGTH]>;
}

/// No worker reads this value. Without it OpenMPOpt, before it has found the main thread's stores,
/// takes the work function to be undefined and the workers' loop to be unreachable.
#[inline(always)]
pub fn initialize() {
    WORK_FUNCTION.set(null_mut());
}

/// The main thread allocates `count` captures, which workers can read.
#[inline(always)]
pub fn begin_sharing(count: usize) -> *mut Capture {
    let buffer = if count <= ARGUMENT_BUFFER_LENGTH {
        ARGUMENT_BUFFER.as_ptr().cast()
    } else {
        let bytes = count * size_of::<Capture>();
        PUSHED_BYTES.set(bytes);
        stack::push(bytes).as_ptr().cast()
    };
    CAPTURES.set(buffer);
    buffer
}

/// # Safety
/// The caller has called [`begin_sharing`], and no thread reads the captures again.
#[inline(always)]
pub unsafe fn end_sharing() {
    // SAFETY: `begin_sharing` stored it.
    let buffer = unsafe { CAPTURES.get() };
    if buffer != ARGUMENT_BUFFER.as_ptr().cast() {
        // SAFETY: `begin_sharing` pushed it, and its readers have finished.
        unsafe { stack::pop(NonNull::new_unchecked(buffer).cast(), PUSHED_BYTES.get()) }
    }
}

/// # Safety
/// The main thread's [`begin_sharing`] happens before this call.
#[inline(always)]
pub unsafe fn get_shared_captures() -> *mut Capture {
    // SAFETY: `begin_sharing` stored it.
    unsafe { CAPTURES.get() }
}

/// The main thread calls this, and after a barrier the region's threads call [`inherit_task_state`].
#[inline(always)]
pub fn publish_task_state() {
    if state::may_use(Features::ICV_SETTERS) {
        PARENT_TASK.set(TaskState::capture());
        PARENT_TABLES.set(Tables::capture());
    }
}

/// # Safety
/// A barrier separates this call from the main thread's [`publish_task_state`].
#[inline(always)]
pub unsafe fn inherit_task_state() {
    if state::may_use(Features::ICV_SETTERS) {
        // SAFETY: `publish_task_state` stored both.
        unsafe {
            PARENT_TABLES.get().adopt();
            PARENT_TASK.get().for_implicit_task().install();
        }
    }
}

/// The main thread has the first `team_size` workers run `work_function`, and waits for them.
///
/// # Safety
/// `captures` points to `count` captures.
#[inline(always)]
pub unsafe fn run_region(
    work_function: NonNull<c_void>,
    team_size: u32,
    captures: *const Capture,
    count: usize,
) {
    let buffer = begin_sharing(count);
    for index in 0..count {
        // SAFETY: both arrays have `count` entries.
        unsafe { buffer.add(index).write(captures.add(index).read()) };
    }
    WORK_FUNCTION.set(work_function.as_ptr());
    TEAM_SIZE.set(team_size);
    publish_task_state();
    Target::block_barrier();
    Target::block_barrier();
    if count > ARGUMENT_BUFFER_LENGTH {
        // SAFETY: the workers finished with the captures before the second barrier.
        unsafe { end_sharing() };
    }
}

#[inline(always)]
pub fn terminate_workers() {
    if mapping::get_worker_count() > 0 {
        WORK_FUNCTION.set(null_mut());
        Target::block_barrier();
    }
}

/// Returns the work function, and whether the caller is in the region's team.
///
/// # Safety
/// The caller is a worker that has passed the first barrier, and not the second.
#[inline(always)]
pub unsafe fn fetch_work() -> (*mut c_void, bool) {
    // SAFETY: the main thread stored it before the barrier.
    let work_function = unsafe { WORK_FUNCTION.get() };
    if work_function.is_null() {
        return (work_function, false);
    }
    // SAFETY: `run_region` stored it with the work function.
    let team_size = unsafe { TEAM_SIZE.get() };
    state::set_variable_team_size(team_size);
    state::set_region_state(RegionState::outermost(team_size));
    // SAFETY: `run_region` published the state before the barrier.
    unsafe { inherit_task_state() };
    (work_function, mapping::get_thread_id() < team_size)
}

/// The steps of [`run_worker_loop`], which go through C exports.
pub trait WorkerCalls {
    fn wait_at_barrier();
    /// Stores the work function that [`fetch_work`] returns, and returns whether the caller runs it.
    fn fetch_work(work_function: &mut *mut c_void) -> bool;
    fn end_work();
}

/// Runs each region that the main thread publishes, until the kernel ends.
///
/// # Safety
/// The caller is a worker, and `Calls::fetch_work` stores null or a region's wrapper.
#[inline(always)]
pub unsafe fn run_worker_loop<Calls: WorkerCalls>() {
    type Wrapper = unsafe extern "C" fn(u16, ThreadContext);
    loop {
        Calls::wait_at_barrier();
        let mut work_function = null_mut();
        let is_member = Calls::fetch_work(&mut work_function);
        if work_function.is_null() {
            return;
        }
        if is_member {
            // SAFETY: `work_function` is the wrapper that the main thread published.
            unsafe { transmute::<*mut c_void, Wrapper>(work_function)(0, ThreadContext::WORKER) };
            Calls::end_work();
        }
        Calls::wait_at_barrier();
    }
}
