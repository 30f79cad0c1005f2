//! The layout of a segment, and the lookup from an address to its page record.
//!
//! ```text
//! | page 0 | ... | page n-1 | record 0 | ... | record n-1 |
//! ```
//!
//! A segment is never deallocated, so its records can be read at any time.

use core::num::NonZero;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::request::ExtentShape;
use super::size_class::{CLASS_COUNT, SizeClass};
use super::upstream::UpstreamAllocation;
use super::{ALIGNMENT, PAGE_SIZE, UNITS_PER_PAGE};
use crate::arch::atomic::{AtomicU32, AtomicU64};
use crate::arch::environment::DEBUG_KIND;
use crate::arch::{Scope, annotations, make_global_pointer, out_of_line};

/// Growing by 1/32 takes about 280 segments to reach 256 GiB.
const MAX_SEGMENTS: usize = 1024;

/// Says that a page is a slab of some class with reusable blocks, or is free. It may be stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PageHint(u32);

impl PageHint {
    pub const COUNT: usize = CLASS_COUNT + 1;
    pub const FREE: Self = Self(CLASS_COUNT as u32);

    #[inline(always)]
    pub fn from_class(class: SizeClass) -> Self {
        Self(class.index() as u32)
    }

    /// # Safety
    /// `index` is less than [`Self::COUNT`].
    #[inline(always)]
    pub unsafe fn from_index(index: u32) -> Self {
        Self(index)
    }

    /// Always less than [`Self::COUNT`].
    #[inline(always)]
    pub const fn index(self) -> u32 {
        self.0
    }
}

#[repr(C, align(1024))]
pub struct PageRecord {
    pub state: AtomicU32,
    /// 2^32 divided by a slab's block size, or zero. Unlike `state`, it is constant while a block
    /// is live.
    pub reciprocal: AtomicU32,
    /// One bit for each unit that belongs to an extent.
    pub used: AtomicU64,
    start: AtomicU64,
    pub block_size: AtomicU32,
    /// Used in every 32nd record: for each hint, one bit for this page and each of the next 31.
    hints: [AtomicU32; PageHint::COUNT],
    /// The length in units of the large block that starts at each unit.
    pub extent_lengths: [AtomicU32; UNITS_PER_PAGE as usize],
    /// One bit for each block of a slab that has been freed and not claimed since.
    pub freed: [AtomicU64; PAGE_SIZE / ALIGNMENT / 64],
}
const RECORD_SIZE: usize = size_of::<PageRecord>();
static_assertions::const_assert_eq!(RECORD_SIZE, align_of::<PageRecord>());

/// The start address divided by `PAGE_SIZE` in the upper 40 bits, and the page count in the low 24.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Segment(u64);

impl Segment {
    /// Returns the size of an upstream allocation that fits `shape` at any start address.
    #[inline(always)]
    pub fn compute_size(shape: ExtentShape) -> usize {
        let padding = shape.align.saturating_sub(UNITS_PER_PAGE);
        (shape.units + padding).div_ceil(UNITS_PER_PAGE) as usize * (PAGE_SIZE + RECORD_SIZE)
            + PAGE_SIZE
    }

    /// Creates a segment of free pages in `allocation`, which is large enough for one slab.
    ///
    /// # Safety
    /// The heap owns the memory of `allocation` for the rest of the program.
    #[inline(always)]
    pub unsafe fn initialize(allocation: UpstreamAllocation) -> Self {
        annotations::keep_loops_rolled();
        let first_page = allocation.start.div_ceil(PAGE_SIZE);
        let pages = (allocation.start + allocation.bytes - first_page * PAGE_SIZE)
            / (PAGE_SIZE + RECORD_SIZE);
        let segment = Self((first_page << 24 | pages.min(0xFF_FFFF)) as u64);
        let (mut page, mut start) = (segment.get_page(0), segment.start());
        for remaining_pages in (1..segment.page_count() + 1).rev() {
            let record = page.record();
            record.state.initialize(0);
            record.reciprocal.initialize(0);
            record.used.initialize(0);
            record.start.initialize(start as u64);
            if page.hint_bit_index() == 0 {
                for word in &record.hints {
                    word.initialize(0);
                }
                (page.get_hint_word(PageHint::FREE))
                    .initialize(u32::MAX >> 32u32.saturating_sub(remaining_pages));
            }
            if DEBUG_KIND.get() != 0 {
                for units in &record.extent_lengths {
                    units.initialize(0);
                }
            }
            (page, start) = (page.next(), start + PAGE_SIZE);
        }
        segment
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        (self.0 >> 24) as usize * PAGE_SIZE
    }

    #[inline(always)]
    pub fn page_count(self) -> u32 {
        self.0 as u32 & 0xFF_FFFF
    }

    #[inline(always)]
    pub fn unit_count(self) -> u32 {
        self.page_count() * UNITS_PER_PAGE
    }

    #[inline(always)]
    pub fn get_page(self, index: u32) -> Page {
        let records = ((self.0 >> 24) as usize + self.page_count() as usize) * PAGE_SIZE;
        Page::from_record_address(records + index as usize * RECORD_SIZE)
    }

