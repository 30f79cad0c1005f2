//! Tasks, their waits and their reductions.

use core::ffi::c_void;

use crate::arch::annotations;
use crate::mapping::state::{self, ThreadContext};
use crate::parallelism::task::detached::{self, Dependence, IncompleteTask};
use crate::parallelism::task::taskloop::{self, Division, DuplicateCallback};
use crate::parallelism::task::{Options, TaskEntry, TaskRef};
use ompdevice_abi::kernel::Ident;

/// # Safety
/// `list` holds `count` items, which outlive the result.
#[inline(always)]
unsafe fn make_dependence_slice<'a>(list: *const Dependence, count: i32) -> &'a [Dependence] {
    // An empty list may be null.
    if count > 0 {
        // SAFETY: the caller guarantees the same preconditions.
        unsafe { core::slice::from_raw_parts(list, count as usize) }
    } else {
        &[]
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_task_alloc(
    _loc: *const Ident,
    _gtid: ThreadContext,
    flags: u32,
    task_bytes: usize,
    shared_bytes: usize,
    entry: TaskEntry,
) -> TaskRef {
    annotations::inline_always();
    TaskRef::allocate(
        Options::from_bits_truncate(flags),
        task_bytes,
        shared_bytes,
        entry,
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_task(_loc: *const Ident, gtid: ThreadContext, task: TaskRef) -> i32 {
    annotations::inline_always();
    task.submit(gtid, &[]);
    0
}

/// # Safety
/// `list` holds `count` items. The second list is always empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_task_with_deps(
    _loc: *const Ident,
    gtid: ThreadContext,
    task: TaskRef,
    count: i32,
    list: *const Dependence,
    _unaliased_count: i32,
    _unaliased: *const Dependence,
) -> i32 {
    annotations::inline_always();
    // SAFETY: the caller guarantees the same preconditions.
    task.submit(gtid, unsafe { make_dependence_slice(list, count) });
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_task_begin_if0(
    _loc: *const Ident,
    _gtid: ThreadContext,
    task: TaskRef,
) {
    task.begin_undeferred();
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_task_complete_if0(
    _loc: *const Ident,
    gtid: ThreadContext,
    task: TaskRef,
) {
    task.end_undeferred(gtid);
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_taskwait(_loc: *const Ident, gtid: ThreadContext) -> i32 {
    if detached::has_detached_tasks() {
        detached::wait_for_children(gtid);
    }
    0
}

/// # Safety
/// `list` holds `count` items. The second list is always empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_wait_deps(
    _loc: *const Ident,
    gtid: ThreadContext,
    count: i32,
    list: *const Dependence,
    _unaliased_count: i32,
    _unaliased: *const Dependence,
) {
    if detached::has_detached_tasks() {
        // SAFETY: the caller guarantees the same preconditions.
        detached::wait_for_dependences(gtid, unsafe { make_dependence_slice(list, count) });
    }
}

/// With `nowait`, this is an empty task that has the dependences.
///
/// # Safety
/// As for [`__kmpc_omp_wait_deps`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_taskwait_deps_51(
    loc: *const Ident,
    gtid: ThreadContext,
    count: i32,
    list: *const Dependence,
    unaliased_count: i32,
    unaliased: *const Dependence,
    nowait: i32,
) {
    extern "C" fn run_empty_task(
        _gtid: ThreadContext,
        _task: *mut crate::parallelism::task::Task,
    ) -> i32 {
        0
    }
    // SAFETY: the caller guarantees the same preconditions.
    unsafe {
        if nowait == 0 {
            __kmpc_omp_wait_deps(loc, gtid, count, list, unaliased_count, unaliased);
        } else if detached::has_detached_tasks() {
            let empty = TaskRef::allocate(
                Options::TIED,
                size_of::<crate::parallelism::task::Task>(),
                0,
                run_empty_task,
            );
            empty.submit(gtid, make_dependence_slice(list, count));
        }
    }
}

/// No other task is ready to run.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_taskyield(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _part: i32,
) -> i32 {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_taskgroup(_loc: *const Ident, _gtid: ThreadContext) {
    if detached::has_detached_tasks() {
        detached::begin_group();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_taskgroup(_loc: *const Ident, gtid: ThreadContext) {
    if detached::has_detached_tasks() {
        detached::end_group(gtid);
    }
}

/// `schedule` is 0 for no clause, 1 for `grainsize` and 2 for `num_tasks`.
///
/// # Safety
/// `lower` and `upper` point into `pattern`, and `duplicate` is the compiler's callback for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_taskloop_5(
    _loc: *const Ident,
    gtid: ThreadContext,
    pattern: TaskRef,
    _if_clause: i32,
    lower: *mut u64,
    upper: *mut u64,
    step: i64,
    _no_group: i32,
    schedule: i32,
    value: u64,
    strict: i32,
    duplicate: DuplicateCallback,
) {
    annotations::inline_always();
    let division = match (schedule, strict) {
        (1, 0) => Division::Grainsize(value),
        (1, _) => Division::StrictGrainsize(value),
        (2, _) => Division::Tasks(value),
        _ => Division::Unspecified,
    };
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { taskloop::run(gtid, pattern, (lower, upper), step, division, duplicate) }
}

/// # Safety
/// As for [`__kmpc_taskloop_5`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_taskloop(
    loc: *const Ident,
    gtid: ThreadContext,
    pattern: TaskRef,
    if_clause: i32,
    lower: *mut u64,
    upper: *mut u64,
    step: i64,
    no_group: i32,
    schedule: i32,
    value: u64,
    duplicate: DuplicateCallback,
) {
    annotations::inline_always();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe {
        __kmpc_taskloop_5(
            loc, gtid, pattern, if_clause, lower, upper, step, no_group, schedule, value, 0,
            duplicate,
        )
    }
}

/// Returns the event handle of a `detach` clause.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_task_allow_completion_event(
    _loc: *const Ident,
    _gtid: ThreadContext,
    task: TaskRef,
) -> *const IncompleteTask {
    detached::detach(task)
}

/// # Safety
/// `event` came from a `detach` clause, and has not been fulfilled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_fulfill_event(event: usize) {
    // SAFETY: the caller guarantees the same preconditions.
    unsafe {
        detached::fulfill_event(
            state::get_thread_context(),
            core::ptr::with_exposed_provenance(event),
        )
    }
}

/// A task runs where it is created, so a hint of where else changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_reg_task_with_affinity(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _task: TaskRef,
    _count: i32,
    _list: *const c_void,
) -> i32 {
    0
}

/// A group's tasks all run in one thread, one at a time, so they reduce into the variables
/// themselves. There are no copies to set up, and the handle returned is never read.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_taskred_init(
    _gtid: ThreadContext,
    _count: i32,
    items: *mut c_void,
) -> *mut c_void {
    items
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_taskred_modifier_init(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _is_worksharing: i32,
    _count: i32,
    items: *mut c_void,
) -> *mut c_void {
    items
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_task_reduction_get_th_data(
    _gtid: ThreadContext,
    _group: *mut c_void,
    variable: *mut c_void,
) -> *mut c_void {
    variable
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_task_reduction_modifier_fini(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _is_worksharing: i32,
) {
}
