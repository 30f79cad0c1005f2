//! Parallel regions, and the variables that their threads share.

use core::ffi::c_void;
use core::ptr::NonNull;

use super::invoke::__kmpc_invoke;
use crate::allocator::heap;
use crate::allocator::stack;
use crate::arch::annotations;
use crate::mapping::state;
use crate::mapping::state::ThreadContext;
use crate::parallelism::region::{self, Clauses, RegionFrame};
use crate::parallelism::state_machine::{self, Capture};
use crate::workshare::distribute;
use ompdevice_abi::kernel::Ident;

/// `num_threads` is -1 when there is no clause.
///
/// # Safety
/// `function` and `wrapper` are the compiler's for one region, with its `count` captures.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_parallel_60(
    _loc: *const Ident,
    gtid: ThreadContext,
    if_clause: i32,
    num_threads: i32,
    _proc_bind: i32,
    function: *mut c_void,
    wrapper: *mut c_void,
    captures: *mut Capture,
    count: usize,
    _strict: i32,
) {
    annotations::inline_always();
    annotations::in_parallel_member();
    let clauses = Clauses::new(if_clause != 0, num_threads);
    // SAFETY: the caller guarantees the validity of the functions and the captures.
    unsafe {
        // Without a wrapper, as from flang, the captures point into the caller's private stack.
        if let Some(wrapper) = NonNull::new(wrapper)
            && region::dispatch(gtid, clauses, wrapper, captures, count)
        {
            return;
        }
        let frame = RegionFrame::begin(gtid, clauses);
        if frame.is_member() {
            __kmpc_invoke(function, &mut { frame.context }, &mut 0, captures, count);
            annotations::end_inline_at_any_size();
        }
        frame.end();
    }
}

/// For the passes: has the workers run a region if they can, and returns whether they did.
///
/// # Safety
/// As for [`__kmpc_parallel_60`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_dispatch_region(
    gtid: ThreadContext,
    if_clause: i32,
    num_threads: i32,
    wrapper: NonNull<c_void>,
    captures: *const Capture,
    count: usize,
) -> bool {
    annotations::inline_always();
    annotations::in_parallel_member();
    let clauses = Clauses::new(if_clause != 0, num_threads);
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { region::dispatch(gtid, clauses, wrapper, captures, count) }
}

/// For the passes: fills `frame`, and returns whether the caller runs the region's body.
///
/// # Safety
/// `frame` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_begin_region(
    frame: *mut RegionFrame,
    gtid: ThreadContext,
    if_clause: i32,
    num_threads: i32,
) -> bool {
    annotations::inline_always();
    annotations::in_parallel_member();
    // SAFETY: the frame is valid.
    unsafe {
        frame.write(RegionFrame::begin(
            gtid,
            Clauses::new(if_clause != 0, num_threads),
        ));
        (*frame).is_member()
    }
}

/// The same for a region that all threads of a guarded kernel reach.
///
/// # Safety
/// `frame` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_begin_team_region(
    frame: *mut RegionFrame,
    _gtid: ThreadContext,
    if_clause: i32,
    num_threads: i32,
) -> bool {
    annotations::inline_always();
    annotations::in_parallel_member();
    // SAFETY: the frame is valid.
    unsafe {
        frame.write(RegionFrame::begin_in_guarded_kernel(Clauses::new(
            if_clause != 0,
            num_threads,
        )));
        (*frame).is_member()
    }
}

/// # Safety
/// This thread filled `frame` when it began the region.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_end_region(frame: *const RegionFrame) {
    annotations::inline_always();
    annotations::in_parallel_member();
    // SAFETY: the frame is valid.
    unsafe { (*frame).end() }
}

/// For the passes: frees `old` unless it is null, and allocates `bytes` unless that is zero.
///
/// # Safety
/// `old` is null or an earlier result, which no thread uses again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_reallocate_team_variable(
    old: Option<NonNull<u8>>,
    bytes: usize,
) -> Option<NonNull<u8>> {
    annotations::in_parallel_member();
    if let Some(old) = old {
        // SAFETY: the block came from the heap, and is not used again.
        unsafe { heap::release(old) };
    }
    (bytes != 0).then(|| heap::allocate_or_abort(bytes))
}

/// A region that all threads of an SPMD kernel encounter. No compiler emits this.
///
/// # Safety
/// As for [`__kmpc_parallel_60`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_parallel_spmd(
    loc: *const Ident,
    num_threads: i32,
    function: *mut c_void,
    captures: *mut Capture,
    count: usize,
) {
    let (gtid, wrapper) = (state::get_thread_context(), core::ptr::null_mut());
    // SAFETY: the caller guarantees the same preconditions.
    unsafe {
        __kmpc_parallel_60(
            loc,
            gtid,
            1,
            num_threads,
            -1,
            function,
            wrapper,
            captures,
            count,
            0,
        )
    }
}

/// Threads are not bound to places.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_push_proc_bind(_loc: *const Ident, _gtid: ThreadContext, _policy: i32) {}

/// The host has already launched the teams.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_push_num_teams(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _teams: i32,
    _thread_limit: i32,
) {
}

/// # Safety
/// `captures` is writable, and the caller is a worker in a region.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_get_shared_variables(captures: *mut *mut Capture) {
    annotations::inline_always();
    // SAFETY: the slot is valid.
    unsafe { *captures = state_machine::get_shared_captures() };
}

/// # Safety
/// `captures` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_begin_sharing_variables(captures: *mut *mut Capture, count: usize) {
    // SAFETY: the slot is valid.
    unsafe { *captures = state_machine::begin_sharing(count) };
}

/// # Safety
/// The caller has called [`__kmpc_begin_sharing_variables`], and no thread reads the captures again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_end_sharing_variables() {
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { state_machine::end_sharing() }
}

/// Allocates a globalized variable, whose address may escape to another thread. Never null.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_alloc_shared(bytes: usize) -> *mut c_void {
    annotations::inline_after_openmp_opt();
    distribute::record_globalized_variable();
    stack::push_globalized(bytes).as_ptr().cast()
}

/// # Safety
/// This thread got `local` from [`__kmpc_alloc_shared`] for `bytes`, and no thread uses it again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_free_shared(local: *mut c_void, bytes: usize) {
    annotations::inline_after_openmp_opt();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { stack::pop_globalized(NonNull::new_unchecked(local).cast(), bytes) }
}
