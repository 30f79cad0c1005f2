//! Heap growth. The lane that holds the lock requests memory upstream while the others search
//! again.

use core::sync::atomic::Ordering::Relaxed;

use super::search_state::{GrowthStage, Search, SearchResult};
use super::segment::{PageHint, Segment};
use super::upstream::{UpstreamAllocation, UpstreamAllocator};
use super::{Heap, UNIT_SIZE, huge};
use crate::arch::{Scope, out_of_line};

/// The heap grows by 1/32 of its size, which bounds the unused memory, and by at least this.
const MIN_GROWTH: usize = 4 << 20;

/// A request of at least 16 MiB that fits no segment becomes a huge allocation.
const MIN_HUGE_UNITS: u32 = (16 << 20) / UNIT_SIZE as u32;

/// What to do after a round of the search.
#[repr(u32)]
pub enum NextAction {
    Finish,
    SearchAgain,
    /// The caller has taken the lock.
    Grow,
    FlushCaches,
}

impl Search {
    #[inline(always)]
    fn is_huge<S: UpstreamAllocator>(&self) -> bool {
        S::CAN_DEALLOCATE && self.request.shape().units >= MIN_HUGE_UNITS
    }

    fn enter_new_segment(&mut self, allocation: UpstreamAllocation) {
        out_of_line!();
        // SAFETY: the only caller passes a permanent allocation from the upstream allocator.
        (self.segment, self.unit) = (unsafe { Segment::initialize(allocation) }, 0);
    }
}

impl<S: UpstreamAllocator> Heap<S> {
    pub(super) fn choose_next_action(&self, search: &mut Search) -> NextAction {
        out_of_line!();
        let growth = &mut search.growth;
        if search.result.is_some()
            || search.fallback_count.is_some()
            || growth.stage == GrowthStage::CachesFlushed
        {
            return NextAction::Finish;
        }
        let latest = self.last_failure.load(Relaxed, Scope::Device);
        let (failure_count, failed_units) = ((latest >> 32) as u32, latest as u32);
        if growth.stage == GrowthStage::NotAttempted {
            (growth.stage, growth.failure_count) = (GrowthStage::Attempted, failure_count);
        }
        // Concurrent requests share one upstream failure, and do not each repeat the call.
        let is_shared =
            failure_count != growth.failure_count && failed_units <= search.request.shape().units;
        if is_shared || growth.stage == GrowthStage::Failed {
            growth.stage = GrowthStage::CachesFlushed;
            return NextAction::FlushCaches;
        }
        match self.try_lock() {
            true => NextAction::Grow,
            false => NextAction::SearchAgain,
        }
    }

    /// The caller holds the lock, and this releases it.
    pub(super) fn grow(&self, search: &mut Search) {
        out_of_line!();
        match self.choose_growth_size(search) {
            None => {}
            Some(bytes) if search.is_huge::<S>() => {
                match self.upstream.allocate_releasable(bytes) {
                    Some(start) => {
                        // SAFETY: this lane holds the lock, and `bytes` is the size for this
                        // request.
                        search.result = SearchResult::from_block(unsafe {
                            self.register_huge_allocation(start, &search.request)
                        });
                    }
                    None => self.record_upstream_failure(search),
                }
            }
            Some(bytes) => match self.upstream.allocate(bytes) {
                Some(allocation) => {
                    search.enter_new_segment(allocation);
                    // Claim before publishing, or another thread could leave too little space.
                    if search.find_gap() && self.claim_units(search).is_ok() {
                        search.initialize_claimed_extent();
                    }
                    self.publish(search.segment);
                }
                None => self.record_upstream_failure(search),
            },
        }
        self.unlock();
    }

    /// Returns `None` if the heap has grown since the search began, or the segment table is full.
    fn choose_growth_size(&self, search: &mut Search) -> Option<usize> {
        out_of_line!();
        if self.segments.count() != search.end {
            return None;
        }
        if search.is_huge::<S>() {
            return Some(huge::compute_allocation_size(search.request.shape()));
        }
        if self.segments.is_full() {
            search.growth.stage = GrowthStage::Failed;
            return None;
        }
        Some((self.get_default_growth(search)).max(Segment::compute_size(search.request.shape())))
    }

    #[inline(always)]
    fn get_default_growth(&self, search: &Search) -> usize {
        (self.segments.unit_count() as usize * UNIT_SIZE / 32).max(MIN_GROWTH)
            >> search.growth.size_shift
    }

    fn publish(&self, segment: Segment) {
        out_of_line!();
        (self.get_hint_count(PageHint::FREE)).fetch_add(
            segment.page_count(),
            Relaxed,
            Scope::Device,
        );
        self.next_fit_indices[PageHint::FREE.index() as usize].store(
            self.segments.unit_count(),
            Relaxed,
            Scope::Device,
        );
        self.segments.publish(segment);
    }

    /// Reduces the next growth size, or records the failure if the request needs the whole size.
    fn record_upstream_failure(&self, search: &mut Search) {
        out_of_line!();
        let shape = search.request.shape();
        if !search.is_huge::<S>() && self.get_default_growth(search) > Segment::compute_size(shape)
        {
            search.growth.size_shift += 2;
            return;
        }
        let next = (self.last_failure.load(Relaxed, Scope::Device) | 0xFFFF_FFFF).wrapping_add(1);
        (self.last_failure).store(next | u64::from(shape.units), Relaxed, Scope::Device);
        search.growth.stage = GrowthStage::Failed;
    }
}
