//! The device variables through which the host library serves an image's kernels.
//!
//! The host library fills in those that an image has, before its first launch. They stay zero in
//! a program without that library. `Word` is each side's 32-bit atomic.

use core::cell::UnsafeCell;

use static_assertions::assert_eq_size;

use crate::release::select_for_release;

/// An [`RpcClient`] of the host library's server.
pub const RPC_CLIENT: &str = "__ompdevice_rpc_client";
/// The address of a [`HeapMailbox`].
pub const HEAP_MAILBOX: &str = "__ompdevice_heap_mailbox";
/// A [`DeviceNumbers`].
pub const DEVICE_NUMBERS: &str = "__ompdevice_device_numbers";
/// A [`StackGuard`]. The passes add it.
pub const STACK_GUARD: &str = "__ompdevice_stack_guard";
/// A constant `u32` that the passes add if the code generator may be unable to size a kernel's stack.
/// It is an upper estimate in bytes, without recursion and variables of run-time size.
pub const FIXED_STACK_BYTES: &str = "__ompdevice_fixed_stack_bytes";

/// Declares an enumeration that crosses between the device and the host as a `u32`.
macro_rules! wire_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $value:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum $name {
            $($variant = $value,)*
        }

        impl $name {
            pub fn decode(value: u32) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|&it| it as u32 == value)
            }
        }
    };
}

wire_enum! {
    /// The exchanges of LLVM's RPC protocol that the runtime uses. The host library serves all but
    /// `Allocate` and `Free`, for which it has the [`HeapMailbox`].
    Opcode {
        Exit = 0x6300_0001,
        WriteOutput = 0x6300_0002,
        WriteError = 0x6300_0003,
        WriteOutputLine = 0x6300_0005,
        Allocate = 0x6300_000A,
        Free = 0x6300_000B,
        Flush = 0x6300_0013,
        PrintOutput = 0x6300_0015,
        PrintError = 0x6300_0016,
        PrintPackedOutput = 0x6300_0018,
        PrintPackedError = 0x6300_0019,
        HostCall = 0x6F00_0000,
    }
}

wire_enum! {
    /// The host's `stdout` and `stderr`.
    Stream {
        Output = 2,
        Error = 3,
    }
}

pub const PACKET_WORDS: usize = 8;

/// Each lane has one.
pub type Packet = [u64; PACKET_WORDS];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RpcHeader {
    pub lanes: u64,
    pub opcode: u32,
}

/// LLVM's layout. The pointers are to pinned host memory.
#[repr(C)]
pub struct RpcClient<Word> {
    pub port_count: u32,
    /// Null for the host library's server.
    #[cfg(llvm_release = "23")]
    pub doorbell: *const Doorbell,
    pub inbox: *const Word,
    pub outbox: *const Word,
    pub header: *mut RpcHeader,
    pub packets: *mut Packet,
    /// A bit for each port.
    pub locks: [Word; select_for_release([128, 512])],
}
assert_eq_size!(RpcClient<u32>, [u8; select_for_release([552, 2096])]);

impl<Word> RpcClient<Word> {
    pub fn get_doorbell(&self) -> *const Doorbell {
        cfg_select! {
            llvm_release = "23" => self.doorbell,
            _ => core::ptr::null(),
        }
    }
}

/// An HSA signal. On AMD, the server of libomptarget 23 sleeps while its value is zero.
#[repr(C)]
pub struct Doorbell {
    /// Null if the server polls.
    pub value: *mut u64,
    /// It gets `event_id` before an interrupt. Null if HSA polls the signal.
    pub mailbox: *mut u64,
    pub event_id: u32,
}

wire_enum! {
    HeapRequest {
        Allocate = 1,
        Free = 2,
    }
}

/// In pinned host memory. The holder of the heap's lock stores `value` and then `request`. The host
/// replaces `value` with its response, and then clears `request`.
#[repr(C)]
pub struct HeapMailbox<Word> {
    /// A [`HeapRequest`], or zero.
    pub request: Word,
    /// The size to allocate or the address to free, and then the allocated address or zero.
    pub value: UnsafeCell<u64>,
}

/// libomptarget's device environment counts the GPUs of one vendor, even those that no image fits.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DeviceNumbers {
    pub number: u32,
    pub count: u32,
}

#[repr(C)]
pub struct StackGuard<Word> {
    /// A thread whose stack would overflow sets this word of pinned host memory, and waits for the
    /// host to end the program.
    pub overflow_flag: *const Word,
    /// The size of each thread's stack.
    pub stack_bytes: u32,
}
