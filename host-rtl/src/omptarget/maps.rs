//! A construct's list of maps, which the compilers pass as six parallel arrays.

use std::ops::Range;
use std::ptr;

use ompdevice_abi::maps::MapType;
use ompdevice_abi::release::RELEASE_NUMBER;

/// The pointers are host addresses, except in a literal.
#[derive(Clone, Copy)]
pub struct MapEntry {
    pub base: usize,
    pub begin: usize,
    pub size: usize,
    pub map_type: MapType,
    pub name: usize,
    pub mapper: usize,
}

impl MapEntry {
    /// libomptarget ignores this, and the other entries keep their indices.
    pub const EMPTY: Self = Self::new(0, 0, 0, MapType::LITERAL);

    pub const fn new(base: usize, begin: usize, size: usize, map_type: MapType) -> Self {
        Self {
            base,
            begin,
            size,
            map_type,
            name: 0,
            mapper: 0,
        }
    }

    /// A kernel's argument that is passed as it is.
    pub fn from_argument(value: usize) -> Self {
        Self::new(value, value, 0, MapType::LITERAL | MapType::TARGET_PARAM)
    }

    pub fn has(&self, flags: MapType) -> bool {
        self.map_type.intersects(flags)
    }

    /// Whether the entry adds a reference to a range of the map table, or creates it.
    pub fn is_mapped(&self) -> bool {
        !self.has(MapType::LITERAL | MapType::PRIVATE | MapType::ATTACH)
    }

    /// Whether `base` is the address of a pointer, which gets a device address on the device.
    pub fn has_pointer(&self) -> bool {
        self.has(MapType::POINTER_AND_OBJECT | MapType::ATTACH)
    }

    /// The range that starts at `begin`, which has at least one byte.
    pub fn get_range(&self) -> Range<usize> {
        let size = if self.has(MapType::ATTACH) {
            1
        } else {
            self.size.max(1)
        };
        self.begin..self.begin.saturating_add(size)
    }

    /// The range of the pointer at `base`.
    pub fn get_pointer_range(&self) -> Option<Range<usize>> {
        self.has_pointer()
            .then(|| self.base..self.base + size_of::<usize>())
    }
}

/// The ranges that `entries` copy back if they release the last reference.
pub fn list_outputs(entries: &[MapEntry]) -> impl Iterator<Item = Range<usize>> + Clone {
    (entries.iter())
        .filter(|it| it.is_mapped() && it.has(MapType::FROM) && it.size > 0)
        .map(MapEntry::get_range)
}

pub fn overlaps(left: &Range<usize>, right: &Range<usize>) -> bool {
    left.start < right.end && right.start < left.end
}

/// Inserts `entry`, and keeps each member's reference to its parent.
pub fn insert_entry(entries: &mut Vec<MapEntry>, index: usize, entry: MapEntry) {
    for other in entries.iter_mut() {
        if let Some(parent) = other.map_type.get_parent().filter(|&it| it >= index) {
            other.map_type = other.map_type.with_parent(parent + 1);
        }
    }
    entries.insert(index, entry);
}

/// flang 23 maps a descriptor, its data and their attachment separately. libomptarget then attaches
/// only what is new, and puts back the descriptor that it had then, so a kernel would get a pointer's
/// earlier target and bounds. This gives the entries flang 22's form, which attaches each time.
fn merge_descriptor_attachments(entries: &mut [MapEntry]) {
    const POINTER_BYTES: usize = size_of::<usize>();
    for index in 0..entries.len() {
        let attachment = entries[index];
        let is_descriptor = attachment.size > POINTER_BYTES && !attachment.has(MapType::PRIVATE);
        if !attachment.has(MapType::ATTACH) || !is_descriptor {
            continue;
        }
        let is_pair = |[fields, data]: &[MapEntry; 2]| {
            fields.map_type.contains(MapType::ALWAYS | MapType::TO)
                && (fields.begin, data.begin) == (attachment.base, attachment.begin)
                && fields.size > POINTER_BYTES
                && data.is_mapped()
                && !data.has(MapType::MEMBER_OF | MapType::TARGET_PARAM | MapType::RETURN_PARAM)
        };
        if let Some(first) = entries.array_windows().position(is_pair)
            && let [fields, data, ..] = &mut entries[first..]
            && let Some(parent) = fields.map_type.get_parent()
        {
            fields.begin += POINTER_BYTES;
            fields.size -= POINTER_BYTES;
            data.base = attachment.base;
            data.map_type = (data.map_type | MapType::POINTER_AND_OBJECT).with_parent(parent);
            entries[index] = MapEntry::EMPTY;
        }
    }
}

/// `names` and `mappers` may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapArrays {
    pub bases: *mut usize,
    pub begins: *mut usize,
    pub sizes: *mut usize,
    pub types: *mut usize,
    pub names: *mut usize,
    pub mappers: *mut usize,
}

impl MapArrays {
    /// # Safety
    /// Each array that is not null has `count` elements.
    pub unsafe fn read_entries(self, count: u32) -> Vec<MapEntry> {
        let mut entries = Vec::from_iter((0..count as usize).map(|index| {
            let read = |array: *mut usize| {
                if array.is_null() {
                    0
                } else {
                    // SAFETY: the caller guarantees this.
                    unsafe { *array.add(index) }
                }
            };
            MapEntry {
                base: read(self.bases),
                begin: read(self.begins),
                size: read(self.sizes),
                map_type: MapType::from_bits_retain(read(self.types) as u64),
                name: read(self.names),
                mapper: read(self.mappers),
            }
        }));
        if RELEASE_NUMBER >= 23 {
            merge_descriptor_attachments(&mut entries);
        }
        entries
    }

    /// Calls `body` with the arrays of `entries` and their length, and then reads the bases back.
    pub fn run_with<T>(entries: &mut [MapEntry], body: impl FnOnce(Self, u32) -> T) -> T {
        const COLUMNS: usize = 6;
        let count = entries.len();
        let mut storage = vec![0; COLUMNS * count];
        for (index, it) in entries.iter().enumerate() {
            let row = [
                it.base,
                it.begin,
                it.size,
                it.map_type.bits() as usize,
                it.name,
                it.mapper,
            ];
            for (column, value) in row.into_iter().enumerate() {
                storage[column * count + index] = value;
            }
        }
        let start = storage.as_mut_ptr();
        let [bases, begins, sizes, types, names, mappers] =
            std::array::from_fn(|column| start.wrapping_add(column * count));
        let has_names = entries.iter().any(|it| it.name != 0);
        let names = if has_names { names } else { ptr::null_mut() };
        let result = body(
            Self {
                bases,
                begins,
                sizes,
                types,
                names,
                mappers,
            },
            count as u32,
        );
        for (entry, base) in entries.iter_mut().zip(storage) {
            entry.base = base;
        }
        result
    }
}
