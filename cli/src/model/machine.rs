//! The parameters of the modelled GPUs. docs/benchmark.md gives the source of each.
//!
//! These parameters change only to agree with a measurement on a GPU.

use crate::{Arch, Vendor};

pub struct Machine {
    pub hertz: f64,
    /// The number of SMs or CUs.
    pub multiprocessor_count: u32,
    /// The throughput of one SM or CU per cycle.
    pub rate: Rate,
    pub latency: Latency,
    /// Data up to this size is still in L2 from the previous repetition.
    pub cached_bytes: f64,
    /// Both bandwidths are in bytes per second.
    pub cache_bandwidth: f64,
    pub memory_bandwidth: f64,
}

/// In warp instructions, except for `sectors`.
pub struct Rate {
    pub instructions: f64,
    pub double_precision: f64,
    pub special_functions: f64,
    pub barriers: f64,
    /// The 32-byte sectors that L1 serves.
    pub sectors: f64,
}

/// The latency of one dependent load, in cycles.
pub struct Latency {
    pub shared: f64,
    pub l1: f64,
    pub l2: f64,
    pub memory: f64,
}

const MIB: f64 = 1024.0 * 1024.0;
const GIB: f64 = 1024.0 * MIB;

/// An H100 SXM.
pub const H100: Machine = Machine {
    hertz: 1.98e9,
    multiprocessor_count: 132,
    rate: Rate {
        instructions: 4.0,
        double_precision: 2.0,
        special_functions: 0.5,
        barriers: 0.5,
        sectors: 4.0,
    },
    latency: Latency {
        shared: 30.0,
        l1: 38.0,
        l2: 219.0,
        memory: 834.0,
    },
    // One of the two partitions, since data that all SMs read is cached in both.
    cached_bytes: 25.0 * MIB,
    cache_bandwidth: 4529.0 * GIB,
    memory_bandwidth: 0.9 * 3.35e12,
};

pub const MI210: Machine = Machine {
    hertz: 1.7e9,
    multiprocessor_count: 104,
    rate: Rate {
        instructions: 1.0,
        double_precision: 1.0,
        special_functions: 0.25,
        barriers: 1.0,
        sectors: 2.0,
    },
    latency: Latency {
        shared: 50.0,
        l1: 124.0,
        l2: 302.0,
        memory: 741.0,
    },
    cached_bytes: 8.0 * MIB,
    cache_bandwidth: 4014.0 * GIB,
    memory_bandwidth: 0.8 * 1.638e12,
};

impl Machine {
    pub fn from_arch(arch: &Arch) -> &'static Self {
        match arch.get_vendor() {
            Vendor::Nvidia => &H100,
            Vendor::Amd => &MI210,
        }
    }
}

/// Cycles from an arithmetic instruction to the next that needs its result.
pub const INSTRUCTION_CYCLES: f64 = 4.0;
/// Lanes' atomics that L2 completes in a cycle, on different addresses. On one address it is one.
pub const ATOMICS_PER_CYCLE: f64 = 64.0;

/// Parameters that neither vendor publishes, assumed to be the same for both.
pub mod estimate {
    /// From the start to the end of an empty kernel.
    pub const LAUNCH_SECONDS: f64 = 2e-6;
    /// A copy of pageable memory between the host and the device: its latency, and its rate.
    pub const COPY_SECONDS: f64 = 10e-6;
    pub const COPY_BYTES_PER_SECOND: f64 = 12e9;
    pub const TEAMS_STARTED_PER_CYCLE: f64 = 1.0;
    /// A division or a square root, and a call with its return, in instructions.
    pub const DIVISION_INSTRUCTIONS: f64 = 20.0;
    pub const CALL_INSTRUCTIONS: f64 = 6.0;
    /// The rest are in cycles, beyond those of any instruction.
    pub const DOUBLE_PRECISION_CYCLES: f64 = 4.0;
    pub const SPECIAL_FUNCTION_CYCLES: f64 = 16.0;
    pub const BARRIER_CYCLES: f64 = 25.0;
    pub const BANK_CONFLICT_CYCLES: f64 = 2.0;
    pub const SLEEP_CYCLES: f64 = 200.0;
    pub const HOST_ACCESS_CYCLES: f64 = 2000.0;
    /// A fence of device scope, in trips to L2.
    pub const DEVICE_FENCE_TRIPS: f64 = 2.0;
    /// The share of its latency that a shuffle or a shared or private access adds to the critical
    /// path. The others are stores, or overlap a neighbour.
    pub const EXPOSED_LATENCY: f64 = 0.5;
}
