//! One lane's access to memory and the checks on it, and copies.

use std::cell::Cell;

use super::{count::AccessClass, interpreter::Interpreter, report::describe_access_kind};
use crate::{
    arithmetic::make_mask,
    check::{AccessKind, AccessRecord},
    error::{ErrorKind, Result, SimulationError},
    memory::{LaneViews, MemoryKind, MemoryView, Word},
    program::VirtualRegister,
};

/// One lane's part of a memory access.
#[derive(Clone, Copy)]
pub struct LaneAccess {
    pub view: MemoryView,
    pub address: u64,
    pub size: u64,
    pub lane: usize,
}

impl LaneAccess {
    #[inline(always)]
    pub fn read_without_race_check(&self) -> Word {
        self.view.read(self.address, self.size)
    }
}

/// Caches address lookups and race checks across the lanes of one operation.
pub struct AccessCache {
    cached_views: LaneViews,
    /// The last recorded access, and the number of consecutive lanes that repeated it without
    /// needing their own vector clock to order it.
    last: (u64, u64, AccessKind),
    repeats: u8,
}

impl AccessCache {
    pub const EMPTY: AccessCache = AccessCache {
        cached_views: LaneViews::EMPTY,
        last: (0, 0, AccessKind::empty()),
        repeats: 0,
    };
}

impl Interpreter<'_, '_> {
    #[inline(always)]
    pub fn resolve_lane_access(
        &mut self,
        address: u64,
        size: u64,
        lane: usize,
        cache: &mut AccessCache,
    ) -> Result<LaneAccess> {
        let view = self.get_view(address, size, lane, &mut cache.cached_views)?;
        Ok(LaneAccess {
            view,
            address,
            size,
            lane,
        })
    }

    /// Records an access, or returns an earlier one that races with it.
    #[inline(always)]
    pub fn find_conflict(
        &mut self,
        lane_access: LaneAccess,
        access_kind: AccessKind,
        cache: &mut AccessCache,
    ) -> Option<AccessRecord> {
        // A shadow cell has few slots, so only the first two lanes and the last are recorded.
        let is_repeated = |cache: &AccessCache| {
            cache.last == (lane_access.address, lane_access.size, access_kind)
                && cache.repeats >= 2
                && self.split.lanes.0 >> lane_access.lane > 1
        };
        if !lane_access.view.has_shadow() || is_repeated(cache) {
            return None;
        }
        self.record_access(lane_access, access_kind, cache)
    }

    #[inline(never)]
    fn record_access(
        &mut self,
        mut lane_access: LaneAccess,
        access_kind: AccessKind,
        cache: &mut AccessCache,
    ) -> Option<AccessRecord> {
        let origin = lane_access.view.get_shadow_origin();
        let thread = self.get_thread_index(lane_access.lane);
        let (order, shadow) = (self.team.order.as_mut()?, lane_access.view.shadow()?);
        shadow.set_epoch(self.context.order.epoch);
        order.record_access(self.warp.index, access_kind);
        let record = AccessRecord::new(
            order.get_agent_id(thread),
            access_kind,
            order.now(),
            self.split.pc,
        );
        let is_ordered_for_all_lanes = Cell::new(true);
        let conflict = shadow.record_access(
            lane_access.address - origin,
            lane_access.size,
            record,
            |earlier| {
                order.is_ordered_for_team(earlier, &self.context.order) || {
                    is_ordered_for_all_lanes.set(false);
                    order.happens_before(thread, earlier)
                }
            },
        );
        cache.repeats = match (
            is_ordered_for_all_lanes.get(),
            cache.last == (lane_access.address, lane_access.size, access_kind),
        ) {
            (false, _) => 0,
            (true, false) => 1,
            (true, true) => cache.repeats.saturating_add(1),
        };
        cache.last = (lane_access.address, lane_access.size, access_kind);
        conflict
    }

    #[inline(always)]
    pub fn check_race(
        &mut self,
        lane_access: LaneAccess,
        access_kind: AccessKind,
        cache: &mut AccessCache,
    ) -> Result {
        match self.find_conflict(lane_access, access_kind, cache) {
            None => Ok(()),
            Some(earlier) => {
                Err(self.report_race(lane_access.address, lane_access.lane, access_kind, earlier))
            }
        }
    }

    #[cold]
    fn report_race(
        &self,
        address: u64,
        lane: usize,
        access_kind: AccessKind,
        earlier: AccessRecord,
    ) -> Box<SimulationError> {
        let summary = format!(
            "two unsynchronized accesses to {}",
            self.describe_address(address)
        );
        let location =
            self.context
                .describe_split(self.team.index, self.warp, &self.split, Some(lane));
        SimulationError::new(ErrorKind::Race, summary)
            .add_note(format!(
                "{} by {location}",
                describe_access_kind(access_kind)
            ))
            .add_note(
                self.context
                    .describe_earlier_access(self.global_state, earlier),
            )
    }

