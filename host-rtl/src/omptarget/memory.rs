//! libomptarget's functions for device memory and the map table, with addresses as integers.

use std::ffi::{c_int, c_void};
use std::ptr;

use super::functions::{self, DataFunction};
use super::maps::{MapArrays, MapEntry};

/// Returns the device address of the host's byte at `address`, if that is present.
pub fn find_device_address(address: usize, device: c_int) -> Option<usize> {
    // libomptarget would print an error for null.
    let found =
        (address != 0).then(|| functions::omp_get_mapped_ptr(address as *const c_void, device));
    found.map(<*mut c_void>::addr).filter(|&it| it != 0)
}

/// # Safety
/// The device's range at `address` is allocated, and no kernel is using it.
pub unsafe fn copy_to_device(address: usize, bytes: &[u8], device: c_int) {
    let (to, host) = (address as *mut c_void, functions::omp_get_num_devices());
    // SAFETY: the caller guarantees the destination.
    let status = unsafe {
        functions::omp_target_memcpy(to, bytes.as_ptr().cast(), bytes.len(), 0, 0, device, host)
    };
    assert_eq!(
        status,
        0,
        "cannot copy {} bytes to device {device}",
        bytes.len()
    );
}

/// # Safety
/// The device's range at `address` is allocated.
pub unsafe fn copy_from_device(bytes: &mut [u8], address: usize, device: c_int) {
    let (from, host) = (address as *const c_void, functions::omp_get_num_devices());
    // SAFETY: the caller guarantees the source.
    let status = unsafe {
        functions::omp_target_memcpy(
            bytes.as_mut_ptr().cast(),
            from,
            bytes.len(),
            0,
            0,
            host,
            device,
        )
    };
    assert_eq!(
        status,
        0,
        "cannot copy {} bytes from device {device}",
        bytes.len()
    );
}

/// Runs a data construct of this library's own.
///
/// # Safety
/// The entries are valid for `function`.
pub unsafe fn map_entries(function: DataFunction, entries: &mut [MapEntry], device: c_int) {
    MapArrays::run_with(entries, |arrays, count| {
        // SAFETY: the caller guarantees this, and the location is optional.
        unsafe { function.call(ptr::null(), device.into(), count, arrays) }
    })
}
