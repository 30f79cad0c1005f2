//! Records each directive for `ompdevice profile`, if that has started the program.
//!
//! The driver's copies and launches are reported here from `driver`, on the thread that runs the
//! directive. Each record is written at once, so a crash or a fork loses and repeats none.

pub mod caller;
mod transfers;

use std::cell::Cell;
use std::ffi::c_int;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, process};

use ompdevice_records::{
    Direction, Directive, Geometry, Launch, OUTPUT_VARIABLE, Record, Site, read_clock,
};
use parking_lot::Mutex;

use self::transfers::{DeviceCopy, TransferList};
use crate::launch_size::Gpu;
use crate::omptarget::MapEntry;

static OUTPUT_PATH: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| env::var_os(OUTPUT_VARIABLE).map(PathBuf::from));

static ACTIVITY: Mutex<Activity> = Mutex::new(Activity {
    directive_count: 0,
    idle_start: None,
});

/// Finds the intervals in which no thread is in a directive.
struct Activity {
    directive_count: usize,
    idle_start: Option<f64>,
}

thread_local! {
    /// It has no destructor, because a program's own destructors can run directives at exit.
    static STATE: Cell<State> = const { Cell::new(State::Outside) };
}

#[derive(Clone, Copy)]
enum State {
    Outside,
    /// The copies and launches that load an image are not the program's.
    Loading,
    /// Points to a variable of [`record_directive`], which nothing else accesses meanwhile.
    Recording(*mut Recording),
}

struct Recording {
    gpu: &'static Gpu,
    transfers: TransferList,
    launch: Option<Launch>,
    overhead_seconds: f64,
}

/// A directive that is about to run on a device.
pub struct Description {
    pub site: Site,
    pub device: c_int,
    pub gpu: &'static Gpu,
    pub entries: Vec<MapEntry>,
}

pub fn is_enabled() -> bool {
    OUTPUT_PATH.is_some()
}

/// Runs `forward`, and records it if `describe` gives a description. `describe` may load images.
///
/// # Safety
/// The description's entries are those that `forward` maps.
#[cold]
pub unsafe fn record_directive<T>(
    describe: impl FnOnce() -> Option<Description>,
    forward: impl FnOnce() -> T,
) -> T {
    let host_seconds = begin_activity();
    STATE.set(State::Loading);
    let result = match describe() {
        None => forward(),
        Some(description) => {
            let mut recording = Recording {
                gpu: description.gpu,
                // SAFETY: the program maps its own memory, which stays valid until its call returns.
                transfers: unsafe { TransferList::new(description.entries, description.device) },
                launch: None,
                overhead_seconds: 0.0,
            };
            STATE.set(State::Recording(&raw mut recording));
            let start = read_clock();
            let result = forward();
            let seconds = read_clock() - start - recording.overhead_seconds;
            STATE.set(State::Loading);
            write_record(&Record {
                seconds,
                launch: recording.launch,
                transfers: recording.transfers.finish(),
                ..create_record(description.site, host_seconds)
            });
            result
        }
    };
    STATE.set(State::Outside);
    end_activity();
    result
}

/// The locks that libomptarget holds while it launches.
#[derive(Clone, Copy, PartialEq)]
pub enum HeldLocks {
    None,
    /// Another thread may wait for these while it has locked an entry of the map table.
    StreamAndQueue,
}

/// Runs `launch_and_wait`, which returns the kernel's time in seconds unless it has failed.
pub fn record_launch(
    geometry: Geometry,
    held_locks: HeldLocks,
    launch_and_wait: impl FnOnce() -> Option<f64>,
) {
    let State::Recording(recording) = STATE.get() else {
        launch_and_wait();
        return;
    };
    // SAFETY: see `State::Recording`.
    let recording = unsafe { &mut *recording };
    let overhead_start = read_clock();
    // A temporary is in the map table only now.
    if held_locks == HeldLocks::None {
        recording.transfers.update_device_addresses();
    } else if let activity = ACTIVITY.lock()
        && activity.directive_count == 1
    {
        // No other thread is in a directive, or can begin one.
        recording.transfers.update_device_addresses();
    }
    // The checksums are of the content before the kernel's results arrive.
    recording.transfers.attribute_copies();
    let start = read_clock();
    recording.overhead_seconds += start - overhead_start;
    let gpu = recording.gpu;
    recording.launch = launch_and_wait().map(|seconds| Launch {
        gpu: gpu.model.clone(),
        multiprocessor_count: gpu.multiprocessor_count,
        geometry,
        start,
        seconds,
    });
}

/// Runs and times `copy_and_wait`.
pub fn record_copy<T>(
    direction: Direction,
    device_address: usize,
    bytes: usize,
    copy_and_wait: impl FnOnce() -> T,
) -> T {
    let run = || {
        let start = read_clock();
        let result = copy_and_wait();
        let copy = DeviceCopy {
            direction,
            device_address,
            bytes,
            start,
            seconds: read_clock() - start,
        };
        (copy, result)
    };
    match STATE.get() {
        State::Loading => run().1,
        State::Recording(recording) => {
            let (copy, result) = run();
            // SAFETY: see `State::Recording`.
            unsafe { (*recording).transfers.add_copy(copy) };
            result
        }
        State::Outside => {
            let host_seconds = begin_activity();
            let (copy, result) = run();
            let (object, offset) = caller::find_caller().unwrap_or_default();
            let site = Site {
                directive: Directive::Routine,
                location: String::new(),
                object,
                offset,
            };
            write_record(&Record {
                seconds: copy.seconds,
                transfers: vec![copy.to_transfer()],
                ..create_record(site, host_seconds)
            });
            end_activity();
            result
        }
    }
}

fn create_record(site: Site, host_seconds: f64) -> Record {
    Record {
        process: process::id(),
        // SAFETY: it has no preconditions.
        thread: unsafe { libc::gettid() } as u32,
        site,
        host_seconds,
        seconds: 0.0,
        launch: None,
        transfers: Vec::new(),
    }
}

fn write_record(record: &Record) {
    let path = OUTPUT_PATH.as_ref().expect("only a profile has records");
    // This fails in a process that outlives the profiler, and that must keep running.
    let _ = ompdevice_counts::append_json_line(path, record);
}

/// Returns the length of the interval without a directive that ends now.
fn begin_activity() -> f64 {
    let mut activity = ACTIVITY.lock();
    activity.directive_count += 1;
    (activity.idle_start.take()).map_or(0.0, |start| read_clock() - start)
}

fn end_activity() {
    let mut activity = ACTIVITY.lock();
    activity.directive_count -= 1;
    activity.idle_start = (activity.directive_count == 0).then(read_clock);
}
