//! The runtime's own messages, as `ompdevice: KIND: team T, thread N: MESSAGE`.
//!
//! On NVIDIA the driver prints a fatal message, in its assertion format, so a program that prints
//! nothing else needs no RPC server.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;

use crate::arch::atomic::AtomicU32;
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Scope, Target, annotations};
use crate::mapping;

/// Prints `message`, which should give the cause and the fix, and aborts the kernel.
#[inline(always)]
pub fn abort(message: &CStr) -> ! {
    // SAFETY: it is a C string.
    unsafe { abort_with_c_string(message.as_ptr().cast()) }
}

/// [`abort`], for a string whose length is not known.
///
/// # Safety
/// `message` is a C string.
#[inline(always)]
pub unsafe fn abort_with_c_string(message: *const u8) -> ! {
    // SAFETY: both are C strings.
    unsafe { report_and_trap(c"error".as_ptr().cast(), message) }
}

/// Reports an exception from the C++ library, which a kernel cannot throw.
///
/// # Safety
/// `message` is a C string.
#[inline(always)]
pub unsafe fn abort_with_exception(kind: &CStr, message: *const u8) -> ! {
    // SAFETY: both are C strings.
    unsafe { report_and_trap(kind.as_ptr().cast(), message) }
}

/// # Safety
/// Both are C strings.
#[cold]
unsafe fn report_and_trap(kind: *const u8, message: *const u8) -> ! {
    annotations::out_of_line();
    // SAFETY: the caller guarantees that both are C strings.
    trap_after_report(|| unsafe {
        Target::fail_through_driver(message, c"ompdevice".as_ptr().cast(), 0, kind);
        print_message(Lanes::from_caller(), kind, message);
    })
}

/// C's failed `assert`.
///
/// # Safety
/// The pointers are C strings.
pub unsafe fn abort_with_assertion(
    expression: *const u8,
    file: *const u8,
    line: u32,
    function: *const u8,
) -> ! {
    // SAFETY: the pointers are C strings, and the argument words match `format`.
    trap_after_report(|| unsafe {
        Target::fail_through_driver(expression, file, line, function);
        let format = c"%s:%u: %s: team %u, thread %u: Assertion `%s' failed.\n";
        print(Lanes::from_caller(), format, |index| match index {
            0 => file as u64,
            1 => line.into(),
            2 => function as u64,
            3 => pack_thread_ids(),
            _ => expression as u64,
        });
    })
}

#[cold]
pub fn print_note(kind: &CStr, message: &CStr) {
    annotations::out_of_line();
    // SAFETY: both are C strings.
    unsafe {
        print_message(
            Lanes::active(),
            kind.as_ptr().cast(),
            message.as_ptr().cast(),
        )
    }
}

/// The first thread to fail runs `print_report`. The others wait, as a trap would truncate it.
#[inline(always)]
fn trap_after_report(print_report: impl FnOnce()) -> ! {
    static HAS_FAILED: AtomicU32 = AtomicU32::new(0);
    annotations::keep_loops_rolled();
    if cfg!(not(gpu)) {
        // A host test process continues after a failure, so it must not set the flag.
        print_report();
        Target::trap();
    }
    let lanes = Lanes::active();
    if lanes.is_led_by_caller() {
        if HAS_FAILED.swap(1, Relaxed, Scope::Device) == 0 {
            print_report();
        } else {
            // The wait is bounded: a driver may defer the first trap until the other threads end.
            (0..Target::REPORT_TIMEOUT_PAUSES).for_each(|_| Target::pause(100_000));
        }
    }
    lanes.sync();
    Target::trap()
}

/// Packs the team and thread IDs as two adjacent `%u` arguments.
#[inline(always)]
fn pack_thread_ids() -> u64 {
    u64::from(mapping::get_team_id()) | u64::from(mapping::get_thread_id()) << 32
}

/// # Safety
/// The pointers are C strings.
#[inline(always)]
unsafe fn print_message(lanes: Lanes, kind: *const u8, message: *const u8) {
    let get_argument_word = |index| match index {
        0 => kind as u64,
        1 => pack_thread_ids(),
        _ => message as u64,
    };
    // SAFETY: the words match the format.
    unsafe {
        print(
            lanes,
            c"ompdevice: %s: team %u, thread %u: %s\n",
            get_argument_word,
        )
    }
}

/// Collective. The arguments come from registers, so that a kernel needs no stack for a message.
///
/// # Safety
/// `get_argument_word` gives the format's arguments, each aligned to its size.
#[cfg(gpu)]
#[inline(always)]
unsafe fn print(lanes: Lanes, format: &CStr, get_argument_word: impl Fn(usize) -> u64) {
    use crate::rpc::client::{Opcode, Port};
    use crate::rpc::stream::{Stream, flush, send_formatted};

    if let Some(mut port) = Port::open(lanes) {
        // The host's buffered output comes first, and would be lost when it aborts.
        flush(&mut port, Stream::Output);
        let send = |port: &mut Port, size| port.send_words(size, &get_argument_word);
        // SAFETY: the caller guarantees that the arguments match `format`.
        unsafe {
            send_formatted(
                &mut port,
                lanes,
                Opcode::PrintError,
                format.as_ptr().cast(),
                send,
            )
        };
    }
}

#[cfg(not(gpu))]
unsafe fn print(_lanes: Lanes, _format: &CStr, _word: impl Fn(usize) -> u64) {}
