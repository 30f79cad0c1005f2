//! Calls a region's outlined function, which takes each captured variable as an argument.

use core::ffi::c_void;
use core::mem::transmute;

use crate::arch::annotations;
use crate::mapping::state::ThreadContext;
use crate::parallelism::state_machine::Capture;
use crate::rpc::report;

/// Expands to a call for each count of captures, from the length of `[loaded]` up by the number
/// of dots. Each capture is loaded once, and only if it exists.
macro_rules! call_with_exactly {
    ($call:tt [$($loaded:ident)*]) => {
        call_if_counted!($call [$($loaded)*])
    };
    (($function:ident $context:ident $zero:ident $captures:ident $count:ident) [$($loaded:ident)*] . $($more:tt)*) => {
        call_if_counted!(($function $context $zero $captures $count) [$($loaded)*]);
        let capture = *$captures.add(0 $(+ replace!($loaded 1))*);
        call_with_exactly!(($function $context $zero $captures $count) [$($loaded)* capture] $($more)*)
    };
}

macro_rules! call_if_counted {
    (($function:ident $context:ident $zero:ident $captures:ident $count:ident) [$($loaded:ident)*]) => {
        if $count == 0 $(+ replace!($loaded 1))* {
            type Outlined = unsafe extern "C" fn(*mut ThreadContext, *mut i32 $(, replace!($loaded Capture))*);
            return transmute::<*mut c_void, Outlined>($function)($context, $zero $(, $loaded)*);
        }
    };
}

macro_rules! replace {
    ($dropped:tt $kept:tt) => {
        $kept
    };
}

/// A separate function, because otherwise one nested region would make `__kmpc_parallel_60`
/// recursive, and no kernel of the module would inline it. The prefix makes OpenMPOpt remove
/// `noinline`.
///
/// # Safety
/// `function` is an outlined region that takes the `count` captures.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_invoke(
    function: *mut c_void,
    context: *mut ThreadContext,
    zero: *mut i32,
    captures: *const Capture,
    count: usize,
) {
    annotations::internal();
    annotations::inline_after_openmp_opt();
    annotations::inline_at_any_size();
    annotations::inline_callbacks();
    // SAFETY: only the first `count` captures are read, and the call passes as many.
    unsafe {
        // Tested first, so that the range of the program's counts rules it out.
        if count > MAX_EXACT_CAPTURES {
            return invoke_padded(function, context, zero, captures, count);
        }
        call_with_exactly!((function context zero captures count) []
            . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . .
            . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . .);
        core::hint::unreachable_unchecked()
    }
}

/// The number of dots above.
const MAX_EXACT_CAPTURES: usize = 64;
const MAX_CAPTURES: usize = 256;

/// Expands to a call with `2^dots` captures.
macro_rules! call_with_all {
    ($function:ident $context:ident $zero:ident [$($argument:tt)*] . $($more:tt)*) => {
        call_with_all!($function $context $zero [$($argument)* $($argument)*] $($more)*)
    };
    ($function:ident $context:ident $zero:ident [$($argument:tt)*]) => {{
        type Outlined = unsafe extern "C" fn(*mut ThreadContext, *mut i32 $(, replace!($argument Capture))*);
        transmute::<*mut c_void, Outlined>($function)($context, $zero $(, $argument)*)
    }};
}

/// A call for every larger count would slow each user's link. Both vendors' callers lay out and
/// remove the arguments, so a callee ignores extra ones.
///
/// # Safety
/// As for [`__kmpc_invoke`].
#[inline(never)]
unsafe fn invoke_padded(
    function: *mut c_void,
    context: *mut ThreadContext,
    zero: *mut i32,
    captures: *const Capture,
    count: usize,
) {
    if count > MAX_CAPTURES {
        report::abort(
            c"a parallel region captures more than 256 variables: gather some in a struct",
        );
    }
    let mut argument_count = 0;
    let mut next = || {
        argument_count += 1;
        // SAFETY: the index is below `count`, which is not zero.
        unsafe { *captures.add(argument_count.min(count) - 1) }
    };
    // SAFETY: the function gets its own captures first.
    unsafe { call_with_all!(function context zero [{ next() }] . . . . . . . .) }
}
