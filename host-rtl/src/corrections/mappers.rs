//! Corrects the reference counts of maps that have a mapper.

use ompdevice_abi::maps::MapType;
use ompdevice_abi::release::RELEASE_NUMBER;

use crate::omptarget::{self, MapEntry};

/// libomptarget 22 counts no reference for a mapper's first component, as it expects an entry before
/// it to do so. The compilers emit none, so the object would never be unmapped, and one that is
/// present would be copied as if it were new. This adds those entries.
pub fn add_reference_holders(entries: &mut Vec<MapEntry>) {
    if RELEASE_NUMBER > 22 {
        return;
    }
    for index in (0..entries.len()).rev() {
        let entry = entries[index];
        let is_part_of_parent = entry.has(MapType::MEMBER_OF) && !entry.has_pointer();
        if entry.mapper != 0 && entry.is_mapped() && !is_part_of_parent {
            let actions = MapType::TO
                | MapType::FROM
                | MapType::ALWAYS
                | MapType::TARGET_PARAM
                | MapType::RETURN_PARAM;
            let holder = MapEntry {
                // An implicit map accepts an object of which only the mapper's part is present.
                map_type: (entry.map_type - actions) | MapType::IMPLICIT,
                mapper: 0,
                ..entry
            };
            omptarget::insert_entry(entries, index, holder);
        }
    }
}

/// A mapper adds this count to the 16 bits of `MEMBER_OF`. Where they wrap to zero, a member of a
/// long array would count as an object of its own, and the later members would not be copied.
/// libomptarget compares the index only for a first component, so any other nonzero one will do.
pub fn limit_component_count(count: i64) -> i64 {
    count.min(i16::MAX.into())
}
