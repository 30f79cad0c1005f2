//! The data constructs, which pass through here so that launches can bypass the map table safely.

use std::ffi::c_int;

use ompdevice_abi::kernel::Ident;
use ompdevice_abi::maps::MapType;

use crate::device::Device;
use crate::driver::Operation;
use crate::omptarget::{self, DataFunction, DataKind, MapArrays, MapEntry};
use crate::{corrections, strided_updates};

/// # Safety
/// The arguments are a compiler's for `function`.
pub unsafe fn run_construct(
    function: DataFunction,
    location: *const Ident,
    requested_device: i64,
    count: u32,
    arrays: MapArrays,
) {
    // SAFETY: the caller guarantees this, and the entries that are added below are valid too.
    let forward =
        |arrays, count| unsafe { function.call(location, requested_device, count, arrays) };
    let Some(device) = Device::find(requested_device) else {
        return forward(arrays, count);
    };
    // SAFETY: the caller guarantees this.
    let original = unsafe { arrays.read_entries(count) };
    if original.iter().any(|it| it.has(MapType::NON_CONTIGUOUS)) {
        let update = |parts: &mut [MapEntry]| {
            MapArrays::run_with(parts, |arrays, count| {
                // SAFETY: each part is an entry of the construct, or a range of one of its sections.
                unsafe { run_construct(function, location, requested_device, count, arrays) }
            })
        };
        // SAFETY: only an update has such entries.
        return unsafe { strided_updates::split_sections(&original, update) };
    }
    let begins = original
        .iter()
        .filter(|it| it.is_mapped())
        .map(|it| it.begin);
    let claim = device.claims.acquire(&original);
    device.mappings.invalidate_descriptors(&original);
    if function.kind == DataKind::End && !device.shares_host_memory {
        claim.wait_for_writers(omptarget::list_outputs(&original));
    }
    let mut entries = original.clone();
    if function.kind != DataKind::Update {
        corrections::correct_entries(&mut entries);
    }
    Operation::Map.run(|| MapArrays::run_with(&mut entries, forward));
    match function.kind {
        DataKind::Begin => device.mappings.add_begins(begins),
        DataKind::End => device.mappings.remove_unmapped_begins(begins),
        DataKind::Update => {}
    }
    let is_returned = |entry: &MapEntry| entry.has(MapType::RETURN_PARAM);
    let indices = (0..original.len()).filter(|&index| is_returned(&original[index]));
    for (index, entry) in indices.zip(entries.into_iter().filter(is_returned)) {
        // SAFETY: the index is below `count`, and libomptarget would have written there.
        unsafe { arrays.bases.add(index).write(entry.base) };
    }
}

/// # Safety
/// The arguments are valid for `omp_target_associate_ptr`.
pub unsafe fn associate_pointer(
    host: usize,
    device_address: usize,
    size: usize,
    offset: usize,
    device_number: c_int,
) -> c_int {
    if let Some(device) = Device::find(device_number.into()) {
        device.mappings.add_begins([host]);
        device
            .mappings
            .invalidate_descriptors([&MapEntry::new(host, host, size, MapType::TO)]);
    }
    // SAFETY: the caller guarantees this.
    unsafe {
        omptarget::omp_target_associate_ptr(host, device_address, size, offset, device_number)
    }
}
