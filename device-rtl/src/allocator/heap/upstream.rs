//! The upstream allocator, which provides the heap's memory.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::arch::atomic::AtomicU32;
use crate::arch::{Backend, Target, out_of_line};

const ARENA_SIZE: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub struct UpstreamAllocation {
    pub start: usize,
    pub bytes: usize,
}

/// The heap calls these from one lane at a time.
///
/// # Safety
/// Each allocation is writable global memory of the stated size, and nothing else uses it.
pub unsafe trait UpstreamAllocator {
    /// Whether memory can be deallocated while a kernel runs.
    const CAN_DEALLOCATE: bool;

    /// Allocates permanently. If memory is already reserved, the result may be larger or smaller
    /// than `bytes`, but is at least 256 KiB.
    fn allocate(&self, bytes: usize) -> Option<UpstreamAllocation>;

    /// Allocates exactly `bytes`, 8-byte aligned, for a later [`Self::deallocate`].
    fn allocate_releasable(&self, bytes: usize) -> Option<usize>;

    /// # Safety
    /// `start` came from [`Self::allocate_releasable`], and nothing uses that memory any more.
    unsafe fn deallocate(&self, start: usize);
}

/// First an arena in the image, then the driver's heap where there is one, and then the host.
pub struct DeviceUpstream;

struct Arena(UnsafeCell<MaybeUninit<[u128; ARENA_SIZE / 16]>>);

// SAFETY: it is allocated once, and the heap orders every later access.
unsafe impl Sync for Arena {}

// SAFETY: the arena is returned once, and the driver and the host return new allocations.
unsafe impl UpstreamAllocator for DeviceUpstream {
    // Where host calls can block, deallocation always waits for the running kernels.
    const CAN_DEALLOCATE: bool = !Target::HOST_CALLS_MAY_BLOCK;

    fn allocate(&self, bytes: usize) -> Option<UpstreamAllocation> {
        out_of_line!();
        static ARENA: Arena = Arena(UnsafeCell::new(MaybeUninit::uninit()));
        static IS_ARENA_ALLOCATED: AtomicU32 = AtomicU32::new(0);
        // SAFETY: only this function accesses the flag, and its one caller, `grow` on the static
        // heap, holds the heap lock.
        if unsafe { IS_ARENA_ALLOCATED.read_exclusive() } == 0 {
            IS_ARENA_ALLOCATED.initialize(1);
            return Some(UpstreamAllocation {
                start: ARENA.0.get() as usize,
                bytes: ARENA_SIZE,
            });
        }
        match Target::allocate_from_driver(bytes) as usize {
            0 => host::allocate(bytes),
            start => Some(UpstreamAllocation { start, bytes }),
        }
    }

    #[inline(always)]
    fn allocate_releasable(&self, bytes: usize) -> Option<usize> {
        host::allocate(bytes).map(|allocation| allocation.start)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, start: usize) {
        host::free(start);
    }
}

/// The host library serves the heap from memory that it reserved before the launch. libomptarget's
/// server calls the driver at once, so it is used only where that cannot wait for the kernel.
#[cfg(gpu)]
mod host {
    use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

    use ompdevice_abi::services::{HeapMailbox, HeapRequest};

    use super::{AtomicU32, Backend, Target, UpstreamAllocation, out_of_line};
    use crate::arch::Scope;
    use crate::arch::atomic::spin_until;
    use crate::arch::environment::WrittenByHost;
    use crate::arch::warp::Lanes;
    use crate::rpc::client::{Opcode, Port};

    #[unsafe(export_name = "__ompdevice_heap_mailbox")]
    // SAFETY: zero is `None`.
    static MAILBOX: WrittenByHost<Option<&HeapMailbox<AtomicU32>>> = unsafe { core::mem::zeroed() };

    #[inline(always)]
    pub fn allocate(bytes: usize) -> Option<UpstreamAllocation> {
        Some(request_allocation(bytes)).filter(|allocation| allocation.start != 0)
    }

    /// Returns a null `start` on failure. An `Option` would be returned through the stack.
    fn request_allocation(bytes: usize) -> UpstreamAllocation {
        out_of_line!();
        let start = send_request(HeapRequest::Allocate, Opcode::Allocate, bytes);
        UpstreamAllocation { start, bytes }
    }

    #[inline(always)]
    pub fn free(start: usize) {
        send_request(HeapRequest::Free, Opcode::Free, start);
    }

    /// The caller holds the heap lock. Returns zero on failure.
    #[inline(always)]
    fn send_request(request: HeapRequest, opcode: Opcode, value: usize) -> usize {
        if let Some(mailbox) = MAILBOX.get() {
            // SAFETY: while `request` is zero, the holder of the heap lock owns `value`.
            unsafe { mailbox.value.get().write(value as u64) };
            (mailbox.request).store(request as u32, Release, Scope::System);
            spin_until(|| mailbox.request.load(Relaxed, Scope::System) == 0);
            Target::fence(Acquire, Scope::System);
            // SAFETY: as above.
            return unsafe { mailbox.value.get().read() as usize };
        }
        if Target::HOST_CALLS_MAY_BLOCK {
            return 0;
        }
        let port = Port::open(Lanes::from_caller());
        port.map_or(0, |mut port| port.call(opcode, value as u64) as usize)
    }
}

#[cfg(not(gpu))]
mod host {
    use super::UpstreamAllocation;

    pub fn allocate(bytes: usize) -> Option<UpstreamAllocation> {
        let memory = Box::<[u64]>::new_uninit_slice(bytes.div_ceil(8));
        Some(UpstreamAllocation {
            start: Box::leak(memory).as_mut_ptr() as usize,
            bytes,
        })
    }

    /// Tests of deallocation use their own upstream allocator.
    pub fn free(_start: usize) {}
}
