//! A small object in a launch's list of maps, together with the entries that belong to it.

use std::ffi::c_int;
use std::ops::Range;
use std::{ptr, slice};

use ompdevice_abi::maps::MapType;

use crate::mappings::MAX_DESCRIPTOR_BYTES;
use crate::omptarget::{self, MapEntry, overlaps};

pub const POINTER_BYTES: usize = size_of::<usize>();

/// A pointer in an object, which has the pointee's device address on the device.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub index: usize,
    /// Its `base` is the pointer's address.
    pub entry: MapEntry,
    pub value: usize,
}

pub struct Object {
    pub index: usize,
    pub entry: MapEntry,
    pub range: Range<usize>,
    /// The entries of parts of the object, with their indices.
    pub members: Vec<(usize, MapEntry)>,
    pub pointers: Vec<Pointer>,
    /// Whether no other entry of the launch can refer to the object's device copy.
    pub is_isolated: bool,
}

impl Object {
    /// # Safety
    /// The entries are a compiler's, and their memory is valid while the result lives.
    pub unsafe fn new(entries: &[MapEntry], index: usize, device: c_int) -> Self {
        // SAFETY: the caller guarantees this.
        let read_pointer =
            |address| unsafe { ptr::with_exposed_provenance::<usize>(address).read_unaligned() };
        let (mut members, mut pointers) = (Vec::new(), Vec::new());
        let mut entry = entries[index];
        let mut is_isolated = entry.mapper == 0 && !entry.has(MapType::POINTER_AND_OBJECT);
        if entry.map_type.contains(MapType::PRIVATE | MapType::ATTACH) {
            // The object is a private pointer.
            pointers.push(Pointer {
                index,
                entry,
                value: read_pointer(entry.base),
            });
            (entry.begin, entry.map_type) = (entry.base, MapType::PRIVATE | MapType::TO);
        } else if entry.has_pointer() {
            entry.base = read_pointer(entry.base);
        }
        let range = entry.begin..entry.begin + entry.size;
        // A zero-length map also finds an object by an address between its base and its range.
        let extended_range = entry.base.min(range.start)..range.end;
        let is_private = entry.has(MapType::PRIVATE);
        for (other_index, &other) in entries.iter().enumerate() {
            let is_member = other.map_type.get_parent() == Some(index);
            if other_index == index || is_private && !is_member {
                continue;
            }
            let is_alias = || overlaps(&other.get_range(), &extended_range);
            if other.has_pointer() && !other.has(MapType::PRIVATE) && range.contains(&other.base) {
                let value = read_pointer(other.base);
                pointers.push(Pointer {
                    index: other_index,
                    entry: other,
                    value,
                });
                is_isolated &=
                    other.base.is_multiple_of(POINTER_BYTES) && (is_private || !is_alias());
            } else if is_member {
                let is_inside = range.start <= other.begin && other.begin + other.size <= range.end;
                is_isolated &= is_inside && !other.has_pointer();
                members.push((other_index, other));
            } else if other.is_mapped() || other.has_pointer() {
                is_isolated &= !is_alias() || is_unused_attachment(entries, &other, device);
            }
            is_isolated &= other.mapper == 0;
        }
        Self {
            index,
            entry,
            range,
            members,
            pointers,
            is_isolated,
        }
    }

    pub fn list_entries(&self) -> impl Iterator<Item = &MapEntry> {
        [&self.entry]
            .into_iter()
            .chain(self.members.iter().map(|(_, entry)| entry))
    }

    /// Whether the launch must fail if the object is absent.
    pub fn must_be_present(&self) -> bool {
        self.list_entries().any(|it| it.has(MapType::PRESENT))
    }

    /// Whether a new device copy gets its content from the host. A kernel that reads any other
    /// object has a bug, which a debugging tool finds only in real device memory.
    pub fn is_initialized(&self) -> bool {
        let has_parts = !(self.members.is_empty() && self.pointers.is_empty());
        self.entry.has(MapType::TO)
            || has_parts && self.members.iter().all(|(_, it)| it.has(MapType::TO))
            || self.find_descriptor_data().is_some()
    }

    /// The offset in an aligned block at which a copy is aligned as the object is.
    pub fn get_padding(&self) -> usize {
        self.range.start % align_of::<u128>()
    }

    /// Returns the kernel's argument for a copy at `address`.
    pub fn translate_base(&self, address: usize) -> usize {
        address
            .wrapping_add(self.entry.base)
            .wrapping_sub(self.range.start)
    }

    pub fn get_host_bytes(&self) -> &[u8] {
        if self.range.is_empty() {
            return &[];
        }
        // SAFETY: the caller of `new` guarantees that the range is valid.
        unsafe {
            slice::from_raw_parts(
                ptr::with_exposed_provenance(self.range.start),
                self.range.len(),
            )
        }
    }

    /// Writes the parts that the object's entries copy to the device, to their offsets in `copy`.
    pub fn copy_inputs(&self, copy: &mut [u8]) {
        for part in self.list_parts(MapType::TO) {
            copy[part.clone()].copy_from_slice(&self.get_host_bytes()[part]);
        }
    }

    /// Returns the offsets of the parts that are copied in `direction`.
    pub fn list_parts(&self, direction: MapType) -> impl Iterator<Item = Range<usize>> {
        let entries = self.list_entries().filter(move |it| it.has(direction));
        entries.map(|it| it.begin - self.range.start..it.begin - self.range.start + it.size)
    }

    /// Returns the pointer to the data, if this is a Fortran descriptor as flang maps it: everything
    /// else is copied at each launch, so the host has the values that the kernel will read.
    pub fn find_descriptor_data(&self) -> Option<Pointer> {
        /// `CFI_VERSION`, and its offset.
        const VERSION: (u32, usize) = (20240719, 16);
        let fields = self.range.start + POINTER_BYTES..self.range.end;
        let copies_fields = |it: &MapEntry| {
            it.map_type.contains(MapType::ALWAYS | MapType::TO) && it.get_range() == fields
        };
        let is_descriptor = self.range.len() <= MAX_DESCRIPTOR_BYTES
            && self.list_entries().any(copies_fields)
            && self
                .get_host_bytes()
                .get(VERSION.1..)?
                .starts_with(&VERSION.0.to_ne_bytes());
        match self.pointers[..] {
            [data] if is_descriptor && data.entry.base == self.range.start => Some(data),
            _ => None,
        }
    }
}

/// clang attaches the pointer of every section such as `p[0:1]`, which matters only if `p` is mapped.
fn is_unused_attachment(entries: &[MapEntry], entry: &MapEntry, device: c_int) -> bool {
    entry.has(MapType::ATTACH)
        && !entry.has(MapType::PRIVATE)
        && !entries
            .iter()
            .any(|it| it.is_mapped() && it.get_range().contains(&entry.base))
        && omptarget::find_device_address(entry.base, device).is_none()
}

impl Pointer {
    /// A zero-length map, which gives the pointer's value on the device.
    pub fn create_lookup(self, map_type: MapType) -> MapEntry {
        MapEntry::new(
            self.value,
            self.entry.begin,
            0,
            map_type | MapType::IMPLICIT,
        )
    }

    /// What remains of the entry if the object is not mapped.
    pub fn detach(self) -> MapEntry {
        if !self.entry.is_mapped() {
            return MapEntry::EMPTY;
        }
        MapEntry {
            base: self.value,
            map_type: self.entry.map_type - MapType::POINTER_AND_OBJECT - MapType::MEMBER_OF,
            ..self.entry
        }
    }
}
