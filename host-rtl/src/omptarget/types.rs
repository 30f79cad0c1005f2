//! The structures that the compilers pass to libomptarget, from its `Shared/APITypes.h`.

use std::ffi::{c_char, c_void};

use bitflags::bitflags;
use ompdevice_abi::release::select_for_release;
use static_assertions::assert_eq_size;

use super::maps::MapArrays;

/// A kernel or a global variable (`llvm::offloading::EntryTy`).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OffloadEntry {
    pub reserved: u64,
    pub version: u16,
    pub kind: u16,
    pub flags: u32,
    /// For a kernel, the identifier that its launches pass.
    pub address: *mut c_void,
    pub name: *const c_char,
    /// Zero for a kernel.
    pub bytes: u64,
    pub data: u64,
    pub auxiliary_address: *mut c_void,
}
assert_eq_size!(OffloadEntry, [u8; 56]);

impl OffloadEntry {
    pub const OPENMP_KIND: u16 = 1;

    pub fn requires_unified_shared_memory(&self) -> bool {
        /// The flags of an entry whose `data` holds the clauses of `requires`.
        const REQUIREMENTS: u32 = 0x10;
        const UNIFIED_SHARED_MEMORY: u64 = 0x8;
        (self.kind, self.flags) == (Self::OPENMP_KIND, REQUIREMENTS)
            && self.data & UNIFIED_SHARED_MEMORY != 0
    }
}

/// `__tgt_device_image`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DeviceImage {
    pub start: *const u8,
    pub end: *const u8,
    pub entries_start: *const OffloadEntry,
    pub entries_end: *const OffloadEntry,
}

/// The device code of one executable or shared library (`__tgt_bin_desc`).
#[repr(C)]
pub struct BinaryDescriptor {
    pub image_count: u32,
    pub images: *const DeviceImage,
    pub entries_start: *const OffloadEntry,
    pub entries_end: *const OffloadEntry,
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct LaunchFlags: u64 {
        const NO_WAIT = 1;
    }
}

/// `KernelArgsTy`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelArguments {
    pub version: u32,
    pub count: u32,
    pub maps: MapArrays,
    pub trip_count: u64,
    pub flags: LaunchFlags,
    pub team_count: [u32; 3],
    pub thread_limit: [u32; 3],
    pub dynamic_shared_bytes: u32,
}
assert_eq_size!(KernelArguments, [u8; 104]);

impl KernelArguments {
    /// The compilers' version, for which libomptarget passes the launch environment.
    pub const CURRENT_VERSION: u32 = select_for_release([3, 5]);
    /// It has the same layout, and libomptarget passes the arguments as they are. Release 23 then
    /// takes the launch's size from its function's own parameters, and has no dynamic shared memory.
    pub const VERSION_WITHOUT_ENVIRONMENT: u32 = 2;
}
