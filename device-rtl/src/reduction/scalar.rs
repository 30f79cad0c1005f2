//! The reduction of one value, which the passes add for a `simd` loop or an atomic update.

use core::cell::Cell;

use super::Reducible;
use super::team::{self, Word};
use crate::arch::{MAX_WARPS, annotations};
use crate::mapping::shared::Shared;
use crate::shared;

shared! {
    /// Written and read between the barriers of [`team::gather_warp_partials`].
    static WARP_TOTALS: Shared<[Word; MAX_WARPS]>;
}

/// The operator, on the bits of its operands.
pub type CombineCallback = extern "C" fn(u64, u64) -> u64;

#[derive(Clone, Copy)]
struct Scalar<'a> {
    bits: &'a Cell<u64>,
    is_wide: bool,
    combine: CombineCallback,
}

impl Reducible for Scalar<'_> {
    #[inline(always)]
    fn is_small(self) -> bool {
        true
    }

    #[inline(always)]
    fn combine_with_lane(self, distance: u32, is_combined: bool) {
        annotations::inline_callbacks();
        let other = match self.is_wide {
            true => team::shuffle_down(self.bits.get(), distance),
            false => team::shuffle_down(self.bits.get() as u32, distance).into(),
        };
        if is_combined {
            self.bits.set((self.combine)(self.bits.get(), other));
        }
    }

    #[inline(always)]
    fn gather_warps(self, warp_count: u32) {
        // SAFETY: the whole team calls, the record is one word, and the scratch has one for each warp.
        unsafe {
            team::gather_warp_partials(
                self.bits.as_ptr().cast(),
                1,
                WARP_TOTALS.as_ptr().cast(),
                warp_count,
            )
        }
    }
}

/// The whole team calls, and the leader gets the total. Unless `is_wide`, the values have 32 bits.
#[inline(always)]
pub fn reduce(bits: u64, is_wide: bool, combine: CombineCallback) -> u64 {
    let bits = &Cell::new(bits);
    team::reduce_in_current_team(Scalar {
        bits,
        is_wide,
        combine,
    });
    bits.get()
}
