//! Variables of run-time size that do not fit on a thread's stack. Those of one call of a function
//! form a linked list, from the last allocated to the first.

use core::ptr::NonNull;

use crate::allocator::heap;
use crate::arch::annotations;
use crate::rpc::report;

/// Immediately precedes its variable.
struct Header {
    previous: *mut u8,
    block: NonNull<u8>,
}
static_assertions::const_assert_eq!(size_of::<Header>(), heap::ALIGNMENT);

/// `align` is a power of two. Aborts the kernel if the heap is exhausted.
#[inline(always)]
pub fn allocate(bytes: usize, align: usize, previous: *mut u8) -> NonNull<u8> {
    let offset = align.max(size_of::<Header>());
    let block = heap::allocate(bytes.saturating_add(offset), offset).unwrap_or_else(|| {
        report::abort(
            c"the device has no memory left for a local array of run-time size: make the array \
              smaller, or use fewer teams",
        )
    });
    // SAFETY: the block has `offset` bytes before the variable, which suffice for the header.
    unsafe {
        let variable = block.add(offset);
        variable
            .cast::<Header>()
            .sub(1)
            .write(Header { previous, block });
        variable
    }
}

/// # Safety
/// The list from `last` leads to `first_kept`, which may be null, and the variables before that
/// are not used again.
#[inline(always)]
pub unsafe fn release(mut last: *mut u8, first_kept: *mut u8) {
    annotations::keep_loops_rolled();
    while last != first_kept {
        // SAFETY: `last` came from `allocate`, and the caller transfers it.
        unsafe {
            let Header { previous, block } = last.cast::<Header>().sub(1).read();
            heap::release(block);
            last = previous;
        }
    }
}
