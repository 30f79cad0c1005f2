//! Global memory allocations, and the host memory that kernels may access.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    ptr::null_mut,
};

use super::{CODE_WINDOWS, DEVICE_WINDOW, MemoryKind, MemoryView, UNINITIALISED_BYTE};
use crate::{
    Config,
    check::ShadowMemory,
    error::{ErrorKind, Result, SimulationError},
};

/// The gap around each block, in which an access is out of bounds.
const RED_ZONE: u64 = 64;
/// Bytes beyond this stay zero, so that their pages are not committed.
const MAX_PATTERN_FILL_BYTES: u64 = 16 << 20;
/// Freed blocks keep their addresses until this many bytes have been freed after them.
const QUARANTINE_BYTES: u64 = 64 << 20;
/// CUDA's default for `cudaLimitMallocHeapSize`.
const DEFAULT_DRIVER_HEAP: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryLocation {
    Device(u32),
    /// Pinned, managed or fine-grained memory, which host and device may access concurrently.
    Host,
}

pub enum AllocationKind {
    /// An allocation by the host.
    Buffer,
    /// An allocation by NVIDIA's device-side `malloc`.
    DriverHeap { align: u64 },
    Variable {
        name: String,
        align: u64,
        is_undefined: bool,
        is_read_only: bool,
    },
}

struct Block {
    view: MemoryView,
    location: MemoryLocation,
    allocation_kind: AllocationKind,
    is_freed: bool,
    /// What `view` points into: the data, its initialised bits and its shadow.
    _storage: (Vec<u8>, Vec<u8>, Option<Box<ShadowMemory>>),
}

impl Block {
    fn describe(&self) -> String {
        let MemoryView { base, length, .. } = self.view;
        match &self.allocation_kind {
            AllocationKind::Variable { name, .. } => format!("the {length} bytes of `{name}`"),
            _ => format!("a block of {length} bytes at {base:#x}"),
        }
    }
}

pub struct GlobalMemory {
    blocks: BTreeMap<u64, Block>,
    /// Where the search for the next device allocation's address starts.
    next_device_address: u64,
    quarantine: VecDeque<u64>,
    quarantined_bytes: u64,
    available: Vec<u64>,
    driver_heap_used: u64,
    pub driver_heap_limit: u64,
    program_count: u64,
    /// Incremented by each free, to invalidate cached views.
    pub generation: u64,
    check: bool,
    unified: bool,
}

// SAFETY: a block's view points to the block's own storage, or to registered host memory.
unsafe impl Send for GlobalMemory {}

// SAFETY: `&self` only copies views out. Workers use them simultaneously only without checks, when a
// view has no shadow, and then their accesses race only if the simulated program's do.
unsafe impl Sync for GlobalMemory {}

impl GlobalMemory {
    pub fn new(config: &Config) -> GlobalMemory {
        GlobalMemory {
            blocks: BTreeMap::new(),
            next_device_address: DEVICE_WINDOW.start,
            quarantine: VecDeque::new(),
            quarantined_bytes: 0,
            available: vec![config.device_memory_bytes; config.devices as usize],
            driver_heap_used: 0,
            driver_heap_limit: DEFAULT_DRIVER_HEAP,
            program_count: 0,
            generation: 0,
            check: config.check,
            unified: config.unified_memory,
        }
    }

    /// An address for a program's first function.
    pub fn reserve_code(&mut self) -> u64 {
        self.program_count += 1;
        CODE_WINDOWS + (self.program_count << 32)
    }

    pub fn get_available_bytes(&self, device: u32) -> u64 {
        self.available[device as usize]
    }

