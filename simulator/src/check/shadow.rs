//! Shadow memory: the recent accesses to each 8-byte cell, against which new accesses are checked.

use bitflags::bitflags;

use crate::program::Pc;

/// An agent is a thread, a warp or a team. Its ID is the team number followed by this many bits.
pub const AGENT_BITS: u32 = 11;

bitflags! {
    /// The properties of an access. A plain read has no flag set.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct AccessKind: u8 {
        const WRITE = 1;
        /// A write of the current value, which earlier accesses cannot distinguish from a read.
        const SAME_VALUE = 2;
        const ATOMIC = 4;
        /// Atomic only among the threads of one team.
        const TEAM_SCOPE = 8;
        /// A read whose value may go unused, so that a later write does not race with it.
        const SPECULATIVE = 16;
    }
}

/// One access.
#[derive(Clone, Copy, Default)]
pub struct AccessRecord {
    /// From the high bits: agent ID, access kind, byte mask. A zero byte mask marks an empty slot.
    packed: u64,
    pub time: u32,
    pub pc: Pc,
}

impl AccessRecord {
    pub fn new(agent: u64, access_kind: AccessKind, time: u32, pc: Pc) -> AccessRecord {
        AccessRecord {
            packed: agent << 16 | u64::from(access_kind.bits()) << 8,
            time,
            pc,
        }
    }

    fn agent_id(self) -> u64 {
        self.packed >> 16
    }

    pub fn team(self) -> u64 {
        self.agent_id() >> AGENT_BITS
    }

    pub fn thread_index(self) -> usize {
        self.agent_id() as usize % (1 << AGENT_BITS)
    }

    pub fn kind(self) -> AccessKind {
        AccessKind::from_bits_retain((self.packed >> 8) as u8)
    }

    fn byte_mask(self) -> u8 {
        self.packed as u8
    }

    fn has_kind(self, access_kind: AccessKind) -> bool {
        self.kind().contains(access_kind)
    }

    /// Returns the first slot of a full cell that this may evict.
    fn get_eviction_index(self) -> usize {
        (self.agent_id() as usize + self.time as usize) % MAX_RECORDS_PER_CELL
    }

    fn conflicts_with(self, earlier: AccessRecord) -> bool {
        let is_scope_too_narrow = (self.kind() | earlier.kind()).contains(AccessKind::TEAM_SCOPE)
            && self.team() != earlier.team();
        let both_atomic = self.has_kind(AccessKind::ATOMIC)
            && earlier.has_kind(AccessKind::ATOMIC)
            && !is_scope_too_narrow;
        (self.has_kind(AccessKind::WRITE) || earlier.has_kind(AccessKind::WRITE))
            && !both_atomic
            && !self.has_kind(AccessKind::SAME_VALUE)
    }

    /// Whether every access that would race with `earlier` also races with `self`, given that
    /// `earlier` happens before `self`.
    fn subsumes(self, earlier: AccessRecord) -> bool {
        let weaker = self.has_kind(AccessKind::SPECULATIVE)
            || earlier.has_kind(AccessKind::WRITE) && !self.has_kind(AccessKind::WRITE)
            || self.has_kind(AccessKind::ATOMIC) && !earlier.has_kind(AccessKind::ATOMIC);
        earlier.byte_mask() & !self.byte_mask() == 0 && !weaker
    }
}

const PAGE_CELLS: usize = 64;
const MAX_RECORDS_PER_CELL: usize = 4;

/// Cells of equal depth, grown on demand, because most data is accessed by only one thread.
#[derive(Default)]
struct Page {
    records: Box<[AccessRecord]>,
    /// Whether any cell has ever had a write.
    has_writes: bool,
}

impl Page {
    fn depth(&self) -> usize {
        self.records.len() / PAGE_CELLS
    }

    #[inline]
    fn get_cell_mut(&mut self, index: usize) -> &mut [AccessRecord] {
        let depth = self.depth();
        &mut self.records[index * depth..][..depth]
    }

    #[cold]
    fn grow_depth(&mut self) {
        let depth = self.depth();
        let mut grown = Page {
            records: vec![AccessRecord::default(); PAGE_CELLS * (2 * depth).max(1)].into(),
            has_writes: self.has_writes,
        };
        for index in 0..PAGE_CELLS {
            grown.get_cell_mut(index)[..depth].copy_from_slice(self.get_cell_mut(index));
        }
        *self = grown;
    }

    /// Adds `read` to a cell that has no write, in place of its thread's reads that it subsumes.
    #[inline(always)]
    fn insert_read(&mut self, index: usize, read: AccessRecord) {
        let cell = self.get_cell_mut(index);
        // The usual case for data that many threads read.
        if let Some(cell) = cell.as_mut_array::<MAX_RECORDS_PER_CELL>()
            && (cell.iter()).all(|slot| slot.byte_mask() != 0 && slot.agent_id() != read.agent_id())
        {
            cell[read.get_eviction_index()] = read;
            return;
        }
        for slot in cell {
            if slot.agent_id() == read.agent_id() && read.subsumes(*slot) {
                *slot = AccessRecord::default();
            }
        }
        self.insert_record(index, read);
    }