    #[inline(always)]
    fn find_page(self, address: usize) -> Option<Page> {
        let index = ((address / PAGE_SIZE) as u64).wrapping_sub(self.0 >> 24);
        (index < self.page_count().into()).then(|| self.get_page(index as u32))
    }
}

/// The address of a page's record.
#[derive(Clone, Copy)]
pub struct Page(NonZero<usize>);

impl Page {
    #[inline(always)]
    fn from_record_address(record: usize) -> Self {
        // SAFETY: the records follow the pages, so their addresses are not zero.
        Self(unsafe { NonZero::new_unchecked(record) })
    }

    #[inline(always)]
    pub fn record(self) -> &'static PageRecord {
        // SAFETY: a page belongs to a segment, whose records contain only atomics and are never
        // freed.
        unsafe { &*make_global_pointer(self.0.get()) }
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        // SAFETY: `start` is written once, by `Segment::initialize`. A search reaches a page only
        // in a segment that its thread initialized, or whose publication it has acquired.
        unsafe { self.record().start.read_exclusive() as usize }
    }

    /// The result is invalid for the last page of a segment.
    #[inline(always)]
    pub fn next(self) -> Self {
        Self::from_record_address(self.0.get() + RECORD_SIZE)
    }

    /// Returns the word that contains this page's bit for `hint`.
    #[inline(always)]
    pub fn get_hint_word(self, hint: PageHint) -> &'static AtomicU32 {
        // The records start on a page's boundary.
        let first = Self::from_record_address(self.0.get() & !(32 * RECORD_SIZE - 1));
        // SAFETY: a hint's index is less than `PageHint::COUNT`.
        unsafe { first.record().hints.get_unchecked(hint.index() as usize) }
    }

    #[inline(always)]
    pub fn hint_bit_index(self) -> u32 {
        (self.0.get() / RECORD_SIZE) as u32 % 32
    }
}

pub struct SegmentTable {
    count: AtomicU32,
    /// The total over all segments.
    units: AtomicU32,
    entries: [AtomicU64; MAX_SEGMENTS],
    first_units: [AtomicU32; MAX_SEGMENTS + 1],
    /// The segment last found in each 512 KiB of addresses, direct-mapped. Adjacent segments evict
    /// each other at their boundary, so the granularity is much smaller than a segment.
    lookup_cache: [AtomicU64; 1 << 14],
}

impl SegmentTable {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.count.load(Acquire, Scope::Device)
    }

    /// `index` is below a count that the caller has read.
    #[inline(always)]
    pub fn get(&self, index: u32) -> Segment {
        // SAFETY: `publish` writes each entry once, before it releases a count above `index`, and
        // the caller has acquired such a count.
        Segment(unsafe { self.entries[index as usize % MAX_SEGMENTS].read_exclusive() })
    }

    /// `index` is no more than a count that the caller has read.
    #[inline(always)]
    pub fn get_first_unit(&self, index: u32) -> u32 {
        // SAFETY: element 0 is never written. `publish` writes each other element once, before it
        // releases a count of `index`, and the caller has acquired at least that count.
        unsafe { self.first_units[index.min(MAX_SEGMENTS as u32) as usize].read_exclusive() }
    }

    #[inline(always)]
    fn get_cache_entry(&self, address: usize) -> &AtomicU64 {
        &self.lookup_cache[(address >> 19) % self.lookup_cache.len()]
    }

    /// Looks only in the cache that [`Self::find_page`] fills, with one load.
    #[inline(always)]
    pub fn find_cached_page(&self, address: usize) -> Option<Page> {
        Segment(self.get_cache_entry(address).load(Relaxed, Scope::Device)).find_page(address)
    }

    pub fn find_page(&self, address: usize) -> Option<Page> {
        out_of_line!();
        annotations::keep_loops_rolled();
        let mut segment = Segment(self.get_cache_entry(address).load(Relaxed, Scope::Device));
        if segment.find_page(address).is_none() {
            let mut newest_first = (0..self.count()).rev().map(|index| self.get(index));
            segment = newest_first.find(|segment| segment.find_page(address).is_some())?;
            self.get_cache_entry(address)
                .store(segment.0, Relaxed, Scope::Device);
        }
        segment.find_page(address)
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.count() as usize == MAX_SEGMENTS
    }

    #[inline(always)]
    pub fn unit_count(&self) -> u32 {
        self.units.load(Relaxed, Scope::Device)
    }

    /// The caller holds the heap lock.
    #[inline(always)]
    pub fn publish(&self, segment: Segment) {
        let (index, units) = (self.count(), self.unit_count() + segment.unit_count());
        self.entries[index as usize % MAX_SEGMENTS].initialize(segment.0);
        self.first_units[index as usize % MAX_SEGMENTS + 1].initialize(units);
        self.units.store(units, Relaxed, Scope::Device);
        self.count.store(index + 1, Release, Scope::Device);
    }
}
