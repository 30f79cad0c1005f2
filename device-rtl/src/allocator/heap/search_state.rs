//! The state of one lane's search for a slab or an extent, and its steps within one segment.

use core::num::NonZero;
use core::sync::atomic::Ordering::Relaxed;

use super::active_slab::SlabReservation;
use super::extent::compute_unit_mask;
use super::request::Request;
use super::segment::{Page, PageHint, Segment};
use super::{UNIT_SIZE, UNITS_PER_PAGE};
use crate::arch::{Scope, annotations, out_of_line};

/// The result of a search: a slab for a small request, and a block for a large one. The request
/// tells which, so that the result fits in one word.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SearchResult(NonZero<u64>);

impl SearchResult {
    #[inline(always)]
    pub fn from_slab(reservation: SlabReservation) -> Option<Self> {
        NonZero::new(reservation.0).map(Self)
    }

    #[inline(always)]
    pub fn from_block(address: usize) -> Option<Self> {
        NonZero::new(address as u64).map(Self)
    }

    #[inline(always)]
    pub fn to_slab(self) -> SlabReservation {
        SlabReservation(self.0.get())
    }

    #[inline(always)]
    pub fn to_block_address(self) -> u64 {
        self.0.get()
    }
}

/// The progress of one search's attempts to grow the heap.
#[derive(Default)]
pub struct GrowthState {
    pub stage: GrowthStage,
    /// The right shift of the default growth size, which increases after each upstream failure.
    pub size_shift: u8,
    /// The heap's count of upstream failures at this search's first attempt.
    pub failure_count: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum GrowthStage {
    #[default]
    NotAttempted,
    Attempted,
    Failed,
    /// The cached slabs have been flushed for a final round.
    CachesFlushed,
}

/// One lane's search. Zero is valid for every field.
pub struct Search {
    pub request: Request,
    /// In a fallback allocation, the number of freed blocks to reclaim. It never claims a new slab.
    pub fallback_count: Option<NonZero<u32>>,
    pub result: Option<SearchResult>,
    pub growth: GrowthState,
    /// The round visits the segments `first..end`.
    pub first: u32,
    pub end: u32,
    /// What a small request looks for: first a slab of its class, and then a free page.
    pub hint: PageHint,
    /// The number of hinted slabs to leave alone so that they can drain. Negative to ignore the
    /// counts.
    pub skipped_slab_count: i32,
    pub start_unit: u32,
    pub remaining_visits: u32,
    /// The current position: a segment, its index in the table, and a unit within it.
    pub segment: Segment,
    pub index: u32,
    pub unit: u32,
}

impl Search {
    #[inline(always)]
    pub fn restart(&mut self, fallback_count: Option<NonZero<u32>>) {
        (self.fallback_count, self.result, self.end, self.growth) =
            (fallback_count, None, 0, GrowthState::default());
    }

    #[inline(always)]
    pub fn get_current_page(&self) -> Page {
        self.segment.get_page(self.unit / UNITS_PER_PAGE)
    }

    /// Advances to the next page that has the hint. Returns false at the end of the segment.
    pub fn find_hinted_page(&mut self) -> bool {
        out_of_line!();
        annotations::keep_loops_rolled();
        let mut index = self.unit / UNITS_PER_PAGE;
        while index < self.segment.page_count() {
            let word = self.segment.get_page(index).get_hint_word(self.hint);
            let following_hints = word.load(Relaxed, Scope::Device) >> (index % 32);
            if following_hints != 0 {
                self.unit = (index + following_hints.trailing_zeros()) * UNITS_PER_PAGE;
                return true;
            }
            index = (index | 31) + 1;
        }
        false
    }

    /// Initializes the claimed extent as a slab or a large block, and sets `result`.
    pub fn initialize_claimed_extent(&mut self) {
        out_of_line!();
        let (page, address) = (
            self.get_current_page(),
            self.segment.start() + self.unit as usize * UNIT_SIZE,
        );
        if let Some(class) = self.request.class() {
            self.result =
                SearchResult::from_slab(SlabReservation::from_new_slab(address, class.capacity()));
            page.initialize_slab(class);
        } else {
            self.result = SearchResult::from_block(address);
            (page.get_extent_length(address)).initialize(self.request.shape().units);
        }
    }

    /// Advances to the next gap that fits the request. Returns false at the end of the segment.
    pub fn find_gap(&mut self) -> bool {
        out_of_line!();
        annotations::keep_loops_rolled();
        let (origin, shape) = (
            (self.segment.start() / UNIT_SIZE) as u32,
            self.request.shape(),
        );
        let aligned =
            |unit: u32| unit + (origin.wrapping_add(unit).wrapping_neg() & (shape.align - 1));
        let mut unit = aligned(self.unit);
        let mut end = unit + shape.units;
        while end <= self.segment.unit_count() {
            if unit >= end {
                self.unit = end - shape.units;
                return true;
            }
            let used =
                (self.segment.get_page(unit / 64).record().used).load(Relaxed, Scope::Device);
            match (used & compute_unit_mask(unit % 64, end - unit)).checked_ilog2() {
                Some(bit) => {
                    unit = aligned((unit & !63) + bit + (used >> bit).trailing_ones());
                    end = unit + shape.units;
                }
                None => unit = (unit | 63) + 1,
            }
        }
        false
    }
}
