//! The device heap.
//!
//! An [`UpstreamAllocator`] provides *segments*. A bitmap divides each segment into *extents* of 1
//! KiB units. A large block is an extent, and so is a 64 KiB *slab* of small blocks of one size
//! class. A block has no header: its address determines its segment, which has a record for each 64
//! KiB *page*.
//!
//! # Progress
//! A thread waits only for a lane of another warp that is refilling an active slab or growing the
//! heap. A warp completes its own refills before it waits for any, and a lane that grows the heap
//! waits only for the host. Progress therefore depends neither on lockstep execution nor on a team
//! that is not resident.

mod active_slab;
mod claim;
mod extent;
mod growth;
mod hint;
mod huge;
mod request;
mod search;
mod search_state;
mod segment;
mod size_class;
mod slab;
mod upstream;
mod warp_allocation;

use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use self::active_slab::{ActiveSlab, MAX_SHARDS};
use self::huge::OnMatch;
use self::request::{EXTENT_BIN_COUNT, Request};
use self::segment::{PageHint, SegmentTable};
use self::size_class::CLASS_COUNT;
use self::slab::SlabTransition;
use self::upstream::DeviceUpstream;
pub use self::upstream::{UpstreamAllocation, UpstreamAllocator};
use crate::arch::atomic::{AtomicU32, AtomicU64};
use crate::arch::environment::DEBUG_KIND;
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Scope, Target, annotations, out_of_line};
use crate::libc::string;
use crate::rpc::report;

/// Every block is aligned to at least this.
pub const ALIGNMENT: usize = 16;

const UNIT_SIZE: usize = 1 << 10;
const PAGE_SIZE: usize = 64 << 10;
const UNITS_PER_PAGE: u32 = (PAGE_SIZE / UNIT_SIZE) as u32;

/// One for each page hint, followed by one for each extent bin.
const NEXT_FIT_INDEX_COUNT: usize = PageHint::COUNT + EXTENT_BIN_COUNT;

pub struct Heap<S> {
    active_slabs: [[ActiveSlab; CLASS_COUNT]; MAX_SHARDS],
    hint_counts: [AtomicU32; PageHint::COUNT],
    next_fit_indices: [AtomicU32; NEXT_FIT_INDEX_COUNT],
    /// The total number of units freed, modulo 2^32.
    freed_units: AtomicU32,
    segments: SegmentTable,
    /// Guards `upstream`, the addition of segments, and `huge_allocations`.
    lock: AtomicU32,
    /// The count of upstream failures in the high half, and the last failed size in units in the
    /// low.
    last_failure: AtomicU64,
    huge_allocations: huge::HugeAllocations,
    upstream: S,
}

// SAFETY: all zeros is a valid empty heap, and `DeviceUpstream` has no fields.
static HEAP: Heap<DeviceUpstream> = unsafe { core::mem::zeroed() };

/// `align` is a power of two. A request for zero bytes returns a unique block.
pub fn allocate(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    annotations::out_of_line();
    HEAP.allocate(bytes, align)
}

/// Allocates a 16-byte aligned block for the runtime, and aborts the kernel if out of memory.
#[inline(always)]
pub fn allocate_or_abort(bytes: usize) -> NonNull<u8> {
    allocate(bytes, ALIGNMENT).unwrap_or_else(|| {
        report::abort(
            c"the device has no memory left for a task or for a thread's shared variables: \
              map or allocate less",
        )
    })
}

/// # Safety
/// `block` came from this heap, and is not used again.
#[inline(always)]
pub unsafe fn release(block: NonNull<u8>) {
    unsafe fn try_release(block: NonNull<u8>) -> bool {
        annotations::out_of_line();
        // SAFETY: the caller transfers ownership of `block`.
        unsafe { HEAP.release(block) }
    }
    // Aborting needs more registers than freeing. Called from here, they do not add to the
    // caller's.
    // SAFETY: the caller transfers ownership of `block`.
    if !unsafe { try_release(block) } {
        report_invalid_block();
    }
}

/// [`allocate`], for an alignment that may be invalid.
pub fn allocate_if_aligned(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    align.is_power_of_two().then(|| allocate(bytes, align))?
}

/// C's `realloc`. If allocation fails, `block` remains valid.
///
/// # Safety
/// `block` came from this heap, and is not used again unless it is returned or none is.
pub unsafe fn reallocate(block: Option<NonNull<u8>>, bytes: usize) -> Option<NonNull<u8>> {
    // SAFETY: the caller owns `block`, which came from this heap.
    let capacity = block.map_or(0, |block| unsafe { HEAP.get_block_capacity(block) });
    let fits = block.is_some() && bytes <= capacity;
    if fits && capacity - bytes < ALIGNMENT + capacity / 4 {
        return block;
    }
    let Some(new_block) = allocate(bytes, ALIGNMENT) else {
        return block.filter(|_| fits);
    };
    if let Some(block) = block {
        // SAFETY: both capacities are multiples of `ALIGNMENT`, and the caller transfers `block`.
        unsafe {
            string::copy(
                new_block.as_ptr(),
                block.as_ptr(),
                capacity.min(bytes.next_multiple_of(ALIGNMENT)),
            );
            release(block);
        }
    }
    Some(new_block)
}

/// Whether `address` is inside a segment, in a live block or not.
pub fn contains_address(address: usize) -> bool {
    HEAP.segments.find_page(address).is_some()
}

impl<S: UpstreamAllocator> Heap<S> {
    /// Creates an independent heap, for tests.
    #[cfg(not(gpu))]
    pub fn new(upstream: S) -> Box<Self> {
        let mut heap = Box::<Self>::new_zeroed();
        // SAFETY: zero is valid for every other field.
        unsafe {
            (&raw mut (*heap.as_mut_ptr()).upstream).write(upstream);
            heap.assume_init()
        }
    }

