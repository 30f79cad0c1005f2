//! The result of a profiled run. Serialized, it is the output of `--json`, which docs/profiling.md
//! describes.

use std::path::PathBuf;
use std::{env, fmt};

use ompdevice_counts::EventCounts;
use ompdevice_records::Direction;
use serde::Serialize;

use super::timeline::Timeline;
use crate::image::Kernel;
use crate::model::LaunchEstimate;

#[derive(Serialize)]
pub struct Profile {
    pub command: String,
    pub source: Source,
    /// `None` if no kernel has run on a GPU.
    pub arch: Option<String>,
    pub totals: Totals,
    /// All three lists are sorted, costliest first.
    pub kernels: Vec<KernelProfile>,
    pub transfers: Vec<TransferProfile>,
    pub findings: Vec<Finding>,
    /// What the profile lacks, and why.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub timeline: Timeline,
}

/// Where the times come from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Gpu,
    Simulator,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub kernel_seconds: f64,
    pub transfer_seconds: f64,
    /// The rest of the time in directives. Only a GPU gives it.
    pub runtime_seconds: Option<f64>,
    /// Between the first directive and the last, the time in which no thread was in one.
    pub host_seconds: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub file: Option<PathBuf>,
    pub line: Option<u32>,
    pub function: Option<String>,
}

/// The size, the occupancy and the limit are those of the kernel's costliest launch.
#[derive(Serialize)]
pub struct KernelProfile {
    #[serde(flatten)]
    pub location: Location,
    pub name: String,
    pub launches: u64,
    pub seconds: f64,
    pub teams: u64,
    pub threads: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    pub occupancy_percent: Option<u32>,
    /// The cost model's tightest limit.
    pub limit: Option<&'static str>,
    /// The simulator's counts, summed over all launches.
    pub counts: Option<EventCounts>,
    #[serde(skip)]
    pub image: Kernel,
    #[serde(skip)]
    pub multiprocessor_count: u32,
    #[serde(skip)]
    pub max_launch_seconds: f64,
    #[serde(skip)]
    pub estimate: Option<LaunchEstimate>,
}

#[derive(Clone, Serialize)]
pub struct TransferProfile {
    #[serde(flatten)]
    pub location: Location,
    pub directive: &'static str,
    pub variable: String,
    pub direction: Direction,
    pub copies: u64,
    pub bytes: u64,
    pub seconds: f64,
    /// The copies to the device of content that had not changed on the host since its last transfer.
    pub redundant_copies: u64,
    pub redundant_bytes: u64,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: &'static str,
    #[serde(flatten)]
    pub location: Location,
    /// The time of the kernel or the transfers that it concerns.
    pub seconds: f64,
    pub message: String,
    pub fix: String,
    /// Whether the location is the directive's only because the code has no line numbers.
    #[serde(skip)]
    pub needs_debug_information: bool,
}

impl Profile {
    /// Returns a sentence that names the source of the times.
    pub fn describe_source(&self) -> String {
        let arch = (self.arch.as_ref()).map_or(String::new(), |arch| format!(" ({arch})"));
        match self.source {
            Source::Gpu => format!("Ran on the GPU{arch}. All times are measured."),
            Source::Simulator => format!(
                "Ran on the simulator{arch}. The times of kernels and transfers are modelled, not measured."
            ),
        }
    }
}

impl Totals {
    pub fn list_parts(&self) -> Vec<(&'static str, f64)> {
        let runtime = (self.runtime_seconds).map(|seconds| ("runtime overhead", seconds));
        [
            ("kernels", self.kernel_seconds),
            ("transfers", self.transfer_seconds),
        ]
        .into_iter()
        .chain(runtime)
        .chain([("host code between directives", self.host_seconds)])
        .collect()
    }
}

impl TransferProfile {
    pub fn describe_direction(&self) -> &'static str {
        match self.direction {
            Direction::ToDevice => "to device",
            Direction::FromDevice => "from device",
        }
    }
}

/// The short form: a file outside the working directory has only its name.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let directory = env::current_dir().unwrap_or_default();
        let file = self.file.as_ref().and_then(|file| {
            let relative = file.strip_prefix(directory).ok();
            Some(relative.or(file.file_name().map(AsRef::as_ref))?.display())
        });
        let position = match (file, self.line) {
            (Some(file), Some(line)) => Some(format!("{file}:{line}")),
            (Some(file), None) => Some(file.to_string()),
            (None, line) => line.map(|line| format!("line {line}")),
        };
        match (position, &self.function) {
            (Some(position), Some(function)) => write!(f, "{position} in {function}"),
            (Some(position), None) => write!(f, "{position}"),
            (None, Some(function)) => write!(f, "in {function}"),
            (None, None) => write!(f, "unknown"),
        }
    }
}
