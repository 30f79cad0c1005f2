//! The device's memory.
//!
//! The address of pinned memory is a virtual address in this process, so that the host can use it
//! directly. Device memory, stacks, shared memory and code use ranges that Linux leaves unmapped.

mod global;
mod local;

use std::{
    ops::Range,
    ptr::null_mut,
    sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst},
};

pub use global::{AllocationKind, GlobalMemory, MemoryLocation};
pub use local::{SharedMemory, Stacks};

use crate::{arithmetic::make_mask, check::ShadowMemory};

/// Each thread has its own address window, so that a pointer into another's stack is detected.
pub const PRIVATE_WINDOWS: Range<u64> = 0x1000_0000_0000..0x2000_0000_0000;
pub const PRIVATE_WINDOW_BITS: u32 = 24;
/// As on a GPU, every team addresses its own shared memory through the same window.
pub const SHARED_WINDOW: Range<u64> = 0x2000_0000_0000..0x2001_0000_0000;
const CODE_WINDOWS: u64 = 0x3000_0000_0000;
/// The allocations of all devices. As with a discrete GPU, a host access to them faults.
pub const DEVICE_WINDOW: Range<u64> = 0x4000_0000_0000..0x5000_0000_0000;

/// The fill pattern of uninitialised memory.
pub const UNINITIALISED_PATTERN: u64 = u64::from_ne_bytes([UNINITIALISED_BYTE; 8]);
const UNINITIALISED_BYTE: u8 = 0xA5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryKind {
    Private,
    Shared,
    Global,
    ReadOnly,
    Host,
}

/// Up to 64 bits of data, with their undefined-bit mask.
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub value: u64,
    pub undefined_bits: u64,
}

impl Word {
    pub fn from_value(value: u64) -> Word {
        Word {
            value,
            undefined_bits: 0,
        }
    }

    pub fn new_undefined(bits: u64) -> Word {
        Word {
            value: UNINITIALISED_PATTERN & make_mask(bits),
            undefined_bits: make_mask(bits),
        }
    }
}

/// One object's bytes. It is used only under the lock on the simulator's memory, before the object is freed or moved.
#[derive(Clone, Copy)]
pub struct MemoryView {
    pub base: u64,
    pub length: u64,
    pub memory_kind: MemoryKind,
    data: *mut u8,
    /// A bit for each bit of `data` that is initialised. Null if all are.
    initialised: *mut u8,
    /// Null if race detection is disabled for this object.
    shadow: *mut ShadowMemory,
}

impl MemoryView {
    const fn from_host_range(base: u64, length: u64) -> MemoryView {
        MemoryView {
            base,
            length,
            memory_kind: MemoryKind::Host,
            data: base as *mut u8,
            initialised: null_mut(),
            shadow: null_mut(),
        }
    }

    #[inline]
    pub fn contains_range(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset <= self.length && size <= self.length - offset
    }

    #[inline]
    fn get_offset(&self, address: u64, size: u64) -> usize {
        assert!(self.contains_range(address, size));
        (address - self.base) as usize
    }

    /// Reads from 1 to 8 bytes.
    #[inline(always)]
    pub fn read(&self, address: u64, size: u64) -> Word {
        let offset = self.get_offset(address, size);
        // SAFETY: `get_offset` has checked the range, and both arrays are `length` long.
        unsafe {
            let value = read_bytes(self.data.add(offset), size);
            if self.initialised.is_null() {
                return Word::from_value(value);
            }
            Word {
                value,
                undefined_bits: !read_bytes(self.initialised.add(offset), size)
                    & make_mask(size * 8),
            }
        }
    }

    #[inline(always)]
    pub fn write(&self, address: u64, size: u64, word: Word) {
        let offset = self.get_offset(address, size);
        // SAFETY: as for `read`.
        unsafe {
            write_bytes(self.data.add(offset), size, word.value);
            if !self.initialised.is_null() {
                write_bytes(self.initialised.add(offset), size, !word.undefined_bits);
            }
        }
    }

