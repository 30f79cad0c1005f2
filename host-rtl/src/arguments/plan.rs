//! The rewritten list of maps, and what must happen after the kernel.

use std::ops::Range;
use std::ptr;

use ompdevice_abi::maps::MapType;

use super::object::Object;
use crate::corrections;
use crate::device::Device;
use crate::mappings::DescriptorCopy;
use crate::memory::{Constant, ResultSlot};
use crate::omptarget::{self, DataFunction, MapEntry};

pub struct Plan<'a> {
    pub(super) device: &'a Device,
    pub(super) original_entries: &'a [MapEntry],
    /// The original entries keep their indices, and the words of by-value objects follow them.
    pub entries: Vec<MapEntry>,
    /// The memory that private entries point to.
    pub(super) private_copies: Vec<Vec<u128>>,
    pub(super) constants: Vec<Constant>,
    pub(super) results: Vec<ResultSlot<'a>>,
    /// Each part of a result: its address in a slot, and its range on the host.
    pub(super) outputs: Vec<(usize, Range<usize>)>,
    /// The references that have been added for the launch, as the entries that release them.
    pub(super) held_entries: Vec<MapEntry>,
    /// Whether the original entries have been mapped before the launch.
    is_mapped_early: bool,
    /// By host address, the present descriptors that this launch copies.
    copied_descriptors: Vec<(usize, DescriptorCopy)>,
}

impl<'a> Plan<'a> {
    pub fn new(device: &'a Device, entries: &'a [MapEntry]) -> Self {
        Self {
            device,
            original_entries: entries,
            entries: entries.to_vec(),
            private_copies: Vec::new(),
            constants: Vec::new(),
            results: Vec::new(),
            outputs: Vec::new(),
            held_entries: Vec::new(),
            is_mapped_early: false,
            copied_descriptors: Vec::new(),
        }
    }

    /// Whether the launch would give the object a device copy of its own, which nothing else sees.
    pub(super) fn is_temporary(&self, object: &Object) -> bool {
        if object.entry.has(MapType::PRIVATE) {
            return object.is_isolated;
        }
        object.is_isolated
            && !self.device.shares_host_memory
            && !object.must_be_present()
            && !self.device.mappings.is_partly_present(&object.range)
    }

    /// Returns an entry that only waits for pending copies, if the object is a present descriptor
    /// whose entries would not change its device copy.
    pub(super) fn find_current_descriptor(&mut self, object: &Object) -> Option<MapEntry> {
        let data = object
            .find_descriptor_data()
            .filter(|_| object.is_isolated)?;
        let (address, number) = (object.range.start, self.device.number);
        let copy = DescriptorCopy {
            device_address: omptarget::find_device_address(address, number)?,
            data_address: omptarget::find_device_address(data.entry.begin, number),
            host_bytes: object.get_host_bytes().to_vec(),
        };
        // Otherwise the data gets a new address at each launch.
        if copy.data_address.is_none() && data.entry.size > 0 {
            return None;
        }
        if self.device.mappings.is_descriptor_current(address, &copy) {
            return Some(MapEntry::new(address, address, 0, MapType::IMPLICIT));
        }
        self.copied_descriptors.push((address, copy));
        None
    }

    /// Takes the object out of the map table's hands. Its pointees are still mapped.
    pub(super) fn remove_object(&mut self, object: &Object, replacement: MapEntry) {
        for &(index, _) in &object.members {
            self.entries[index] = MapEntry::EMPTY;
        }
        for pointer in &object.pointers {
            self.entries[pointer.index] = pointer.detach();
        }
        self.entries[object.index] = MapEntry {
            name: object.entry.name,
            ..replacement
        };
    }

    /// Gives every object its device copy now, and keeps it until the kernel has ended.
    pub fn map_early(&mut self) {
        if !std::mem::replace(&mut self.is_mapped_early, true) {
            self.run_on_original_entries(DataFunction::BEGIN);
        }
    }

    fn run_on_original_entries(&self, function: DataFunction) {
        let mut entries = self.original_entries.to_vec();
        corrections::correct_entries(&mut entries);
        // SAFETY: the entries are the compiler's, and a data construct ignores a kernel's own.
        unsafe { omptarget::map_entries(function, &mut entries, self.device.number) };
    }

    /// Whether [`Self::finish`] must wait for the kernel.
    pub fn needs_completion(&self) -> bool {
        self.is_mapped_early
            || !(self.constants.is_empty()
                && self.results.is_empty()
                && self.held_entries.is_empty())
    }

    pub fn finish(mut self) {
        if !self.held_entries.is_empty() {
            // SAFETY: each entry releases a reference to a range that the construct maps.
            unsafe {
                omptarget::map_entries(
                    DataFunction::END,
                    &mut self.held_entries,
                    self.device.number,
                )
            };
        }
        if self.is_mapped_early {
            self.run_on_original_entries(DataFunction::END);
        }
        // An early map has just copied the old values back.
        for (source, range) in &self.outputs {
            let to = ptr::with_exposed_provenance_mut::<u8>(range.start);
            // SAFETY: the construct maps the range `from` the device, and the kernel has left the slot.
            unsafe {
                to.copy_from_nonoverlapping(ptr::with_exposed_provenance(*source), range.len())
            };
        }
        for (address, copy) in self.copied_descriptors {
            self.device.mappings.record_descriptor(address, copy);
        }
    }
}