    /// A full cell evicts a read if it has one, and otherwise a write. Eviction can cause a false
    /// negative, but never a false positive.
    #[inline(always)]
    fn insert_record(&mut self, index: usize, access: AccessRecord) {
        self.has_writes |= access.has_kind(AccessKind::WRITE);
        if let Some(free) = self
            .get_cell_mut(index)
            .iter_mut()
            .find(|slot| slot.byte_mask() == 0)
        {
            *free = access;
        } else if self.depth() < MAX_RECORDS_PER_CELL {
            let free = self.depth();
            self.grow_depth();
            self.get_cell_mut(index)[free] = access;
        } else {
            let cell = self.get_cell_mut(index);
            let start = access.get_eviction_index();
            let mut slot_indices = (start..start + MAX_RECORDS_PER_CELL)
                .map(|slot_index| slot_index % MAX_RECORDS_PER_CELL);
            let read =
                slot_indices.find(|&slot_index| !cell[slot_index].has_kind(AccessKind::WRITE));
            cell[read.unwrap_or(start)] = access;
        }
    }
}

/// Pages are allocated on first access.
#[derive(Default)]
pub struct ShadowMemory {
    pages: Vec<Page>,
    epoch: u64,
}

impl ShadowMemory {
    /// Discards all records if `epoch` differs from the current one.
    #[inline]
    pub fn set_epoch(&mut self, epoch: u64) {
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.pages.clear();
        }
    }

    /// Does what `record_access` does for a read within one cell that has no write. Returns false,
    /// and records nothing, for any other read.
    #[inline(always)]
    pub fn record_read_if_unwritten(&mut self, offset: u64, size: u64, read: AccessRecord) -> bool {
        let (index, bytes) = (offset as usize / 8, ((1u64 << size) - 1) << (offset % 8));
        let Some(page) = self
            .pages
            .get_mut(index / PAGE_CELLS)
            .filter(|_| bytes <= 0xFF)
        else {
            return false;
        };
        let is_speculative = read.has_kind(AccessKind::SPECULATIVE);
        if is_speculative && !page.has_writes {
            return true;
        }
        let has_writes = page.has_writes;
        let cell = page.get_cell_mut(index % PAGE_CELLS);
        if has_writes && cell.iter().any(|slot| slot.has_kind(AccessKind::WRITE)) {
            return false;
        }
        if !is_speculative {
            let read = AccessRecord {
                packed: read.packed | bytes,
                ..read
            };
            page.insert_read(index % PAGE_CELLS, read);
        }
        true
    }

    /// Records an access of up to 8 bytes, or returns an earlier one that races with it.
    #[inline]
    pub fn record_access(
        &mut self,
        offset: u64,
        size: u64,
        access: AccessRecord,
        happens_before: impl Fn(AccessRecord) -> bool,
    ) -> Option<AccessRecord> {
        let (mut index, mut bytes) = (offset as usize / 8, ((1u64 << size) - 1) << (offset % 8));
        while bytes != 0 {
            if index / PAGE_CELLS >= self.pages.len() {
                self.pages
                    .resize_with(index / PAGE_CELLS + 1, Page::default);
            }
            let page = &mut self.pages[index / PAGE_CELLS];
            let access = AccessRecord {
                packed: access.packed | bytes & 0xFF,
                ..access
            };
            if let Some(earlier) = find_conflict(
                page.get_cell_mut(index % PAGE_CELLS),
                access,
                &happens_before,
            ) {
                return Some(earlier);
            }
            if !access.has_kind(AccessKind::SPECULATIVE) {
                page.insert_record(index % PAGE_CELLS, access);
            }
            (index, bytes) = (index + 1, bytes >> 8);
        }
        None
    }
}

/// Returns a record in `cell` that races with `access`, and removes those that `access` subsumes.
#[inline]
fn find_conflict(
    cell: &mut [AccessRecord],
    access: AccessRecord,
    happens_before: impl Fn(AccessRecord) -> bool,
) -> Option<AccessRecord> {
    let mut racing = None;
    for slot in cell
        .iter_mut()
        .filter(|slot| slot.byte_mask() & access.byte_mask() != 0)
    {
        let earlier = *slot;
        // Threads that all store the same value may each read it back, in any order.
        if access.has_kind(AccessKind::SAME_VALUE)
            && earlier.has_kind(AccessKind::WRITE)
            && !happens_before(earlier)
        {
            slot.packed &= !(u64::from(AccessKind::WRITE.bits()) << 8);
        }
        if access.conflicts_with(earlier) {
            if !happens_before(earlier) {
                racing = Some(earlier);
            } else if access.subsumes(earlier) {
                *slot = AccessRecord::default();
            }
        } else if earlier.agent_id() == access.agent_id() && access.subsumes(earlier) {
            *slot = AccessRecord::default();
        }
    }
    racing
}
