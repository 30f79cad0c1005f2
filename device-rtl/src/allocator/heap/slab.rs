//! Slabs: freeing a small block, and finding freed blocks again.
//!
//! A free sets the block's bit and then increments the slab's freed count. *Reclaiming* converts
//! that count to reservations, each of which guarantees one set bit. While a block is live or a
//! reservation is unused, the count stays below the capacity, so the thread that raises it to the
//! capacity owns the slab.
//!
//! `reciprocal` and `block_size` are written only by a thread that owns the whole page. A live
//! block of any size, or an unused reservation, excludes such an owner, so its holder reads both
//! fields with non-atomic loads.

use core::num::NonZero;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::segment::{Page, PageHint};
use super::size_class::SizeClass;
use super::upstream::UpstreamAllocator;
use super::{Heap, PAGE_SIZE, UNIT_SIZE, UNITS_PER_PAGE};
use crate::arch::atomic::AtomicU64;
use crate::arch::{Backend, Scope, Target, annotations, out_of_line};

/// A slab's hint (6 bits), capacity (13) and freed count (13), from the top. Zero unless a slab.
#[derive(Clone, Copy)]
pub struct SlabState(u32);

impl SlabState {
    const BITS: u32 = 13;
    const FIELD: u32 = (1 << Self::BITS) - 1;

    #[inline(always)]
    pub fn hint(self) -> PageHint {
        // SAFETY: the field is zero, or `initialize_slab` set it to the index of a hint.
        unsafe { PageHint::from_index(self.0 >> (2 * Self::BITS)) }
    }

    #[inline(always)]
    fn capacity(self) -> u32 {
        self.0 >> Self::BITS & Self::FIELD
    }

    #[inline(always)]
    pub fn freed_count(self) -> u32 {
        self.0 & Self::FIELD
    }

    /// Reclaiming 1/16 of the blocks or fewer would not amortize its cost.
    #[inline(always)]
    pub fn is_reusable(self) -> bool {
        self.freed_count() > self.capacity() / 16
    }
}

/// The state of a slab that has just become reusable or empty, for [`Heap::update_slab_state`].
#[derive(Clone, Copy)]
pub struct SlabTransition(NonZero<u32>);

/// Returns the position of the set bit of `word` that has `rank` set bits below it.
#[inline(always)]
fn select_bit(word: u64, rank: u32) -> u32 {
    let (half, rank, base) = match rank.checked_sub((word as u32).count_ones()) {
        Some(rest) => ((word >> 32) as u32, rest, 32),
        None => (word as u32, rank, 0),
    };
    let step = |position: u32, stride: u32| {
        let fits = (half << (32 - position - stride)).count_ones() <= rank;
        if fits { position + stride } else { position }
    };
    base + step(step(step(step(step(0, 16), 8), 4), 2), 1)
}

/// Returns `total * fraction / 2^32`.
#[inline(always)]
fn scale_fraction(fraction: u32, total: u32) -> u32 {
    ((u64::from(fraction) * u64::from(total)) >> 32) as u32
}

impl Page {
    #[inline(always)]
    pub fn load_state(self) -> SlabState {
        SlabState(self.record().state.load(Relaxed, Scope::Device))
    }

    /// The index of the live block at `address`, if this is a slab.
    ///
    /// # Safety
    /// `address` is a live block in this page, and is not freed during the call.
    #[inline(always)]
    pub unsafe fn find_block_index(self, address: usize) -> Option<u32> {
        // SAFETY: the live block prevents the page from being retired or made into a new slab,
        // which are the only stores to `reciprocal` in a published segment.
        let reciprocal = unsafe { self.record().reciprocal.read_exclusive() };
        (reciprocal != 0).then_some(scale_fraction(reciprocal, (address % PAGE_SIZE) as u32))
    }

