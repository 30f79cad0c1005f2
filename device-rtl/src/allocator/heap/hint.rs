//! Setting and clearing page hints, and counting the pages that have each.

use core::sync::atomic::Ordering::Relaxed;

use super::Heap;
use super::segment::{Page, PageHint};
use super::upstream::UpstreamAllocator;
use crate::arch::Scope;
use crate::arch::atomic::AtomicU32;

impl<S: UpstreamAllocator> Heap<S> {
    /// Returns the count of pages with `hint`. Concurrent updates can make it briefly too low.
    #[inline(always)]
    pub(super) fn get_hint_count(&self, hint: PageHint) -> &AtomicU32 {
        // SAFETY: a hint's index is less than `PageHint::COUNT`.
        unsafe { self.hint_counts.get_unchecked(hint.index() as usize) }
    }

    #[inline(always)]
    pub(super) fn set_hint(&self, page: Page, hint: PageHint) {
        let bit = 1 << page.hint_bit_index();
        if page
            .get_hint_word(hint)
            .fetch_or(bit, Relaxed, Scope::Device)
            & bit
            == 0
        {
            self.get_hint_count(hint)
                .fetch_add(1, Relaxed, Scope::Device);
        }
    }

    /// Returns whether the hint was set.
    #[inline(always)]
    pub(super) fn clear_hint(&self, page: Page, hint: PageHint) -> bool {
        let bit = 1 << page.hint_bit_index();
        let was_set = page
            .get_hint_word(hint)
            .fetch_and(!bit, Relaxed, Scope::Device)
            & bit
            != 0;
        if was_set {
            self.get_hint_count(hint)
                .fetch_sub(1, Relaxed, Scope::Device);
        }
        was_set
    }
}
