//! What this library knows of a device's map table, beyond what libomptarget can tell it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::ops::Range;

use parking_lot::Mutex;

use crate::omptarget::{self, MapEntry};

/// A descriptor of rank 15, with its addendum.
pub const MAX_DESCRIPTOR_BYTES: usize = 400;

pub struct Mappings {
    device: c_int,
    /// Where the ranges of data constructs begin. Some may have been unmapped since.
    begins: Mutex<BTreeSet<usize>>,
    /// By host address, the present Fortran descriptors that a launch has copied to the device.
    descriptors: Mutex<BTreeMap<usize, DescriptorCopy>>,
}

/// All that decides the content of a descriptor on the device.
#[derive(PartialEq, Eq)]
pub struct DescriptorCopy {
    pub host_bytes: Vec<u8>,
    pub device_address: usize,
    pub data_address: Option<usize>,
}

impl Mappings {
    pub fn new(device: c_int) -> Self {
        Self {
            device,
            begins: Mutex::default(),
            descriptors: Mutex::default(),
        }
    }

    /// Whether any part of `range` is present. libomptarget can tell that only of one byte.
    pub fn is_partly_present(&self, range: &Range<usize>) -> bool {
        let is_present = |address| omptarget::find_device_address(address, self.device).is_some();
        is_present(range.start)
            || self
                .begins
                .lock()
                .range(range.clone())
                .copied()
                .any(is_present)
    }

    pub fn add_begins(&self, begins: impl IntoIterator<Item = usize>) {
        self.begins.lock().extend(begins);
    }

    pub fn remove_unmapped_begins(&self, begins: impl IntoIterator<Item = usize>) {
        let mut recorded = self.begins.lock();
        for begin in begins {
            if recorded.contains(&begin)
                && omptarget::find_device_address(begin, self.device).is_none()
            {
                recorded.remove(&begin);
            }
        }
    }

    pub fn is_descriptor_current(&self, address: usize, copy: &DescriptorCopy) -> bool {
        self.descriptors.lock().get(&address) == Some(copy)
    }

    pub fn record_descriptor(&self, address: usize, copy: DescriptorCopy) {
        self.descriptors.lock().insert(address, copy);
    }

    /// Forgets the descriptors whose device copy `entries` may change.
    pub fn invalidate_descriptors<'a>(&self, entries: impl IntoIterator<Item = &'a MapEntry>) {
        let mut descriptors = self.descriptors.lock();
        for entry in entries {
            if descriptors.is_empty() || entry.mapper != 0 {
                return descriptors.clear();
            }
            for range in [Some(entry.get_range()), entry.get_pointer_range()]
                .into_iter()
                .flatten()
            {
                let starts = range.start.saturating_sub(MAX_DESCRIPTOR_BYTES)..range.end;
                (descriptors.extract_if(starts, |start, copy| {
                    start + copy.host_bytes.len() > range.start
                }))
                .count();
            }
        }
    }
}
