//! The emulated CUDA driver and HSA runtime, which libomptarget calls.
//!
//! One library has both sets of exports, and the vendor that is not simulated reports no device. An
//! opaque handle is a `Box` where it is created or destroyed, and a reference elsewhere. Callers
//! must meet the preconditions in the vendors' headers: live handles and writable out-parameters.

/// Defines exports that libomptarget must resolve, and that ignore their arguments and return
/// `$status`.
macro_rules! define_unsupported_exports {
    ($status:expr => $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            $status
        }
    )*};
}

mod cuda;
mod host_access;
mod hsa;
mod queue;
mod trace;

use std::{
    ffi::c_void,
    io::Write,
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use crate::{
    Config, ErrorKind, Kernel, Program, SimulationError, Simulator, Vendor, error::Result, image,
};

/// Where a C function leaves a result.
type OutParameter<'a, T> = &'a mut MaybeUninit<T>;

/// The opaque pointer that is passed to a callback, possibly on another thread.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct UserData(*mut c_void);

// SAFETY: the pointer is never dereferenced here, and both APIs run callbacks on other threads.
unsafe impl Send for UserData {}

static CONFIG: LazyLock<Config> =
    LazyLock::new(|| unwrap_or_abort(Config::from_environment().map_err(Into::into)));
static SIMULATOR: LazyLock<Simulator> = LazyLock::new(|| {
    host_access::install_fault_handler();
    Simulator::new(CONFIG.clone())
});

fn is_simulated_vendor(vendor: Vendor) -> bool {
    CONFIG.gpu.vendor == vendor
}

fn get_product_name() -> String {
    format!("Simulated {}", CONFIG.gpu.name)
}

/// Prints `error` and terminates the process with status 1.
fn abort_with_error(error: Box<SimulationError>) -> ! {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // Never unlocked, so that only the first of several concurrent errors is printed.
    let mut stderr = std::io::stderr().lock();
    // SAFETY: C's standard output is a stream for as long as the process runs.
    unsafe { libc::fflush(stdout) };
    let _ = stderr.write_all(format!("{error}\n").as_bytes());
    // SAFETY: it may be called at any time. `exit` would run handlers that wait for this kernel.
    unsafe { libc::_exit(1) }
}

fn unwrap_or_abort<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| abort_with_error(error))
}

/// Spawns a thread whose panic terminates the process, which would otherwise block on it forever.
fn spawn_thread(name: &str, body: impl FnOnce() + Send + 'static) {
    let guarded_body = move || {
        if catch_unwind(AssertUnwindSafe(body)).is_err() {
            abort_with_error(SimulationError::new(
                ErrorKind::Usage,
                "internal error in the simulator: please report the panic message above",
            ));
        }
    };
    if let Err(error) = std::thread::Builder::new()
        .name(name.into())
        .spawn(guarded_body)
    {
        abort_with_error(SimulationError::new(
            ErrorKind::Usage,
            format!("cannot spawn the {name} thread: {error}"),
        ));
    }
}

/// Returns the kernel `name`, or aborts: the host requests only kernels that the image defines.
fn find_kernel_or_abort(program: &Arc<Program>, name: &str, device: u32) -> Kernel {
    Kernel::from_name(program, name, device).unwrap_or_else(|| {
        abort_with_error(SimulationError::new(
            ErrorKind::Usage,
            image::describe_missing_symbol(name),
        ))
    })
}

/// Writes as much of `text` as fits, and a terminator.
///
/// # Safety
/// `to` is valid for writes of `capacity` bytes.
unsafe fn write_c_string(to: *mut u8, capacity: usize, text: &str) {
    let Some(max_length) = capacity.checked_sub(1) else {
        return;
    };
    let length = text.len().min(max_length);
    // SAFETY: `length + 1` is at most `capacity`.
    unsafe {
        to.copy_from_nonoverlapping(text.as_ptr(), length);
        to.add(length).write(0);
    }
}

/// A C array, whose pointer may be null if it is empty.
///
/// # Safety
/// `start` points to `length` values that do not change during `'a`.
unsafe fn slice_from_c_array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller guarantees this.
    unsafe { std::slice::from_raw_parts(start, length) }
}
