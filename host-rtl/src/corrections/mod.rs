//! Corrects the lists of maps for which libomptarget would miscount references or make the wrong copies.

pub mod mappers;
mod overlaps;
mod pointers;

use crate::omptarget::MapEntry;

/// For a construct that maps or unmaps, and not for an update.
pub fn correct_entries(entries: &mut Vec<MapEntry>) {
    pointers::skip_attached_pointers(entries);
    overlaps::add_missing_copies(entries);
    mappers::add_reference_holders(entries);
}
