//! AQL packet queues, each processed in order by its own thread.

use std::{
    cell::UnsafeCell,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use super::{
    Status,
    agent::Agent,
    executable::get_argument_segment_bytes,
    signal::{Condition, Signal},
    write_output,
};
use crate::{
    ErrorKind, Kernel, LaunchGeometry, SimulationError,
    driver::{
        OutParameter, SIMULATOR, UserData, slice_from_c_array, spawn_thread, trace::DriverCall,
        unwrap_or_abort,
    },
    error::Result,
};

// `hsa_packet_type_t`
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;

/// The doorbell's value once the queue is destroyed.
const CLOSED: i64 = i64::MAX;

/// `hsa_kernel_dispatch_packet_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Dispatch {
    _header_and_setup: u32,
    block: [u16; 3],
    /// In threads.
    grid: [u32; 3],
    private_bytes: u32,
    shared_bytes: u32,
    kernel: *const Kernel,
    arguments: *const u8,
    _reserved: u64,
    completion: *const Signal,
}

/// `hsa_barrier_and_packet_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Barrier {
    _header: u64,
    dependencies: [*const Signal; 5],
    _reserved: u64,
    completion: *const Signal,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
union Packet {
    kind: u8,
    dispatch: Dispatch,
    barrier: Barrier,
}

const _: () = assert!(size_of::<Dispatch>() == 64 && size_of::<Barrier>() == 64);

/// `hsa_queue_t`, followed after `id` by driver-private fields.
#[repr(C)]
struct PacketQueue {
    kind: u32,
    features: u32,
    base: *const UnsafeCell<Packet>,
    /// The host stores the index of each packet here once it has written it.
    doorbell: Box<Signal>,
    size: u32,
    id: u64,
    packets: Vec<UnsafeCell<Packet>>,
    write_index: AtomicU64,
    read_index: AtomicU64,
}

// SAFETY: the host owns a packet until it stores the packet's index to the doorbell, and then the
// driver owns it until `read_index` passes it.
unsafe impl Sync for PacketQueue {}
// SAFETY: `base` points into `packets`, and the pointers in a packet are valid on any thread.
unsafe impl Send for PacketQueue {}

impl Dispatch {
    /// # Safety
    /// The kernel is loaded, and `arguments` is its whole argument segment.
    unsafe fn run(self) -> Result {
        // SAFETY: the caller guarantees this.
        let kernel = unsafe { &*self.kernel };
        // SAFETY: the caller guarantees this.
        let arguments = unsafe {
            slice_from_c_array(self.arguments, get_argument_segment_bytes(kernel) as usize)
        };
        let block = self.block.map(u32::from);
        if (0..3).any(|axis| block[axis] == 0 || !self.grid[axis].is_multiple_of(block[axis])) {
            let summary = format!(
                "a grid of {:?} threads is not a multiple of the team size {block:?}",
                self.grid
            );
            return Err(SimulationError::new(ErrorKind::Unsupported, summary));
        }
        let geometry = LaunchGeometry {
            grid: std::array::from_fn(|axis| self.grid[axis] / block[axis]),
            block,
            dynamic_shared_bytes: self
                .shared_bytes
                .saturating_sub(kernel.signature.static_lds_bytes as u32),
            stack_bytes: kernel
                .signature
                .has_dynamic_stack
                .then_some(self.private_bytes),
        };
        SIMULATOR.launch(kernel, geometry, arguments)
    }
}

impl Packet {
    /// # Safety
    /// The packet is filled in as hsa.h describes, and what it points to lives until it completes.
    unsafe fn run(self) -> Result {
        // SAFETY: the caller guarantees a valid packet, and `kind` identifies the initialised
        // member.
        let completion = unsafe {
            match self.kind {
                KERNEL_DISPATCH => {
                    DriverCall::Launch.record();
                    self.dispatch.run()?;
                    self.dispatch.completion.as_ref()
                }
                BARRIER_AND => {
                    DriverCall::Event.record();
                    for signal in self
                        .barrier
                        .dependencies
                        .iter()
                        .filter_map(|signal| signal.as_ref())
                    {
                        signal.wait(Condition::DONE, Duration::MAX);
                    }
                    self.barrier.completion.as_ref()
                }
                kind => {
                    return Err(SimulationError::new(
                        ErrorKind::Unsupported,
                        format!("AQL packet type {kind} is not supported"),
                    ));
                }
            }
        };
        if let Some(signal) = completion {
            signal.clone().complete();
        }
        Ok(())
    }
}

impl PacketQueue {
    fn process_packets(&self) {
        for index in 0.. {
            if self
                .doorbell
                .wait(Condition::at_least(index), Duration::MAX)
                == CLOSED
            {
                return;
            }
            let slot = &self.packets[index as usize % self.packets.len()];
            // SAFETY: the doorbell has reached `index`, so the driver owns this packet.
            let packet = unsafe { slot.get().replace(Packet { kind: INVALID }) };
            self.read_index.fetch_add(1, Ordering::Release);
            // SAFETY: the host guarantees a valid packet when it stores to the doorbell.
            unwrap_or_abort(unsafe { packet.run() });
        }
    }
}

/// The callback is for errors, which the simulator reports itself.
#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: Agent,
    size: u32,
    kind: u32,
    _callback: UserData,
    _data: UserData,
    _private_bytes: u32,
    _shared_bytes: u32,
    queue: OutParameter<*const PacketQueue>,
) -> Status {
    static QUEUES: AtomicU64 = AtomicU64::new(0);
    if agent.device().is_none() {
        return Status::INVALID_AGENT;
    }
    if !size.is_power_of_two() {
        return Status::INVALID_ARGUMENT;
    }
    let packets: Vec<_> = (0..size)
        .map(|_| UnsafeCell::new(Packet { kind: INVALID }))
        .collect();
    let packet_queue = Arc::new(PacketQueue {
        kind,
        features: 1,
        base: packets.as_ptr(),
        doorbell: Box::new(Signal::new(-1)),
        size,
        id: QUEUES.fetch_add(1, Ordering::Relaxed),
        packets,
        write_index: 0.into(),
        read_index: 0.into(),
    });
    // The thread owns the queue, and frees it once it is closed.
    let handle = Arc::as_ptr(&packet_queue);
    spawn_thread("queue", move || packet_queue.process_packets());
    write_output(queue, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: &PacketQueue) -> Status {
    Signal::clone(&queue.doorbell).update(|_| CLOSED);
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_add_write_index_relaxed(queue: &PacketQueue, count: u64) -> u64 {
    queue.write_index.fetch_add(count, Ordering::Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_scacquire(queue: &PacketQueue) -> u64 {
    queue.read_index.load(Ordering::Acquire)
}
