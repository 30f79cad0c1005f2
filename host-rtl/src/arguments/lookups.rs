//! Removes zero-length maps, which only translate a pointer. libomptarget spends thousands of
//! instructions on each entry that is not a literal.

use std::ffi::c_int;

use ompdevice_abi::maps::MapType;

use crate::omptarget::{self, MapEntry, overlaps};

/// For a launch that waits for its kernel. Such a map's reference then keeps nothing present: the
/// program must already do that, or else the pointer's translation would depend on timing.
pub fn resolve_lookups(entries: &mut [MapEntry], device: c_int) {
    if entries.iter().any(|it| it.mapper != 0) {
        return;
    }
    for index in 0..entries.len() {
        let lookup = entries[index];
        if lookup.size != 0 || lookup.map_type - MapType::IMPLICIT != MapType::TARGET_PARAM {
            continue;
        }
        let find_others = |entry: MapEntry| {
            (entries.iter().enumerate()).filter(move |&(other_index, other)| {
                other_index != index
                    && other.is_mapped()
                    && overlaps(&other.get_range(), &entry.get_range())
            })
        };
        // A map of the launch itself may yet create the range.
        let first_map = find_others(lookup).find(|(_, it)| it.size > 0);
        match first_map.map(|(map_index, &map)| (map_index, map)) {
            None => {
                if let Some(begin) = omptarget::find_device_address(lookup.begin, device) {
                    let base = begin.wrapping_add(lookup.base).wrapping_sub(lookup.begin);
                    entries[index] = MapEntry {
                        name: lookup.name,
                        ..MapEntry::from_argument(base)
                    };
                }
            }
            // The map can be the argument itself, as its order matters to no other entry.
            Some((map_index, map))
                if (map.base, map.begin) == (lookup.base, lookup.begin)
                    && !map.has(
                        MapType::TARGET_PARAM | MapType::MEMBER_OF | MapType::POINTER_AND_OBJECT,
                    )
                    && find_others(map).count() == 1
                    && !entries
                        .iter()
                        .any(|it| it.map_type.get_parent() == Some(map_index)) =>
            {
                entries[index] = MapEntry {
                    map_type: map.map_type | MapType::TARGET_PARAM,
                    ..map
                };
                entries[map_index] = MapEntry::EMPTY;
            }
            Some(_) => {}
        }
    }
}
