//! Counts a warp's accesses to each kind of memory.

use ompdevice_counts::{EventCounts, LineCounts};
use rustc_hash::FxHashMap;

use super::{LaunchCounters, WarpCounters};
use crate::memory::MemoryKind;

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;

/// See `LineCounts::uncoalesced_sectors`.
const MIN_UNCOALESCED_LANES: u64 = 8;
const MIN_UNCOALESCED_RATIO: f64 = 3.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessClass {
    Load {
        starts_round_trip: bool,
        is_constant: bool,
    },
    AtomicLoad,
    Store,
    Update,
}

/// A set of sectors.
#[derive(Default)]
pub struct SectorSet(FxHashMap<u64, u64>);

impl SectorSet {
    /// Returns whether any of `sectors` is new.
    fn insert(&mut self, sectors: &[u64]) -> bool {
        sectors.iter().fold(false, |is_new, sector| {
            let (word, bit) = (self.0.entry(sector / 64).or_default(), 1 << (sector % 64));
            is_new | (std::mem::replace(word, *word | bit) & bit == 0)
        })
    }

    pub fn len(&self) -> u64 {
        self.0
            .values()
            .map(|word| u64::from(word.count_ones()))
            .sum()
    }
}

impl LaunchCounters {
    /// Returns the address and size of each lane's access to `memory_kinds`.
    fn filter_accesses(&self, memory_kinds: &[MemoryKind]) -> impl Iterator<Item = (u64, u64)> {
        let matching = self
            .addresses
            .iter()
            .filter(|(memory_kind, ..)| memory_kinds.contains(memory_kind));
        matching.map(|&(_, address, size)| (address, size))
    }

    /// Returns the indices of the distinct `UNIT`-byte blocks accessed in `memory_kinds`.
    fn collect_units<const UNIT: u64>(&self, memory_kinds: &[MemoryKind]) -> Vec<u64> {
        let mut units = Vec::new();
        for (address, size) in self.filter_accesses(memory_kinds) {
            for unit in address / UNIT..(address + size).div_ceil(UNIT) {
                if units.last() != Some(&unit) {
                    units.push(unit);
                }
            }
        }
        units.sort_unstable();
        units.dedup();
        units
    }

    /// Returns what the access adds to the counts of its source line, if anything.
    pub fn count_access(
        &mut self,
        counters: &mut WarpCounters,
        kind: AccessClass,
    ) -> Option<LineCounts> {
        let counts = &mut counters.counts;
        match kind {
            AccessClass::Load {
                is_constant: true, ..
            } => {
                counts.constant_loads += 1;
                return None;
            }
            AccessClass::Load {
                starts_round_trip: true,
                ..
            }
            | AccessClass::AtomicLoad => counters.round_trip_is_cold = None,
            _ => {}
        }
        let size_in = |memory_kind| {
            self.filter_accesses(&[memory_kind])
                .next()
                .map(|(_, size)| size)
        };
        counts.private_accesses += size_in(MemoryKind::Private).map_or(0, |size| size.div_ceil(4));
        counts.host_accesses += u64::from(size_in(MemoryKind::Host).is_some());
        if size_in(MemoryKind::Shared).is_some() {
            self.count_shared(counts, kind);
        }
        let (old_sectors, old_lanes) = (counts.global_sectors, counts.global_atomic_lanes);
        self.count_global(counters, kind);
        let counts = &counters.counts;
        match counts.global_atomic_lanes - old_lanes {
            0 => self.count_uncoalesced(counts.global_sectors - old_sectors),
            global_atomic_lanes => Some(LineCounts {
                global_atomic_lanes,
                ..LineCounts::default()
            }),
        }
    }

    fn count_uncoalesced(&self, sectors: u64) -> Option<LineCounts> {
        let lanes = || self.filter_accesses(&[MemoryKind::Global, MemoryKind::ReadOnly]);
        let bytes: u64 = lanes().map(|(_, size)| size).sum();
        let required_sectors = bytes.div_ceil(SECTOR_BYTES);
        let is_uncoalesced = sectors as f64 >= MIN_UNCOALESCED_RATIO * required_sectors as f64
            && lanes().count() as u64 >= MIN_UNCOALESCED_LANES;
        is_uncoalesced.then_some(LineCounts {
            uncoalesced_sectors: sectors,
            required_sectors,
            global_atomic_lanes: 0,
        })
    }

    fn count_shared(&self, counts: &mut EventCounts, kind: AccessClass) {
        let lanes = || self.filter_accesses(&[MemoryKind::Shared]);
        if kind == AccessClass::Update {
            let count_same_address = |target| lanes().filter(|&lane| lane == target).count() as u64;
            counts.shared_atomics += 1;
            counts.shared_atomic_passes += lanes().map(count_same_address).max().unwrap_or(0);
            return;
        }
        let mut banks = [0; BANKS];
        for word in self.collect_units::<4>(&[MemoryKind::Shared]) {
            banks[word as usize % BANKS] += 1;
        }
        counts.shared_accesses += 1;
        counts.shared_passes += banks.into_iter().max().unwrap_or(0);
    }

    fn count_global(&mut self, counters: &mut WarpCounters, kind: AccessClass) {
        let counts = &mut counters.counts;
        let sectors =
            self.collect_units::<SECTOR_BYTES>(&[MemoryKind::Global, MemoryKind::ReadOnly]);
        match kind {
            _ if sectors.is_empty() => {}
            AccessClass::Update => {
                counts.global_atomics += 1;
                counts.global_atomic_lanes +=
                    self.filter_accesses(&[MemoryKind::Global]).count() as u64;
                self.read.insert(&sectors);
                self.written.insert(&sectors);
            }
            AccessClass::Store => {
                counts.global_stores += 1;
                counts.global_sectors += sectors.len() as u64;
                self.written.insert(&sectors);
            }
            AccessClass::Load { .. } | AccessClass::AtomicLoad => {
                let (is_cold, was_cold) = (
                    self.read.insert(&sectors),
                    counters.round_trip_is_cold == Some(true),
                );
                counts.global_loads += 1;
                counts.global_sectors += sectors.len() as u64;
                counts.global_atomic_loads += u64::from(kind == AccessClass::AtomicLoad);
                counts.global_round_trips += u64::from(counters.round_trip_is_cold.is_none());
                counts.cold_round_trips += u64::from(is_cold && !was_cold);
                counters.round_trip_is_cold = Some(is_cold || was_cold);
            }
        }
    }
}
