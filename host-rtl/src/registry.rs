//! The device code of the executable and the shared libraries that were linked with this library.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::sync::Arc;
use std::{ptr, slice};

use parking_lot::{Mutex, RwLock};

use crate::device::Device;
use crate::omptarget::{self, BinaryDescriptor, DeviceImage, OffloadEntry};
use crate::services::Services;
use crate::tables::{self, ImageTable, KernelTable};
use crate::unified_memory;

static LIBRARIES: Mutex<Vec<Registration>> = Mutex::new(Vec::new());
/// By the region identifier that a launch passes. Libraries that have the same inline function
/// share one.
static KERNELS: RwLock<BTreeMap<usize, Vec<Arc<Kernel>>>> = RwLock::new(BTreeMap::new());

/// The device code of one executable or shared library.
pub struct Library {
    pub services: Services,
    /// One for each image.
    pub tables: Vec<ImageTable>,
}

pub struct Kernel {
    pub name: &'static CStr,
    pub library: Arc<Library>,
    /// The identifier under which libomptarget knows the kernel.
    pub registered_region: usize,
    /// One for each image.
    tables: Vec<KernelTable>,
}

impl Kernel {
    /// Changes `entry` if only this library can launch the kernel.
    fn register(entry: &mut OffloadEntry, name: &'static CStr, library: &Arc<Library>) {
        let find_table = |image: &ImageTable| image.kernels.get(name.to_bytes()).cloned();
        let tables = Vec::from_iter(
            library
                .tables
                .iter()
                .map(|it| find_table(it).unwrap_or_default()),
        );
        let region = entry.address.addr();
        // libomptarget might otherwise choose this kernel for another library's launch, or the
        // reverse, although their tables or their services differ.
        if library.services.is_needed() || tables.iter().any(|it| it.parameters.is_some()) {
            entry.address = ptr::from_mut(Box::leak(Box::new(0_u8))).cast();
        }
        let kernel = Self {
            name,
            library: library.clone(),
            registered_region: entry.address.addr(),
            tables,
        };
        KERNELS
            .write()
            .entry(region)
            .or_default()
            .push(Arc::new(kernel));
    }

    /// An image without a marker has no tables of parameters, so any such image will do.
    pub fn find_table(&self, device: c_int) -> &KernelTable {
        let index = tables::find_loaded_image(&self.library.tables, device);
        let without_parameters = || self.tables.iter().position(|it| it.parameters.is_none());
        &self.tables[index.or_else(without_parameters).unwrap_or(0)]
    }
}

/// Owns the descriptor that libomptarget has, which is a copy so that entries can be added to it.
struct Registration {
    original_address: usize,
    library: Arc<Library>,
    descriptor: Box<BinaryDescriptor>,
    _images: Vec<DeviceImage>,
    _entries: Vec<Vec<OffloadEntry>>,
}

// SAFETY: the pointers refer to constants, and to the vectors beside them.
unsafe impl Send for Registration {}

/// # Safety
/// `original` is valid, with all that it points to, until it is unregistered.
pub unsafe fn register_library(original: &'static BinaryDescriptor) {
    // SAFETY: the caller guarantees this.
    let (mut images, mut entries) = unsafe {
        (
            slice::from_raw_parts(original.images, original.image_count as usize).to_vec(),
            get_slice(original.entries_start, original.entries_end).to_vec(),
        )
    };
    // SAFETY: the caller guarantees this.
    let get_bytes = |image: &DeviceImage| unsafe { get_slice(image.start, image.end) };
    let image_bytes = Vec::from_iter(images.iter().map(get_bytes));
    let library = Arc::new(Library {
        services: Services::new(&image_bytes),
        tables: Vec::from_iter(
            image_bytes
                .iter()
                .map(|it| ImageTable::read(it, images.len() == 1)),
        ),
    });
    if entries
        .iter()
        .any(OffloadEntry::requires_unified_shared_memory)
    {
        unified_memory::enable();
    }
    for entry in &mut entries {
        if entry.kind == OffloadEntry::OPENMP_KIND && entry.bytes == 0 && !entry.address.is_null() {
            // SAFETY: the caller guarantees this.
            Kernel::register(entry, unsafe { CStr::from_ptr(entry.name) }, &library);
        }
    }

    // The host's list comes first, and then each image's.
    let image_indices = [None].into_iter().chain((0..images.len()).map(Some));
    let entries = Vec::from_iter(image_indices.map(|index| {
        [
            library.services.list_entries(index),
            tables::list_marker_entries(&library.tables, index),
            entries.clone(),
        ]
        .concat()
    }));
    for (image, entries) in images.iter_mut().zip(&entries[1..]) {
        let range = entries.as_ptr_range();
        (image.entries_start, image.entries_end) = (range.start, range.end);
    }
    let entry_range = entries[0].as_ptr_range();
    let descriptor = Box::new(BinaryDescriptor {
        image_count: original.image_count,
        images: images.as_ptr(),
        entries_start: entry_range.start,
        entries_end: entry_range.end,
    });
    library.services.run_registration(|| {
        // SAFETY: the registration keeps the descriptor valid until it is unregistered.
        unsafe { omptarget::__tgt_register_lib(&*descriptor) }
    });
    LIBRARIES.lock().push(Registration {
        original_address: ptr::from_ref(original).addr(),
        library,
        descriptor,
        _images: images,
        _entries: entries,
    });
}

pub fn unregister_library(original: &BinaryDescriptor) {
    let address = ptr::from_ref(original).addr();
    let registration = (LIBRARIES.lock())
        .extract_if(.., |it| it.original_address == address)
        .next()
        .expect("only a registered library is unregistered");
    KERNELS.write().retain(|_, kernels| {
        kernels.retain(|kernel| !Arc::ptr_eq(&kernel.library, &registration.library));
        !kernels.is_empty()
    });

    // After the last library, libomptarget closes the devices.
    registration.library.services.disconnect();

    // SAFETY: this is the descriptor that was registered.
    unsafe { omptarget::__tgt_unregister_lib(&*registration.descriptor) };
    if LIBRARIES.lock().is_empty() {
        Device::forget_all();
    }
    // libomptarget keeps pointers into the descriptor, and reads them at later unregistrations.
    std::mem::forget(registration);
}

pub fn find_kernel(region: usize) -> Option<Arc<Kernel>> {
    KERNELS.read().get(&region)?.first().cloned()
}

/// # Safety
/// The range is empty, or an array that outlives the result.
unsafe fn get_slice<T>(start: *const T, end: *const T) -> &'static [T] {
    if start == end {
        return &[];
    }
    // SAFETY: the caller guarantees this.
    unsafe { slice::from_raw_parts(start, end.offset_from_unsigned(start)) }
}
