//! Plain loads and stores. Consecutive lanes usually access one object, so each step is a loop of its
//! own over all the lanes that do.

use super::{
    access::{AccessCache, LaneAccess},
    count::AccessClass,
    interpreter::Interpreter,
};
use crate::{
    arithmetic::make_mask,
    check::{AccessKind, AccessRecord},
    error::Result,
    lanes::{LaneMask, MAX_LANES},
    memory::{LaneViews, MemoryKind, Word},
    program::{Access, AddressSpace, VirtualRegister},
};

/// Evaluates `$body` with a constant `$size` in the common cases, so that each access is one move.
macro_rules! specialize_for_size {
    ($size:ident, $body:expr) => {
        match $size {
            8 => {
                let $size = 8;
                $body
            }
            4 => {
                let $size = 4;
                $body
            }
            _ => $body,
        }
    };
}

impl Interpreter<'_, '_> {
    #[inline(never)]
    pub fn load(&mut self, to: VirtualRegister, from: &Access) -> Result {
        if !from.speculative {
            self.require_defined(from.address, "the address of a load")?;
        }
        self.compute_addresses(from)?;
        let (size, bit_mask) = (from.size(), make_mask(from.bits.into()));
        let mut remaining = self.split.lanes;
        while !remaining.is_empty() {
            let first = remaining.first();
            let views = self.find_views(self.context.addresses[first], size, first)?;
            let (frame, addresses) = (
                &mut self.warp.frames[self.split.frame],
                &self.context.addresses,
            );
            let values = frame.get_lane_values_mut(to);
            let lanes = specialize_for_size!(
                size,
                visit_lanes(views, remaining, addresses, size, |it| {
                    values[it.lane] = it.read_without_race_check().value & bit_mask
                })
            );
            if self.context.config.check {
                self.check_loads(to, from, &views, lanes)?;
            }
            self.record_addresses(&views, lanes, size);
            remaining -= lanes;
        }
        self.count_access(AccessClass::Load {
            starts_round_trip: from.starts_round_trip,
            is_constant: from.space == AddressSpace::Constant,
        });
        Ok(())
    }

    /// Detects races of the loads by `lanes`, and sets the undefined bits of their results.
    #[inline(never)]
    fn check_loads(
        &mut self,
        to: VirtualRegister,
        from: &Access,
        views: &LaneViews,
        lanes: LaneMask,
    ) -> Result {
        let (size, bit_mask) = (from.size(), make_mask(from.bits.into()));
        self.frame_mut().mark_defined(to, lanes);
        if views.first.tracks_undefined_bits() {
            let mut undefined_lanes = LaneMask::NONE;
            specialize_for_size!(
                size,
                visit_lanes(*views, lanes, &self.context.addresses, size, |it| {
                    if it.read_without_race_check().undefined_bits != 0 {
                        undefined_lanes |= LaneMask::from_lane(it.lane);
                    }
                })
            );
            for lane in undefined_lanes {
                let word = self
                    .get_lane_access(views, lane, size)
                    .read_without_race_check();
                self.frame_mut()
                    .set_undefined_bits(to, lane, word.undefined_bits & bit_mask);
            }
        }
        let access_kind = match from.speculative {
            true => AccessKind::SPECULATIVE,
            false => AccessKind::empty(),
        };
        let mut cache = AccessCache::EMPTY;
        for lane in self.record_reads_of_unwritten_cells(views, lanes, size, access_kind) {
            let lane_access = self.get_lane_access(views, lane, size);
            if !from.speculative {
                self.check_race(lane_access, access_kind, &mut cache)?;
            } else if self
                .find_conflict(lane_access, access_kind, &mut cache)
                .is_some()
            {
                // In LLVM's memory model a racing load returns `undef`, which is an error only when
                // used.
                self.frame_mut().set_undefined_bits(to, lane, bit_mask);
            }
        }
        Ok(())
    }

