//! Keeps the host's value of a pointer that a construct attaches.

use ompdevice_abi::maps::MapType;

use crate::omptarget::MapEntry;

/// flang 22 lists the address in a descriptor with its array's directions. libomptarget copies it back,
/// and then restores the value that it had when it was attached. That undoes an exchange of two arrays.
pub fn skip_attached_pointers(entries: &mut [MapEntry]) {
    for index in 1..entries.len() {
        let (object, pointer) = (entries[index], &mut entries[index - 1]);
        if object.has(MapType::POINTER_AND_OBJECT)
            && pointer.has(MapType::MEMBER_OF)
            && object.get_pointer_range() == Some(pointer.get_range())
        {
            pointer.map_type.remove(MapType::FROM);
        }
    }
}
