//! Groups of lanes within a warp.

use crate::arch::{Backend, Target};

/// Some lanes of the caller's warp. Its collective methods need every one of them to call.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Lanes(pub u64);

impl Lanes {
    /// Returns lanes that are converged at this call, including the caller.
    #[inline(always)]
    pub fn active() -> Self {
        Self(Target::active_lanes())
    }

    /// Returns only the caller's lane.
    #[inline(always)]
    pub fn from_caller() -> Self {
        Self(1 << Target::lane_id())
    }

    /// Collective: those whose `key` is the same as the caller's.
    #[inline(always)]
    pub fn match_key<T: Shuffled>(self, key: T) -> Self {
        let mut same = self.0;
        key.map_words(|word| {
            same &= Target::match_key(self.0, word);
            word
        });
        Self(same)
    }

    /// Collective: whether any lane's `vote` is true.
    #[inline(always)]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote).0 != 0
    }

    /// The warp's first `count` lanes; `count` is from 1 to 64.
    #[inline(always)]
    pub fn first(count: u32) -> Self {
        Self(u64::MAX >> (64 - count))
    }

    #[inline(always)]
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    #[inline(always)]
    pub fn leader(self) -> u32 {
        match Target::warp_size() {
            32 => (self.0 as u32).trailing_zeros(),
            _ => self.0.trailing_zeros(),
        }
    }

    #[inline(always)]
    pub fn is_led_by_caller(self) -> bool {
        self.leader() == Target::lane_id()
    }

    #[inline(always)]
    pub fn contains_caller(self) -> bool {
        self.0 >> Target::lane_id() & 1 != 0
    }

    /// How many of these lanes are below the caller's.
    #[inline(always)]
    pub fn rank(self) -> u32 {
        (self.0 & ((1 << Target::lane_id()) - 1)).count_ones()
    }

    /// Collective: those whose `vote` is true.
    #[inline(always)]
    pub fn ballot(self, vote: bool) -> Self {
        Self(Target::ballot(self.0, vote))
    }

    /// Collective: waits for these lanes, and orders their memory accesses.
    #[inline(always)]
    pub fn sync(self) {
        Target::sync_lanes(self.0);
    }

    /// Collective: the `value` of the lane `source`.
    #[inline(always)]
    pub fn shuffle<T: Shuffled>(self, value: T, source: u32) -> T {
        value.map_words(|word| Target::shuffle(self.0, word, source))
    }

    /// Collective: the `value` of the lane `distance` above, or anything if that is not one of these.
    #[inline(always)]
    pub fn shuffle_down<T: Shuffled>(self, value: T, distance: u32) -> T {
        value.map_words(|word| Target::shuffle_down(self.0, word, distance))
    }

    /// Collective: the leader runs `operation`, and all get its result. This orders no memory.
    #[inline(always)]
    pub fn broadcast_from_leader<T: Shuffled + Default>(self, operation: impl FnOnce() -> T) -> T {
        let result = if self.is_led_by_caller() {
            operation()
        } else {
            T::default()
        };
        self.shuffle(result, self.leader())
    }

    /// Collective: the lanes run `operation` one at a time, in order, and each sees the earlier
    /// lanes' stores. `operation` may wait for another warp, even in lock step.
    #[inline(always)]
    pub fn serialize_lanes(self, mut operation: impl FnMut()) {
        let mut pending_lanes = self.0;
        loop {
            if Self(pending_lanes).is_led_by_caller() {
                operation();
            }
            self.sync();
            pending_lanes &= pending_lanes - 1;
            if pending_lanes == 0 {
                return;
            }
        }
    }
}

/// A value that moves between lanes as 32-bit words.
pub trait Shuffled: Copy {
    fn map_words(self, map: impl FnMut(u32) -> u32) -> Self;
}

impl Shuffled for u32 {
    #[inline(always)]
    fn map_words(self, mut map: impl FnMut(u32) -> u32) -> Self {
        map(self)
    }
}

impl Shuffled for u64 {
    #[inline(always)]
    fn map_words(self, mut map: impl FnMut(u32) -> u32) -> Self {
        u64::from(map(self as u32)) | u64::from(map((self >> 32) as u32)) << 32
    }
}