    /// Applies `change` to an aligned value, atomically with respect to other host threads. Returns the
    /// old value.
    pub fn update_atomically(
        &self,
        address: u64,
        size: u64,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        macro_rules! update {
            ($atomic:ty) => {{
                // SAFETY: `get_offset` checks the range, and an object's data is as aligned as its address.
                let cell = unsafe { <$atomic>::from_ptr(self.data.add(self.get_offset(address, size)).cast()) };
                let (Ok(old) | Err(old)) = cell.try_update(SeqCst, SeqCst, |old| Some(change(old.into())? as _));
                old.into()
            }};
        }
        assert!(address.is_multiple_of(size));
        match size {
            1 => update!(AtomicU8),
            2 => update!(AtomicU16),
            4 => update!(AtomicU32),
            _ => update!(AtomicU64),
        }
    }

    #[inline]
    pub fn tracks_undefined_bits(&self) -> bool {
        !self.initialised.is_null()
    }

    #[inline]
    pub fn has_shadow(&self) -> bool {
        !self.shadow.is_null()
    }

    /// Returns the address that offset 0 of the shadow memory describes.
    #[inline]
    pub fn get_shadow_origin(&self) -> u64 {
        match self.memory_kind {
            MemoryKind::Shared => SHARED_WINDOW.start,
            _ => self.base,
        }
    }

    pub fn shadow(&mut self) -> Option<&mut ShadowMemory> {
        // SAFETY: the object is live, and with checks the rounds of all launches exclude each other.
        unsafe { self.shadow.as_mut() }
    }
}

/// One view per lane: either of the same object, or of each lane's copy of a stack variable.
#[derive(Clone, Copy)]
pub struct LaneViews {
    pub first: MemoryView,
    /// The per-lane strides of the address, the data and the initialised bits.
    strides: (u64, usize, usize),
}

impl LaneViews {
    pub const EMPTY: LaneViews = LaneViews::from_uniform_view(MemoryView::from_host_range(0, 0));

    pub const fn from_uniform_view(first: MemoryView) -> LaneViews {
        LaneViews {
            first,
            strides: (0, 0, 0),
        }
    }

    /// `lane` is within the warp.
    #[inline(always)]
    pub fn get_lane_view(&self, lane: usize) -> MemoryView {
        let LaneViews { first, strides } = *self;
        MemoryView {
            base: first.base + strides.0 * lane as u64,
            data: first.data.wrapping_add(strides.1 * lane),
            initialised: first.initialised.wrapping_add(strides.2 * lane),
            ..first
        }
    }
}

/// # Safety
/// `size` bytes at `from` can be read, and `size` is at most 8.
#[inline]
unsafe fn read_bytes(from: *const u8, size: u64) -> u64 {
    let mut word = 0u64;
    // SAFETY: the caller guarantees the range. The common sizes are separate so that each compiles
    // to one move.
    unsafe {
        match size {
            8 => word = from.cast::<u64>().read_unaligned(),
            4 => word = from.cast::<u32>().read_unaligned().into(),
            2 => word = from.cast::<u16>().read_unaligned().into(),
            1 => word = from.read().into(),
            _ => from.copy_to_nonoverlapping((&raw mut word).cast(), size as usize),
        }
    }
    word
}

/// # Safety
/// `size` bytes at `to` can be written, and `size` is at most 8.
#[inline]
unsafe fn write_bytes(to: *mut u8, size: u64, word: u64) {
    // SAFETY: the caller guarantees this.
    unsafe {
        match size {
            8 => to.cast::<u64>().write_unaligned(word),
            4 => to.cast::<u32>().write_unaligned(word as u32),
            2 => to.cast::<u16>().write_unaligned(word as u16),
            1 => to.write(word as u8),
            _ => to.copy_from_nonoverlapping((&raw const word).cast(), size as usize),
        }
    }
}
