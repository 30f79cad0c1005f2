//! Objects that the kernel reads through a pointer.

use ompdevice_abi::maps::MapType;

use super::object::{Object, POINTER_BYTES, Pointer};
use super::plan::Plan;
use crate::driver::Operation;
use crate::omptarget::{self, DataFunction, MapEntry};

pub fn pass(plan: &mut Plan, object: &Object) {
    let mut wait = None;
    if !plan.is_temporary(object) {
        wait = plan.find_current_descriptor(object);
        if wait.is_none() {
            return;
        }
    }
    let padding = object.get_padding();
    let mut copy = vec![0_u128; (padding + object.range.len()).div_ceil(size_of::<u128>())];
    // SAFETY: any bytes are valid integers.
    let (_, bytes, _) = unsafe { copy.align_to_mut::<u8>() };
    object.copy_inputs(&mut bytes[padding..]);
    let Some(values) = hold_pointees(plan, &object.pointers) else {
        return;
    };
    for (pointer, value) in object.pointers.iter().zip(values) {
        let offset = padding + pointer.entry.base - object.range.start;
        bytes[offset..][..POINTER_BYTES].copy_from_slice(&value.to_ne_bytes());
    }

    let replacement = match plan.device.constants.find_or_add(bytes, plan.device.number) {
        Some(constant) => {
            let base = object.translate_base(constant.address + padding);
            plan.constants.push(constant);
            MapEntry::from_argument(base)
        }
        // libomptarget sends all such objects in one copy, and copies nothing back.
        None => {
            let (start, size) = (bytes.as_ptr().expose_provenance(), bytes.len());
            plan.private_copies.push(copy);
            let map_type = MapType::PRIVATE | MapType::TO | MapType::TARGET_PARAM;
            MapEntry::new(
                object.translate_base(start + padding),
                start,
                size,
                map_type,
            )
        }
    };
    plan.remove_object(object, replacement);
    plan.entries.extend(wait);
}

/// Returns each pointer's value on the device, unless the launch has yet to map a pointee. Another
/// thread could unmap a pointee before the launch refers to it, so this adds a reference to each.
fn hold_pointees(plan: &mut Plan, pointers: &[Pointer]) -> Option<Vec<usize>> {
    if pointers.is_empty() {
        return Some(Vec::new());
    }
    let mut lookups = Vec::from_iter(
        pointers
            .iter()
            .map(|it| it.create_lookup(MapType::RETURN_PARAM)),
    );
    Operation::Lookup.run(|| {
        // SAFETY: a zero-length map accesses no memory.
        unsafe { omptarget::map_entries(DataFunction::BEGIN, &mut lookups, plan.device.number) }
    });
    let mut are_all_final = true;
    for (pointer, lookup) in pointers.iter().zip(&lookups) {
        let begin = pointer.entry.begin;
        let mut maps = (plan.original_entries.iter())
            .filter(|it| it.is_mapped() && it.size > 0 && it.get_range().contains(&begin));
        if lookup.base == pointer.value {
            are_all_final &= maps.next().is_none();
            continue;
        }
        // This may become the last reference, whose release must copy the data back.
        plan.held_entries
            .push(match maps.find(|it| it.has(MapType::FROM)) {
                Some(map) => MapEntry::new(
                    map.begin,
                    map.begin,
                    map.size,
                    MapType::FROM | MapType::IMPLICIT,
                ),
                None => pointer.create_lookup(MapType::empty()),
            });
    }
    are_all_final.then(|| lookups.iter().map(|it| it.base).collect())
}
