//! Lock-based support for C and C++: atomics of any size, and the guards of local statics.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::string::{compare_bytes, copy};
use crate::arch::atomic::{AtomicU32, spin_until};
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Scope, Target};

/// Runs `access` under the lock for `object`. It must not wait for another thread.
#[inline(always)]
pub fn run_exclusively(object: *const u8, mut access: impl FnMut()) {
    static LOCKS: [AtomicU32; 256] = [const { AtomicU32::new(0) }; 256];
    let lock = &LOCKS[(object.addr() >> 4 ^ object.addr() >> 12) % LOCKS.len()];
    Lanes::active().serialize_lanes(|| {
        spin_until(|| {
            lock.load(Relaxed, Scope::Device) == 0 && lock.swap(1, Acquire, Scope::Device) == 0
        });
        access();
        lock.store(0, Release, Scope::Device);
    });
}

/// `__atomic_exchange` of `size` bytes.
///
/// # Safety
/// Each pointer is valid for `size` bytes.
#[inline(always)]
pub unsafe fn exchange_atomically(size: usize, object: *mut u8, new: *const u8, old: *mut u8) {
    run_exclusively(object, || {
        // Byte by byte, because `new` and `old` may alias.
        for index in 0..size {
            // SAFETY: `index` is less than `size`.
            unsafe { *old.add(index) = object.add(index).replace(*new.add(index)) };
        }
    });
}

/// `__atomic_compare_exchange` of `size` bytes.
///
/// # Safety
/// Each pointer is valid for `size` bytes.
#[inline(always)]
pub unsafe fn compare_exchange_atomically(
    size: usize,
    object: *mut u8,
    expected: *mut u8,
    new: *mut u8,
) -> bool {
    let mut is_equal = false;
    // SAFETY: the caller guarantees that the three ranges are valid.
    run_exclusively(object, || unsafe {
        is_equal = compare_bytes(object, expected, size) == 0;
        let (to, from) = if is_equal {
            (object, new)
        } else {
            (expected, object)
        };
        copy(to, from, size);
    });
    is_equal
}

/// The guard of a C++ local static. The compiler's code reads the first byte of `is_done`.
#[repr(C)]
pub struct Guard {
    is_done: AtomicU32,
    is_claimed: AtomicU32,
}

impl Guard {
    /// Returns true if the caller must run the initialiser, and false once that has been run.
    ///
    /// In lock step the other lanes of the caller's wave cannot wait here. They return false at
    /// once, and the hardware holds them where the compiler's branch on the result rejoins.
    pub fn acquire(&self) -> bool {
        let lanes = if Target::LOCK_STEP {
            Lanes::active()
        } else {
            Lanes::from_caller()
        };
        let mut is_first = false;
        if lanes
            .match_key(core::ptr::from_ref(self) as u64)
            .is_led_by_caller()
        {
            spin_until(|| {
                is_first = self
                    .is_claimed
                    .compare_exchange(0, 1, Relaxed, Scope::Device)
                    .is_ok();
                is_first || self.is_done.load(Relaxed, Scope::Device) != 0
            });
            Target::fence(Acquire, Scope::Device);
        }
        lanes.sync();
        is_first
    }

    pub fn release(&self) {
        self.is_done.store(1, Release, Scope::Device);
    }

    pub fn abort(&self) {
        self.is_claimed.store(0, Release, Scope::Device);
    }
}
