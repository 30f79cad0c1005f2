//! What the host library tells `ompdevice profile`: one JSON line for each directive that has run.

use serde::{Deserialize, Serialize};

/// The environment variable that turns recording on, and names the file to append to.
pub const OUTPUT_VARIABLE: &str = "OMPDEVICE_PROFILE_OUTPUT";

/// One execution of a directive. Times are in seconds, and each `start` is from [`read_clock`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub process: u32,
    pub thread: u32,
    pub site: Site,
    /// The time before this directive in which no thread of the process was in one.
    pub host_seconds: f64,
    /// The time in the directive, without the recording itself.
    pub seconds: f64,
    pub launch: Option<Launch>,
    pub transfers: Vec<Transfer>,
}

/// Identifies a directive in the program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub directive: Directive,
    /// The compiler's `;file;function;line;column;;`, which is unknown without debug information.
    pub location: String,
    /// The path of the executable or the shared library that contains the directive.
    pub object: String,
    /// The call's return address, as an offset from the load address of `object`.
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Directive {
    Target {
        kernel: String,
    },
    EnterData,
    ExitData,
    Update,
    /// A copy outside any directive, as by `omp_target_memcpy`.
    Routine,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// A name such as `sm_90` or `gfx90a`.
    pub gpu: String,
    pub multiprocessor_count: u32,
    pub geometry: Geometry,
    pub start: f64,
    pub seconds: f64,
}

/// A launch's size in the hardware's terms.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Geometry {
    pub block_count: u64,
    pub block_size: u32,
}

/// The copies that a directive made for one of its maps, in one direction.
#[derive(Debug, Serialize, Deserialize)]
pub struct Transfer {
    /// `None` for copies that belong to no map, such as those of `firstprivate` arrays and mappers.
    pub map: Option<Map>,
    pub direction: Direction,
    pub copy_count: u64,
    pub bytes: u64,
    /// Whether this copied to the device the content that the range had at its previous transfer.
    pub is_redundant: bool,
    pub start: f64,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Map {
    /// The index in the compiler's list of maps. A structure's members have that of the structure.
    pub index: usize,
    /// The compiler's string with the variable's name and declaration, or empty.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    ToDevice,
    FromDevice,
}

/// Returns `CLOCK_MONOTONIC` in seconds, which all processes share.
pub fn read_clock() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the result is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
