//! Console output, `exit` and host calls, through the RPC server. The host does the formatting.
//!
//! NVIDIA's driver has a `printf` too, but it drops old lines when its buffer fills and all of
//! them when the kernel calls `exit`, so both vendors print this way.

use core::ptr::null;

use crate::arch::warp::Lanes;
use crate::arch::{Backend, Target, out_of_line};

use crate::rpc::client::{Opcode, Port};
use crate::rpc::stream::{Stream, flush, flush_all, send_formatted};
use crate::rpc::{c_string, report};

#[inline(always)]
fn open_port(lanes: Lanes) -> Port {
    Port::open(lanes).unwrap_or_else(|| {
        report::abort(
            c"a kernel cannot reach the host: link the program with all of ompdevice's flags",
        )
    })
}

/// Runs `exchange` once for each group of active lanes with the same `stream` and `format`.
#[inline(always)]
fn run_by_group<R: Default>(
    stream: Stream,
    format: *const u8,
    exchange: impl Copy + Fn(&mut Port, Lanes) -> R,
) -> R {
    let mut result = R::default();
    let active = Lanes::active();
    let group = active.match_key((format as u64) << 2 | stream as u64);
    let mut pending_leaders = active.ballot(group.is_led_by_caller()).0;
    while pending_leaders != 0 {
        if group.leader() == Lanes(pending_leaders).leader() {
            result = run_and_flush(group, stream, exchange);
        }
        active.sync();
        pending_leaders &= pending_leaders - 1;
    }
    result
}

/// Flushes at once, because libomptarget aborts without flushing if the kernel fails later.
fn run_and_flush<R>(lanes: Lanes, stream: Stream, exchange: impl Fn(&mut Port, Lanes) -> R) -> R {
    out_of_line!();
    let mut port = open_port(lanes);
    let result = exchange(&mut port, lanes);
    flush(&mut port, stream);
    result
}

/// Writes `bytes` atomically, and returns the number that the host wrote.
pub fn write(stream: Stream, bytes: &[u8]) -> usize {
    let opcode = match stream {
        Stream::Output => Opcode::WriteOutput,
        Stream::Error => Opcode::WriteError,
    };
    run_by_group(stream, null(), move |port, _| {
        send_string(port, opcode, bytes)
    })
}

/// Writes `bytes` and a newline to standard output, atomically.
pub fn write_line(bytes: &[u8]) -> usize {
    run_by_group(Stream::Output, null(), move |port, _| {
        send_string(port, Opcode::WriteOutputLine, bytes)
    })
}

#[inline(always)]
fn send_string(port: &mut Port, opcode: Opcode, bytes: &[u8]) -> usize {
    port.begin(opcode);
    port.send_bytes(bytes);
    port.receive()[0] as usize
}

/// C's `vfprintf`.
///
/// # Safety
/// `format` is a C string, and `arguments` is a variadic argument buffer that matches it.
pub unsafe fn print(stream: Stream, format: *const u8, arguments: *const u8) -> i32 {
    let opcode = match (stream, Target::PACKS_VARIADIC_ARGUMENTS) {
        (Stream::Output, false) => Opcode::PrintOutput,
        (Stream::Error, false) => Opcode::PrintError,
        (Stream::Output, true) => Opcode::PrintPackedOutput,
        (Stream::Error, true) => Opcode::PrintPackedError,
    };
    let send = move |port: &mut Port, size| {
        // SAFETY: `size` is the total size of the arguments that `format` specifies.
        port.send_bytes(unsafe { c_string::borrow_bytes(arguments, size) })
    };
    run_by_group(stream, format, move |port, lanes| {
        // SAFETY: the caller guarantees that `format` and its `%s` arguments are C strings.
        unsafe { send_formatted(port, lanes, opcode, format, send) }
    })
}

/// Ends the host's process with `status`, after flushing its streams.
pub fn exit(status: i32) -> ! {
    let mut port = open_port(Lanes::active());
    flush_all(&mut port);
    port.call(Opcode::Exit, 0);
    port.send(status as u64);
    // The host exits without responding.
    port.receive();
    Target::trap()
}

/// Runs the host's `function` on a copy of `data`, and returns its result.
///
/// # Safety
/// `function` is the host address of a `uint64_t (void *)` function.
pub unsafe fn call_host(function: u64, data: &[u8]) -> u64 {
    let mut port = open_port(Lanes::active());
    port.begin(Opcode::HostCall);
    port.send_bytes(data);
    port.send(function);
    port.receive()[0]
}
