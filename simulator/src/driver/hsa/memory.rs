//! Memory pools, locked host memory, and copies.

use std::ops::Range;

use parking_lot::Mutex;

use super::{
    InfoValue, Status, Visitor,
    agent::Agent,
    signal::{self, Signal},
    visit_items, write_info, write_output,
};
use crate::{
    MemoryLocation,
    driver::{
        CONFIG, OutParameter, SIMULATOR, UserData, slice_from_c_array, trace::DriverCall,
        unwrap_or_abort,
    },
};

/// `hsa_amd_memory_pool_t`: twice its agent's handle, and one more for a GPU's shared memory.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Pool(u64);

impl Pool {
    /// `None` for shared memory, which the host cannot allocate.
    fn get_location(self) -> Option<MemoryLocation> {
        self.0.is_multiple_of(2).then(|| {
            Agent(self.0 / 2)
                .device()
                .map_or(MemoryLocation::Host, MemoryLocation::Device)
        })
    }

    fn get_info(self, attribute: u32) -> Option<InfoValue> {
        const KERNEL_ARGUMENTS: u32 = 1;
        const FINE_GRAINED: u32 = 2;
        const COARSE_GRAINED: u32 = 4;
        const GLOBAL: u32 = 0;
        const GROUP: u32 = 3;
        let (segment, flags, bytes) = match self.get_location() {
            Some(MemoryLocation::Host) => (
                GLOBAL,
                KERNEL_ARGUMENTS | FINE_GRAINED,
                CONFIG.device_memory_bytes,
            ),
            Some(MemoryLocation::Device(_)) => (GLOBAL, COARSE_GRAINED, CONFIG.device_memory_bytes),
            None => (GROUP, 0, CONFIG.gpu.get_max_shared_bytes().into()),
        };
        Some(match attribute {
            0 => InfoValue::U32(segment),                     // SEGMENT
            1 => InfoValue::U32(flags),                       // GLOBAL_FLAGS
            2 => InfoValue::U64(bytes),                       // SIZE
            5 => InfoValue::Bool(segment == GLOBAL),          // RUNTIME_ALLOC_ALLOWED
            6 | 7 => InfoValue::U64(4096), // RUNTIME_ALLOC_GRANULE and RUNTIME_ALLOC_ALIGNMENT
            15 => InfoValue::Bool(flags & FINE_GRAINED != 0), // ACCESSIBLE_BY_ALL
            _ => return None,
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(
    agent: Agent,
    visitor: Visitor<Pool>,
    data: UserData,
) -> Status {
    let shared = agent.device().map(|_| Pool(2 * agent.0 + 1));
    visit_items([Pool(2 * agent.0)].into_iter().chain(shared), visitor, data)
}

/// # Safety
/// As for `write_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_pool_get_info(
    pool: Pool,
    attribute: u32,
    value: *mut u8,
) -> Status {
    // SAFETY: the caller guarantees this.
    unsafe { write_info(value, pool.get_info(attribute)) }
}

/// # Safety
/// As for `write_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_agent_memory_pool_get_info(
    _agent: Agent,
    pool: Pool,
    attribute: u32,
    value: *mut u8,
) -> Status {
    // ACCESS: 0 is never, and 1 is by default.
    let info = (attribute == 0).then(|| InfoValue::U32(pool.get_location().is_some().into()));
    // SAFETY: the caller guarantees this.
    unsafe { write_info(value, info) }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agents_allow_access(
    _count: u32,
    _agents: UserData,
    _flags: UserData,
    address: u64,
) -> Status {
    if SIMULATOR.find_allocation(address).is_some() {
        Status::SUCCESS
    } else {
        Status::INVALID_ARGUMENT
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(
    pool: Pool,
    bytes: u64,
    _flags: u32,
    address: OutParameter<u64>,
) -> Status {
    DriverCall::Allocate.record();
    let Some(location) = pool.get_location().filter(|_| bytes > 0) else {
        return Status::INVALID_ARGUMENT;
    };
    SIMULATOR
        .allocate(bytes, location)
        .map_or(Status::OUT_OF_RESOURCES, |start| {
            write_output(address, start)
        })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    DriverCall::Free.record();
    if address != 0 {
        unwrap_or_abort(SIMULATOR.free(address));
    }
    Status::SUCCESS
}

/// Host memory that the program has locked. Locks may overlap, and the simulator's regions may not.
struct LockedRanges {
    locked: Vec<Range<u64>>,
    registered: Vec<Range<u64>>,
}

static LOCKS: Mutex<LockedRanges> = Mutex::new(LockedRanges {
    locked: Vec::new(),
    registered: Vec::new(),
});

impl LockedRanges {
    /// # Safety
    /// Each range in `locked` is host memory that stays allocated until it is unlocked.
    unsafe fn update_registrations(&mut self) {
        let required = merge_ranges(self.locked.clone());
        for stale in self
            .registered
            .iter()
            .filter(|range| !required.contains(range))
        {
            unwrap_or_abort(SIMULATOR.free(stale.start));
        }
        for new in required
            .iter()
            .filter(|range| !self.registered.contains(range))
        {
            // SAFETY: the caller guarantees this.
            unsafe { SIMULATOR.register_host_memory(new.start, new.end - new.start) };
        }
        self.registered = required;
    }

    fn contains_address(&self, address: u64) -> bool {
        self.registered.iter().any(|range| range.contains(&address))
    }
}

fn merge_ranges(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// # Safety
/// The `bytes` bytes at `start` stay allocated until they are unlocked.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_lock(
    start: u64,
    bytes: u64,
    _agents: UserData,
    _count: i32,
    address: OutParameter<u64>,
) -> Status {
    if start == 0 || bytes == 0 {
        return Status::INVALID_ARGUMENT;
    }
    let mut locks = LOCKS.lock();
    // Memory from a pool needs no lock.
    if locks.contains_address(start) || SIMULATOR.find_allocation(start).is_none() {
        locks.locked.push(start..start + bytes);
        // SAFETY: this caller and the earlier ones guarantee that their ranges stay allocated.
        unsafe { locks.update_registrations() };
    }
    write_output(address, start)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(start: u64) -> Status {
    let mut locks = LOCKS.lock();
    // The API does not identify which of several locks at `start` to remove, so keep the longest.
    let candidates = locks
        .locked
        .iter()
        .enumerate()
        .filter(|(_, range)| range.start == start);
    if let Some((index, _)) = candidates.min_by_key(|(_, range)| range.end) {
        locks.locked.swap_remove(index);
        // SAFETY: the callers of `hsa_amd_memory_lock` guarantee that the remaining ranges are
        // allocated.
        unsafe { locks.update_registrations() };
    }
    Status::SUCCESS
}

/// The start of `hsa_amd_pointer_info_t`.
#[repr(C)]
struct PointerInfo {
    size: u32,
    kind: u32,
    agent_base: u64,
    host_base: u64,
    bytes: u64,
    user_data: u64,
    owner: Agent,
}

/// # Safety
/// `info` starts with its own size, and is valid for that many bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_pointer_info(address: u64, info: *mut u32) -> Status {
    const UNKNOWN: u32 = 0;
    const POOL: u32 = 1;
    const LOCKED: u32 = 2;
    let locks = LOCKS.lock();
    let (kind, range, location) = match SIMULATOR.find_allocation(address) {
        Some((range, location)) if locks.contains_address(address) => (LOCKED, range, location),
        Some((range, location)) => (POOL, range, location),
        None => (UNKNOWN, 0..0, MemoryLocation::Host),
    };
    // SAFETY: the caller guarantees this.
    let size = unsafe { info.read() }.min(size_of::<PointerInfo>() as u32);
    let result = PointerInfo {
        size,
        kind,
        agent_base: range.start,
        host_base: range.start,
        bytes: range.end - range.start,
        user_data: 0,
        owner: match location {
            MemoryLocation::Device(device) => Agent(u64::from(device) + 2),
            _ => Agent(1),
        },
    };
    // SAFETY: both have `size` bytes.
    unsafe { (info.cast::<u8>()).copy_from((&raw const result).cast(), size as usize) };
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_fill(to: u64, value: u32, count: u64) -> Status {
    unwrap_or_abort(SIMULATOR.fill(to, &value.to_ne_bytes(), count));
    Status::SUCCESS
}

/// # Safety
/// If `to` or `from` is pageable host memory, it is valid for `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_memory_copy(to: u64, from: u64, bytes: u64) -> Status {
    DriverCall::Copy.record();
    // SAFETY: the caller guarantees this.
    unwrap_or_abort(unsafe { SIMULATOR.copy(to, from, bytes) });
    Status::SUCCESS
}

/// # Safety
/// As for `hsa_memory_copy`, until `completion` is decremented. `dependencies` points to `count`
/// signals.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_async_copy(
    to: u64,
    _to_agent: Agent,
    from: u64,
    _from_agent: Agent,
    bytes: u64,
    count: u32,
    dependencies: *const &Signal,
    completion: &Signal,
) -> Status {
    // SAFETY: the caller guarantees this.
    let dependencies = unsafe { slice_from_c_array(dependencies, count as usize) };
    let completion = completion.clone();
    let copy = move || {
        // SAFETY: the caller guarantees this.
        unsafe { hsa_memory_copy(to, from, bytes) };
        completion.complete();
    };
    signal::run_after_signals(
        dependencies.iter().copied().cloned().collect(),
        Box::new(copy),
    );
    Status::SUCCESS
}

#[cfg(test)]
mod tests {
    #[test]
    fn merges_overlapping_but_not_adjacent_ranges() {
        assert_eq!(
            super::merge_ranges(vec![30..40, 0..20, 5..10, 15..30, 0..20]),
            [0..30, 30..40]
        );
    }
}