    #[inline(always)]
    pub fn read(&mut self, lane_access: LaneAccess, cache: &mut AccessCache) -> Result<Word> {
        self.check_race(lane_access, AccessKind::empty(), cache)?;
        Ok(lane_access.read_without_race_check())
    }

    #[inline(always)]
    pub fn require_writable(&self, lane_access: LaneAccess) -> Result {
        if lane_access.view.memory_kind != MemoryKind::ReadOnly {
            return Ok(());
        }
        let summary = format!(
            "a write to {}, which is constant",
            self.describe_address(lane_access.address)
        );
        Err(self.make_lane_error(ErrorKind::Bounds, summary, lane_access.lane))
    }

    /// Records a side effect that another thread could be waiting for.
    #[inline]
    pub fn record_progress(&mut self) {
        self.global_state.progress += 1;
        self.warp.spin_detector.reset();
    }

    #[inline(always)]
    pub fn write(
        &mut self,
        lane_access: LaneAccess,
        word: Word,
        cache: &mut AccessCache,
    ) -> Result {
        if lane_access.view.memory_kind != MemoryKind::Private {
            self.require_writable(lane_access)?;
            let old = lane_access.read_without_race_check();
            let access_kind =
                if old.value != word.value || old.undefined_bits & !word.undefined_bits != 0 {
                    self.record_progress();
                    AccessKind::WRITE
                } else {
                    AccessKind::SAME_VALUE
                };
            self.check_race(lane_access, access_kind, cache)?;
        }
        lane_access
            .view
            .write(lane_access.address, lane_access.size, word);
        Ok(())
    }

    #[inline(never)]
    pub fn copy(
        &mut self,
        to: VirtualRegister,
        from: VirtualRegister,
        length: VirtualRegister,
    ) -> Result {
        self.require_defined(from, "the source of a copy")?;
        let (sources, mut cache) = (self.copy_lane_values(from), AccessCache::EMPTY);
        self.write_in_chunks(
            to,
            length,
            Some(&sources),
            |interpreter, lane, offset, size| {
                let lane_access = interpreter.resolve_lane_access(
                    sources[lane].wrapping_add(offset),
                    size,
                    lane,
                    &mut cache,
                )?;
                interpreter.record_address(lane_access);
                interpreter.read(lane_access, &mut cache)
            },
        )
    }

    #[inline(never)]
    pub fn fill(
        &mut self,
        to: VirtualRegister,
        byte: VirtualRegister,
        length: VirtualRegister,
    ) -> Result {
        self.write_in_chunks(to, length, None, |interpreter, lane, _, size| {
            let (
                Word {
                    value,
                    undefined_bits,
                },
                byte_multiplier,
            ) = (interpreter.get_word(byte, lane), make_mask(size * 8) / 0xFF);
            Ok(Word {
                value: value * byte_multiplier,
                undefined_bits: undefined_bits * byte_multiplier,
            })
        })
    }

    /// Writes each lane's range in 8-byte chunks, interleaving the lanes, and backwards if the
    /// range overlaps its source. `fetch` takes a lane, an offset and a size.
    fn write_in_chunks(
        &mut self,
        to: VirtualRegister,
        length: VirtualRegister,
        sources: Option<&[u64]>,
        mut fetch: impl FnMut(&mut Self, usize, u64, u64) -> Result<Word>,
    ) -> Result {
        self.require_defined(to, "the target of a copy")?;
        self.require_defined(length, "the length of a copy")?;
        let (targets, lengths) = (self.copy_lane_values(to), self.copy_lane_values(length));
        let (mut cache, mut fetched) = (
            AccessCache::EMPTY,
            Vec::with_capacity(self.split.lanes.len()),
        );
        for copied_bytes in (0..u64::MAX).step_by(8) {
            for lane in self.split.lanes {
                let (target, length) = (targets[lane], lengths[lane]);
                if let size @ 1.. = length.saturating_sub(copied_bytes).min(8) {
                    let overlaps =
                        sources.is_some_and(|sources| target.wrapping_sub(sources[lane]) < length);
                    let offset = if overlaps {
                        length - copied_bytes - size
                    } else {
                        copied_bytes
                    };
                    let word = fetch(self, lane, offset, size)?;
                    fetched.push((lane, target.wrapping_add(offset), size, word));
                }
            }
            if fetched.is_empty() {
                break;
            }
            self.count_access(AccessClass::Load {
                starts_round_trip: copied_bytes % 64 == 0,
                is_constant: false,
            });
            for (lane, address, size, word) in fetched.drain(..) {
                let lane_access = self.resolve_lane_access(address, size, lane, &mut cache)?;
                self.write(lane_access, word, &mut cache)?;
                self.record_address(lane_access);
            }
            self.count_access(AccessClass::Store);
            self.update_counts(|counts| {
                counts.instructions += if sources.is_some() { 2 } else { 1 }
            });
        }
        Ok(())
    }
}
