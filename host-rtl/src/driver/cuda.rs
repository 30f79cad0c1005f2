//! The replacements for CUDA's functions. Each has the preconditions of the function in cuda.h.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_uint, c_void};
use std::ptr;

use cudarc::driver::sys::{
    self as cuda, CUcontext, CUdevice, CUdeviceptr, CUevent, CUresult, CUstream,
};
use parking_lot::Mutex;

use super::cache::BlockCache;
use super::operation::Operation;
use super::wait;
use crate::cuda_context::CudaContext;
use crate::reserve;

static CACHE: BlockCache = BlockCache::new(|address| {
    // SAFETY: the cache owns the block. After a failure, the next call reports the context's error.
    unsafe { cuda::cuMemFree_v2(address as CUdeviceptr) };
});

/// The stream of each event that may not have completed. Only the thread or task that has taken a
/// stream from libomptarget's pool records events on it and waits for it.
static PENDING_EVENTS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub fn find_replacement(name: &CStr) -> Option<*const c_void> {
    Some(match name.to_bytes() {
        b"cuInit" => initialize as _,
        b"cuMemAlloc_v2" => allocate as _,
        b"cuMemFree_v2" => free as _,
        b"cuDevicePrimaryCtxRelease_v2" => release_context as _,
        b"cuEventRecord" => record_event as _,
        b"cuStreamWaitEvent" => wait_for_event as _,
        b"cuStreamQuery" => query_stream as _,
        b"cuStreamSynchronize" => synchronize_stream as _,
        _ => return None,
    })
}

/// libomptarget takes a driver that fails here for a machine with no GPU, and says nothing.
extern "C" fn initialize(flags: c_uint) -> CUresult {
    use CUresult::*;
    // SAFETY: it has no preconditions.
    let status = unsafe { cuda::cuInit(flags) };
    if ![CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY].contains(&status) {
        eprintln!(
            "ompdevice: warning: no NVIDIA GPU will be used, because cuInit failed with error {}: check the driver with nvidia-smi",
            status as u32
        );
    }
    status
}

/// Frees the cached temporaries, and the memory that is reserved for the device's heap.
pub fn release_unused_memory(context: CudaContext) {
    CACHE.release(Some(context.0.addr()));
    reserve::release_reserve(context);
}

/// libomptarget sets the context before it allocates, frees or closes a device.
fn get_current_context() -> CUcontext {
    let mut context = ptr::null_mut();
    // SAFETY: the result is writable. After a failure it stays null, and the caller's call fails too.
    unsafe { cuda::cuCtxGetCurrent(&mut context) };
    context
}

extern "C" fn allocate(address: *mut CUdeviceptr, bytes: usize) -> CUresult {
    let context = get_current_context();
    let allocate_in_driver = || {
        let mut start = 0;
        // SAFETY: the result is writable.
        unsafe { cuda::cuMemAlloc_v2(&mut start, bytes) }.result()?;
        Ok::<_, cudarc::driver::DriverError>(start as usize)
    };
    match CACHE.allocate(context.addr(), bytes, allocate_in_driver, || {
        reserve::release_reserve(CudaContext(context))
    }) {
        Ok(start) => {
            // SAFETY: libomptarget passes the address of a variable.
            unsafe { address.write(start as CUdeviceptr) };
            CUresult::CUDA_SUCCESS
        }
        Err(error) => error.0,
    }
}

unsafe extern "C" fn free(address: CUdeviceptr) -> CUresult {
    if CACHE.retain(address as usize) {
        return CUresult::CUDA_SUCCESS;
    }
    // SAFETY: the caller guarantees this.
    let status = unsafe { cuda::cuMemFree_v2(address) };
    reserve::notify_of_free_memory(CudaContext(get_current_context()));
    status
}

unsafe extern "C" fn release_context(device: CUdevice) -> CUresult {
    CACHE.close(Some(get_current_context().addr()));
    // SAFETY: the caller guarantees this.
    unsafe { cuda::cuDevicePrimaryCtxRelease_v2(device) }
}

unsafe extern "C" fn record_event(event: CUevent, stream: CUstream) -> CUresult {
    PENDING_EVENTS.lock().insert(event.addr(), stream.addr());
    // SAFETY: the caller guarantees this.
    unsafe { cuda::cuEventRecord(event, stream) }
}

/// Every launch waits for the copy that once mapped each of its arrays, however long ago that was.
unsafe extern "C" fn wait_for_event(stream: CUstream, event: CUevent, flags: c_uint) -> CUresult {
    let recording_stream = PENDING_EVENTS.lock().get(&event.addr()).copied();
    if recording_stream.is_none_or(|it| it == stream.addr())
        || Operation::get_current() == Operation::Lookup
    {
        return CUresult::CUDA_SUCCESS;
    }
    // SAFETY: the caller guarantees this.
    unsafe { cuda::cuStreamWaitEvent(stream, event, flags) }
}

fn complete_events(stream: CUstream, status: CUresult) -> CUresult {
    if status == CUresult::CUDA_SUCCESS {
        (PENDING_EVENTS.lock()).retain(|_, recording_stream| *recording_stream != stream.addr());
    }
    status
}

unsafe extern "C" fn query_stream(stream: CUstream) -> CUresult {
    // SAFETY: the caller guarantees this.
    complete_events(stream, unsafe { cuda::cuStreamQuery(stream) })
}

/// libomptarget creates the context with `CU_CTX_SCHED_BLOCKING_SYNC`, so the driver's wait sleeps.
pub unsafe extern "C" fn synchronize_stream(stream: CUstream) -> CUresult {
    let may_have_printed = match Operation::get_current() {
        Operation::Lookup => return CUresult::CUDA_SUCCESS,
        Operation::Map => false,
        Operation::Launch { uses_driver_printf } => uses_driver_printf,
        Operation::Other => true,
    };
    let poll = || {
        // SAFETY: the caller guarantees this.
        Some(unsafe { cuda::cuStreamQuery(stream) })
            .filter(|&it| it != CUresult::CUDA_ERROR_NOT_READY)
    };
    let status = match wait::spin(poll) {
        Some(status) if !may_have_printed => status,
        // SAFETY: the caller guarantees this.
        _ => unsafe { cuda::cuStreamSynchronize(stream) },
    };
    complete_events(stream, status)
}
