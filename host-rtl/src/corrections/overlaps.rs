//! Corrects the copies of maps that share storage within one construct.

use std::cmp::Reverse;

use ompdevice_abi::maps::MapType;

use crate::omptarget::{self, MapEntry};

const DIRECTIONS: MapType = MapType::TO.union(MapType::FROM);

/// libomptarget 22 copies an entry only if it holds the storage's sole reference. So it never copies one
/// that lies within an earlier entry, such as a reduction's variable within `*this`, or an output that
/// is also an input. This repeats such an entry as a member of the earlier one, which counts no reference.
pub fn add_missing_copies(entries: &mut Vec<MapEntry>) {
    let mut holders =
        Vec::from_iter((0..entries.len()).filter(|&it| holds_reference(&entries[it])));
    holders.sort_by_key(|&it| (entries[it].begin, Reverse(entries[it].size)));
    let mut copies = Vec::new();
    let mut remaining = &holders[..];
    while let [outer_index, others @ ..] = remaining {
        let outer = &entries[*outer_index];
        let inner_count = others
            .iter()
            .take_while(|&&it| contains(outer, &entries[it]))
            .count();
        // The members of an inner entry follow it.
        if let Some(&first_inner) = others[..inner_count].iter().min()
            && first_inner > *outer_index
        {
            let inner = entries[first_inner..]
                .iter()
                .filter(|it| contains(outer, it));
            copies.extend(inner.filter_map(|it| Some((*outer_index, create_copy(outer, it)?))));
        }
        remaining = &others[inner_count..];
    }
    copies.sort_by_key(|it| Reverse(it.0));
    for (outer_index, mut copy) in copies {
        copy.map_type = copy.map_type.with_parent(outer_index);
        omptarget::insert_entry(entries, outer_index + 1, copy);
    }
}

fn has_plain_range(entry: &MapEntry) -> bool {
    entry.is_mapped() && entry.size > 0 && entry.mapper == 0
}

fn holds_reference(entry: &MapEntry) -> bool {
    has_plain_range(entry) && (!entry.has(MapType::MEMBER_OF) || entry.has_pointer())
}

fn contains(outer: &MapEntry, inner: &MapEntry) -> bool {
    outer.begin <= inner.begin && inner.get_range().end <= outer.get_range().end
}

/// `None` if `inner` is copied anyway.
fn create_copy(outer: &MapEntry, inner: &MapEntry) -> Option<MapEntry> {
    let directions = (inner.map_type & DIRECTIONS) - outer.map_type;
    let is_missing =
        has_plain_range(inner) && !directions.is_empty() && !inner.has(MapType::ALWAYS);
    is_missing.then_some(MapEntry {
        base: inner.begin,
        map_type: directions | (outer.map_type & MapType::HOLD),
        ..*inner
    })
}
