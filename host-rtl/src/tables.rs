//! What a library's images say about their kernels.

use std::collections::HashMap;
use std::ffi::c_int;
use std::mem::offset_of;
use std::ptr;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use ompdevice_abi::kernel::{DEFAULT_RECORD_COUNT, ENVIRONMENT_SUFFIX, KernelEnvironment};
use ompdevice_abi::launch::{self, LaunchHints};
use ompdevice_abi::parameters::{self, Parameter};
use ompdevice_image::Resources;

use crate::omptarget::{self, OffloadEntry};

const VERSION_MISMATCH: &str = "a kernel was built by another version of ompdevice: link it again";

#[derive(Clone, Default)]
pub struct KernelTable {
    /// `None` unless the passes have lowered the kernel's arguments.
    pub parameters: Option<Vec<Parameter>>,
    /// The size of all the records of a reduction across teams, or zero. `None` if it is unknown.
    pub reduction_bytes: Option<usize>,
    /// `None` if the launch's size is libomptarget's to choose.
    pub launch_hints: Option<LaunchHints>,
    pub resources: Resources,
}

#[derive(Default)]
pub struct ImageTable {
    pub kernels: HashMap<&'static [u8], KernelTable>,
    pub uses_driver_printf: bool,
    /// A host address that is mapped on the devices that have loaded this image.
    marker: Option<usize>,
}

impl ImageTable {
    /// Bitcode for the JIT compiler has an empty table.
    pub fn read(image: &'static [u8], is_only_image: bool) -> Self {
        let mut table = Self::default();
        let Ok(elf) = ElfFile64::<Endianness>::parse(image) else {
            table.uses_driver_printf = true;
            return table;
        };
        for symbol in elf.symbols() {
            let name = symbol.name_bytes().unwrap_or_default();
            let read_data = || {
                let section = elf.section_by_index(symbol.section_index()?).ok()?;
                section.data_range(symbol.address(), symbol.size()).ok()?
            };
            if let Some(kernel) = name.strip_suffix(parameters::TABLE_SUFFIX.as_bytes()) {
                let parameters = read_data().and_then(decode_parameters);
                table.kernels.entry(kernel).or_default().parameters =
                    Some(parameters.expect(VERSION_MISMATCH));
            } else if let Some(kernel) = name.strip_suffix(launch::HINTS_SUFFIX.as_bytes()) {
                let hints = read_data().and_then(LaunchHints::decode);
                table.kernels.entry(kernel).or_default().launch_hints =
                    Some(hints.expect(VERSION_MISMATCH));
            } else if let Some(kernel) = name.strip_suffix(ENVIRONMENT_SUFFIX.as_bytes()) {
                table.kernels.entry(kernel).or_default().reduction_bytes =
                    read_data().and_then(decode_reduction_bytes);
            } else if name == parameters::IMAGE_MARKER.to_bytes() && !is_only_image {
                // libomptarget keeps the mapping after the library is unregistered.
                table.marker = Some(ptr::from_mut(Box::leak(Box::new(0_u8))).expose_provenance());
            }
            table.uses_driver_printf |= name == b"vprintf";
        }
        // libomptarget reports an image that is malformed.
        for (name, resources) in ompdevice_image::read_kernels(&elf).unwrap_or_default() {
            if let Some(kernel) = table.kernels.get_mut(name.as_bytes()) {
                kernel.resources = resources;
            }
        }
        table
    }
}

fn decode_parameters(bytes: &[u8]) -> Option<Vec<Parameter>> {
    let (records, _) = bytes
        .strip_prefix(&[parameters::TABLE_VERSION])?
        .as_chunks();
    records.iter().map(Parameter::decode).collect()
}

fn decode_reduction_bytes(environment: &[u8]) -> Option<usize> {
    let read = |offset: usize| {
        Some(u32::from_ne_bytes(*environment.get(offset..)?.first_chunk()?) as usize)
    };
    let size = read(offset_of!(KernelEnvironment, reduction_record_size))?;
    let count =
        KernelEnvironment::RECORD_COUNT_OFFSET.map_or(Some(DEFAULT_RECORD_COUNT as usize), read)?;
    Some(size * count)
}

/// Returns the entries for the list of the image `image_index`, or of the host if that is `None`.
/// libomptarget pairs the two lists by index, and skips an entry that is empty.
pub fn list_marker_entries(tables: &[ImageTable], image_index: Option<usize>) -> Vec<OffloadEntry> {
    let create_entry = |(index, table): (usize, &ImageTable)| {
        let marker = table.marker?;
        let is_listed = image_index.is_none_or(|it| it == index);
        Some(OffloadEntry {
            reserved: 0,
            version: 1,
            kind: OffloadEntry::OPENMP_KIND,
            flags: 0,
            address: ptr::with_exposed_provenance_mut(if is_listed { marker } else { 0 }),
            name: parameters::IMAGE_MARKER.as_ptr(),
            bytes: is_listed.into(),
            data: 0,
            auxiliary_address: ptr::null_mut(),
        })
    };
    tables.iter().enumerate().filter_map(create_entry).collect()
}

/// Returns the index of the image that libomptarget has chosen for `device`, unless it has no marker.
pub fn find_loaded_image(tables: &[ImageTable], device: c_int) -> Option<usize> {
    let is_loaded = |table: &ImageTable| {
        tables.len() == 1
            || table
                .marker
                .is_some_and(|it| omptarget::find_device_address(it, device).is_some())
    };
    tables.iter().position(is_loaded)
}
