//! HSA's copies and launches under the profiler: each waits until it is complete, and is recorded.
//! Each replacement has the preconditions of the function in hsa.h or hsa_ext_amd.h.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use ompdevice_records::{Direction, Geometry, read_clock};
use parking_lot::Mutex;

use super::hsa::{SUCCESS, Status, WAIT, store_original};
use crate::profile::{self, HeldLocks};

type Agent = u64;
type Signal = u64;

type CreateQueue =
    unsafe extern "C" fn(Agent, u32, u32, usize, usize, u32, u32, *mut *const Queue) -> Status;
type AsyncCopy =
    unsafe extern "C" fn(usize, Agent, usize, Agent, usize, u32, *const Signal, Signal) -> Status;
type GetPointerInfo = unsafe extern "C" fn(usize, *mut PointerInfo, usize, usize, usize) -> Status;

static CREATE_QUEUE: OnceLock<CreateQueue> = OnceLock::new();
static STORE_SIGNAL: OnceLock<unsafe extern "C" fn(Signal, i64)> = OnceLock::new();
static COPY: OnceLock<AsyncCopy> = OnceLock::new();
static GET_POINTER_INFO: OnceLock<GetPointerInfo> = OnceLock::new();

/// By their doorbell. libomptarget destroys its queues only when it closes a device.
static QUEUES: Mutex<BTreeMap<Signal, Queue>> = Mutex::new(BTreeMap::new());

/// The start of `hsa_queue_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Queue {
    _type_and_features: u64,
    packets_address: usize,
    doorbell: Signal,
    packet_count: u32,
}

/// `hsa_kernel_dispatch_packet_t`. Every packet has this size, and starts with its type.
#[derive(Clone, Copy)]
#[repr(C)]
struct Packet {
    packet_type: u8,
    _setup: u16,
    block: [u16; 3],
    /// In threads.
    grid: [u32; 3],
    _kernel: [u64; 4],
    completion: Signal,
}
static_assertions::assert_eq_size!(Packet, [u8; 64]);

/// The start of `hsa_amd_pointer_info_t`.
#[derive(Default)]
#[repr(C)]
struct PointerInfo {
    size: u32,
    pointer_type: u32,
    _allocation: [usize; 4],
    owner: Agent,
}

/// # Safety
/// `original` is HSA's function `name`.
pub unsafe fn replace(name: &CStr, original: *mut c_void) -> Option<*const c_void> {
    // SAFETY: each variable has the type of the function of that name.
    Some(unsafe {
        match name.to_bytes() {
            b"hsa_queue_create" => {
                store_original(&CREATE_QUEUE, original);
                create_queue as _
            }
            b"hsa_signal_store_relaxed" => {
                store_original(&STORE_SIGNAL, original);
                store_signal as _
            }
            b"hsa_amd_memory_async_copy" => {
                store_original(&COPY, original);
                copy as _
            }
            b"hsa_amd_pointer_info" => {
                store_original(&GET_POINTER_INFO, original);
                return None;
            }
            b"hsa_signal_wait_scacquire" => {
                store_original(&WAIT, original);
                return None;
            }
            _ => return None,
        }
    })
}

unsafe extern "C" fn create_queue(
    agent: Agent,
    size: u32,
    queue_type: u32,
    callback: usize,
    data: usize,
    private_bytes: u32,
    group_bytes: u32,
    result: *mut *const Queue,
) -> Status {
    // SAFETY: the caller guarantees the arguments, and on success the result is a queue.
    unsafe {
        let status = CREATE_QUEUE.wait()(
            agent,
            size,
            queue_type,
            callback,
            data,
            private_bytes,
            group_bytes,
            result,
        );
        if status == SUCCESS {
            QUEUES.lock().insert((**result).doorbell, **result);
        }
        status
    }
}

/// A launch is the store of a packet's index to its queue's doorbell.
unsafe extern "C" fn store_signal(signal: Signal, value: i64) {
    const KERNEL_DISPATCH: u8 = 2;
    // SAFETY: the caller guarantees this.
    let store = || unsafe { STORE_SIGNAL.wait()(signal, value) };
    let packet = QUEUES.lock().get(&signal).map(|queue| {
        let packets: *const Packet = std::ptr::with_exposed_provenance(queue.packets_address);
        // SAFETY: the index is in the ring, and the device reads the packet only after the store.
        unsafe { *packets.add(value as usize % queue.packet_count as usize) }
    });
    let Some(packet) = packet.filter(|it| it.packet_type == KERNEL_DISPATCH) else {
        return store();
    };
    let block_size = packet.block.map(u32::from).iter().product();
    let thread_count: u64 = packet.grid.map(u64::from).iter().product();
    let geometry = Geometry {
        block_count: thread_count / u64::from(block_size),
        block_size,
    };
    profile::record_launch(geometry, HeldLocks::StreamAndQueue, || {
        let start = read_clock();
        store();
        // SAFETY: libomptarget gives each launch a signal, and reuses it only after its own wait.
        unsafe { wait_until_complete(packet.completion) };
        Some(read_clock() - start)
    });
}

unsafe extern "C" fn copy(
    to: usize,
    to_agent: Agent,
    from: usize,
    from_agent: Agent,
    bytes: usize,
    dependency_count: u32,
    dependencies: *const Signal,
    completion: Signal,
) -> Status {
    // SAFETY: the caller guarantees this.
    let copy_and_wait = || unsafe {
        let status = COPY.wait()(
            to,
            to_agent,
            from,
            from_agent,
            bytes,
            dependency_count,
            dependencies,
            completion,
        );
        if status == SUCCESS {
            wait_until_complete(completion);
        }
        status
    };
    // libomptarget names the GPU as the agent of the host's side too.
    match (is_owned_by(to, to_agent), is_owned_by(from, from_agent)) {
        (true, false) => profile::record_copy(Direction::ToDevice, to, bytes, copy_and_wait),
        (false, true) => profile::record_copy(Direction::FromDevice, from, bytes, copy_and_wait),
        _ => copy_and_wait(),
    }
}

/// Whether `address` is in the memory of `agent`.
fn is_owned_by(address: usize, agent: Agent) -> bool {
    const ALLOCATED_BY_HSA: u32 = 1;
    let mut info = PointerInfo {
        size: size_of::<PointerInfo>() as u32,
        ..PointerInfo::default()
    };
    // SAFETY: HSA writes at most `size` bytes, and the other parameters are optional.
    unsafe { GET_POINTER_INFO.wait()(address, &mut info, 0, 0, 0) };
    info.pointer_type == ALLOCATED_BY_HSA && info.owner == agent
}

/// # Safety
/// `signal` is valid.
unsafe fn wait_until_complete(signal: Signal) {
    const EQUAL: u32 = 0;
    const ACTIVE: u32 = 1;
    // SAFETY: the caller guarantees this. A wait can end early.
    while unsafe { WAIT.wait()(signal, EQUAL, 0, u64::MAX, ACTIVE) } != 0 {}
}
