//! The RPC client. Its server is the host library's, and otherwise libomptarget's, which starts if
//! an image defines `__llvm_rpc_client`.
//!
//! The server has one thread and completes an exchange before it polls the next port, so only the
//! first port is used. Its lock passes between warps. Its packets pass between the device and the
//! host: the device owns them while `inbox == outbox`.
//!
//! Lanes open the port together and then wait only for the host, so a lock holder always
//! progresses.

use core::mem::ManuallyDrop;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub use ompdevice_abi::services::Opcode;
use ompdevice_abi::services::{Doorbell, PACKET_WORDS, RpcClient, RpcHeader};

use crate::arch::atomic::{AtomicU32, AtomicU64, spin_until};
use crate::arch::environment::WrittenByHost;
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Scope, Target, annotations, out_of_line};

type Client = RpcClient<AtomicU32>;

/// The passes replace it with [`HOST_LIBRARY_CLIENT`], unless a constructor or destructor needs it.
#[unsafe(export_name = "__llvm_rpc_client")]
// SAFETY: zero is a valid value for every field.
static LLVM_CLIENT: WrittenByHost<Client> = unsafe { core::mem::zeroed() };

#[unsafe(export_name = "__ompdevice_rpc_client")]
// SAFETY: zero is a valid value for every field.
static HOST_LIBRARY_CLIENT: WrittenByHost<Client> = unsafe { core::mem::zeroed() };

#[inline(always)]
fn get_client() -> &'static Client {
    match HOST_LIBRARY_CLIENT.get().port_count {
        0 => LLVM_CLIENT.get(),
        _ => HOST_LIBRARY_CLIENT.get(),
    }
}

#[inline(always)]
fn get_mailboxes() -> (&'static AtomicU32, &'static AtomicU32) {
    // SAFETY: the host keeps its buffer for as long as the image is loaded.
    unsafe { (&*get_client().inbox, &*get_client().outbox) }
}

/// Whether the device owns the packets.
#[inline(always)]
fn has_response(outbox: u32) -> bool {
    get_mailboxes().0.load(Relaxed, Scope::System) == outbox
}

/// The open port. Every method is collective over the lanes that opened it.
pub struct Port {
    lanes: Lanes,
    outbox: u32,
}

impl Port {
    /// Collective. Returns `None` if no server has initialized the client.
    #[inline(always)]
    pub fn open(lanes: Lanes) -> Option<Self> {
        if get_client().port_count == 0 {
            return None;
        }
        let outbox = lanes.broadcast_from_leader(lock_port);
        lanes.sync();
        Some(Self { lanes, outbox })
    }

    /// Starts an exchange. The previous one must be complete.
    #[inline(always)]
    pub fn begin(&mut self, opcode: Opcode) {
        self.wait_for_host();
        if self.lanes.is_led_by_caller() {
            let (lanes, opcode) = (self.lanes.0, opcode as u32);
            // SAFETY: the device owns the header, and these lanes hold the port.
            unsafe { get_client().header.write(RpcHeader { lanes, opcode }) };
        }
    }

    /// Sends one word from each lane.
    #[inline(always)]
    pub fn send(&mut self, word: u64) {
        self.wait_for_host();
        self.write_word(0, word);
        self.transfer_to_host();
    }

    /// Sends `bytes` from each lane, given as the word at each index.
    #[inline(always)]
    pub fn send_words(&mut self, bytes: usize, word: impl Fn(usize) -> u64) {
        annotations::keep_loops_rolled();
        // The length comes first, so word `n` is at position `n + 1` of the stream.
        let end = bytes.div_ceil(8) + 1;
        let mut position = 0;
        loop {
            if position % PACKET_WORDS == 0 {
                self.wait_for_host();
            }
            if position < end {
                let value = position.checked_sub(1).map_or(bytes as u64, &word);
                self.write_word(position % PACKET_WORDS, value);
            }
            position += 1;
            let is_done = self.lanes.ballot(position < end).0 == 0;
            if is_done || position % PACKET_WORDS == 0 {
                self.transfer_to_host();
            }
            if is_done {
                return;
            }
        }
    }

