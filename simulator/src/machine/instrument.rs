//! The interpreter's calls into the event counters. They do nothing unless counting is enabled.

use ompdevice_counts::EventCounts;

use super::{
    access::LaneAccess,
    count::{AccessClass, AtomicEffect},
    interpreter::Interpreter,
};
use crate::program::{AtomicOperation, Scope};

impl Interpreter<'_, '_> {
    #[inline]
    pub fn update_counts(&mut self, change: impl FnOnce(&mut EventCounts)) {
        if let Some(counters) = &mut self.warp.counters {
            change(&mut counters.counts);
        }
    }

    pub fn count_fence(&mut self, scope: Scope) {
        self.update_counts(|counts| match scope {
            Scope::Thread | Scope::Warp => {}
            Scope::Team => counts.team_fences += 1,
            Scope::Device => counts.device_fences += 1,
        });
    }

    #[inline]
    pub fn record_address(&mut self, lane_access: LaneAccess) {
        if let Some(launch_counters) = &mut self.context.launch_counters {
            launch_counters.addresses.push((
                lane_access.view.memory_kind,
                lane_access.address,
                lane_access.size,
            ));
        }
    }

    /// Counts the access whose addresses were passed to `record_address`.
    #[inline]
    pub fn count_access(&mut self, kind: AccessClass) {
        if let (Some(launch_counters), Some(counters)) =
            (&mut self.context.launch_counters, &mut self.warp.counters)
        {
            if let Some(counts) = launch_counters.count_access(counters, kind) {
                // A function without debug information counts for the line that calls it.
                let frames = self.warp.iterate_call_stack(&self.split);
                let index = (frames.map(|(_, pc)| self.program.op_metadata[pc as usize].lines))
                    .find(|&index| !self.program.source_lines[index as usize].is_empty());
                *launch_counters.lines.entry(index.unwrap_or(0)).or_default() += counts;
            }
            launch_counters.addresses.clear();
        }
    }

    pub fn count_atomic(&mut self, operation: AtomicOperation, effects: &[AtomicEffect]) {
        if let (Some(launch_counters), Some(counters)) =
            (&mut self.context.launch_counters, &mut self.warp.counters)
        {
            launch_counters.record_atomic(&mut self.team.counters, counters, operation, effects);
        }
    }
}
