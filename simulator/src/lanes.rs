//! Sets of lanes within a warp.

use std::{
    num::NonZeroU64,
    ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign},
};

pub const MAX_LANES: usize = 64;

/// A set of lanes. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaneMask(pub u64);

impl LaneMask {
    pub const NONE: LaneMask = LaneMask(0);

    pub fn from_lane(lane: usize) -> LaneMask {
        LaneMask(1 << lane)
    }

    pub fn from_count(count: usize) -> LaneMask {
        LaneMask(if count >= MAX_LANES {
            !0
        } else {
            (1 << count) - 1
        })
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, lane: usize) -> bool {
        lane < MAX_LANES && self.0 >> lane & 1 != 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest lane of a set that is not empty.
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// Returns `n` if the mask is exactly the lanes `0..n`, which allows a faster loop.
    #[inline]
    pub fn as_prefix(self) -> Option<usize> {
        (self.0 & self.0.wrapping_add(1) == 0).then_some(self.0.trailing_ones() as usize)
    }

    /// Sets `values[lane]` to `value(lane)` for each lane in the mask.
    #[inline(always)]
    pub fn fill<T>(self, values: &mut [T], mut value: impl FnMut(usize) -> T) {
        match self.as_prefix() {
            Some(count) => {
                for (lane, word) in values[..count].iter_mut().enumerate() {
                    *word = value(lane);
                }
            }
            None => {
                for lane in self {
                    values[lane] = value(lane);
                }
            }
        }
    }

    #[inline]
    pub fn filter_lanes(self, mut test: impl FnMut(usize) -> bool) -> LaneMask {
        LaneMask(
            self.into_iter()
                .fold(0, |set, lane| set | u64::from(test(lane)) << lane),
        )
    }

    /// Returns the lanes whose element of `values`, which must be 0 or 1, is 1.
    #[inline]
    pub fn filter_nonzero(self, values: &[u64]) -> LaneMask {
        match self.as_prefix() {
            Some(count) => match values[..count].iter().sum::<u64>() {
                0 => LaneMask::NONE,
                sum if sum == count as u64 => self,
                _ => self.filter_lanes(|lane| values[lane] != 0),
            },
            None => self.filter_lanes(|lane| values[lane] != 0),
        }
    }

    /// Iterates over the lanes from `start` upwards, wrapping around.
    #[inline]
    pub fn iter_rotated(self, start: usize) -> impl Iterator<Item = usize> {
        LaneMask(self.0.rotate_right(start as u32))
            .into_iter()
            .map(move |lane| (lane + start) % MAX_LANES)
    }
}

pub struct Iter(u64);

impl IntoIterator for LaneMask {
    type Item = usize;
    type IntoIter = Iter;

    fn into_iter(self) -> Iter {
        Iter(self.0)
    }
}

impl Iterator for Iter {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = NonZeroU64::new(self.0)?.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

impl BitAnd for LaneMask {
    type Output = LaneMask;

    fn bitand(self, other: LaneMask) -> LaneMask {
        LaneMask(self.0 & other.0)
    }
}

impl BitOr for LaneMask {
    type Output = LaneMask;

    fn bitor(self, other: LaneMask) -> LaneMask {
        LaneMask(self.0 | other.0)
    }
}

impl BitOrAssign for LaneMask {
    fn bitor_assign(&mut self, other: LaneMask) {
        *self = *self | other;
    }
}

impl Sub for LaneMask {
    type Output = LaneMask;

    fn sub(self, other: LaneMask) -> LaneMask {
        LaneMask(self.0 & !other.0)
    }
}

impl SubAssign for LaneMask {
    fn sub_assign(&mut self, other: LaneMask) {
        *self = *self - other;
    }
}
