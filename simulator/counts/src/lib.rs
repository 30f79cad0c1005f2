//! The event counts of one kernel launch: one JSON line of `OMPDEVICE_SIM_COUNTS`.
//!
//! This crate is separate from the simulator so that its users need not link LLVM.
//!
//! Polling is not counted. When a warp polls the same address again with no side effect in between,
//! that iteration is subtracted from every count, so a wait costs one poll under any schedule. The
//! waiting time appears in the critical paths instead.

use std::{fs::File, io, io::Write, path::Path};

use serde::{Deserialize, Serialize};

/// One kernel launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    pub arch: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub warp_size: u32,
    pub dynamic_shared_bytes: u32,
    /// The sum over all warps.
    pub total: EventCounts,
    /// The longest critical path of any one team. A path follows a warp, and crosses to another
    /// warp through barriers and through atomic writes (including locks) by the same team.
    pub longest_team: EventCounts,
    /// The sum of every team's critical path.
    pub all_teams: EventCounts,
    /// The critical path if all teams started simultaneously. It crosses between teams at most
    /// once, where an atomic load reads another team's write to an address that is not a lock.
    #[serde(rename = "longest_chain")]
    pub critical_path: EventCounts,
    /// The events in all critical sections of the most contended lock in global memory.
    ///
    /// A critical section lasts from an atomic read until the warp overwrites the address (a ticket
    /// lock, a compare-and-swap loop), or from an atomic update until it restores the old value.
    pub busiest_lock: EventCounts,
    /// The read-modify-writes on the most contended address in global memory.
    pub busiest_global_address: Contention,
    /// The read-modify-writes on the most contended address in any one team's shared memory.
    pub busiest_shared_address: Contention,
    /// Distinct 32-byte sectors of global memory read: a lower bound on DRAM traffic.
    pub distinct_sectors_read: u64,
    /// Distinct 32-byte sectors of global memory written.
    pub distinct_sectors_written: u64,
    /// The source lines that have any [`LineCounts`]. Each is a list of `FILE:LINE:COLUMN`, from the
    /// instruction's own to that of the outermost inlined call, and empty without debug information.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<(Vec<String>, LineCounts)>,
}

/// The costly accesses of one source line, polling included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCounts {
    /// The `global_sectors` of the loads and stores by at least eight lanes that touch at least 3.5
    /// times the sectors that consecutive addresses would.
    pub uncoalesced_sectors: u64,
    /// The sectors that those would touch at consecutive addresses.
    pub required_sectors: u64,
    pub global_atomic_lanes: u64,
}

impl std::ops::AddAssign for LineCounts {
    fn add_assign(&mut self, other: LineCounts) {
        self.uncoalesced_sectors += other.uncoalesced_sectors;
        self.required_sectors += other.required_sectors;
        self.global_atomic_lanes += other.global_atomic_lanes;
    }
}

/// Appends `value` to a file or a named pipe, which other threads and processes may append to too.
pub fn append_json_line(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(value)? + "\n";
    // Opened only for writing, a pipe whose reader has exited would block.
    let mut file = (File::options().create(true).read(true).append(true)).open(path)?;
    // A long write to a pipe is not atomic. A file system without locks has atomic appends.
    let _ = file.lock();
    let result = file.write_all(line.as_bytes());
    // A child that has been forked meanwhile would otherwise keep the lock.
    let _ = file.unlock();
    result
}

/// Atomic read-modify-writes on one address, excluding failed attempts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Contention {
    /// One for each lane.
    pub lanes: u64,
    /// One for each warp instruction.
    pub instructions: u64,
}

macro_rules! define_event_counts {
    ($($(#[$doc:meta])* $field:ident: $cycles:literal,)*) => {
        /// Event counts. An event counts once per warp unless its field is documented otherwise.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct EventCounts {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl EventCounts {
            /// Returns a nominal latency in cycles, used only to compare two paths.
            pub fn estimate_cycles(&self) -> u64 {
                0 $(+ self.$field * $cycles)*
            }
        }

        impl std::ops::AddAssign for EventCounts {
            fn add_assign(&mut self, other: EventCounts) {
                $(self.$field += other.$field;)*
            }
        }

        impl std::ops::Sub for EventCounts {
            type Output = EventCounts;

            fn sub(self, other: EventCounts) -> EventCounts {
                EventCounts { $($field: self.$field.saturating_sub(other.$field),)* }
            }
        }
    };
}

define_event_counts! {
    /// IR instructions, including all categories below. Excludes those that need no machine
    /// instruction (phis, truncations, bit casts, constant offsets, unconditional branches).
    instructions: 4,
    /// `instructions`, once for each active lane.
    lane_instructions: 0,
    /// Double-precision arithmetic.
    double_precision: 4,
    /// Divisions and remainders by a variable, and square roots: each is a subroutine on a GPU.
    divisions: 100,
    /// Special-function instructions, such as approximate reciprocals and exponentials.
    special_functions: 16,
    /// Calls of functions in the image.
    calls: 20,
    /// Arrivals at a team barrier.
    barriers: 30,
    /// Shuffles, votes, matches, warp reductions and warp barriers.
    shuffles: 20,
    /// Fences of team scope, and ordered atomics of that scope.
    team_fences: 20,
    /// Fences of device or system scope, and ordered atomics of those scopes.
    device_fences: 500,
    /// Sleeps outside polling loops.
    sleeps: 0,
    /// Loads from global memory, atomic ones included.
    global_loads: 0,
    /// Stalls on `global_loads`. Consecutive independent loads share one round trip.
    global_round_trips: 40,
    /// Those of `global_round_trips` that wait for a sector which the launch has not read before.
    cold_round_trips: 500,
    /// The atomic and volatile `global_loads`, which cannot be served by L1.
    global_atomic_loads: 200,
    /// Stores to global memory, atomic ones included.
    global_stores: 0,
    /// The 32-byte sectors accessed, summed over `global_loads` and `global_stores`.
    global_sectors: 0,
    /// Loads of kernel arguments and from the constant address space.
    constant_loads: 0,
    /// Loads and stores in shared memory.
    shared_accesses: 20,
    /// The bank-conflict passes of `shared_accesses`, over 32 banks of 4 bytes.
    shared_passes: 2,
    /// Loads and stores in private memory, once for each 4 bytes of width.
    private_accesses: 20,
    /// Atomic read-modify-writes in global memory.
    global_atomics: 500,
    /// `global_atomics`, once for each active lane.
    global_atomic_lanes: 0,
    /// Atomic read-modify-writes in shared memory.
    shared_atomics: 40,
    /// The maximum lane count on one address, summed over `shared_atomics`: such lanes serialize.
    shared_atomic_passes: 4,
    /// Accesses to the host's memory, of any kind.
    host_accesses: 1000,
    /// Calls of the driver's `malloc` and `free`, once for each lane.
    driver_heap_calls: 0,
    /// Calls of the driver's `vprintf`, once for each lane.
    driver_print_calls: 0,
}
