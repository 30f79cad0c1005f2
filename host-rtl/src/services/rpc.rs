//! The host's side of LLVM's RPC protocol, for one port and the exchanges that the runtime makes.
//!
//! The packets pass between the two sides. The device hands them over by inverting `device_turns`,
//! and the host hands them back by copying it to `host_turns`.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{mem, process, ptr};

use ompdevice_abi::services::{Opcode, PACKET_WORDS, Packet, RpcClient, RpcHeader, Stream};

use super::format::{self, Alignment};

const MAX_LANES: usize = 64;

unsafe extern "C" {
    safe static stdout: *mut libc::FILE;
    safe static stderr: *mut libc::FILE;
    safe fn quick_exit(status: c_int) -> !;
}

#[repr(C)]
pub struct Port {
    packets: UnsafeCell<[Packet; MAX_LANES]>,
    header: UnsafeCell<RpcHeader>,
    device_turns: AtomicU32,
    host_turns: AtomicU32,
}

impl Port {
    pub fn create_client(&self) -> RpcClient<AtomicU32> {
        RpcClient {
            port_count: 1,
            #[cfg(llvm_release = "23")]
            doorbell: ptr::null(),
            inbox: &self.host_turns,
            outbox: &self.device_turns,
            header: self.header.get(),
            packets: self.packets.get().cast(),
            locks: std::array::from_fn(|_| AtomicU32::new(0)),
        }
    }

    pub fn has_request(&self) -> bool {
        self.device_turns.load(Acquire) != self.host_turns.load(Relaxed)
    }
}

/// An exchange with some lanes of a warp. The host owns the packets whenever it can use this.
struct Exchange<'a> {
    port: &'a Port,
    lanes: Vec<usize>,
    /// Waits for the device to hand the packets over. Returns `None` if the server is to stop.
    wait: &'a dyn Fn() -> Option<()>,
}

impl Exchange<'_> {
    /// Returns each lane's packet.
    fn read_packets(&self) -> impl Iterator<Item = Packet> {
        // SAFETY: the host owns the packets.
        (self.lanes.iter()).map(|&lane| unsafe { (*self.port.packets.get())[lane] })
    }

    /// Sends two words to each lane, and ends the exchange.
    fn finish(&self, responses: impl IntoIterator<Item = [u64; 2]>) {
        for (&lane, response) in self.lanes.iter().zip(responses) {
            // SAFETY: the host owns the packets.
            let packets = unsafe { &mut *self.port.packets.get() };
            packets[lane][..2].copy_from_slice(&response);
        }
        (self.port.host_turns).store(self.port.device_turns.load(Relaxed), Release);
    }

    /// Sends two words to each lane, and waits for the next packets.
    fn respond(&self, responses: impl IntoIterator<Item = [u64; 2]>) -> Option<()> {
        self.finish(responses);
        (self.wait)()
    }

    /// Receives a string of bytes from each lane. Its first word is its length.
    fn receive_bytes(&self) -> Option<Vec<Vec<u8>>> {
        let lengths = Vec::from_iter(self.read_packets().map(|packet| packet[0] as usize));
        let word_count = 1 + lengths.iter().max()?.div_ceil(8);
        let mut strings = vec![Vec::new(); lengths.len()];
        for index in 0..word_count.div_ceil(PACKET_WORDS) {
            if index > 0 {
                self.respond([])?;
            }
            for (string, packet) in strings.iter_mut().zip(self.read_packets()) {
                let words = &packet[usize::from(index == 0)..];
                string.extend(words.iter().flat_map(|word| word.to_le_bytes()));
            }
        }
        for (string, length) in strings.iter_mut().zip(lengths) {
            string.truncate(length);
        }
        Some(strings)
    }

    fn serve_write(&self, stream: Stream, suffix: &[u8]) -> Option<()> {
        let strings = self.receive_bytes()?.into_iter();
        self.finish(strings.map(|string| [write(stream, &[&string, suffix].concat()) as u64, 0]));
        Some(())
    }

    /// The device sends the format, then as many bytes of arguments as the host asks for, and then
    /// each string whose address the host sends back.
    fn serve_print(&self, stream: Stream, alignment: Alignment) -> Option<()> {
        let formats = self.receive_bytes()?;
        let sizes = formats
            .iter()
            .map(|it| format::measure_arguments(it, alignment));
        self.respond(sizes.map(|size| [size as u64, 0]))?;
        let calls = formats.iter().zip(self.receive_bytes()?);
        let calls =
            Vec::from_iter(calls.map(|(it, bytes)| format::Call::new(it, &bytes, alignment)));

        let addresses = Vec::from_iter(calls.iter().map(format::Call::list_string_addresses));
        let mut strings = vec![Vec::new(); calls.len()];
        for index in 0..addresses.iter().map(Vec::len).max()? {
            self.respond(
                addresses
                    .iter()
                    .map(|it| [0, it.get(index).copied().unwrap_or(0)]),
            )?;
            for (received, string) in strings.iter_mut().zip(self.receive_bytes()?) {
                received.push(string);
            }
        }
        self.finish(calls.iter().zip(strings).map(|(call, strings)| {
            let text = call
                .format(&strings)
                .filter(|it| write(stream, it) == it.len());
            [text.map_or(-1, |text| text.len() as i64) as u64, 0]
        }));
        Some(())
    }

    fn serve_flush(&self) -> Option<()> {
        self.finish(self.read_packets().map(|packet| {
            let file = Stream::decode(packet[0] as u32).map_or(ptr::null_mut(), get_file);
            // SAFETY: it is a standard stream, or null for all streams.
            [unsafe { libc::fflush(file) } as u64, 0]
        }));
        Some(())
    }

    /// `exit` would run handlers that wait for the kernel.
    fn serve_exit(&self) -> Option<()> {
        self.respond([])?;
        quick_exit(self.read_packets().next()?[0] as c_int)
    }

    fn serve_host_call(&self) -> Option<()> {
        let arguments = self.receive_bytes()?;
        self.respond([])?;
        self.finish(
            self.read_packets()
                .zip(arguments)
                .map(|(packet, mut data)| {
                    // SAFETY: the program guarantees that this is the address of such a function. The copy
                    // comes from `malloc`, and so is aligned for any type.
                    let result = unsafe {
                        mem::transmute::<u64, unsafe extern "C" fn(*mut c_void) -> u64>(packet[0])(
                            data.as_mut_ptr().cast(),
                        )
                    };
                    [result, 0]
                }),
        );
        Some(())
    }
}