    pub fn upstream(&self) -> &S {
        &self.upstream
    }

    /// The caller must unlock before it can wait for the other lanes of its warp.
    #[inline(always)]
    fn try_lock(&self) -> bool {
        let is_taken = self.lock.load(Relaxed, Scope::Device) == 0
            && self.lock.swap(1, Acquire, Scope::Device) == 0;
        if !is_taken {
            Target::pause(256);
        }
        is_taken
    }

    #[inline(always)]
    fn unlock(&self) {
        self.lock.store(0, Release, Scope::Device);
    }

    /// Collective over the active lanes.
    #[inline(always)]
    pub fn allocate(&self, bytes: usize, align: usize) -> Option<NonNull<u8>> {
        NonNull::new(
            self.allocate_for_lanes(Lanes::active(), Request::new(bytes, align)) as *mut u8,
        )
    }

    /// Collective over the active lanes. Returns false if it detects that `block` is not live.
    ///
    /// # Safety
    /// `block` came from this heap, and is not used again.
    #[inline(always)]
    #[must_use]
    pub unsafe fn release(&self, block: NonNull<u8>) -> bool {
        let (lanes, address) = (Lanes::active(), block.addr().get());
        if DEBUG_KIND.get() != 0 {
            // SAFETY: the caller owns `block`.
            unsafe { self.check_release(lanes, address) };
        }
        let page = self.segments.find_cached_page(address);
        // SAFETY: `block` is in `page`, and stays live until `set_freed` below.
        let slab = page.and_then(|page| Some((page, unsafe { page.find_block_index(address) }?)));
        Target::fence(Release, Scope::Device);
        // The count depends on the bits' old values, so it follows them with no second fence.
        let freed = slab.filter(|&(page, index)| page.set_freed(index));
        let peers = lanes.match_key(freed.map_or(0, |_| (address / PAGE_SIZE) as u64));
        lanes.sync();
        let counted = freed.filter(|_| peers.is_led_by_caller());
        let transition = counted.and_then(|(page, _)| page.add_freed_count(peers.count()));
        if lanes.any(freed.is_none() || transition.is_some()) {
            core::hint::cold_path();
            // SAFETY: if `freed` is `None`, the caller still owns `block`.
            return unsafe { self.finish_release(lanes, address, freed.is_some(), transition) };
        }
        true
    }

    /// Collective: the slow path, for everything but a small block that causes no slab transition.
    ///
    /// # Safety
    /// Unless `is_freed`, the caller transfers ownership of the live block at `address`.
    unsafe fn finish_release(
        &self,
        lanes: Lanes,
        address: usize,
        mut is_freed: bool,
        mut transition: Option<SlabTransition>,
    ) -> bool {
        out_of_line!();
        match self.segments.find_page(address) {
            // SAFETY: the call is evaluated only if `is_freed` is false, so the block is live.
            Some(page) if is_freed || unsafe { page.find_block_index(address) }.is_some() => {
                // SAFETY: as for the match guard.
                if !is_freed && let Some(index) = unsafe { page.find_block_index(address) } {
                    Target::fence(Release, Scope::Device);
                    is_freed = page.set_freed(index);
                    transition = is_freed.then(|| page.add_freed_count(1)).flatten();
                }
                if let Some(transition) = transition {
                    self.update_slab_state(page, transition);
                }
            }
            Some(page) => {
                // SAFETY: only a large block's owner, here the caller, writes its length.
                let units = unsafe { page.get_extent_length(address).read_exclusive() };
                if DEBUG_KIND.get() != 0 {
                    page.get_extent_length(address).initialize(0);
                }
                self.free_extent(page, (address % PAGE_SIZE / UNIT_SIZE) as u32, units);
                is_freed = true;
            }
            None => is_freed = self.find_huge_allocation(address, OnMatch::Free).is_some(),
        }
        lanes.sync();
        is_freed
    }

    /// # Safety
    /// `block` is a live block of this heap, and is not freed during the call.
    pub unsafe fn get_block_capacity(&self, block: NonNull<u8>) -> usize {
        let address = block.addr().get();
        if DEBUG_KIND.get() != 0 {
            // SAFETY: the caller guarantees that `block` is live.
            unsafe { self.check_release(Lanes::from_caller(), address) };
        }
        match self.segments.find_page(address) {
            // SAFETY: `block` is live, and is in `page`.
            Some(page) if unsafe { page.find_block_index(address) }.is_some() => {
                // SAFETY: the live block prevents `initialize_slab`, the only writer of
                // `block_size`.
                unsafe { page.record().block_size.read_exclusive() as usize }
            }
            Some(page) => {
                // SAFETY: a large block's length is written only when it is allocated or freed.
                let units = unsafe { page.get_extent_length(address).read_exclusive() };
                units as usize * UNIT_SIZE
            }
            None => (self.find_huge_allocation(address, OnMatch::Keep))
                .unwrap_or_else(|| report_invalid_block()),
        }
    }

    /// # Safety
    /// As for [`segment::Page::has_live_block_at`].
    #[cold]
    unsafe fn check_release(&self, lanes: Lanes, address: usize) {
        let is_repeated = lanes.match_key(address as u64).count() > 1;
        let page = self.segments.find_page(address);
        // A huge allocation is validated in every build, when it is looked up.
        // SAFETY: `address` is in `page`, and the caller guarantees that its block is live.
        if is_repeated || page.is_some_and(|page| unsafe { !page.has_live_block_at(address) }) {
            report_invalid_block();
        }
    }
}

fn report_invalid_block() -> ! {
    report::abort(
        c"free or realloc was given a block that is already free, or a pointer that did not \
          come from the device's malloc",
    )
}
