//! Extents of units, tracked in a bitmap that has one word in each page record.
//!
//! Each bin uses next fit, and all restart from the first segment each time 1/64 of the heap has
//! been freed. That packs as tightly as first fit, without its long scans.
//!
//! An extent belongs to the thread that set all its bits. A thread that loses the race for a bit
//! clears the ones it set and searches on, so no thread waits.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::segment::{Page, PageHint};
use super::upstream::UpstreamAllocator;
use super::{Heap, PAGE_SIZE, UNIT_SIZE};
use crate::arch::atomic::AtomicU32;
use crate::arch::{Backend, Scope, Target, annotations, out_of_line};

const RESETS_PER_HEAP_SIZE: u32 = 64;

/// Returns the bitmap mask for `units` units from unit `first`, truncated at the end of the page.
#[inline(always)]
pub fn compute_unit_mask(first: u32, units: u32) -> u64 {
    (u64::MAX >> 64u32.saturating_sub(units)) << first
}

impl Page {
    /// Sets `bits` in the page's bitmap and returns its previous value, unless one is already set.
    #[inline(always)]
    pub fn try_occupy_units(self, bits: u64) -> Option<u64> {
        annotations::keep_loops_rolled();
        let mut used = 0;
        while used & bits == 0 {
            match (self.record().used).compare_exchange(used, used | bits, Acquire, Scope::Device) {
                Ok(_) => return Some(used),
                Err(actual) => used = actual,
            }
        }
        None
    }

    /// Returns the field for the length in units of the large block at `address`.
    #[inline(always)]
    pub fn get_extent_length(self, address: usize) -> &'static AtomicU32 {
        &self.record().extent_lengths[address % PAGE_SIZE / UNIT_SIZE]
    }
}

impl<S: UpstreamAllocator> Heap<S> {
    /// Frees `units` units from unit `first` of `page`, with release ordering.
    pub(super) fn free_extent(&self, mut page: Page, mut first: u32, mut units: u32) {
        out_of_line!();
        annotations::keep_loops_rolled();
        let previous_count = self.freed_units.fetch_add(units, Relaxed, Scope::Device);
        let resets_search = previous_count ^ previous_count.wrapping_add(units)
            >= self.segments.unit_count() / RESETS_PER_HEAP_SIZE;
        Target::fence(Release, Scope::Device);
        while units != 0 {
            let bits = compute_unit_mask(first, units);
            if page.record().used.fetch_and(!bits, Relaxed, Scope::Device) == bits {
                self.set_hint(page, PageHint::FREE);
            }
            (page, first, units) = (page.next(), 0, units.saturating_sub(64 - first));
        }
        if resets_search {
            for next_fit_index in &self.next_fit_indices[PageHint::FREE.index() as usize..] {
                next_fit_index.store(0, Relaxed, Scope::Device);
            }
        }
    }
}
