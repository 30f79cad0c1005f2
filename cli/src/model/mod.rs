//! The cost model: a kernel's time, from the simulator's counts and the kernel's resource usage.
//!
//! It knows GPUs, and nothing of OpenMP or of any runtime. A kernel takes as long as its tightest
//! limit, plus the launch, plus the time by which its critical path exceeds an average team's.

mod machine;

use anyhow::{Context, Result};
use ompdevice_counts::{EventCounts, Launch};
use serde::Serialize;

pub use self::machine::Machine;
use self::machine::{ATOMICS_PER_CYCLE, INSTRUCTION_CYCLES, estimate::*};
use crate::Arch;
use crate::image::{Kernel, Occupancy};

const SECTOR_BYTES: f64 = 32.0;

/// The estimated cost of one launch, with the inputs of the estimate.
#[derive(Clone, Debug, Serialize)]
pub struct LaunchEstimate {
    pub kernel: Kernel,
    pub occupancy: Occupancy,
    /// The ratio of the full problem's team count to the simulated team count.
    #[serde(rename = "copies")]
    pub scale_factor: f64,
    pub counts: Launch,
    pub cost: Cost,
}

/// A launch's time and its terms, all in seconds.
#[derive(Clone, Debug, Serialize)]
pub struct Cost {
    pub seconds: f64,
    /// How long each resource alone would take, the tightest first.
    pub limits: Vec<(&'static str, f64)>,
    /// The time by which the slowest team, or the critical path across teams, exceeds the average.
    pub tail: f64,
}

impl Cost {
    /// Returns the name of the largest term of `seconds`.
    pub fn get_dominant_term(&self) -> &'static str {
        let terms = [
            ("launch", LAUNCH_SECONDS),
            ("tail", self.tail),
            self.limits[0],
        ];
        let largest = terms.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        largest.expect("there are three terms").0
    }
}

/// Estimates a launch of one of `kernels`, which are those for `arch`.
pub fn estimate_launch(
    kernels: &[Kernel],
    arch: &Arch,
    counts: Launch,
    scale_factor: f64,
) -> Result<LaunchEstimate> {
    let kernel = (kernels.iter().find(|kernel| kernel.name == counts.kernel))
        .with_context(|| format!("the executable has no kernel {}", counts.kernel))?;
    let mut resources = kernel.resources.clone();
    resources.shared_bytes += counts.dynamic_shared_bytes;
    let occupancy = Occupancy::compute(arch.get_model(), counts.block.iter().product(), &resources)
        .with_context(|| format!("the resource limits of {arch} are unknown"))?;
    let machine = Machine::from_arch(arch);
    Ok(LaunchEstimate {
        cost: estimate_cost(machine, &counts, occupancy.teams, scale_factor),
        kernel: kernel.clone(),
        occupancy,
        scale_factor,
        counts,
    })
}

/// Returns the seconds that `copy_count` copies between the host and the device take, of `bytes` in all.
pub fn estimate_copies(copy_count: u64, bytes: u64) -> f64 {
    copy_count as f64 * COPY_SECONDS + bytes as f64 / COPY_BYTES_PER_SECOND
}

