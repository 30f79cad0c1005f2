//! Claims the page or extent that a search has reached. Another thread may claim it first.

use core::num::NonZero;

use super::Heap;
use super::active_slab::SlabReservation;
use super::extent::compute_unit_mask;
use super::search_state::{Search, SearchResult};
use super::segment::PageHint;
use super::upstream::UpstreamAllocator;
use crate::arch::{annotations, out_of_line};

impl<S: UpstreamAllocator> Heap<S> {
    /// Returns whether the caller now owns a new extent. Reclaiming from a slab sets
    /// `search.result`.
    #[inline(always)]
    pub(super) fn claim_candidate(&self, search: &mut Search) -> bool {
        if search.request.is_large() {
            return self.claim_extent(search);
        }
        if search.hint == PageHint::FREE {
            return self.claim_free_page(search);
        }
        self.reclaim_hinted_slab(search);
        false
    }

    fn claim_free_page(&self, search: &Search) -> bool {
        out_of_line!();
        self.clear_hint(search.get_current_page(), PageHint::FREE)
            && search
                .get_current_page()
                .try_occupy_units(u64::MAX)
                .is_some()
    }

    fn reclaim_hinted_slab(&self, search: &mut Search) {
        out_of_line!();
        let (page, hint) = (search.get_current_page(), search.hint);
        let max_count = search.fallback_count.map_or(u32::MAX, NonZero::get);
        if self.clear_hint(page, hint)
            && let Some((available_count, left)) = page.reclaim_freed_blocks(hint, max_count)
        {
            search.result = SearchResult::from_slab(SlabReservation::from_reclaimed(
                page.start(),
                available_count.get(),
            ));
            if left.is_reusable() {
                self.set_hint(page, left.hint());
            }
        }
    }

    /// Claims all of the extent that `search` has reached, or none of it.
    #[inline(always)]
    fn claim_extent(&self, search: &Search) -> bool {
        let claim = self.claim_units(search);
        claim
            .inspect_err(|&claimed| self.undo_partial_claim(search, claimed))
            .is_ok()
    }

    fn undo_partial_claim(&self, search: &Search, claimed: u32) {
        out_of_line!();
        self.free_extent(search.get_current_page(), search.unit % 64, claimed);
    }

    /// Claims the extent page by page. On a conflict, the error is the number of units claimed so
    /// far.
    pub(super) fn claim_units(&self, search: &Search) -> Result<(), u32> {
        out_of_line!();
        annotations::keep_loops_rolled();
        let (mut page, mut first) = (search.get_current_page(), search.unit % 64);
        let mut left = search.request.shape().units;
        while left != 0 {
            match page.try_occupy_units(compute_unit_mask(first, left)) {
                Some(0) => _ = self.clear_hint(page, PageHint::FREE),
                Some(_) => {}
                None => return Err(search.request.shape().units - left),
            }
            (page, first, left) = (page.next(), 0, left.saturating_sub(64 - first));
        }
        Ok(())
    }
}