    pub fn allocate(
        &mut self,
        length: u64,
        location: MemoryLocation,
        allocation_kind: AllocationKind,
    ) -> Option<u64> {
        let (align, is_undefined, memory_kind) = match allocation_kind {
            AllocationKind::Buffer if location == MemoryLocation::Host => {
                (4096, false, MemoryKind::Host)
            }
            AllocationKind::Buffer => (256, true, MemoryKind::Global),
            AllocationKind::DriverHeap { align } => (align.max(16), true, MemoryKind::Global),
            AllocationKind::Variable {
                align,
                is_undefined,
                is_read_only,
                ..
            } => (
                align.max(8),
                is_undefined,
                if is_read_only {
                    MemoryKind::ReadOnly
                } else {
                    MemoryKind::Global
                },
            ),
        };
        let driver_heap_bytes = if matches!(allocation_kind, AllocationKind::DriverHeap { .. }) {
            length
        } else {
            0
        };
        if driver_heap_bytes > self.driver_heap_limit.saturating_sub(self.driver_heap_used) {
            return None;
        }
        let available = match location {
            MemoryLocation::Device(device) => {
                self.get_available_bytes(device).checked_sub(length)?
            }
            MemoryLocation::Host => 0,
        };
        let mut data = allocate_zeroed(length.checked_add(align)?.checked_add(2 * RED_ZONE)?)?;
        let tracks_bits = self.check && is_undefined;
        let mut initialised = allocate_zeroed(if tracks_bits { length } else { 0 })?;
        let mut shadow =
            (self.check && memory_kind == MemoryKind::Global).then(Box::<ShadowMemory>::default);
        if let MemoryLocation::Device(device) = location {
            self.available[device as usize] = available;
        }
        self.driver_heap_used += driver_heap_bytes;

        let start = data.as_ptr() as u64;
        let host_address = (start + RED_ZONE).next_multiple_of(align);
        let base = match location {
            MemoryLocation::Device(_) => self.choose_device_address(length, align),
            MemoryLocation::Host => host_address,
        };
        let bytes = &mut data[(host_address - start) as usize..];
        if is_undefined {
            bytes[..length.min(MAX_PATTERN_FILL_BYTES) as usize].fill(UNINITIALISED_BYTE);
        }
        let view = MemoryView {
            base,
            length,
            memory_kind,
            data: bytes.as_mut_ptr(),
            initialised: if tracks_bits {
                initialised.as_mut_ptr()
            } else {
                null_mut()
            },
            shadow: shadow.as_deref_mut().map_or(null_mut(), |shadow| shadow),
        };
        let _storage = (data, initialised, shadow);
        self.blocks.insert(
            base,
            Block {
                view,
                location,
                allocation_kind,
                is_freed: false,
                _storage,
            },
        );
        Some(base)
    }

    /// Next fit. The window is far larger than all the devices' memory, so a gap exists.
    fn choose_device_address(&mut self, length: u64, align: u64) -> u64 {
        loop {
            let base = (self.next_device_address + RED_ZONE).next_multiple_of(align);
            let end = base + length + RED_ZONE;
            let mut overlapping = self.blocks.range(self.next_device_address..end + RED_ZONE);
            self.next_device_address = match overlapping.next_back() {
                _ if end > DEVICE_WINDOW.end => DEVICE_WINDOW.start,
                Some((start, block)) => start + block.view.length + RED_ZONE,
                None => {
                    self.next_device_address = end;
                    return base;
                }
            };
        }
    }

    /// # Safety
    /// The range is valid for reads and writes until it is passed to `free`.
    pub unsafe fn register_host_memory(&mut self, address: u64, length: u64) {
        let (view, location) = (
            MemoryView::from_host_range(address, length),
            MemoryLocation::Host,
        );
        let block = Block {
            view,
            location,
            allocation_kind: AllocationKind::Buffer,
            is_freed: false,
            _storage: Default::default(),
        };
        self.blocks.entry(address).or_insert(block);
    }

    pub fn free(&mut self, address: u64) -> Result {
        let Some(block) = self.blocks.get_mut(&address) else {
            return Err(SimulationError::new(
                ErrorKind::Bounds,
                format!("{address:#x} is freed, but is not the start of a block"),
            ));
        };
        if std::mem::replace(&mut block.is_freed, true) {
            return Err(SimulationError::new(
                ErrorKind::UseAfterFree,
                format!("{} is freed twice", block.describe()),
            ));
        }
        self.generation += 1;
        let length = block.view.length;
        let MemoryLocation::Device(device) = block.location else {
            self.blocks.remove(&address);
            return Ok(());
        };
        self.available[device as usize] += length;
        if matches!(block.allocation_kind, AllocationKind::DriverHeap { .. }) {
            self.driver_heap_used -= length;
        }
        (block._storage.1, block._storage.2) = (Vec::new(), None);
        self.quarantine.push_back(address);
        self.quarantined_bytes += length + 2 * RED_ZONE;
        while self.quarantined_bytes > QUARANTINE_BYTES
            && let Some(block) = self
                .quarantine
                .pop_front()
                .and_then(|oldest| self.blocks.remove(&oldest))
        {
            self.quarantined_bytes -= block.view.length + 2 * RED_ZONE;
        }
        Ok(())
    }

