//! `interop` objects that have a CUDA stream. libomptarget 22 creates them, but cannot wait for
//! the stream, so it ends the program at `use` and at `destroy`.
//!
//! It cannot release such an object either, so each device keeps the destroyed ones for reuse.

use std::ffi::{c_int, c_void};
use std::ptr;

use cudarc::driver::sys as cuda;
use ompdevice_abi::kernel::Ident;
use parking_lot::Mutex;

use crate::device::Device;
use crate::omptarget;

/// The compilers' number for the type `targetsync`.
const TARGETSYNC_TYPE: i32 = 2;
/// `omp_ipr_targetsync`.
const TARGETSYNC_PROPERTY: c_int = -8;
/// `omp_interop_none`.
const NO_OBJECT: usize = 0;

/// The objects with a stream that the program holds, each with its device.
static LIVE_OBJECTS: Mutex<Vec<(usize, &'static Device)>> = Mutex::new(Vec::new());

/// # Safety
/// The arguments are a compiler's for `__tgt_interop_init`.
pub unsafe extern "C" fn initialize(
    location: *const Ident,
    thread: i32,
    variable: &mut usize,
    interop_type: i32,
    device_number: i32,
    count: i32,
    dependences: *mut c_void,
    is_nowait: i32,
) {
    let device = Device::find(device_number.into())
        .filter(|it| it.cuda_context.is_some() && interop_type == TARGETSYNC_TYPE);
    let unused_object = device.and_then(|it| it.unused_interop_objects.lock().pop());
    // SAFETY: the caller guarantees this.
    unsafe {
        wait_for_dependences(location, thread, count, dependences);
        if let Some(object) = unused_object {
            *variable = object;
        } else {
            omptarget::__tgt_interop_init(
                location,
                thread,
                variable,
                interop_type,
                device_number,
                count,
                dependences,
                is_nowait,
            );
        }
    }
    if let Some(device) = device.filter(|_| *variable != NO_OBJECT) {
        LIVE_OBJECTS.lock().push((*variable, device));
    }
}

/// # Safety
/// The arguments are a compiler's for `__tgt_interop_use`.
pub unsafe extern "C" fn synchronize(
    location: *const Ident,
    thread: i32,
    variable: &mut usize,
    device: i32,
    count: i32,
    dependences: *mut c_void,
    is_nowait: i32,
) {
    let has_stream = LIVE_OBJECTS.lock().iter().any(|it| it.0 == *variable);
    // SAFETY: the caller guarantees this.
    unsafe {
        wait_for_dependences(location, thread, count, dependences);
        if has_stream {
            wait_for_stream(*variable);
        } else {
            omptarget::__tgt_interop_use(
                location,
                thread,
                variable,
                device,
                count,
                dependences,
                is_nowait,
            );
        }
    }
}

/// # Safety
/// The arguments are a compiler's for `__tgt_interop_destroy`.
pub unsafe extern "C" fn destroy(
    location: *const Ident,
    thread: i32,
    variable: &mut usize,
    device: i32,
    count: i32,
    dependences: *mut c_void,
    is_nowait: i32,
) {
    let found = (LIVE_OBJECTS.lock())
        .extract_if(.., |it| it.0 == *variable)
        .next();
    // SAFETY: the caller guarantees this.
    unsafe {
        wait_for_dependences(location, thread, count, dependences);
        if let Some((object, device)) = found {
            wait_for_stream(object);
            device.unused_interop_objects.lock().push(object);
        } else {
            omptarget::__tgt_interop_destroy(
                location,
                thread,
                variable,
                device,
                count,
                dependences,
                is_nowait,
            );
        }
    }
    // OpenMP requires this, and libomptarget leaves the freed object's address.
    *variable = NO_OBJECT;
}

/// libomptarget skips this if it has created no object, as on AMD.
///
/// # Safety
/// The arguments are a compiler's for a construct with `count` dependences.
unsafe fn wait_for_dependences(location: *const Ident, thread: i32, count: i32, list: *mut c_void) {
    if count > 0 {
        // SAFETY: the caller guarantees this.
        unsafe {
            omptarget::__kmpc_omp_wait_deps(location, thread, count, list, 0, ptr::null_mut())
        }
    }
}

/// # Safety
/// `object` is live, and has a CUDA stream.
unsafe fn wait_for_stream(object: usize) {
    // SAFETY: the caller guarantees this.
    let status = unsafe {
        let stream = omptarget::omp_get_interop_ptr(object, TARGETSYNC_PROPERTY, &mut 0);
        cuda::cuStreamSynchronize(stream.cast())
    };
    assert!(
        status.result().is_ok(),
        "the work on an interop object's stream has failed: {status:?}"
    );
}
