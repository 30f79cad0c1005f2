//! Clang's loops. They are normalised: bounds are inclusive, and the increment is 1.

use core::ffi::c_void;

use crate::arch::annotations;
use crate::icv;
use crate::icv::ScheduleKind;
use crate::mapping::state::ThreadContext;
use crate::rpc::report;
use crate::workshare::dispatch::{self, LoopState, Schedule};
use crate::workshare::partition::{Span, StaticPartition, StaticSchedule};
use crate::workshare::{self, Index, distribute, ordered};
use ompdevice_abi::kernel::Ident;
use ompdevice_abi::release::RELEASE_NUMBER;
use ompdevice_abi::schedule;

fn report_unknown_schedule() -> ! {
    report::abort(
        c"a loop has an unknown schedule: build with the clang that this runtime was built for",
    )
}

/// Every schedule here is monotonic, which suits both modifiers.
#[inline(always)]
fn decode_static_schedule<U>(number: i32, chunk: U) -> StaticSchedule<U> {
    match number & !schedule::MODIFIERS {
        schedule::STATIC_CHUNKED | schedule::STATIC_SIMD | schedule::DISTRIBUTE_CHUNKED => {
            StaticSchedule::Chunked(chunk)
        }
        schedule::STATIC | schedule::DISTRIBUTE => StaticSchedule::Blocked,
        schedule::GRID_STRIDE | schedule::DISTRIBUTE_GRID_STRIDE => StaticSchedule::GridStride,
        schedule::FUSED_DISTRIBUTE if RELEASE_NUMBER >= 23 => StaticSchedule::GridStride,
        schedule::DISTRIBUTE_CYCLIC => StaticSchedule::Cyclic,
        _ => report_unknown_schedule(),
    }
}

#[inline(always)]
fn decode_dispatch_schedule<U: Index>(number: i32, chunk: U) -> Schedule<U> {
    let yields_to_lanes = number & schedule::YIELDS_TO_LANES != 0;
    let number = number & !(schedule::MODIFIERS | schedule::YIELDS_TO_LANES);
    let ordered = number > 2 * schedule::ORDERED_OFFSET;
    let (kind, chunk) = match number - i32::from(ordered) * schedule::ORDERED_OFFSET {
        schedule::STATIC_CHUNKED | schedule::STATIC_SIMD => (ScheduleKind::RoundRobin, chunk),
        schedule::STATIC => (ScheduleKind::Blocked, chunk),
        schedule::DYNAMIC => (ScheduleKind::Dynamic, chunk),
        schedule::GUIDED | schedule::GUIDED_SIMD => (ScheduleKind::Guided, chunk),
        schedule::RUNTIME | schedule::RUNTIME_SIMD => {
            let settings = icv::get_settings();
            (
                settings.get_schedule_kind(),
                U::from_u32(settings.schedule_chunk as u32),
            )
        }
        schedule::AUTO => (ScheduleKind::RoundRobin, U::one()),
        _ => report_unknown_schedule(),
    };
    Schedule {
        kind,
        chunk,
        ordered,
        yields_to_lanes,
    }
}

/// The four variables in which the generated code keeps its progress through a loop.
#[derive(Clone, Copy)]
struct LoopVariables<U> {
    last: *mut i32,
    lower: *mut U,
    upper: *mut U,
    stride: *mut U,
}

impl<U: Index> LoopVariables<U> {
    /// # Safety
    /// The variables are valid, and no other thread uses them.
    #[inline(always)]
    unsafe fn partition(self, type_max: U, assign: impl FnOnce(Span<U>) -> StaticPartition<U>) {
        // SAFETY: all four variables are valid and unaliased.
        unsafe {
            let assigned = assign(Span {
                lower: *self.lower,
                upper: *self.upper,
                type_max,
            });
            (*self.last, *self.lower, *self.upper, *self.stride) = (
                assigned.has_last.into(),
                assigned.lower,
                assigned.upper,
                assigned.stride,
            );
        }
    }

    /// # Safety
    /// As above, and they hold the whole loop and a stride of 1, or what the last call left.
    #[inline(always)]
    unsafe fn advance(self, context: ThreadContext) -> i32 {
        // SAFETY: all four variables are valid and unaliased.
        unsafe {
            let mut loop_state = LoopState {
                lower: *self.lower,
                upper: *self.upper,
                progress: (*self.stride).into() as u32,
                has_last: *self.last != 0,
            };
            let has_chunk = dispatch::next(context, &mut loop_state);
            (*self.last, *self.lower, *self.upper, *self.stride) = (
                loop_state.has_last.into(),
                loop_state.lower,
                loop_state.upper,
                U::from_u32(loop_state.progress),
            );
            has_chunk.into()
        }
    }
}

