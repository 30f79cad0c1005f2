//! Pseudorandom sequences that all threads of the device share.

use core::sync::atomic::Ordering::Relaxed;

use ompdevice_common::random::generate_bits;

use crate::arch::Scope;
use crate::arch::atomic::AtomicU64;

/// The next index for `rand`. The high half is the seed minus one, as C's default seed is 1.
static RAND_INDEX: AtomicU64 = AtomicU64::new(0);

/// `rand`. The sequence differs from the host's.
pub fn generate_integer() -> i32 {
    (generate_bits(RAND_INDEX.fetch_add(1, Relaxed, Scope::Device)) >> 33) as i32
}

/// `srand`.
pub fn set_seed(seed: u32) {
    RAND_INDEX.store(
        u64::from(seed.wrapping_sub(1)) << 32,
        Relaxed,
        Scope::Device,
    );
}

/// Reserves `count` consecutive indices in a sequence that is independent of `rand`'s, and returns
/// the first.
pub fn reserve_indices(count: u64) -> u64 {
    static NEXT_INDEX: AtomicU64 = AtomicU64::new(0);
    NEXT_INDEX.fetch_add(count, Relaxed, Scope::Device)
}
