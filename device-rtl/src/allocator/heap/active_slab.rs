//! An *active slab* is the slab from which a size class currently allocates, with its count of
//! available blocks. A group of lanes reserves its blocks with one atomic subtraction.
//!
//! The reservation that makes the count negative must refill the active slab. Later ones wait for
//! that, or make a *fallback allocation* from another slab's freed blocks. So the class takes only
//! one new slab, however many warps underflow at the same time.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::segment::Page;
use super::size_class::{CLASS_COUNT, SizeClass};
use super::upstream::UpstreamAllocator;
use super::{Heap, PAGE_SIZE};
use crate::arch::atomic::AtomicU64;
use crate::arch::{Axis, Backend, Scope, Target, annotations, out_of_line};
use crate::mapping;

pub const MAX_SHARDS: usize = 32;

/// Each shard in use caches a partly used slab of each class, so a small grid uses few shards.
const THREADS_PER_SHARD: u32 = 4096;

pub type ActiveSlab = AtomicU64;

/// The value of an [`ActiveSlab`]: a signed count of available blocks in the top 24 bits, then the
/// slab's page number and two flags. Once fallback allocation has stopped, each thread underflows
/// at most once more, so the count cannot wrap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SlabReservation(pub u64);

impl SlabReservation {
    const COUNT_UNIT: u64 = 1 << 40;
    /// The count refers to reclaimed freed blocks, and not to the lowest blocks of a new slab.
    const RECLAIMED: u64 = 1;
    /// The refill failed. The page number is replaced with a count of failures.
    const FAILED: u64 = 2;
    /// The initial state: no slab and no available blocks.
    const EMPTY: Self = Self(0);
    /// Tells a group of lanes that allocation failed. It is never stored in an active slab.
    pub const OUT_OF_MEMORY: Self = Self(u64::MAX);

    #[inline(always)]
    fn pack(slab: usize, available_count: u32, flags: u64) -> Self {
        Self(
            (u64::from(available_count) * Self::COUNT_UNIT)
                | ((slab / PAGE_SIZE) as u64) << 2
                | flags,
        )
    }

    #[inline(always)]
    pub fn from_new_slab(slab: usize, capacity: u32) -> Self {
        Self::pack(slab, capacity, 0)
    }

    #[inline(always)]
    pub fn from_reclaimed(slab: usize, available_count: u32) -> Self {
        Self::pack(slab, available_count, Self::RECLAIMED)
    }

    #[inline(always)]
    pub fn available_count(self) -> i32 {
        (self.0 as i64 >> 40) as i32
    }

    #[inline(always)]
    pub fn subtract(self, count: u32) -> Self {
        Self(self.0.wrapping_sub(u64::from(count) * Self::COUNT_UNIT))
    }

    #[inline(always)]
    pub fn with_available_count(self, available_count: i32) -> Self {
        Self((self.0 % Self::COUNT_UNIT) | (available_count as u64).wrapping_mul(Self::COUNT_UNIT))
    }

    /// A reclaimed slab satisfies few requests, so waiting for each refill would serialize the
    /// warps.
    #[inline(always)]
    pub fn allows_fallback(self) -> bool {
        self.is_reclaimed() && self.available_count() > -(1 << 20)
    }

    #[inline(always)]
    pub fn slab_address(self) -> usize {
        ((self.0 % Self::COUNT_UNIT) >> 2) as usize * PAGE_SIZE
    }

    #[inline(always)]
    pub fn get_block_address(self, class: SizeClass, index: u32) -> usize {
        self.slab_address() + (index * class.size()) as usize
    }

    #[inline(always)]
    pub fn is_reclaimed(self) -> bool {
        self.has_flag(Self::RECLAIMED)
    }

    #[inline(always)]
    pub fn has_failed_since(self, previous: Self) -> bool {
        self.has_flag(Self::FAILED) && self.0 as u32 != previous.0 as u32
    }

    #[inline(always)]
    fn has_flag(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    #[inline(always)]
    fn record_failure(self) -> Self {
        Self((self.0 as u32 | 3).wrapping_add(1) as u64 | Self::FAILED)
    }
}

/// Returns the number of shards that this launch uses.
#[inline(always)]
pub fn get_shard_count() -> u32 {
    let threads = mapping::get_team_count().min(1 << 20) * mapping::get_block_size();
    threads.div_ceil(THREADS_PER_SHARD).min(MAX_SHARDS as u32)
}

#[inline(always)]
fn get_shard_index() -> usize {
    let team = mapping::get_team_id().wrapping_add(Target::block_id(Axis::Y));
    (team.wrapping_mul(mapping::get_block_size()) / THREADS_PER_SHARD) as usize % MAX_SHARDS
}

impl<S: UpstreamAllocator> Heap<S> {
    #[inline(always)]
    fn get_active_slab(&self, class: SizeClass) -> &ActiveSlab {
        &self.active_slabs[get_shard_index()][class.index()]
    }

