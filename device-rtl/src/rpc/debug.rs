//! Checks and traces that exist only in a program built with `-fopenmp-target-debug`.

use core::ffi::CStr;

use crate::arch::environment::{DEBUG_KIND, get_device_environment};
use crate::rpc::report;

/// The bits of `LIBOMPTARGET_DEVICE_RTL_DEBUG`.
#[derive(Clone, Copy)]
pub enum Kind {
    Assertions = 1,
    Tracing = 2,
    CommonMistakes = 4,
}

/// Folds to false without the compiler's flag.
#[inline(always)]
pub fn is_enabled(kind: Kind) -> bool {
    DEBUG_KIND.get() != 0 && get_device_environment().debug_kind & kind as u32 != 0
}

/// If assertions are enabled, aborts with `message` unless the condition is true.
#[inline(always)]
pub fn assert(condition: impl FnOnce() -> bool, message: &'static CStr) {
    if is_enabled(Kind::Assertions) && !condition() {
        report::abort(message);
    }
}

/// If the checks for common mistakes are enabled, warns with `message` if the condition is true.
#[inline(always)]
pub fn warn_if(condition: impl FnOnce() -> bool, message: &'static CStr) {
    if is_enabled(Kind::CommonMistakes) && condition() {
        report::print_note(c"warning", message);
    }
}

#[inline(always)]
pub fn trace(event: &'static CStr) {
    if is_enabled(Kind::Tracing) {
        report::print_note(c"trace", event);
    }
}