    /// For a block of the simulator's own, so that a long run of launches takes no more memory.
    pub fn free_without_quarantine(&mut self, address: u64) -> Result {
        self.free(address)?;
        if self
            .quarantine
            .pop_back_if(|last| *last == address)
            .is_some()
            && let Some(block) = self.blocks.remove(&address)
        {
            self.quarantined_bytes -= block.view.length + 2 * RED_ZONE;
        }
        Ok(())
    }

    /// Returns the block that contains `address`, including its red zones.
    fn find_nearest_block(&self, address: u64) -> Option<&Block> {
        let find_last_block = |limit: u64| {
            self.blocks
                .range(..=limit)
                .next_back()
                .map(|(_, block)| block)
        };
        let before = find_last_block(address)
            .filter(|block| address - block.view.base < block.view.length + RED_ZONE);
        before.or_else(|| {
            find_last_block(address.saturating_add(RED_ZONE))
                .filter(|block| block.view.base > address)
        })
    }

    fn find_live_block(&self, address: u64) -> Option<&Block> {
        self.find_nearest_block(address)
            .filter(|block| !block.is_freed && block.view.contains_range(address, 0))
    }

    pub fn find_allocation(&self, address: u64) -> Option<(Range<u64>, MemoryLocation)> {
        self.find_live_block(address)
            .map(|Block { view, location, .. }| (view.base..view.base + view.length, *location))
    }

    pub fn get_view(&self, address: u64) -> Option<MemoryView> {
        self.find_live_block(address).map(|block| block.view)
    }

    pub fn describe_address(&self, address: u64) -> Option<String> {
        self.find_live_block(address)
            .map(|block| format!("byte {} of {}", address - block.view.base, block.describe()))
    }

    /// Returns the view for an access by a kernel on `device`, or by the host if that is `None`.
    pub fn locate_access(
        &self,
        address: u64,
        size: u64,
        device: Option<u32>,
    ) -> Result<MemoryView> {
        const FIRST_MAPPED_ADDRESS: u64 = 1 << 16;
        let make_error = |kind, detail: String| {
            Err(SimulationError::new(
                kind,
                format!("{size} bytes at {address:#x} {detail}"),
            ))
        };
        let can_access_host = (device.is_none() || self.unified)
            && address >= FIRST_MAPPED_ADDRESS
            && !DEVICE_WINDOW.contains(&address);
        match self.find_nearest_block(address) {
            Some(block) if block.is_freed => make_error(
                ErrorKind::UseAfterFree,
                format!("are in {}, now freed", block.describe()),
            ),
            Some(block) if block.view.contains_range(address, size) => {
                match (block.location, device) {
                    (MemoryLocation::Device(owner), Some(device)) if owner != device => make_error(
                        ErrorKind::Bounds,
                        format!("belong to device {owner}, and this is device {device}"),
                    ),
                    _ => Ok(block.view),
                }
            }
            Some(block) if block.location != MemoryLocation::Host || !can_access_host => {
                let offset = address.wrapping_sub(block.view.base) as i64;
                make_error(
                    ErrorKind::Bounds,
                    format!("are at offset {offset}, outside {}", block.describe()),
                )
            }
            _ if can_access_host => Ok(MemoryView::from_host_range(address, size)),
            _ if address < FIRST_MAPPED_ADDRESS => make_error(
                ErrorKind::Bounds,
                "are accessed through a null pointer".into(),
            ),
            _ => make_error(
                ErrorKind::Bounds,
                "are not in the device's memory: is the data mapped?".into(),
            ),
        }
    }

    /// # Safety
    /// If `to` or `from` is not in a block, it is host memory valid for `length` bytes.
    pub unsafe fn copy(&mut self, to: u64, from: u64, length: u64) -> Result {
        let target = self.locate_access(to, length, None)?;
        let source = self.locate_access(from, length, None)?;
        let (to, from) = (
            target.get_offset(to, length),
            source.get_offset(from, length),
        );
        // SAFETY: `locate_access` has checked both ranges, or the caller guarantees that they are
        // valid.
        unsafe {
            target
                .data
                .add(to)
                .copy_from(source.data.add(from), length as usize);
            match (target.initialised.is_null(), source.initialised.is_null()) {
                (true, _) => {}
                (false, true) => target
                    .initialised
                    .add(to)
                    .write_bytes(0xFF, length as usize),
                (false, false) => target
                    .initialised
                    .add(to)
                    .copy_from(source.initialised.add(from), length as usize),
            }
        }
        Ok(())
    }
}

/// Allocates zeroed memory whose pages are committed on first access.
fn allocate_zeroed(length: u64) -> Option<Vec<u8>> {
    bytemuck::allocation::try_zeroed_vec(usize::try_from(length).ok()?).ok()
}
