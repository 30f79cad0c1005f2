//! Size classes: steps of 16 bytes up to 128, then four for each doubling, and eight from 1 KiB. A
//! warp needs one atomic for each class that it uses, and the larger classes account for most bytes
//! of a mixed workload.

use super::PAGE_SIZE;

const MAX_SMALL_SIZE: usize = 8 << 10;
pub const CLASS_COUNT: usize = 44;

/// The first class above 1 KiB.
const FIRST_FINE_CLASS: u32 = 20;

/// The block size in the upper 24 bits, and the class index in the low 8.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct SizeClass(u32);

impl SizeClass {
    /// Differs from every real class, and has the size zero.
    pub const PLACEHOLDER: Self = Self(0);

    /// Returns the smallest class whose blocks include the byte at `last_offset`.
    #[inline(always)]
    pub fn from_last_offset(last_offset: usize) -> Option<Self> {
        if last_offset >= MAX_SMALL_SIZE {
            return None;
        }
        let last = last_offset as u32;
        let (split_bits, skipped) = if last < 1024 {
            (2, 16)
        } else {
            (3, 64 - FIRST_FINE_CLASS)
        };
        let step_bits = (last | 64).ilog2() - split_bits;
        let steps = last >> step_bits;
        Some(Self(
            (steps + 1) << step_bits << 8 | ((step_bits << split_bits) + steps - skipped),
        ))
    }

    /// # Safety
    /// `bits` came from [`Self::to_bits`].
    #[inline(always)]
    pub unsafe fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn size(self) -> u32 {
        self.0 >> 8
    }

    /// The number of blocks in a slab.
    #[inline(always)]
    pub fn capacity(self) -> u32 {
        self.reciprocal() >> (32 - PAGE_SIZE.ilog2())
    }

    /// 2^32 divided by the size, rounded up.
    #[inline(always)]
    pub fn reciprocal(self) -> u32 {
        u32::MAX / self.size().max(16) + 1
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        let index = self.0 as usize % 256;
        // SAFETY: every constructor gives an index below `CLASS_COUNT`.
        unsafe { core::hint::assert_unchecked(index < CLASS_COUNT) };
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_class(bytes: u32) -> SizeClass {
        SizeClass::from_last_offset(bytes as usize - 1).unwrap()
    }

    #[test]
    fn selects_smallest_sufficient_class() {
        for bytes in 1..=MAX_SMALL_SIZE as u32 {
            let class = find_class(bytes);
            assert!(class.size() >= bytes && class.size() < bytes + 16.max(bytes / 4 + 1));
            let below = find_class(bytes.max(2) - 1);
            assert!(class == below || below.size() < bytes && below.index() + 1 == class.index());
            assert!(class.size().trailing_zeros() >= bytes.trailing_zeros().max(4));
        }
        assert_eq!(find_class(MAX_SMALL_SIZE as u32).index(), CLASS_COUNT - 1);
    }
}
