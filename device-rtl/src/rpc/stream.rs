//! The RPC exchanges on the host's standard streams that both the console and error reports use.

pub use ompdevice_abi::services::Stream;

use crate::arch::warp::Lanes;
use crate::rpc::c_string;
use crate::rpc::client::{Opcode, Port};

#[inline(always)]
pub fn flush(port: &mut Port, stream: Stream) {
    port.call(Opcode::Flush, stream as u64);
}

/// `fflush(NULL)`. It locks every open `FILE`, so it blocks while a host thread is reading one.
#[inline(always)]
pub fn flush_all(port: &mut Port) {
    port.call(Opcode::Flush, 0);
}

/// Collective: runs a `printf` on the host. `send_arguments` receives the byte count that the host
/// expects. All `lanes` must pass the same `format`: the server asks every lane for as many strings
/// as any lane has, and would print the surplus empty responses as arguments.
///
/// # Safety
/// `format` and each `%s` argument are C strings.
#[inline(always)]
pub unsafe fn send_formatted(
    port: &mut Port,
    lanes: Lanes,
    opcode: Opcode,
    format: *const u8,
    send_arguments: impl Fn(&mut Port, usize),
) -> i32 {
    port.begin(opcode);
    let (mut next_string, mut has_sent_arguments) = (format, false);
    loop {
        // SAFETY: it is the format, or a `%s` argument, or null for a lane that has no more.
        let bytes =
            unsafe { c_string::borrow_bytes(next_string, c_string::get_size_or_zero(next_string)) };
        port.send_bytes(bytes);
        if !has_sent_arguments {
            let size = port.receive()[0] as usize;
            send_arguments(port, size);
            has_sent_arguments = true;
        }
        let [result, requested_string] = port.receive();
        if lanes.ballot(requested_string != 0).0 == 0 {
            return result as i32;
        }
        next_string = requested_string as *const u8;
    }
}
