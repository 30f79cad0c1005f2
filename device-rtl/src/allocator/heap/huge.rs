//! Huge allocations: each is a separate upstream allocation, which is released when it is freed.

use core::cell::UnsafeCell;
use core::num::NonZero;
use core::ptr::NonNull;

use super::request::{ExtentShape, Request};
use super::upstream::UpstreamAllocator;
use super::{Heap, UNIT_SIZE};
use crate::arch::{annotations, out_of_line};

/// Stored at the start of the upstream allocation.
struct Header {
    next: Link,
    block: usize,
    bytes: usize,
}

struct LockBusy;

type Link = Option<NonNull<Header>>;

/// A linked list suffices: a device fits few huge allocations, and each already costs an RPC.
pub struct HugeAllocations(UnsafeCell<Link>);

// SAFETY: only the holder of the heap's lock touches the list.
unsafe impl Sync for HugeAllocations {}

/// Returns the number of bytes to request upstream for a block of `shape`.
#[inline(always)]
pub fn compute_allocation_size(shape: ExtentShape) -> usize {
    size_of::<Header>() + (shape.align + shape.units) as usize * UNIT_SIZE
}

impl<S: UpstreamAllocator> Heap<S> {
    /// Adds the upstream allocation at `start` to the list, and returns the address of its block.
    ///
    /// # Safety
    /// The caller holds the heap lock, and owns [`compute_allocation_size`] bytes at `start`.
    pub(super) unsafe fn register_huge_allocation(&self, start: usize, request: &Request) -> usize {
        out_of_line!();
        let shape = request.shape();
        let (bytes, align) = (
            shape.units as usize * UNIT_SIZE,
            shape.align as usize * UNIT_SIZE,
        );
        let block = (start + size_of::<Header>() + align - 1) & !(align - 1);
        // SAFETY: the caller owns the allocation and holds the lock that guards the list.
        unsafe {
            let header = NonNull::new_unchecked(start as *mut Header);
            let next = self.huge_allocations.0.get().replace(Some(header));
            header.write(Header { next, block, bytes });
        }
        block
    }

    /// Returns the size of the huge allocation at `block`, if there is one.
    #[inline(always)]
    pub(super) fn find_huge_allocation(&self, block: usize, on_match: OnMatch) -> Option<usize> {
        annotations::keep_loops_rolled();
        if !S::CAN_DEALLOCATE {
            return None;
        }
        loop {
            if let Ok(bytes) = self.try_find_huge_allocation(block, on_match) {
                return bytes.map(NonZero::get);
            }
        }
    }

    /// Separate from the retry loop, so that a lane unlocks before it reconverges with its warp.
    fn try_find_huge_allocation(
        &self,
        block: usize,
        on_match: OnMatch,
    ) -> Result<Option<NonZero<usize>>, LockBusy> {
        out_of_line!();
        annotations::keep_loops_rolled();
        if !self.try_lock() {
            return Err(LockBusy);
        }
        let (mut link, mut bytes) = (self.huge_allocations.0.get(), None);
        // SAFETY: the lock guards the list, whose headers are all valid, and nothing uses a block
        // that is to be freed.
        unsafe {
            while let Some(header) = (*link).filter(|header| header.as_ref().block != block) {
                link = &raw mut (*header.as_ptr()).next;
            }
            if let Some(header) = *link {
                bytes = NonZero::new(header.as_ref().bytes);
                if on_match == OnMatch::Free {
                    *link = header.as_ref().next;
                    self.upstream.deallocate(header.addr().get());
                }
            }
        }
        self.unlock();
        Ok(bytes)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnMatch {
    Keep,
    Free,
}