    /// Reserves `count` blocks, and returns the previous value, which may have fewer available.
    #[inline(always)]
    pub(super) fn reserve_blocks(&self, class: SizeClass, count: u32) -> SlabReservation {
        let decrement = u64::from(count) * SlabReservation::COUNT_UNIT;
        SlabReservation(
            self.get_active_slab(class)
                .fetch_sub(decrement, Acquire, Scope::Device),
        )
    }

    #[inline(always)]
    pub(super) fn load_active_slab(&self, class: SizeClass) -> SlabReservation {
        SlabReservation(self.get_active_slab(class).load(Relaxed, Scope::Device))
    }

    /// # Safety
    /// `reservation` refers to a slab of this heap.
    #[inline(always)]
    pub(super) unsafe fn get_slab_page(&self, reservation: SlabReservation) -> Page {
        // SAFETY: a segment is published before any reservation in its slabs.
        unsafe {
            self.segments
                .find_page(reservation.slab_address())
                .unwrap_unchecked()
        }
    }

    /// Publishes `replacement`, minus the blocks that the calling group lacked in `underflowed`.
    /// Returns the reservation for that group, or [`SlabReservation::OUT_OF_MEMORY`].
    #[inline(always)]
    pub(super) fn refill_active_slab(
        &self,
        class: SizeClass,
        replacement: Option<SlabReservation>,
        underflowed: SlabReservation,
    ) -> SlabReservation {
        let (published, reserved_from) = match replacement {
            None => (underflowed.record_failure(), SlabReservation::OUT_OF_MEMORY),
            Some(replacement) => {
                let own_count = replacement
                    .available_count()
                    .min(-underflowed.available_count()) as u32;
                (replacement.subtract(own_count), replacement)
            }
        };
        self.get_active_slab(class)
            .store(published.0, Release, Scope::Device);
        reserved_from
    }

    /// Returns the available blocks of every active slab, so that other shards and classes can use
    /// them.
    pub(super) fn flush_active_slabs(&self) {
        out_of_line!();
        annotations::keep_loops_rolled();
        for index in 0..(MAX_SHARDS * CLASS_COUNT) as u32 {
            let reservation = self.take_active_slab(index);
            if reservation.available_count() > 0 {
                self.return_reservations(reservation);
            }
        }
    }

    /// Clears the active slab at `index` if it has available blocks, and returns what it removed.
    fn take_active_slab(&self, index: u32) -> SlabReservation {
        out_of_line!();
        let active_slab =
            &self.active_slabs.as_flattened()[index as usize % (MAX_SHARDS * CLASS_COUNT)];
        let current = active_slab.load(Relaxed, Scope::Device);
        let is_taken = SlabReservation(current).available_count() > 0
            && (active_slab.compare_exchange(
                current,
                SlabReservation::EMPTY.0,
                Acquire,
                Scope::Device,
            ))
            .is_ok();
        if is_taken {
            SlabReservation(current)
        } else {
            SlabReservation::EMPTY
        }
    }

    #[inline(always)]
    fn return_reservations(&self, reservation: SlabReservation) {
        // SAFETY: an active slab with available blocks refers to a slab.
        let (page, available_count) = (
            unsafe { self.get_slab_page(reservation) },
            reservation.available_count() as u32,
        );
        if !reservation.is_reclaimed() {
            page.set_freed_below(available_count);
        }
        Target::fence(Release, Scope::Device);
        if let Some(transition) = page.add_freed_count(available_count) {
            self.update_slab_state(page, transition);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fallback_stops_before_available_count_wraps() {
        let mut reservation = SlabReservation::from_reclaimed(0x7FFF_FFFF_0000, 0);
        while reservation.allows_fallback() {
            reservation = reservation.subtract(64);
        }
        let after_every_thread = reservation.subtract(4 << 20);
        assert!(
            after_every_thread.available_count() < reservation.available_count()
                && reservation.available_count() < 0
        );
        assert_eq!(after_every_thread.slab_address(), 0x7FFF_FFFF_0000);
    }
}
