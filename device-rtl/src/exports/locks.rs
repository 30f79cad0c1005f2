//! `omp_lock_t` and `omp_nest_lock_t`. Hints change nothing.

use crate::arch::annotations;
use crate::synchronization::lock::SimpleLock;
use crate::synchronization::nest_lock::NestLock;

macro_rules! lock_routines {
    ($lock:ty: $init:ident, $init_with_hint:ident, $destroy:ident, $set:ident, $unset:ident, $test:ident) => {
        lock_routines!(@export $lock, $init() => initialize);
        lock_routines!(@export $lock, $init_with_hint(_hint) => initialize);
        lock_routines!(@export $lock, $destroy() => destroy);
        lock_routines!(@export $lock, $set() => set, in_locks_member);
        lock_routines!(@export $lock, $unset() => unset);
        lock_routines!(@export $lock, $test() -> i32 => test, in_locks_member);
    };
    (@export $lock:ty, $name:ident($($hint:ident)?) $(-> $result:ty)? => $method:ident $(, $mark:ident)?) => {
        /// # Safety
        /// `lock` is valid, and in the state that OpenMP requires for this routine.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(lock: *mut $lock $(, $hint: i32)?) $(-> $result)? {
            annotations::inline_always();
            annotations::freeze_pointer_parameters();
            $(annotations::$mark();)?
            // SAFETY: the caller guarantees the same preconditions.
            unsafe { (*lock).$method() $(as $result)? }
        }
    };
}

lock_routines!(SimpleLock: omp_init_lock, omp_init_lock_with_hint, omp_destroy_lock,
    omp_set_lock, omp_unset_lock, omp_test_lock);
lock_routines!(NestLock: omp_init_nest_lock, omp_init_nest_lock_with_hint, omp_destroy_nest_lock,
    omp_set_nest_lock, omp_unset_nest_lock, omp_test_nest_lock);

// For the passes, which have made the lanes of a wave yield to each other while they wait.
lock_routines!(@export SimpleLock, __ompdevice_request_lock() -> i32 => request, in_locks_member);
lock_routines!(@export SimpleLock, __ompdevice_test_lock() -> i32 => test, in_locks_member);
lock_routines!(@export NestLock, __ompdevice_test_nest_lock() -> i32 => test, in_locks_member);

/// For the passes: returns 1 once the caller has the lock.
///
/// # Safety
/// `lock` is valid, and `__ompdevice_request_lock` has given the caller `ticket` for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_poll_lock(lock: *mut SimpleLock, ticket: u32) -> i32 {
    annotations::inline_always();
    annotations::in_locks_member();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { (*lock).poll(ticket).into() }
}