/// `port` has a request. `wait` waits for its next one, or returns `None` if the server is to stop.
pub fn serve_exchange(port: &Port, wait: &dyn Fn() -> Option<()>) -> Option<()> {
    // SAFETY: the host owns the header along with the packets.
    let RpcHeader { lanes, opcode } = unsafe { *port.header.get() };
    let lanes = Vec::from_iter((0..MAX_LANES).filter(|lane| lanes >> lane & 1 != 0));
    let exchange = Exchange { port, lanes, wait };
    match Opcode::decode(opcode) {
        Some(Opcode::WriteOutput) => exchange.serve_write(Stream::Output, b""),
        Some(Opcode::WriteOutputLine) => exchange.serve_write(Stream::Output, b"\n"),
        Some(Opcode::WriteError) => exchange.serve_write(Stream::Error, b""),
        Some(Opcode::PrintOutput) => exchange.serve_print(Stream::Output, Alignment::Natural),
        Some(Opcode::PrintError) => exchange.serve_print(Stream::Error, Alignment::Natural),
        Some(Opcode::PrintPackedOutput) => exchange.serve_print(Stream::Output, Alignment::Packed),
        Some(Opcode::PrintPackedError) => exchange.serve_print(Stream::Error, Alignment::Packed),
        Some(Opcode::Flush) => exchange.serve_flush(),
        Some(Opcode::Exit) => exchange.serve_exit(),
        Some(Opcode::HostCall) => exchange.serve_host_call(),
        Some(Opcode::Allocate | Opcode::Free) | None => abort_with_message(&format!(
            "a kernel sent the unexpected RPC opcode {opcode:#x}"
        )),
    }
}

fn get_file(stream: Stream) -> *mut libc::FILE {
    match stream {
        Stream::Output => stdout,
        Stream::Error => stderr,
    }
}

/// Returns the number of bytes written. C's streams keep the order with the host's own output.
fn write(stream: Stream, bytes: &[u8]) -> usize {
    // SAFETY: the slice is readable, and the file is a standard stream.
    unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), get_file(stream)) }
}

/// Ends the program as libomptarget does after a kernel's failure, but keeps its buffered output.
pub fn abort_with_message(message: &str) -> ! {
    // SAFETY: the file is a standard stream.
    unsafe { libc::fflush(stdout) };
    eprintln!("ompdevice: error: {message}");
    process::abort()
}
