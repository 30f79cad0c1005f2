//! Devices, and the primary context of each.

use std::{
    cell::Cell,
    sync::{
        LazyLock,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
};

use super::{Status, write_output};
use crate::{
    Gpu, Vendor,
    driver::{
        CONFIG, OutParameter, SIMULATOR, get_product_name, is_simulated_vendor, queue::Queue,
        write_c_string,
    },
    memory::Stacks,
};

/// The shared memory that a team may have unless its kernel opts in to more.
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

pub struct Context {
    pub device: u32,
    pub default_stream: Queue,
    retain_count: AtomicU32,
    flags: AtomicU32,
    /// The sizes of a thread's stack, the `printf` buffer and the heap, in `CUlimit`'s order.
    limits: [AtomicUsize; 3],
}

// `CUlimit`
const STACK_SIZE: u32 = 0;
const MALLOC_HEAP_SIZE: u32 = 2;

impl Context {
    /// Raises the size of a thread's stack to `bytes`, as a launch does, and returns that size.
    pub fn grow_stack_limit(&self, bytes: u32) -> u32 {
        bytes.max(self.limits[STACK_SIZE as usize].fetch_max(bytes as usize, Relaxed) as u32)
    }
}

static CONTEXTS: LazyLock<Vec<Context>> = LazyLock::new(|| {
    let context = |device| Context {
        device,
        default_stream: Queue::default(),
        retain_count: 0.into(),
        flags: 0.into(),
        limits: [1 << 10, 1 << 20, 8 << 20].map(AtomicUsize::new),
    };
    (0..CONFIG.devices).map(context).collect()
});

thread_local! {
    static CURRENT: Cell<u32> = const { Cell::new(0) };
}

pub fn get_current_context() -> &'static Context {
    &CONTEXTS[CURRENT.get() as usize]
}

pub fn with_context(device: u32, action: impl FnOnce(&'static Context) -> Status) -> Status {
    CONTEXTS
        .get(device as usize)
        .map_or(Status::INVALID_DEVICE, action)
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: u32) -> Status {
    if is_simulated_vendor(Vendor::Nvidia) {
        Status::SUCCESS
    } else {
        Status::NO_DEVICE
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: OutParameter<i32>) -> Status {
    write_output(version, 12090)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: OutParameter<u32>) -> Status {
    write_output(
        count,
        if is_simulated_vendor(Vendor::Nvidia) {
            CONFIG.devices
        } else {
            0
        },
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: OutParameter<u32>, ordinal: u32) -> Status {
    with_context(ordinal, |context| write_output(device, context.device))
}

/// # Safety
/// `name` is valid for writes of `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut u8, capacity: i32, _device: u32) -> Status {
    let Ok(capacity) = capacity.try_into() else {
        return Status::INVALID_VALUE;
    };
    // SAFETY: the caller guarantees this.
    unsafe { write_c_string(name, capacity, &get_product_name()) };
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetUuid(uuid: OutParameter<[u8; 16]>, device: u32) -> Status {
    write_output(uuid, (u128::from(device) + 1).to_be_bytes())
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: OutParameter<u64>, _device: u32) -> Status {
    write_output(bytes, CONFIG.device_memory_bytes)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(
    value: OutParameter<u32>,
    attribute: u32,
    _device: u32,
) -> Status {
    let gpu = &CONFIG.gpu;
    let attribute_value = match attribute {
        1..=3 => Gpu::MAX_THREADS, // MAX_THREADS_PER_BLOCK, MAX_BLOCK_DIM_X and _Y
        4 => 64,                   // MAX_BLOCK_DIM_Z
        5 => i32::MAX as u32,      // MAX_GRID_DIM_X
        6 | 7 => u16::MAX.into(),  // MAX_GRID_DIM_Y and _Z
        8 => DEFAULT_SHARED_BYTES, // MAX_SHARED_MEMORY_PER_BLOCK
        10 => gpu.warp_size as u32, // WARP_SIZE
        16 => gpu.processor_count, // MULTIPROCESSOR_COUNT
        19 | 31 | 41 | 83 | 89 => 1, // mapped host memory, concurrent kernels, one address space, managed memory
        39 => 2048,                  // MAX_THREADS_PER_MULTIPROCESSOR
        75 => gpu.capability / 10,   // COMPUTE_CAPABILITY_MAJOR
        76 => gpu.capability % 10,   // COMPUTE_CAPABILITY_MINOR
        88 => CONFIG.unified_memory.into(), // PAGEABLE_MEMORY_ACCESS
        97 => gpu.get_max_shared_bytes(), // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        _ => return Status::NOT_SUPPORTED,
    };
    write_output(value, attribute_value)
}

/// Peer access is not simulated, so the host must copy between devices.
#[unsafe(no_mangle)]
extern "C" fn cuDeviceCanAccessPeer(
    can_access: OutParameter<i32>,
    _device: u32,
    _peer: u32,
) -> Status {
    write_output(can_access, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(_peer: &Context, _flags: u32) -> Status {
    Status::NOT_SUPPORTED
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(handle: OutParameter<&Context>, device: u32) -> Status {
    with_context(device, |context| {
        context.retain_count.fetch_add(1, Relaxed);
        write_output(handle, context)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: u32) -> Status {
    with_context(device, |context| {
        let released = context
            .retain_count
            .fetch_update(Relaxed, Relaxed, |retain_count| retain_count.checked_sub(1));
        if released.is_ok() {
            Status::SUCCESS
        } else {
            Status::INVALID_VALUE
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxGetState(
    device: u32,
    flags: OutParameter<u32>,
    active: OutParameter<i32>,
) -> Status {
    with_context(device, |context| {
        flags.write(context.flags.load(Relaxed));
        write_output(active, (context.retain_count.load(Relaxed) > 0).into())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxSetFlags_v2(device: u32, flags: u32) -> Status {
    with_context(device, |context| {
        context.flags.store(flags, Relaxed);
        Status::SUCCESS
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Option<&Context>) -> Status {
    CURRENT.set(context.map_or(0, |context| context.device));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: OutParameter<&Context>) -> Status {
    write_output(context, get_current_context())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: OutParameter<u32>) -> Status {
    write_output(device, CURRENT.get())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(value: OutParameter<usize>, limit: u32) -> Status {
    get_current_context()
        .limits
        .get(limit as usize)
        .map_or(Status::NOT_SUPPORTED, |limit| {
            write_output(value, limit.load(Relaxed))
        })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, value: usize) -> Status {
    if limit == STACK_SIZE && value as u64 > Stacks::LIMIT {
        return Status::INVALID_VALUE;
    }
    let Some(stored_limit) = get_current_context().limits.get(limit as usize) else {
        return Status::NOT_SUPPORTED;
    };
    stored_limit.store(value, Relaxed);
    if limit == MALLOC_HEAP_SIZE {
        SIMULATOR.set_driver_heap_limit(value as u64);
    }
    Status::SUCCESS
}
