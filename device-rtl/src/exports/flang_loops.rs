//! flang's loops. Each calls `body(iteration, argument)` for iterations from 0 to `trip_count - 1`.

use core::ffi::c_void;

use crate::arch::annotations;
use crate::workshare::callback;
use ompdevice_abi::kernel::Ident;

/// # Safety
/// `body` is the compiler's for this loop and `argument`.
#[inline(always)]
unsafe fn call_body<T>(
    body: unsafe extern "C" fn(T, *mut c_void),
    iteration: T,
    argument: *mut c_void,
) {
    annotations::inline_callbacks();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { body(iteration, argument) }
}

macro_rules! loop_entries {
    ($index:ty, $bits:ty: $for_loop:ident, $distribute_loop:ident, $distribute_for_loop:ident) => {
        /// Divides a loop among the team's threads, and waits for them.
        ///
        /// # Safety
        /// `body` is the compiler's for this loop and `argument`.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $for_loop(
            _loc: *const Ident,
            body: unsafe extern "C" fn($index, *mut c_void),
            argument: *mut c_void,
            trip_count: $index,
            _threads: $index,
            chunk: $index,
            _is_one_iteration_per_worker: u8,
        ) {
            annotations::inline_always();
            // SAFETY: the caller guarantees the same preconditions.
            let body = |iteration| unsafe { call_body(body, iteration as $index, argument) };
            let trip_count = <$bits>::try_from(trip_count).unwrap_or(0);
            callback::run_for_loop(trip_count, chunk as $bits, body);
        }

        /// Divides a loop among the teams.
        ///
        /// # Safety
        /// `body` is the compiler's for this loop and `argument`.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $distribute_loop(
            _loc: *const Ident,
            body: unsafe extern "C" fn($index, *mut c_void),
            argument: *mut c_void,
            trip_count: $index,
            chunk: $index,
            is_one_iteration_per_worker: u8,
        ) {
            annotations::inline_always();
            // SAFETY: the caller guarantees the same preconditions.
            let body = |iteration| unsafe { call_body(body, iteration as $index, argument) };
            callback::run_distribute_loop(
                <$bits>::try_from(trip_count).unwrap_or(0),
                chunk as $bits,
                is_one_iteration_per_worker != 0,
                body,
            );
        }

        /// Divides a loop among the teams and their threads.
        ///
        /// # Safety
        /// `body` is the compiler's for this loop and `argument`.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $distribute_for_loop(
            _loc: *const Ident,
            body: unsafe extern "C" fn($index, *mut c_void),
            argument: *mut c_void,
            trip_count: $index,
            _threads: $index,
            team_chunk: $index,
            thread_chunk: $index,
            is_one_iteration_per_worker: u8,
        ) {
            annotations::inline_always();
            // SAFETY: the caller guarantees the same preconditions.
            let body = |iteration| unsafe { call_body(body, iteration as $index, argument) };
            let trip_count = <$bits>::try_from(trip_count).unwrap_or(0);
            callback::run_distribute_for_loop(
                trip_count,
                team_chunk as $bits,
                thread_chunk as $bits,
                is_one_iteration_per_worker != 0,
                body,
            );
        }
    };
}

loop_entries!(i32, u32: __kmpc_for_static_loop_4, __kmpc_distribute_static_loop_4, __kmpc_distribute_for_static_loop_4);
loop_entries!(u32, u32: __kmpc_for_static_loop_4u, __kmpc_distribute_static_loop_4u, __kmpc_distribute_for_static_loop_4u);
loop_entries!(i64, u64: __kmpc_for_static_loop_8, __kmpc_distribute_static_loop_8, __kmpc_distribute_for_static_loop_8);
loop_entries!(u64, u64: __kmpc_for_static_loop_8u, __kmpc_distribute_static_loop_8u, __kmpc_distribute_for_static_loop_8u);