    /// Records the reads of cells that have no write to race with, and returns the other lanes.
    #[inline(never)]
    fn record_reads_of_unwritten_cells(
        &mut self,
        views: &LaneViews,
        lanes: LaneMask,
        size: u64,
        access_kind: AccessKind,
    ) -> LaneMask {
        let (mut view, first_thread) = (views.first, self.get_thread_index(0));
        let origin = view.get_shadow_origin();
        let (Some(order), Some(shadow)) = (&mut self.team.order, view.shadow()) else {
            return LaneMask::NONE;
        };
        shadow.set_epoch(self.context.order.epoch);
        order.record_access(self.warp.index, access_kind);
        let (first_agent, time) = (order.get_agent_id(first_thread), order.now());
        let (mut unrecorded, mut last_recorded) = (LaneMask::NONE, [u64::MAX; 2]);
        for lane in lanes {
            let offset = self.context.addresses[lane] - origin;
            // A cell has few slots, so only the first two lanes and the last are recorded.
            if last_recorded == [offset; 2] && lanes.0 >> lane > 1 {
                continue;
            }
            let record =
                AccessRecord::new(first_agent + lane as u64, access_kind, time, self.split.pc);
            match shadow.record_read_if_unwritten(offset, size, record) {
                true => last_recorded = [offset, last_recorded[0]],
                false => unrecorded |= LaneMask::from_lane(lane),
            }
        }
        unrecorded
    }

    #[inline(never)]
    pub fn store(&mut self, value: VirtualRegister, to: &Access) -> Result {
        self.require_defined(to.address, "the address of a store")?;
        self.compute_addresses(to)?;
        let (size, mut cache) = (to.size(), AccessCache::EMPTY);
        let undefined_lanes = self.frame().get_undefined_lanes(value);
        let mut remaining = self.split.lanes;
        while !remaining.is_empty() {
            let first = remaining.first();
            let views = self.find_views(self.context.addresses[first], size, first)?;
            self.require_writable(self.get_lane_access(&views, first, size))?;
            let addresses = &self.context.addresses;
            let lanes;
            if views.first.has_shadow() || !(undefined_lanes & remaining).is_empty() {
                lanes = visit_lanes(views, remaining, addresses, size, |_| {});
                for lane in lanes {
                    let lane_access = self.get_lane_access(&views, lane, size);
                    self.write(lane_access, self.get_word(value, lane), &mut cache)?;
                }
            } else {
                let (values, mut changed_bits) = (self.get_lane_values(value), 0);
                lanes = specialize_for_size!(
                    size,
                    visit_lanes(views, remaining, addresses, size, |it| {
                        changed_bits |= it.read_without_race_check().value ^ values[it.lane];
                        it.view
                            .write(it.address, size, Word::from_value(values[it.lane]));
                    })
                );
                if changed_bits != 0 && views.first.memory_kind != MemoryKind::Private {
                    self.record_progress();
                }
            }
            self.record_addresses(&views, lanes, size);
            remaining -= lanes;
        }
        self.count_access(AccessClass::Store);
        Ok(())
    }

    #[inline(always)]
    fn get_lane_access(&self, views: &LaneViews, lane: usize, size: u64) -> LaneAccess {
        LaneAccess::new(views, &self.context.addresses, lane, size)
    }

    #[inline(always)]
    fn record_addresses(&mut self, views: &LaneViews, lanes: LaneMask, size: u64) {
        if self.context.launch_counters.is_some() {
            for lane in lanes {
                self.record_address(self.get_lane_access(views, lane, size));
            }
        }
    }
}

impl LaneAccess {
    #[inline(always)]
    fn new(views: &LaneViews, addresses: &[u64; MAX_LANES], lane: usize, size: u64) -> LaneAccess {
        LaneAccess {
            view: views.get_lane_view(lane),
            address: addresses[lane],
            size,
            lane,
        }
    }
}

/// Visits `lanes` in order until one's access is outside `views`, and returns the visited ones.
#[inline(always)]
fn visit_lanes(
    views: LaneViews,
    lanes: LaneMask,
    addresses: &[u64; MAX_LANES],
    size: u64,
    mut visit: impl FnMut(LaneAccess),
) -> LaneMask {
    // The second copy of the loop is for one object, and so has no strides to multiply by.
    macro_rules! run_loop {
        ($views:expr) => {
            for lane in lanes {
                let lane_access = LaneAccess::new(&$views, addresses, lane, size);
                if !lane_access.view.contains_range(lane_access.address, size) {
                    return lanes & LaneMask::from_count(lane);
                }
                visit(lane_access);
            }
        };
    }
    match views.first.memory_kind {
        MemoryKind::Private => run_loop!(views),
        _ => run_loop!(LaneViews::from_uniform_view(views.first)),
    }
    lanes
}