macro_rules! loop_entries {
    ($index:ty, $signed:ty, $bits:ty: $for_init:ident, $distribute_init:ident, $init:ident, $next:ident, $fini:ident) => {
        /// Narrows the whole loop in `lower` and `upper` to this thread's first range.
        ///
        /// # Safety
        /// The four variables are valid, and no other thread uses them. `*upper` is below its
        /// type's maximum.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $for_init(
            _loc: *const Ident,
            gtid: ThreadContext,
            schedule: i32,
            last: *mut i32,
            lower: *mut $index,
            upper: *mut $index,
            stride: *mut $signed,
            _increment: $signed,
            chunk: $signed,
        ) {
            annotations::inline_always();
            let variables = LoopVariables::<$bits> {
                last,
                lower: lower.cast(),
                upper: upper.cast(),
                stride: stride.cast(),
            };
            // SAFETY: the loop's trip count fits its index type, so `upper` is below the maximum.
            let assign = |span| unsafe {
                workshare::partition_among_threads(
                    gtid,
                    span,
                    decode_static_schedule(schedule, chunk as $bits),
                )
            };
            // SAFETY: the caller guarantees the same preconditions.
            unsafe { variables.partition(<$index>::MAX as $bits, assign) }
        }

        /// Narrows the whole loop in `lower` and `upper` to this team's first range.
        ///
        /// # Safety
        /// The four variables are valid until the loop ends, and no other thread uses them.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $distribute_init(
            _loc: *const Ident,
            gtid: ThreadContext,
            schedule: i32,
            last: *mut i32,
            lower: *mut $index,
            upper: *mut $index,
            stride: *mut $signed,
            _increment: $signed,
            chunk: $signed,
        ) {
            annotations::inline_always();
            let variables = LoopVariables::<$bits> {
                last,
                lower: lower.cast(),
                upper: upper.cast(),
                stride: stride.cast(),
            };
            let schedule = decode_static_schedule(schedule, chunk as $bits);
            // SAFETY: the caller guarantees the same preconditions.
            unsafe {
                variables.partition(<$index>::MAX as $bits, |span| {
                    distribute::partition_among_teams(gtid, span, schedule, last)
                })
            }
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $init(
            _loc: *const Ident,
            gtid: ThreadContext,
            schedule: i32,
            lower: $index,
            upper: $index,
            _increment: $signed,
            chunk: $signed,
        ) {
            annotations::inline_always();
            let span = Span {
                lower: lower as $bits,
                upper: upper as $bits,
                type_max: <$index>::MAX as $bits,
            };
            dispatch::begin(
                gtid,
                span,
                decode_dispatch_schedule(schedule, chunk as $bits),
            );
        }

        /// Gives this thread's next range, which may be empty. Returns 0 after the last.
        ///
        /// # Safety
        /// The four variables are this thread's. At first they hold 0, the loop's bounds and 1,
        /// and afterwards what the last call left.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $next(
            _loc: *const Ident,
            gtid: ThreadContext,
            last: *mut i32,
            lower: *mut $index,
            upper: *mut $index,
            stride: *mut $signed,
        ) -> i32 {
            annotations::inline_always();
            annotations::freeze_pointer_parameters();
            let variables = LoopVariables::<$bits> {
                last,
                lower: lower.cast(),
                upper: upper.cast(),
                stride: stride.cast(),
            };
            // SAFETY: the caller guarantees the same preconditions.
            unsafe { variables.advance(gtid) }
        }

        /// Ends an iteration of an ordered loop.
        #[unsafe(no_mangle)]
        pub extern "C" fn $fini(_loc: *const Ident, gtid: ThreadContext) {
            annotations::inline_always();
            ordered::end_iteration(gtid);
        }
    };
}

loop_entries!(i32, i32, u32: __kmpc_for_static_init_4, __kmpc_distribute_static_init_4,
    __kmpc_dispatch_init_4, __kmpc_dispatch_next_4, __kmpc_dispatch_fini_4);
loop_entries!(u32, i32, u32: __kmpc_for_static_init_4u, __kmpc_distribute_static_init_4u,
    __kmpc_dispatch_init_4u, __kmpc_dispatch_next_4u, __kmpc_dispatch_fini_4u);
loop_entries!(i64, i64, u64: __kmpc_for_static_init_8, __kmpc_distribute_static_init_8,
    __kmpc_dispatch_init_8, __kmpc_dispatch_next_8, __kmpc_dispatch_fini_8);
loop_entries!(u64, i64, u64: __kmpc_for_static_init_8u, __kmpc_distribute_static_init_8u,
    __kmpc_dispatch_init_8u, __kmpc_dispatch_next_8u, __kmpc_dispatch_fini_8u);

/// A loop leaves nothing to clean up.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_for_static_fini(_loc: *const Ident, _gtid: ThreadContext) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_distribute_static_fini(_loc: *const Ident, _gtid: ThreadContext) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_dispatch_deinit(_loc: *const Ident, _gtid: ThreadContext) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_ordered(_loc: *const Ident, gtid: ThreadContext) {
    annotations::inline_always();
    annotations::in_ordered_member();
    ordered::wait_for_turn(gtid);
}

/// For the passes: returns 1 if `__kmpc_ordered`, or the end of the iteration, would not wait.
#[unsafe(no_mangle)]
pub extern "C" fn __ompdevice_poll_ordered(_loc: *const Ident, gtid: ThreadContext) -> i32 {
    annotations::inline_always();
    annotations::in_ordered_member();
    ordered::poll_turn(gtid).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_ordered(_loc: *const Ident, gtid: ThreadContext) {
    annotations::inline_always();
    ordered::leave_block(gtid);
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_doacross_init(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _depth: i32,
    _dimensions: *const c_void,
) {
    workshare::set_doacross(true);
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_doacross_fini(_loc: *const Ident, _gtid: ThreadContext) {
    workshare::set_doacross(false);
}

/// One thread runs a doacross loop, in order, so every earlier iteration has finished.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_doacross_wait(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _iteration: *const i64,
) {
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_doacross_post(
    _loc: *const Ident,
    _gtid: ThreadContext,
    _iteration: *const i64,
) {
}
