//! Gathers the counts that `ompdevice_counts` defines.

mod critical_path;
mod traffic;

use std::{collections::BTreeMap, path::Path};

use anyhow::Context as _;
use ompdevice_counts::{Contention, EventCounts, Launch, LineCounts};
use rustc_hash::FxHashMap;

pub use critical_path::{AtomicEffect, TeamCounters, select_longest_paths};
pub use traffic::AccessClass;

use super::{Kernel, LaunchGeometry};
use crate::{error::Result, gpu::Gpu, lanes::LaneMask, memory::MemoryKind, program::Cost};
use critical_path::{CriticalPath, LockHold, select_longer_path};
use traffic::SectorSet;

#[derive(Default)]
pub struct WarpCounters {
    pub counts: EventCounts,
    in_team: CriticalPath,
    in_grid: CriticalPath,
    lock_holds: Vec<LockHold>,
    /// `None` until the outstanding loads are counted as a round trip, and then whether it is cold.
    round_trip_is_cold: Option<bool>,
}

impl WarpCounters {
    #[inline]
    pub fn count_instruction(&mut self, cost: Cost, lanes: LaneMask) {
        let counts = &mut self.counts;
        match cost {
            Cost::Free => return,
            Cost::Plain => {}
            Cost::Double => counts.double_precision += 1,
            Cost::Division => counts.divisions += 1,
            Cost::SpecialFunction => counts.special_functions += 1,
        }
        counts.instructions += 1;
        counts.lane_instructions += lanes.len() as u64;
    }
}

#[derive(Default)]
pub struct LaunchCounters {
    launch: Launch,
    /// The memory kind, address and size of each lane in the current access.
    pub addresses: Vec<(MemoryKind, u64, u64)>,
    read: SectorSet,
    written: SectorSet,
    writes: FxHashMap<u64, EventCounts>,
    locks: FxHashMap<u64, EventCounts>,
    contention: FxHashMap<u64, Contention>,
    /// By the index into `Program::source_lines`.
    pub lines: BTreeMap<u32, LineCounts>,
}

impl LaunchCounters {
    pub fn retire_team<'a>(
        &mut self,
        warp_counters: impl Iterator<Item = &'a WarpCounters> + Clone,
        team: &TeamCounters,
    ) {
        let launch = &mut self.launch;

        warp_counters
            .clone()
            .for_each(|counters| launch.total += counters.counts);
        let [in_team, in_grid] =
            select_longest_paths(warp_counters.map(WarpCounters::get_critical_paths));
        launch.all_teams += in_team;
        launch.longest_team = select_longer_path(launch.longest_team, in_team);
        launch.critical_path = select_longer_path(launch.critical_path, in_grid);
        launch.busiest_shared_address = team
            .contention
            .values()
            .copied()
            .fold(launch.busiest_shared_address, Ord::max);
    }

    pub fn append_to(
        self,
        file: &Path,
        kernel: &Kernel,
        gpu: &Gpu,
        geometry: LaunchGeometry,
    ) -> Result {
        let launch = Launch {
            kernel: kernel.name.clone(),
            arch: gpu.name.clone(),
            grid: geometry.grid,
            block: geometry.block,
            warp_size: gpu.warp_size as u32,
            dynamic_shared_bytes: geometry.dynamic_shared_bytes,
            busiest_lock: self
                .locks
                .into_values()
                .fold(EventCounts::default(), select_longer_path),
            busiest_global_address: self.contention.into_values().max().unwrap_or_default(),
            distinct_sectors_read: self.read.len(),
            distinct_sectors_written: self.written.len(),
            lines: (self.lines.into_iter())
                .map(|(index, counts)| {
                    (kernel.program.source_lines[index as usize].clone(), counts)
                })
                .collect(),
            ..self.launch
        };
        Ok(ompdevice_counts::append_json_line(file, &launch)
            .with_context(|| format!("cannot write the counts to {}", file.display()))?)
    }
}
