//! Allocating, copying and filling memory.

use std::sync::RwLock;

use super::{
    Status,
    device::{Context, get_current_context, with_context},
    stream::Stream,
    write_output,
};
use crate::{
    MemoryLocation,
    driver::{
        CONFIG, OutParameter, SIMULATOR, slice_from_c_array, trace::DriverCall, unwrap_or_abort,
    },
};

/// Each kernel holds this for reading while it runs.
pub static RUNNING_KERNELS: RwLock<()> = RwLock::new(());

fn allocate(address: OutParameter<u64>, bytes: u64, location: MemoryLocation) -> Status {
    DriverCall::Allocate.record();
    if bytes == 0 {
        return Status::INVALID_VALUE;
    }
    SIMULATOR
        .allocate(bytes, location)
        .map_or(Status::OUT_OF_MEMORY, |start| write_output(address, start))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: OutParameter<u64>, bytes: u64) -> Status {
    if CONFIG.allocation_waits {
        drop(RUNNING_KERNELS.write());
    }
    allocate(
        address,
        bytes,
        MemoryLocation::Device(get_current_context().device),
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(address: OutParameter<u64>, bytes: u64, _stream: Stream) -> Status {
    cuMemAlloc_v2(address, bytes)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(address: OutParameter<u64>, bytes: u64) -> Status {
    allocate(address, bytes, MemoryLocation::Host)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocManaged(address: OutParameter<u64>, bytes: u64, _flags: u32) -> Status {
    allocate(address, bytes, MemoryLocation::Host)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    DriverCall::Free.record();
    if address != 0 {
        unwrap_or_abort(SIMULATOR.free(address));
    }
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: u64) -> Status {
    cuMemFree_v2(address)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: u64, stream: Stream) -> Status {
    stream
        .get_queue()
        .run_or_push(move || _ = cuMemFree_v2(address));
    Status::SUCCESS
}

/// Supports only `CU_POINTER_ATTRIBUTE_CONTEXT`, for device memory.
#[unsafe(no_mangle)]
extern "C" fn cuPointerGetAttribute(
    context: OutParameter<&Context>,
    attribute: u32,
    address: u64,
) -> Status {
    const CONTEXT: u32 = 1;
    match SIMULATOR.find_allocation(address) {
        _ if attribute != CONTEXT => Status::NOT_SUPPORTED,
        Some((_, MemoryLocation::Device(device))) => {
            with_context(device, |found| write_output(context, found))
        }
        _ => Status::INVALID_VALUE,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: OutParameter<u64>, total: OutParameter<u64>) -> Status {
    free.write(SIMULATOR.get_available_bytes(get_current_context().device));
    write_output(total, CONFIG.device_memory_bytes)
}

/// # Safety
/// If `to` or `from` is pageable host memory, it is valid for `bytes` bytes until the stream
/// executes the copy.
unsafe fn enqueue_copy(to: u64, from: u64, bytes: u64, stream: Stream) -> Status {
    DriverCall::Copy.record();
    // SAFETY: the caller guarantees this.
    stream
        .get_queue()
        .run_or_push(move || unwrap_or_abort(unsafe { SIMULATOR.copy(to, from, bytes) }));
    Status::SUCCESS
}

/// # Safety
/// `from` is valid for reads of `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: u64,
    bytes: u64,
    stream: Stream,
) -> Status {
    if stream.get_queue().is_idle() || SIMULATOR.find_allocation(from).is_some() {
        // SAFETY: either the copy executes immediately, or the simulator checks both ranges.
        return unsafe { enqueue_copy(to, from, bytes, stream) };
    }
    DriverCall::Copy.record();
    // The driver stages pageable memory, so a caller may reuse it as soon as this returns.
    // SAFETY: the caller guarantees this.
    let staged = unsafe { slice_from_c_array(from as *const u8, bytes as usize) }.to_vec();
    stream.get_queue().push(move || {
        // SAFETY: the job owns the source.
        unwrap_or_abort(unsafe { SIMULATOR.copy(to, staged.as_ptr() as u64, bytes) })
    });
    Status::SUCCESS
}

/// # Safety
/// As for `enqueue_copy`.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: u64,
    from: u64,
    bytes: u64,
    stream: Stream,
) -> Status {
    // SAFETY: the caller guarantees this.
    unsafe { enqueue_copy(to, from, bytes, stream) }
}

/// # Safety
/// As for `enqueue_copy`.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoDAsync_v2(
    to: u64,
    from: u64,
    bytes: u64,
    stream: Stream,
) -> Status {
    // SAFETY: the caller guarantees this.
    unsafe { enqueue_copy(to, from, bytes, stream) }
}

/// # Safety
/// As for `enqueue_copy`.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyPeerAsync(
    to: u64,
    _to_context: &Context,
    from: u64,
    _from_context: &Context,
    bytes: u64,
    stream: Stream,
) -> Status {
    // SAFETY: the caller guarantees this.
    unsafe { enqueue_copy(to, from, bytes, stream) }
}

/// # Safety
/// `from` is valid for reads of `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: u64, bytes: u64) -> Status {
    DriverCall::Copy.record();
    Stream::DEFAULT.get_queue().wait_until_idle();
    // SAFETY: the caller guarantees this.
    unwrap_or_abort(unsafe { SIMULATOR.copy(to, from, bytes) });
    Status::SUCCESS
}

/// # Safety
/// `to` is valid for writes of `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: u64, from: u64, bytes: u64) -> Status {
    // SAFETY: the caller guarantees the host range, and `cuMemcpyHtoD_v2` copies in either
    // direction.
    unsafe { cuMemcpyHtoD_v2(to, from, bytes) }
}

/// Fills `height` rows, `pitch` bytes apart, each with `width` copies of `pattern`.
fn enqueue_fill<const N: usize>(
    to: u64,
    pitch: u64,
    pattern: [u8; N],
    width: u64,
    height: u64,
    stream: Stream,
) -> Status {
    stream.get_queue().run_or_push(move || {
        for register in 0..height {
            unwrap_or_abort(SIMULATOR.fill(to + register * pitch, &pattern, width));
        }
    });
    Status::SUCCESS
}

macro_rules! define_memset_exports {
    ($($type:ty: $linear:ident $pitched:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $linear(to: u64, value: $type, count: u64, stream: Stream) -> Status {
            enqueue_fill(to, 0, value.to_ne_bytes(), count, 1, stream)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $pitched(to: u64, pitch: u64, value: $type, width: u64, height: u64, stream: Stream) -> Status {
            enqueue_fill(to, pitch, value.to_ne_bytes(), width, height, stream)
        }
    )*};
}

define_memset_exports! {
    u8: cuMemsetD8Async cuMemsetD2D8Async;
    u16: cuMemsetD16Async cuMemsetD2D16Async;
    u32: cuMemsetD32Async cuMemsetD2D32Async;
}

// Virtual memory, which the host library uses only to record and replay kernels.
#[unsafe(no_mangle)]
extern "C" fn cuMemGetAllocationGranularity(
    bytes: OutParameter<usize>,
    _properties: usize,
    _option: u32,
) -> Status {
    write_output(bytes, 2 << 20)
}

define_unsupported_exports! {
    Status::NOT_SUPPORTED =>
    cuMemAddressFree cuMemAddressReserve cuMemCreate
    cuMemMap cuMemPrefetchAsync cuMemRelease cuMemSetAccess cuMemUnmap
}
