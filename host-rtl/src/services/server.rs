//! The thread that serves one image on one device.
//!
//! It polls pinned memory whether or not a kernel is running, so a launch need not wake it. The
//! interval grows with the time since the last request.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{process, ptr};

use ompdevice_abi::services::{HeapMailbox, HeapRequest};

use super::rpc::{self, Port};
use crate::omptarget;
use crate::reserve::SharedReserve;

const SPIN_DURATION: Duration = Duration::from_micros(100);
/// Polling delays a request by at most this fraction of the time since the previous one.
const IDLE_TIME_DIVISOR: u32 = 16;
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The pinned memory that the device and the server share.
#[repr(C)]
pub struct Channel {
    pub port: Port,
    pub heap: HeapMailbox<AtomicU32>,
    pub stack_overflow: AtomicU32,
}

// SAFETY: the atomics pass the ownership of the other fields between the server and the device.
unsafe impl Sync for Channel {}

impl Channel {
    /// The result is valid until libomptarget closes `device`.
    pub fn allocate(device: c_int) -> &'static Self {
        let channel =
            omptarget::llvm_omp_target_alloc_host(size_of::<Self>(), device).cast::<Self>();
        assert!(
            !channel.is_null(),
            "cannot allocate pinned memory for device {device}"
        );
        // SAFETY: the allocation has this size, and zero is valid for every field.
        unsafe {
            channel.write_bytes(0, 1);
            &*channel
        }
    }
}

pub struct Server {
    thread: JoinHandle<()>,
    should_stop: Arc<AtomicBool>,
    process_id: u32,
}

impl Server {
    pub fn start(
        channel: &'static Channel,
        device: c_int,
        reserve: Option<SharedReserve>,
        stack_bytes: u32,
    ) -> Self {
        let should_stop = Arc::new(AtomicBool::new(false));
        let poller = Poller(should_stop.clone());
        let has_overflow = || channel.stack_overflow.load(Relaxed) != 0;
        let has_heap_request = || channel.heap.request.load(Acquire) != 0;
        let has_request =
            move || channel.port.has_request() || has_heap_request() || has_overflow();
        let serve = move || {
            while poller.wait_until(has_request).is_some() {
                if has_overflow() {
                    report_stack_overflow(device, stack_bytes);
                }
                if has_heap_request() {
                    serve_heap_request(&channel.heap, device, reserve.as_ref());
                }
                if channel.port.has_request() {
                    rpc::serve_exchange(&channel.port, &|| {
                        poller.wait_until(|| channel.port.has_request())
                    });
                }
            }
        };
        let builder = thread::Builder::new().name("ompdevice".into());
        Self {
            thread: builder
                .spawn(serve)
                .expect("cannot start the server's thread"),
            should_stop,
            process_id: process::id(),
        }
    }

    /// Returns false in a forked child, which has neither the thread nor the device.
    pub fn stop(self) -> bool {
        let is_parent = process::id() == self.process_id;
        self.should_stop.store(true, Relaxed);
        // A host call from a kernel may end the program on the server's own thread.
        if is_parent && self.thread.thread().id() != thread::current().id() {
            self.thread.thread().unpark();
            self.thread.join().expect("the server does not panic");
        }
        is_parent
    }
}

/// Holds the flag that stops the server.
struct Poller(Arc<AtomicBool>);

impl Poller {
    /// Returns `None` if the server is to stop.
    fn wait_until(&self, is_ready: impl Fn() -> bool) -> Option<()> {
        let start = Instant::now();
        while !self.0.load(Relaxed) {
            if is_ready() {
                return Some(());
            }
            match start.elapsed() {
                idle if idle < SPIN_DURATION => thread::yield_now(),
                idle => thread::park_timeout(MAX_POLL_INTERVAL.min(idle / IDLE_TIME_DIVISOR)),
            }
        }
        None
    }
}

/// Only CUDA devices have a `reserve`. HSA allocates and frees while kernels run.
fn serve_heap_request(
    mailbox: &HeapMailbox<AtomicU32>,
    device: c_int,
    reserve: Option<&SharedReserve>,
) {
    // SAFETY: while `request` is set, the host owns `value`.
    let value = unsafe { &mut *mailbox.value.get() };
    match (HeapRequest::decode(mailbox.request.load(Relaxed)), reserve) {
        (Some(HeapRequest::Allocate), Some(reserve)) => {
            *value = reserve.allocate(*value).unwrap_or(0)
        }
        (Some(HeapRequest::Allocate), None) => {
            *value = omptarget::omp_target_alloc(*value as usize, device).addr() as u64
        }
        (Some(HeapRequest::Free), None) => {
            // SAFETY: the device has finished with this block, which came from the arm above.
            unsafe {
                omptarget::omp_target_free(ptr::without_provenance_mut(*value as usize), device)
            }
        }
        _ => rpc::abort_with_message("a kernel has corrupted the heap's mailbox"),
    }
    mailbox.request.store(0, Release);
}

fn report_stack_overflow(device: c_int, stack_bytes: u32) -> ! {
    rpc::abort_with_message(&format!(
        "stack overflow on device {device}: a thread's calls need more than {stack_bytes} bytes; \
         set LIBOMPTARGET_STACK_SIZE to a larger number of bytes, such as {}",
        (2 * stack_bytes).next_power_of_two()
    ))
}
