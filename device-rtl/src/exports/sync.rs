//! Barriers, `single`, `masked`, `critical`, `flush`, cancellation and `error`.

use core::ffi::{CStr, c_char, c_void};
use core::sync::atomic::Ordering::SeqCst;

use crate::arch::warp::Lanes;
use crate::arch::{Backend, Scope, Target, annotations};
use crate::mapping::state::ThreadContext;
use crate::rpc::report;
use crate::synchronization::copyprivate::{self, CopyCallback};
use crate::synchronization::critical;
use crate::synchronization::team::Team;
use ompdevice_abi::kernel::Ident;

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_barrier(_loc: *const Ident, gtid: ThreadContext) {
    annotations::inline_always();
    Team::from_context(gtid).barrier();
}

/// Returns 0: `cancel-var` is false on the device.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_cancel_barrier(loc: *const Ident, gtid: ThreadContext) -> i32 {
    annotations::inline_always();
    __kmpc_barrier(loc, gtid);
    0
}

/// Returns 0: with `cancel-var` false, OpenMP ignores the construct.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_cancel(_loc: *const Ident, _gtid: ThreadContext, _kind: i32) -> i32 {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_cancellationpoint(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _kind: i32,
) -> i32 {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_masked(_loc: *const Ident, gtid: ThreadContext, filter: i32) -> i32 {
    annotations::inline_always();
    (Team::from_context(gtid).thread_num == filter as u32).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_master(loc: *const Ident, gtid: ThreadContext) -> i32 {
    annotations::inline_always();
    __kmpc_masked(loc, gtid, 0)
}

/// Always the team's first thread, which needs no agreement.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_single(loc: *const Ident, gtid: ThreadContext) -> i32 {
    annotations::inline_always();
    __kmpc_masked(loc, gtid, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_masked(_loc: *const Ident, _gtid: ThreadContext) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_master(_loc: *const Ident, _gtid: ThreadContext) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_single(_loc: *const Ident, _gtid: ThreadContext) {}

/// # Safety
/// The whole team calls, and `copy` is the compiler's callback for `list`, of `list_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_copyprivate(
    _loc: *const Ident,
    gtid: ThreadContext,
    list_bytes: usize,
    list: *mut *mut c_void,
    copy: CopyCallback,
    is_source: i32,
) {
    annotations::inline_always();
    let count = list_bytes / size_of::<*mut c_void>();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { copyprivate::broadcast(Team::from_context(gtid), list, count, copy, is_source != 0) }
}

/// Starts clang's loop around a `critical`: each of the lanes returned must enter it, one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_warp_active_thread_mask() -> u64 {
    annotations::inline_always();
    critical::begin_serialization().0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_syncwarp(lanes: u64) {
    Lanes(lanes).sync();
}

/// # Safety
/// `name` is the construct's 32 bytes of global memory, which start as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_critical(_loc: *const Ident, _gtid: ThreadContext, name: *mut i32) {
    annotations::inline_always();
    // SAFETY: that is an unlocked lock, and it lives as long as the program.
    critical::enter(unsafe { &*name.cast() });
}

/// # Safety
/// As for [`__kmpc_critical`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_critical_with_hint(
    loc: *const Ident,
    gtid: ThreadContext,
    name: *mut i32,
    _hint: u32,
) {
    annotations::inline_always();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { __kmpc_critical(loc, gtid, name) }
}

/// # Safety
/// The caller is in the critical region `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_end_critical(
    _loc: *const Ident,
    _gtid: ThreadContext,
    name: *mut i32,
) {
    annotations::inline_always();
    // SAFETY: it is the lock that the caller holds.
    critical::leave(unsafe { &*name.cast() });
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_flush(_loc: *const Ident) {
    Target::fence(SeqCst, Scope::Device);
}

/// `severity` is 1 for a warning, and 2 for an error that aborts the kernel.
///
/// # Safety
/// `message` is null or ends in NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_error(_loc: *const Ident, severity: i32, message: *const c_char) {
    let message = if message.is_null() {
        c"an error directive was reached"
    } else {
        // SAFETY: the caller guarantees the same preconditions.
        unsafe { CStr::from_ptr(message) }
    };
    if severity == 1 {
        report::print_note(c"warning", message)
    } else {
        report::abort(message)
    }
}