/// Estimates the cost of a grid with `scale_factor` times the teams of `launch`, of which
/// `resident_teams` are resident on each SM or CU.
fn estimate_cost(
    machine: &Machine,
    launch: &Launch,
    resident_teams: u32,
    scale_factor: f64,
) -> Cost {
    let counted_teams: f64 = launch.grid.map(f64::from).iter().product();
    let teams = counted_teams * scale_factor;
    let multiprocessors = f64::from(machine.multiprocessor_count);
    let total = &launch.total;

    let sectors = launch.distinct_sectors_read + launch.distinct_sectors_written;
    let bytes = sectors as f64 * SECTOR_BYTES * scale_factor;
    let (cold_load_latency, bandwidth) = if bytes <= machine.cached_bytes {
        (machine.latency.l2, machine.cache_bandwidth)
    } else {
        (machine.latency.memory, machine.memory_bandwidth)
    };
    let estimate_serial = |counts| estimate_serial_cycles(machine, counts, cold_load_latency);
    let average_team = estimate_serial(&launch.all_teams) / counted_teams;
    let longest = estimate_serial(&launch.critical_path).max(estimate_serial(&launch.longest_team));
    let waves = (teams / (multiprocessors * f64::from(resident_teams))).ceil();

    let busiest_multiprocessor = (teams / multiprocessors).ceil() / counted_teams;
    let multiprocessor_limits = estimate_pipeline_cycles(machine, total, launch.warp_size.into());
    let multiprocessor_limits =
        multiprocessor_limits.map(|(name, cycles)| (name, cycles * busiest_multiprocessor));
    let atomics = (launch.busiest_global_address.lanes as f64)
        .max(total.global_atomic_lanes as f64 / ATOMICS_PER_CYCLE);
    let device_limits = [
        ("latency", waves * average_team),
        ("memory", bytes / bandwidth * machine.hertz),
        ("atomics", atomics * scale_factor),
        ("lock", estimate_serial(&launch.busiest_lock) * scale_factor),
        ("team starts", teams / TEAMS_STARTED_PER_CYCLE),
    ];

    let to_seconds = |(name, cycles): (_, f64)| (name, cycles / machine.hertz);
    let mut limits = Vec::from_iter(
        multiprocessor_limits
            .into_iter()
            .chain(device_limits)
            .map(to_seconds),
    );
    limits.sort_by(|a, b| b.1.total_cmp(&a.1));
    let tail = (longest - average_team).max(0.0) / machine.hertz;
    Cost {
        seconds: LAUNCH_SECONDS + limits[0].1 + tail,
        limits,
        tail,
    }
}

