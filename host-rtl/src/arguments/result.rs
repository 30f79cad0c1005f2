//! Objects that the kernel accesses only at its end, such as a reduction's variables.

use std::{ptr, slice};

use ompdevice_abi::maps::MapType;

use super::object::Object;
use super::plan::Plan;
use crate::claims::Claim;
use crate::memory::ResultSlot;
use crate::omptarget::MapEntry;

/// Returns whether the object is now in host memory.
pub fn pass(plan: &mut Plan, object: &Object, claim: &Claim) -> bool {
    let padding = object.get_padding();
    // With the exclusive claim, no construct can map the object after it has been found absent.
    if object.entry.has(MapType::PRIVATE)
        || !object.pointers.is_empty()
        || padding + object.range.len() > ResultSlot::BYTES
        || !claim.try_make_exclusive(object.range.clone(), || plan.is_temporary(object))
    {
        return false;
    }
    let Some(slot) = plan.device.results.acquire(plan.device.number) else {
        return false;
    };
    let start = slot.address + padding;
    // SAFETY: the slot is this launch's alone, and the object fits.
    let copy = unsafe {
        slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), object.range.len())
    };
    // A part that is only mapped `from` keeps its value if the kernel does not write it.
    copy.copy_from_slice(object.get_host_bytes());
    for part in object.list_parts(MapType::FROM) {
        let host_start = object.range.start + part.start;
        plan.outputs
            .push((start + part.start, host_start..host_start + part.len()));
    }
    plan.results.push(slot);
    plan.remove_object(
        object,
        MapEntry::from_argument(object.translate_base(start)),
    );
    true
}
