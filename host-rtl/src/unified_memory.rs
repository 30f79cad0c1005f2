//! `omp_target_alloc` under `requires unified_shared_memory`, where its result is a valid host
//! pointer too. libomptarget 22 allocates memory that only the device can access.
//!
//! libomptarget's shared memory is CUDA's managed memory, or HSA's fine-grained system memory.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cudarc::driver::sys as cuda;
use parking_lot::Mutex;

use crate::cuda_context::CudaContext;
use crate::device::Device;
use crate::{driver, omptarget};

static IS_REQUIRED: AtomicBool = AtomicBool::new(false);
/// By device number.
static HEAPS: Mutex<BTreeMap<c_int, Heap>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Heap {
    /// The size of each live block, by its address.
    blocks: BTreeMap<usize, usize>,
    live_bytes: usize,
    /// The most memory that the device has had free since no block was live.
    capacity: usize,
}

pub fn enable() {
    IS_REQUIRED.store(true, Relaxed);
}

pub fn allocate(bytes: usize, device_number: c_int) -> *mut c_void {
    let is_unified = IS_REQUIRED.load(Relaxed) && device_number >= 0;
    let Some(device) = (is_unified.then(|| Device::find(device_number.into()))).flatten() else {
        return omptarget::omp_target_alloc(bytes, device_number);
    };
    let mut heaps = HEAPS.lock();
    let heap = heaps.entry(device_number).or_default();
    if let Some(context) = device.cuda_context
        && !heap.can_hold(bytes, context)
    {
        driver::release_unused_memory(context);
        if !heap.can_hold(bytes, context) {
            return ptr::null_mut();
        }
    }
    let block = omptarget::llvm_omp_target_alloc_shared(bytes, device_number);
    if !block.is_null() {
        heap.blocks.insert(block.addr(), bytes);
        heap.live_bytes += bytes;
    }
    block
}

/// # Safety
/// The arguments are valid for `omp_target_free`.
pub unsafe fn free(block: *mut c_void, device_number: c_int) {
    let is_shared = HEAPS.lock().get_mut(&device_number).is_some_and(|heap| {
        let bytes = heap.blocks.remove(&block.addr());
        heap.live_bytes -= bytes.unwrap_or(0);
        bytes.is_some()
    });
    // SAFETY: the caller guarantees the block, and this is the function that matches its allocation.
    unsafe {
        match is_shared {
            true => omptarget::llvm_omp_target_free_shared(block, device_number),
            false => omptarget::omp_target_free(block, device_number),
        }
    }
}

impl Heap {
    /// CUDA grants more managed memory than the GPU has, which can hang it. A block takes none of
    /// the free memory until a kernel accesses it, so the live blocks are counted here.
    fn can_hold(&mut self, bytes: usize, context: CudaContext) -> bool {
        let (mut free_bytes, mut total_bytes) = (0, 0);
        // SAFETY: the context is live, and the results are writable. A failure leaves zero.
        unsafe {
            cuda::cuCtxSetCurrent(context.0);
            cuda::cuMemGetInfo_v2(&mut free_bytes, &mut total_bytes);
        }
        if self.blocks.is_empty() || free_bytes > self.capacity {
            self.capacity = free_bytes;
        }
        bytes <= free_bytes.min(self.capacity.saturating_sub(self.live_bytes))
    }
}
