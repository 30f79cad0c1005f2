//! The memory from which device heaps grow on NVIDIA.
//!
//! CUDA lets `cuMemAlloc` wait for the running kernels, so a kernel cannot depend on one. Before a
//! launch that can allocate, this *reserves* buffers whose sizes double. A request takes part of
//! the smallest that fits, so that the larger ones stay unused and can be given back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;
use std::{env, iter, thread};

use cudarc::driver::sys as cuda;
use parking_lot::Mutex;

use crate::cuda_context::CudaContext;

const MIN_BUFFER_BYTES: u64 = 80 << 20;
/// The largest buffer has at least this size, which fits a block of 1 GiB and its metadata.
const MIN_LARGEST_BUFFER_BYTES: u64 = 16 * MIN_BUFFER_BYTES;
/// What `cuMemAlloc` guarantees.
const ALIGNMENT: u64 = 256;
/// A slower allocation is taken to be waiting for the kernel that requested it.
const ALLOCATION_TIMEOUT: Duration = Duration::from_secs(2);

static RESERVES: Mutex<Vec<Weak<Reserve>>> = Mutex::new(Vec::new());

/// All images on a device share one.
pub type SharedReserve = Arc<Reserve>;

pub struct Reserve {
    context: CudaContext,
    /// Never locked during a driver call, since a running kernel may be waiting for it.
    buffers: Mutex<Vec<Buffer>>,
    /// Locked during a refill, so that concurrent launches wait for it.
    is_refill_enabled: Mutex<bool>,
    /// Set when the buffers or the device's free memory change.
    has_changed: AtomicBool,
    has_pending_allocation: AtomicBool,
}

struct Buffer {
    start: u64,
    bytes: u64,
    used_bytes: u64,
}

pub fn get_reserve(context: CudaContext) -> SharedReserve {
    let mut reserves = RESERVES.lock();
    reserves.retain(|it| it.strong_count() > 0);
    let mut live = reserves.iter().filter_map(Weak::upgrade);
    live.find(|it| it.context == context).unwrap_or_else(|| {
        let reserve = Arc::new(Reserve {
            context,
            buffers: Mutex::default(),
            // Whoever sets this has sized the driver's heap for the program's kernels.
            is_refill_enabled: Mutex::new(env::var_os("LIBOMPTARGET_HEAP_SIZE").is_none()),
            has_changed: AtomicBool::new(true),
            has_pending_allocation: AtomicBool::new(false),
        });
        reserves.push(Arc::downgrade(&reserve));
        reserve
    })
}

fn find_reserve(context: CudaContext) -> Option<SharedReserve> {
    let reserves = RESERVES.lock();
    (reserves.iter().filter_map(Weak::upgrade)).find(|it| it.context == context)
}

/// Frees the buffers that no heap uses. Call this before an allocation in `context` fails.
pub fn release_reserve(context: CudaContext) {
    find_reserve(context).inspect(|reserve| reserve.release_unused_buffers());
}

/// Call this after freeing memory in `context`, which a later launch may then reserve.
pub fn notify_of_free_memory(context: CudaContext) {
    find_reserve(context).inspect(|reserve| reserve.has_changed.store(true, Relaxed));
}

impl Reserve {
    /// Restores an unused buffer of each size, up to that of the heap, within half of the memory
    /// that is free or reserved.
    pub fn refill(&self) {
        let is_enabled = self.is_refill_enabled.lock();
        if !*is_enabled || !self.has_changed.swap(false, Relaxed) {
            return;
        }
        let buffers = self.buffers.lock();
        let heap_bytes: u64 = buffers.iter().map(|it| it.used_bytes).sum();
        let unused = buffers.iter().filter(|it| it.used_bytes == 0);
        let unused_sizes = Vec::from_iter(unused.map(|it| it.bytes));
        drop(buffers);
        let largest = MIN_LARGEST_BUFFER_BYTES.max(heap_bytes);
        let sizes = iter::successors(Some(MIN_BUFFER_BYTES), |size| Some(2 * size));
        let missing_sizes = Vec::from_iter(
            (sizes.take_while(|&size| size <= largest)).filter(|size| !unused_sizes.contains(size)),
        );
        if missing_sizes.is_empty() {
            return;
        }
        let unused_bytes: u64 = unused_sizes.iter().sum();
        let mut budget = self.query_free_bytes().saturating_sub(unused_bytes) / 2;
        for size in missing_sizes.into_iter().rev() {
            if size <= budget && self.add_buffer(size) {
                budget -= size;
            }
        }
    }

    /// For a running kernel. If the reserve is exhausted, this calls the driver with a timeout. An
    /// allocation that completes after that joins the reserve, and so serves a later launch.
    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Option<u64> {
        let bytes = bytes.checked_next_multiple_of(ALIGNMENT)?;
        self.take_from_buffers(bytes).or_else(|| {
            if self.has_pending_allocation.swap(true, Relaxed) {
                return None;
            }
            let (reserve, (sender, receiver)) = (self.clone(), mpsc::channel::<()>());
            thread::spawn(move || {
                reserve.add_buffer(bytes);
                reserve.has_pending_allocation.store(false, Relaxed);
                drop((reserve, sender));
            });
            let _ = receiver.recv_timeout(ALLOCATION_TIMEOUT);
            self.take_from_buffers(bytes)
        })
    }

    fn take_from_buffers(&self, bytes: u64) -> Option<u64> {
        let mut buffers = self.buffers.lock();
        let fitting = (buffers.iter_mut()).filter(|it| it.bytes - it.used_bytes >= bytes);
        let buffer = fitting.min_by_key(|it| (it.used_bytes == 0, it.bytes - it.used_bytes))?;
        self.has_changed.store(true, Relaxed);
        buffer.used_bytes += bytes;
        Some(buffer.start + buffer.used_bytes - bytes)
    }

    fn query_free_bytes(&self) -> u64 {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the context is live, and both results are writable. A failure leaves zero.
        unsafe {
            cuda::cuCtxSetCurrent(self.context.0);
            cuda::cuMemGetInfo_v2(&mut free, &mut total);
        }
        free as u64
    }

    fn add_buffer(&self, bytes: u64) -> bool {
        let mut start = 0;
        // SAFETY: the context is live, and the result is writable.
        let status = unsafe {
            cuda::cuCtxSetCurrent(self.context.0);
            cuda::cuMemAlloc_v2(&mut start, bytes as usize)
        };
        let buffer = Buffer {
            start,
            bytes,
            used_bytes: 0,
        };
        status
            .result()
            .map(|()| self.buffers.lock().push(buffer))
            .is_ok()
    }

    fn release_unused_buffers(&self) {
        let unused = Vec::from_iter(self.buffers.lock().extract_if(.., |it| it.used_bytes == 0));
        self.has_changed.store(true, Relaxed);
        for buffer in unused {
            // SAFETY: the context is live, and no kernel has been given any of this buffer.
            unsafe {
                cuda::cuCtxSetCurrent(self.context.0);
                cuda::cuMemFree_v2(buffer.start);
            }
        }
    }
}

impl Drop for Reserve {
    /// The heaps keep what they use, since libomptarget runs an image's destructors later.
    fn drop(&mut self) {
        self.release_unused_buffers();
    }
}
