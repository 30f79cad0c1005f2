//! Times each CUDA kernel of a program by the device's own clock.
//!
//! This library interposes three driver functions. It records an event before and after a launch, and
//! prints `kernel SECONDS` on standard error once the program has synchronized with the stream. It
//! never synchronizes by itself, so the RPC server still serves a kernel that needs the host.
//!
//! Timing a launch delays it, by at least the duration that is printed as `delay SECONDS`. So that
//! a benchmark can also measure wall time, only every second repetition is timed. A repetition ends
//! when the program writes to standard error. If that is not seekable, every launch is timed.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint, c_void};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::sync::{LazyLock, Mutex, OnceLock};
use std::time::Duration;
use std::{ptr, thread};

use libloading::Library;
use ompdevice_kernel_timer::KernelTimer;

type Handle = *mut c_void;
type Status = c_int;

const CUDA_SUCCESS: Status = 0;

/// Blocks the stream while the events and the launch are queued. On an idle stream the first event
/// would be recorded at once, and the host's launch overhead would count as kernel time.
const LAUNCH_DELAY: Duration = Duration::from_micros(300);

static DRIVER: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: the driver is loaded already, so no initialiser runs.
    unsafe { Library::new("libcuda.so.1") }.expect("the CUDA driver is loaded")
});

static LOG: LazyLock<Mutex<Log>> = LazyLock::new(|| {
    let descriptor = io::stderr().as_fd().try_clone_to_owned();
    Mutex::new(Log::new(descriptor.expect("standard error is open").into()))
});

thread_local! {
    /// This thread's timed launches that it has not yet synchronized with.
    static PENDING_LAUNCHES: RefCell<Vec<TimedLaunch>> = const { RefCell::new(Vec::new()) };
}

struct TimedLaunch {
    stream: Handle,
    timer: KernelTimer,
}

/// Standard error, which this library shares with the program.
struct Log {
    file: File,
    /// The file offset that shows that the program has written nothing since the last launch.
    expected_offset: u64,
    is_repetition_timed: bool,
}

impl Log {
    fn new(mut file: File) -> Self {
        Self {
            expected_offset: file.stream_position().unwrap_or(0),
            file,
            is_repetition_timed: false,
        }
    }

    fn should_time_launch(&mut self) -> bool {
        let Ok(offset) = self.file.stream_position() else {
            return true;
        };
        self.is_repetition_timed ^= offset != self.expected_offset;
        self.expected_offset = offset;
        self.is_repetition_timed
    }

    fn write_kernel_time(&mut self, seconds: f64) {
        let lines = format!(
            "kernel {seconds:.9}\ndelay {}\n",
            LAUNCH_DELAY.as_secs_f64()
        );
        if self.file.write_all(lines.as_bytes()).is_ok() {
            self.expected_offset += lines.len() as u64;
        }
    }
}

/// Calls a driver function, whose parameters must have the given types. The symbol is resolved only
/// once, so that an untimed launch is not delayed.
macro_rules! call_driver {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        static FUNCTION: OnceLock<unsafe extern "C" fn($($type),*) -> Status> = OnceLock::new();
        FUNCTION.get_or_init(|| {
            *DRIVER
                .get(stringify!($name).as_bytes())
                .expect(concat!("the driver exports ", stringify!($name)))
        })($($argument),*)
    }};
}

extern "C" fn delay_stream(_: Handle) {
    thread::sleep(LAUNCH_DELAY);
}

/// # Safety
/// As for the driver's function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: Handle,
    parameters: Handle,
    extra: Handle,
) -> Status {
    // SAFETY: the types are those of cuda.h, and the caller guarantees valid arguments.
    let launch = || unsafe {
        call_driver!(cuLaunchKernel(
            function => Handle,
            grid_x => c_uint, grid_y => c_uint, grid_z => c_uint,
            block_x => c_uint, block_y => c_uint, block_z => c_uint,
            shared_bytes => c_uint, stream => Handle, parameters => Handle, extra => Handle
        ))
    };
    if !LOG
        .lock()
        .expect("a panic here aborts")
        .should_time_launch()
    {
        return launch();
    }
    let timer = KernelTimer::create();
    // SAFETY: the types are those of cuda.h, and the caller guarantees that `stream` is valid.
    let status = unsafe {
        call_driver!(cuLaunchHostFunc(stream => Handle, delay_stream => extern "C" fn(Handle), ptr::null_mut() => Handle));
        timer.record(stream.cast(), launch)
    };
    PENDING_LAUNCHES.with_borrow_mut(|pending| pending.push(TimedLaunch { stream, timer }));
    status
}

/// # Safety
/// As for the driver's function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    // SAFETY: the type is that of cuda.h, and the caller guarantees that `stream` is valid.
    let status = unsafe { call_driver!(cuStreamSynchronize(stream => Handle)) };
    report_launches(stream);
    status
}

/// # Safety
/// As for the driver's function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    // SAFETY: the type is that of cuda.h, and the caller guarantees that `stream` is valid.
    let status = unsafe { call_driver!(cuStreamQuery(stream => Handle)) };
    if status == CUDA_SUCCESS {
        report_launches(stream);
    }
    status
}

/// Prints the times of this thread's launches on `stream`, which have completed.
fn report_launches(stream: Handle) {
    // libomptarget also synchronizes at exit, after thread-local storage has been destroyed.
    let _ = PENDING_LAUNCHES.try_with(|pending| {
        let mut pending = pending.borrow_mut();
        let completed = pending.extract_if(.., |launch| launch.stream == stream);
        for seconds in completed.filter_map(|launch| launch.timer.get_seconds()) {
            let mut log = LOG.lock().expect("a panic here aborts");
            log.write_kernel_time(seconds);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_all_launches_of_every_second_repetition() {
        let mut program_output = tempfile::tempfile().unwrap();
        let mut log = Log::new(program_output.try_clone().unwrap());
        for expected in [false, true, false, true] {
            for _launch in 0..3 {
                assert_eq!(log.should_time_launch(), expected);
                if expected {
                    log.write_kernel_time(1.0);
                }
            }
            writeln!(program_output, "repetition 1").unwrap();
        }
    }
}
