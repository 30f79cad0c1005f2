//! The search across segments for a slab or an extent.
//!
//! A *next-fit index* is the unit at which the next search for one hint or bin starts, counted
//! across the segments in table order. Each search advances it atomically, so concurrent searches
//! start at different units.

use core::sync::atomic::Ordering::Relaxed;

use super::active_slab::get_shard_count;
use super::growth::NextAction;
use super::search_state::{GrowthStage, Search};
use super::segment::PageHint;
use super::upstream::UpstreamAllocator;
use super::{Heap, NEXT_FIT_INDEX_COUNT};
use crate::arch::atomic::AtomicU32;
use crate::arch::{Scope, annotations, out_of_line};

impl<S: UpstreamAllocator> Heap<S> {
    /// Sets `search.result` from the existing segments, by growing the heap, or from the cached
    /// slabs. Several lanes may call this together, because none waits for another in an inner
    /// loop.
    #[inline(always)]
    pub(super) fn find_memory(&self, search: &mut Search) {
        annotations::keep_loops_rolled();
        loop {
            self.begin_round(search);
            // After losing a race, take a new start unit. Continuing would make the losers collide
            // again.
            while self.choose_start_unit(search) {
                if self.find_candidate(search) && self.claim_candidate(search) {
                    search.initialize_claimed_extent();
                }
            }
            match self.choose_next_action(search) {
                NextAction::Finish => return,
                NextAction::SearchAgain => {}
                NextAction::Grow => self.grow(search),
                NextAction::FlushCaches => {
                    self.flush_active_slabs();
                    self.rebuild_hints();
                }
            }
        }
    }

    /// Selects the segments that this round visits.
    fn begin_round(&self, search: &mut Search) {
        out_of_line!();
        let is_final_round = search.growth.stage == GrowthStage::CachesFlushed;
        search.first = if is_final_round { 0 } else { search.end };
        search.end = self.segments.count();
        if let Some(class) = search.request.class() {
            // A new slab allocates faster, and a hinted one is often about to become empty, which
            // takes longer for smaller blocks. So a few are left to drain.
            let draining_slab_count = get_shard_count() << 3usize.saturating_sub(class.index());
            search.skipped_slab_count = if is_final_round {
                i32::MIN
            } else {
                draining_slab_count as i32
            };
            (search.hint, search.first) = (PageHint::from_class(class), 0);
        } else if !search.request.is_within_limit() {
            (search.first, search.growth.stage) = (search.end, GrowthStage::CachesFlushed);
        }
    }

    #[inline(always)]
    fn get_next_fit_index(&self, search: &Search) -> &AtomicU32 {
        let bin = match search.request.is_large() {
            true => PageHint::COUNT as u32 + search.request.shape().bin(),
            false => search.hint.index(),
        };
        &self.next_fit_indices[bin.min(NEXT_FIT_INDEX_COUNT as u32 - 1) as usize]
    }

    /// Returns false if the round is complete.
    fn choose_start_unit(&self, search: &mut Search) -> bool {
        out_of_line!();
        let load_hint_count = |hint| self.get_hint_count(hint).load(Relaxed, Scope::Device) as i32;
        if search.result.is_some() || search.first == search.end {
            return false;
        }
        if !search.request.is_large() && load_hint_count(search.hint) <= search.skipped_slab_count {
            search.hint = PageHint::FREE;
            if search.fallback_count.is_some() || load_hint_count(PageHint::FREE) <= 0 {
                return false;
            }
        }
        let units = search.request.shape().units;
        search.start_unit =
            self.get_next_fit_index(search)
                .fetch_add(units, Relaxed, Scope::Device);
        true
    }

    /// Visits each segment from `search.start_unit`, until it finds a hinted page or a sufficient
    /// gap.
    #[inline(always)]
    fn find_candidate(&self, search: &mut Search) -> bool {
        annotations::keep_loops_rolled();
        self.enter_first_segment(search);
        while !match search.request.is_large() {
            true => search.find_gap(),
            false => search.find_hinted_page(),
        } {
            if !self.enter_next_segment(search) {
                return false;
            }
        }
        self.update_next_fit_index(search);
        true
    }

    fn enter_first_segment(&self, search: &mut Search) {
        out_of_line!();
        annotations::keep_loops_rolled();
        let (mut low, mut high) = (search.first, search.end);
        let units = self.segments.get_first_unit(low)..self.segments.get_first_unit(high);
        let start = match units.contains(&search.start_unit) {
            true => search.start_unit,
            false => units.start + search.start_unit % (units.end - units.start).max(1),
        };
        // The first segment is visited again at the end, for the units before `start`.
        search.remaining_visits = high - low;
        while low + 1 < high {
            let middle = (low + high) / 2;
            match self.segments.get_first_unit(middle) <= start {
                true => low = middle,
                false => high = middle,
            }
        }
        (search.index, search.segment) = (low, self.segments.get(low));
        search.unit = start - self.segments.get_first_unit(low);
    }

    /// Returns false after the last segment, and then switches to free pages or ends the round.
    fn enter_next_segment(&self, search: &mut Search) -> bool {
        out_of_line!();
        if search.remaining_visits == 0 {
            if search.request.is_large()
                || search.hint == PageHint::FREE
                || search.fallback_count.is_some()
            {
                search.first = search.end;
            }
            search.hint = PageHint::FREE;
            return false;
        }
        search.remaining_visits -= 1;
        search.index += 1;
        if search.index == search.end {
            search.index = search.first;
        }
        (search.segment, search.unit) = (self.segments.get(search.index), 0);
        true
    }

    /// If the candidate is at `search.start_unit`, the index is already past it.
    fn update_next_fit_index(&self, search: &Search) {
        out_of_line!();
        let found = self.segments.get_first_unit(search.index) + search.unit;
        let next = found + search.request.shape().units;
        if found > search.start_unit {
            self.get_next_fit_index(search)
                .fetch_max(next, Relaxed, Scope::Device);
        } else if found < search.start_unit {
            self.get_next_fit_index(search)
                .store(next, Relaxed, Scope::Device);
        }
    }

    /// Sets the hint of every page with any free space. Used only when out of memory.
    fn rebuild_hints(&self) {
        out_of_line!();
        annotations::keep_loops_rolled();
        for segment in 0..self.segments.count() {
            let segment = self.segments.get(segment);
            for page in (0..segment.page_count()).map(|index| segment.get_page(index)) {
                let state = page.load_state();
                let hint = match state.freed_count() {
                    0 if page.record().used.load(Relaxed, Scope::Device) != 0 => continue,
                    0 => PageHint::FREE,
                    _ => state.hint(),
                };
                self.set_hint(page, hint);
            }
        }
    }
}
