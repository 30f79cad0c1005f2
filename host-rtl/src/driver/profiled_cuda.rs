//! CUDA's copies and launches under the profiler: each waits until it is complete, and is recorded.
//! Each function has the preconditions of the one in cuda.h.

use std::ffi::{CStr, c_uint, c_void};

use cudarc::driver::sys::{self as cuda, CUdeviceptr, CUfunction, CUresult, CUstream};
use ompdevice_kernel_timer::KernelTimer;
use ompdevice_records::{Direction, Geometry};

use super::cuda::synchronize_stream;
use crate::profile::{self, HeldLocks};

pub fn find_replacement(name: &CStr) -> Option<*const c_void> {
    Some(match name.to_bytes() {
        b"cuMemcpyHtoDAsync_v2" => copy_to_device as _,
        b"cuMemcpyDtoHAsync_v2" => copy_from_device as _,
        b"cuLaunchKernel" => launch_kernel as _,
        _ => return None,
    })
}

/// # Safety
/// `stream` is valid.
unsafe fn wait_if_enqueued(status: CUresult, stream: CUstream) -> CUresult {
    match status {
        // SAFETY: the caller guarantees this.
        CUresult::CUDA_SUCCESS => unsafe { synchronize_stream(stream) },
        error => error,
    }
}

unsafe extern "C" fn copy_to_device(
    to: CUdeviceptr,
    from: *const c_void,
    bytes: usize,
    stream: CUstream,
) -> CUresult {
    // SAFETY: the caller guarantees this.
    profile::record_copy(Direction::ToDevice, to as usize, bytes, || unsafe {
        wait_if_enqueued(cuda::cuMemcpyHtoDAsync_v2(to, from, bytes, stream), stream)
    })
}

unsafe extern "C" fn copy_from_device(
    to: *mut c_void,
    from: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> CUresult {
    // SAFETY: the caller guarantees this.
    profile::record_copy(Direction::FromDevice, from as usize, bytes, || unsafe {
        wait_if_enqueued(cuda::cuMemcpyDtoHAsync_v2(to, from, bytes, stream), stream)
    })
}

unsafe extern "C" fn launch_kernel(
    function: CUfunction,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: CUstream,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> CUresult {
    let geometry = Geometry {
        block_count: [grid_x, grid_y, grid_z].map(u64::from).iter().product(),
        block_size: block_x * block_y * block_z,
    };
    let mut status = CUresult::CUDA_SUCCESS;
    profile::record_launch(geometry, HeldLocks::None, || {
        let timer = KernelTimer::create();
        // SAFETY: the caller guarantees this.
        unsafe {
            status = timer.record(stream, || {
                cuda::cuLaunchKernel(
                    function,
                    grid_x,
                    grid_y,
                    grid_z,
                    block_x,
                    block_y,
                    block_z,
                    shared_bytes,
                    stream,
                    parameters,
                    extra,
                )
            });
            status = wait_if_enqueued(status, stream);
        }
        timer.get_seconds().filter(|_| status.result().is_ok())
    });
    status
}