/// Returns the cycles that each pipeline of one SM or CU needs for `counts`.
fn estimate_pipeline_cycles(
    machine: &Machine,
    counts: &EventCounts,
    lanes: f64,
) -> [(&'static str, f64); 6] {
    let rate = &machine.rate;
    let special = (counts.special_functions + counts.divisions) as f64;
    // A shuffle goes through the 32 banks too.
    let passes = counts.shared_passes as f64
        + counts.shuffles as f64 * lanes / 32.0
        + counts.shared_atomic_passes as f64 * BANK_CONFLICT_CYCLES;
    let sectors =
        counts.global_sectors as f64 + counts.private_accesses as f64 * lanes * 4.0 / SECTOR_BYTES;
    [
        ("issue", count_instructions(counts) / rate.instructions),
        (
            "fp64",
            counts.double_precision as f64 / rate.double_precision,
        ),
        ("special", special / rate.special_functions),
        ("barriers", counts.barriers as f64 / rate.barriers),
        ("shared", passes),
        ("L1", sectors / rate.sectors),
    ]
}

fn count_instructions(counts: &EventCounts) -> f64 {
    counts.instructions as f64
        + counts.divisions as f64 * DIVISION_INSTRUCTIONS
        + counts.calls as f64 * CALL_INSTRUCTIONS
}

/// Returns the cycles for `counts` if each event depends on the previous one. `cold_load_latency`
/// applies to a load whose data the launch has not read yet.
fn estimate_serial_cycles(machine: &Machine, counts: &EventCounts, cold_load_latency: f64) -> f64 {
    let latency = &machine.latency;
    let warm_loads = (counts.global_round_trips).saturating_sub(counts.cold_round_trips);
    let l2_loads = warm_loads.min(counts.global_atomic_loads);
    let conflicts = counts.shared_passes.saturating_sub(counts.shared_accesses);
    let events = [
        (counts.double_precision, DOUBLE_PRECISION_CYCLES),
        (counts.special_functions, SPECIAL_FUNCTION_CYCLES),
        (counts.barriers, BARRIER_CYCLES),
        (counts.sleeps, SLEEP_CYCLES),
        (counts.shuffles, latency.shared * EXPOSED_LATENCY),
        (counts.shared_accesses, latency.shared * EXPOSED_LATENCY),
        (
            conflicts + counts.shared_atomic_passes,
            BANK_CONFLICT_CYCLES,
        ),
        (counts.shared_atomics + counts.team_fences, latency.shared),
        (counts.private_accesses, latency.l1 * EXPOSED_LATENCY),
        (warm_loads - l2_loads, latency.l1),
        (l2_loads + counts.global_atomics, latency.l2),
        (counts.global_atomic_lanes, 1.0),
        (counts.cold_round_trips, cold_load_latency),
        (counts.device_fences, latency.l2 * DEVICE_FENCE_TRIPS),
        (counts.host_accesses, HOST_ACCESS_CYCLES),
    ];
    let waits = events.iter().map(|&(count, cycles)| count as f64 * cycles);
    count_instructions(counts) * INSTRUCTION_CYCLES + waits.sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::machine::{H100, MI210};
    use super::*;

    /// `teams` teams of four warps, whose threads each read two doubles and write one, 80 times.
    fn create_streaming_launch(teams: u32) -> Launch {
        let count_events = |warps: u64| EventCounts {
            instructions: warps * 80 * 12,
            global_round_trips: warps * 80,
            cold_round_trips: warps * 80,
            global_sectors: warps * 80 * 24,
            ..EventCounts::default()
        };
        let warps = 4 * u64::from(teams);
        Launch {
            grid: [teams, 1, 1],
            block: [128, 1, 1],
            warp_size: 32,
            total: count_events(warps),
            all_teams: count_events(teams.into()),
            longest_team: count_events(1),
            critical_path: count_events(1),
            distinct_sectors_read: warps * 80 * 16,
            distinct_sectors_written: warps * 80 * 8,
            ..Launch::default()
        }
    }

    #[test]
    fn streaming_is_memory_bound_only_at_high_occupancy() {
        for machine in [&H100, &MI210] {
            let full = estimate_cost(machine, &create_streaming_launch(3200), 16, 1.0);
            let at_limit = 3200.0 * 128.0 * 80.0 * 24.0 / machine.memory_bandwidth;
            assert_eq!(full.limits[0].0, "memory");
            assert!((1.0..1.02).contains(&(full.seconds / at_limit)));
            let low_occupancy = estimate_cost(machine, &create_streaming_launch(3200), 1, 1.0);
            assert_eq!(low_occupancy.limits[0].0, "latency");
            assert!(low_occupancy.seconds > 1.5 * at_limit);
        }
    }

    #[test]
    fn scaled_sample_costs_the_same_as_full_grid() {
        for resident in [1, 5, 16] {
            let full = estimate_cost(&H100, &create_streaming_launch(3200), resident, 1.0).seconds;
            let sample =
                estimate_cost(&H100, &create_streaming_launch(32), resident, 100.0).seconds;
            assert!((sample / full - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn serial_work_does_not_scale_with_multiprocessors() {
        let serial = EventCounts {
            global_atomics: 10_000,
            ..EventCounts::default()
        };
        let expected = 10_000.0 * H100.latency.l2 / H100.hertz;
        let locked = Launch {
            busiest_lock: serial,
            ..create_streaming_launch(3200)
        };
        assert_eq!(
            estimate_cost(&H100, &locked, 16, 1.0).limits[0],
            ("lock", expected)
        );

        let mut contended = create_streaming_launch(3200);
        contended.busiest_global_address.lanes = 1_980_000;
        let limit = estimate_cost(&H100, &contended, 16, 1.0).limits[0];
        assert_eq!(limit, ("atomics", 1e-3));

        let mut imbalanced = create_streaming_launch(3200);
        imbalanced.critical_path += serial;
        let tail = estimate_cost(&H100, &imbalanced, 16, 1.0).tail;
        assert!((tail / expected - 1.0).abs() < 1e-9);
    }
}