    #[inline(always)]
    fn get_freed_word(self, word: u32) -> &'static AtomicU64 {
        let words = &self.record().freed;
        &words[word as usize % words.len()]
    }

    /// Makes a page that the caller owns into a slab, with all blocks reserved for the caller.
    #[inline(always)]
    pub fn initialize_slab(self, class: SizeClass) {
        annotations::keep_loops_rolled();
        let record = self.record();
        record.reciprocal.initialize(class.reciprocal());
        record.block_size.initialize(class.size());
        let state = (PageHint::from_class(class).index() << SlabState::BITS | class.capacity())
            << SlabState::BITS;
        record.state.store(state, Relaxed, Scope::Device);
        let (lines, _) = record.freed.as_chunks::<8>();
        for line in lines
            .iter()
            .take(class.capacity().div_ceil(8 * 64) as usize)
        {
            _ = line
                .each_ref()
                .map(|word| word.store(0, Relaxed, Scope::Device));
        }
    }

    /// Sets a block's freed bit, after a release fence. Returns false if it was already set.
    #[inline(always)]
    pub fn set_freed(self, index: u32) -> bool {
        let bit = 1 << (index % 64);
        (self.get_freed_word(index / 64)).fetch_or(bit, Relaxed, Scope::Device) & bit == 0
    }

    /// Sets the freed bits of the blocks below `end`, which were never allocated.
    #[inline(always)]
    pub fn set_freed_below(self, end: u32) {
        annotations::keep_loops_rolled();
        for word in 0..end.div_ceil(64) {
            let bits = u64::MAX >> 64u32.saturating_sub(end - 64 * word);
            self.get_freed_word(word)
                .fetch_or(bits, Release, Scope::Device);
        }
    }

    /// Adds `blocks` to the freed count, after their bits are set and a release fence.
    #[inline(always)]
    pub fn add_freed_count(self, blocks: u32) -> Option<SlabTransition> {
        let before = SlabState((self.record().state).fetch_add(blocks, Relaxed, Scope::Device));
        let after = SlabState(before.0 + blocks);
        let has_transition = (after.freed_count() == after.capacity())
            | (after.is_reusable() != before.is_reusable());
        NonZero::new(if has_transition { after.0 } else { 0 }).map(SlabTransition)
    }

    /// Subtracts up to `max_count` from the freed count, if this is a partly free slab of the class
    /// of `hint`. Returns the number of blocks reserved, and the new state.
    pub fn reclaim_freed_blocks(
        self,
        hint: PageHint,
        max_count: u32,
    ) -> Option<(NonZero<u32>, SlabState)> {
        out_of_line!();
        annotations::keep_loops_rolled();
        let mut state = self.load_state();
        while state.hint() == hint && (1..state.capacity()).contains(&state.freed_count()) {
            let remaining_state = state.0 - state.freed_count().min(max_count);
            match (self.record().state).compare_exchange(
                state.0,
                remaining_state,
                Acquire,
                Scope::Device,
            ) {
                Ok(_) => {
                    return Some((
                        NonZero::new(state.0 - remaining_state)?,
                        SlabState(remaining_state),
                    ));
                }
                Err(actual) => state = SlabState(actual),
            }
        }
        None
    }

    /// Uses a reservation to claim a freed block, and returns the block's offset in the page.
    ///
    /// # Safety
    /// The caller has acquired an unused reservation in this slab.
    pub unsafe fn claim_freed_block(self, reservation_index: u32) -> u32 {
        // Fibonacci hashing spreads consecutive reservations evenly over the blocks.
        const GOLDEN_RATIO: u32 = 0x9E37_79B9;
        out_of_line!();
        annotations::keep_loops_rolled();
        // SAFETY: the reservation was acquired after `initialize_slab`, and keeps the freed count
        // below the capacity, so the slab cannot be retired.
        let reciprocal = unsafe { self.record().reciprocal.read_exclusive() };
        let words = scale_fraction(reciprocal, PAGE_SIZE as u32).div_ceil(64);
        let mut word = scale_fraction(reservation_index.wrapping_mul(GOLDEN_RATIO), words);
        let mut choice = reservation_index
            .wrapping_mul(GOLDEN_RATIO)
            .wrapping_mul(words);
        let mut observed_bits = self.get_freed_word(word).load(Relaxed, Scope::Device);
        loop {
            if observed_bits == 0 {
                word = if word + 1 == words { 0 } else { word + 1 };
                observed_bits = self.get_freed_word(word).load(Relaxed, Scope::Device);
                continue;
            }
            let bit = select_bit(
                observed_bits,
                scale_fraction(choice, observed_bits.count_ones()),
            );
            observed_bits =
                (self.get_freed_word(word)).fetch_and(!(1 << bit), Relaxed, Scope::Device);
            if observed_bits >> bit & 1 == 1 {
                // SAFETY: the reservation is now a live block, which also prevents retirement.
                let block_size = unsafe { self.record().block_size.read_exclusive() };
                let offset = (64 * word + bit) * block_size;
                Target::fence(Acquire, Scope::Device);
                return offset;
            }
            choice = choice.wrapping_mul(GOLDEN_RATIO);
        }
    }

    /// Exact only in a program built for debugging, which clears the lengths of large blocks.
    ///
    /// # Safety
    /// As for [`Self::find_block_index`]. This diagnoses violations of that contract, and may miss
    /// one if another thread is reusing the page.
    pub unsafe fn has_live_block_at(self, address: usize) -> bool {
        let state = self.load_state();
        // SAFETY: the caller guarantees that the block is live.
        let Some(index) = (unsafe { self.find_block_index(address) }) else {
            return address.is_multiple_of(UNIT_SIZE)
                // SAFETY: a large block's length is written only when it is allocated or freed.
                && unsafe { self.get_extent_length(address).read_exclusive() } != 0;
        };
        // SAFETY: the live block prevents `initialize_slab`, the only writer of `block_size`.
        let block_size = unsafe { self.record().block_size.read_exclusive() };
        (index * block_size) as usize == address % PAGE_SIZE
            && index < state.capacity()
            && self.get_freed_word(index / 64).load(Relaxed, Scope::Device) >> (index % 64) & 1 == 0
    }
}

impl<S: UpstreamAllocator> Heap<S> {
    /// Sets the hint of a reusable slab, or frees an empty one.
    #[inline(always)]
    pub(super) fn update_slab_state(&self, page: Page, transition: SlabTransition) {
        if self.set_hint_or_retire(page, SlabState(transition.0.get())) {
            self.free_extent(page, 0, UNITS_PER_PAGE);
        }
    }

    /// Returns true if the slab was empty, and is now a plain extent that the caller must free.
    fn set_hint_or_retire(&self, page: Page, state: SlabState) -> bool {
        out_of_line!();
        if state.freed_count() != state.capacity() {
            self.set_hint(page, state.hint());
            return false;
        }
        Target::fence(Acquire, Scope::Device);
        self.clear_hint(page, state.hint());
        page.record().reciprocal.initialize(0);
        page.record().state.store(0, Relaxed, Scope::Device);
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn select_bit_counts_from_least_significant(word: u64) {
            for (rank, bit) in (0..64).filter(|bit| word >> bit & 1 == 1).enumerate() {
                prop_assert_eq!(super::select_bit(word, rank as u32), bit);
            }
        }
    }
}
