//! Attributes the driver's copies to a directive's maps, by their device addresses. On AMD, a copy's
//! host address is only that of a staging buffer.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::{mem, ptr, slice};

use ompdevice_abi::maps::MapType;
use ompdevice_records::{Direction, Map, Transfer};
use parking_lot::Mutex;

use crate::omptarget::{self, MapEntry};

/// The checksum of each host range at its last transfer, by device number, address and size.
static CHECKSUMS: Mutex<BTreeMap<(c_int, usize, usize), u32>> = Mutex::new(BTreeMap::new());
const MAX_CHECKSUM_COUNT: usize = 1 << 16;

pub struct DeviceCopy {
    pub direction: Direction,
    pub device_address: usize,
    pub bytes: usize,
    pub start: f64,
    pub seconds: f64,
}

impl DeviceCopy {
    pub fn to_transfer(&self) -> Transfer {
        Transfer {
            map: None,
            direction: self.direction,
            copy_count: 1,
            bytes: self.bytes as u64,
            is_redundant: false,
            start: self.start,
            seconds: self.seconds,
        }
    }
}

pub struct TransferList {
    device: c_int,
    entries: Vec<MapEntry>,
    /// For each entry, the device address of `begin` when it was last present.
    device_addresses: Vec<Option<usize>>,
    pending_copies: Vec<DeviceCopy>,
    transfers: Vec<Transfer>,
}

impl TransferList {
    /// # Safety
    /// While the list lives, the entries' names are valid, and so is each range that gets copied.
    pub unsafe fn new(entries: Vec<MapEntry>, device: c_int) -> Self {
        let mut list = Self {
            device,
            device_addresses: vec![None; entries.len()],
            entries,
            pending_copies: Vec::new(),
            transfers: Vec::new(),
        };
        list.update_device_addresses();
        list
    }

    /// libomptarget holds locks of the map table during a copy, so the lookups come later.
    pub fn add_copy(&mut self, copy: DeviceCopy) {
        self.pending_copies.push(copy);
    }

    pub fn finish(mut self) -> Vec<Transfer> {
        self.update_device_addresses();
        self.attribute_copies();
        self.transfers
    }

    pub fn update_device_addresses(&mut self) {
        for (entry, address) in self.entries.iter().zip(&mut self.device_addresses) {
            if entry.is_mapped() && entry.size > 0 && !entry.has(MapType::NON_CONTIGUOUS) {
                *address = omptarget::find_device_address(entry.begin, self.device).or(*address);
            }
        }
    }

    pub fn attribute_copies(&mut self) {
        for copy in mem::take(&mut self.pending_copies) {
            let mut transfer = copy.to_transfer();
            if let Some((index, host_address)) = self.find_entry(&copy) {
                transfer.map = Some(self.describe_map(index));
                transfer.is_redundant = self.update_checksum(host_address, copy.bytes)
                    && copy.direction == Direction::ToDevice;
            }
            let is_same_map =
                |it: &&mut Transfer| it.map == transfer.map && it.direction == transfer.direction;
            match self.transfers.iter_mut().find(is_same_map) {
                Some(earlier) => {
                    earlier.copy_count += 1;
                    earlier.bytes += transfer.bytes;
                    earlier.seconds += transfer.seconds;
                    earlier.is_redundant &= transfer.is_redundant;
                }
                None => self.transfers.push(transfer),
            }
        }
    }

    /// Returns the index of the smallest entry that contains `copy`, and the copy's host address.
    fn find_entry(&self, copy: &DeviceCopy) -> Option<(usize, usize)> {
        let containing = self
            .entries
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| {
                let offset = (copy.device_address).checked_sub(self.device_addresses[index]?)?;
                (offset + copy.bytes <= entry.size).then(|| (index, entry.begin + offset))
            });
        containing.min_by_key(|&(index, _)| self.entries[index].size)
    }

    fn describe_map(&self, index: usize) -> Map {
        let entry = &self.entries[index];
        let name = match entry.name {
            0 => c"",
            // SAFETY: the caller of `new` guarantees this.
            address => unsafe { CStr::from_ptr(ptr::with_exposed_provenance(address)) },
        };
        Map {
            index: entry.map_type.get_parent().unwrap_or(index),
            name: name.to_string_lossy().into_owned(),
        }
    }

    /// Returns whether the host's range has the content that it had at its previous transfer.
    fn update_checksum(&self, address: usize, bytes: usize) -> bool {
        // SAFETY: the range has been copied, so the caller of `new` guarantees it.
        let content =
            unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), bytes) };
        let checksum = crc32fast::hash(content);
        let mut checksums = CHECKSUMS.lock();
        if checksums.len() == MAX_CHECKSUM_COUNT {
            checksums.clear();
        }
        checksums.insert((self.device, address, bytes), checksum) == Some(checksum)
    }
}