    #[inline(always)]
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        /// Takes the port's fields by value, so that the caller needs no stack slot for it.
        fn send(lanes: Lanes, outbox: u32, bytes: &[u8]) -> u32 {
            out_of_line!();
            let mut port = ManuallyDrop::new(Port { lanes, outbox });
            port.send_words(bytes.len(), |index| read_word(bytes, index));
            port.outbox
        }
        self.outbox = send(self.lanes, self.outbox, bytes);
    }

    /// Waits for the host, and returns the first two words of its response to this lane.
    #[inline(always)]
    pub fn receive(&mut self) -> [u64; 2] {
        self.wait_for_host();
        // SAFETY: the device owns the packets, and this one belongs to the calling lane.
        unsafe { get_packet(Target::lane_id()).cast::<[u64; 2]>().read() }
    }

    /// Sends a one-word request, and returns the one-word response.
    #[inline(always)]
    pub fn call(&mut self, opcode: Opcode, request: u64) -> u64 {
        self.begin(opcode);
        self.send(request);
        self.receive()[0]
    }

    #[inline(always)]
    fn wait_for_host(&self) {
        spin_until(|| has_response(self.outbox));
        Target::fence(Acquire, Scope::System);
    }

    #[inline(always)]
    fn write_word(&self, index: usize, word: u64) {
        // SAFETY: the device owns this lane's packet, and `index` is less than `PACKET_WORDS`.
        unsafe { get_packet(Target::lane_id()).add(index).write(word) }
    }

    #[inline(always)]
    fn transfer_to_host(&mut self) {
        self.outbox ^= 1;
        self.lanes.sync();
        if self.lanes.is_led_by_caller() {
            get_mailboxes().1.store(self.outbox, Release, Scope::System);
        }
    }
}

impl Drop for Port {
    #[inline(always)]
    fn drop(&mut self) {
        self.lanes.sync();
        if self.lanes.is_led_by_caller() {
            if let Some((_, open_count)) = find_doorbell() {
                // The server must not sleep before it has taken the last packet.
                self.wait_for_host();
                open_count.fetch_add(u64::MAX, Relaxed, Scope::System);
            }
            get_client().locks[0].fetch_and(!1, Release, Scope::Device);
        }
    }
}

#[inline(always)]
fn get_packet(lane: u32) -> *mut u64 {
    get_client().packets.wrapping_add(lane as usize).cast()
}

/// For a single lane. Returns the value of the outbox.
fn lock_port() -> u32 {
    out_of_line!();
    let lock = &get_client().locks[0];
    spin_until(|| {
        lock.load(Relaxed, Scope::Device) & 1 == 0
            && lock.fetch_or(1, Acquire, Scope::Device) & 1 == 0
    });
    if let Some((doorbell, open_count)) = find_doorbell() {
        open_count.fetch_add(1, Release, Scope::System);
        // SAFETY: HSA keeps the mailbox for as long as the signal.
        if let Some(mailbox) = unsafe { doorbell.mailbox.cast::<AtomicU64>().as_ref() } {
            mailbox.store(doorbell.event_id.into(), Release, Scope::System);
            Target::fence(Release, Scope::System);
            Target::interrupt_host(doorbell.event_id);
        }
    }
    get_mailboxes().1.load(Relaxed, Scope::System)
}

/// Returns the doorbell of a server that sleeps, and its value, which counts the open ports.
#[inline(always)]
fn find_doorbell() -> Option<(&'static Doorbell, &'static AtomicU64)> {
    // SAFETY: the host keeps both for as long as the image is loaded.
    unsafe {
        let doorbell = get_client().get_doorbell().as_ref()?;
        Some((doorbell, doorbell.value.cast::<AtomicU64>().as_ref()?))
    }
}

/// Returns the eight bytes at offset `8 * index`, padded with zeros.
#[inline(always)]
fn read_word(bytes: &[u8], index: usize) -> u64 {
    annotations::keep_loops_rolled();
    let (mut word, mut offset) = (0, bytes.len().min(8 * index + 8));
    while offset > 8 * index {
        offset -= 1;
        word = word << 8 | u64::from(bytes[offset]);
    }
    word
}
