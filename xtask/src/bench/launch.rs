//! Runs a benchmark program, on a GPU or on the simulator.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use ompdevice::model::Machine;
use ompdevice::process;

use super::compile::{ProgramResult, find_error_line};
use super::suite::{Case, SizeClass};

/// The default timeouts of one run of a program.
pub const GPU_TIMEOUT: Duration = Duration::from_secs(20);
pub const SIMULATOR_TIMEOUT: Duration = Duration::from_secs(900);

/// The portion of a problem that is run.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Coverage {
    Full,
    /// One multiprocessor's share of the problem, on a simulated GPU that has only one.
    Sample,
}

impl Coverage {
    /// Returns the portion of `case` that the simulator runs in about a second.
    pub fn choose_for_simulator(case: &Case) -> Self {
        match case.size_class {
            SizeClass::Small => Self::Full,
            SizeClass::Large => Self::Sample,
        }
    }

    /// Returns the ratio of the full problem's size to this portion's.
    pub fn get_scale_factor(self, case: &Case) -> u32 {
        match self {
            Self::Full => 1,
            Self::Sample => Machine::from_arch(&case.build.arch).multiprocessor_count,
        }
    }
}

/// LLVM's runtime allocates from the CUDA driver's heap, whose default size is too small.
pub fn enlarge_driver_heap(command: &mut Command) {
    command.env("LIBOMPTARGET_HEAP_SIZE", (1 << 30).to_string());
}

/// Runs `case` with `command`, which names the executable, and returns its output.
pub fn run_benchmark(
    mut command: Command,
    case: &Case,
    coverage: Coverage,
    repetition_count: u32,
    timeout: Duration,
) -> Result<ProgramResult<String>> {
    let scale_factor = coverage.get_scale_factor(case);
    let size = case.size / scale_factor;
    command.args([
        case.function,
        &size.to_string(),
        &repetition_count.to_string(),
    ]);
    let multiprocessor_count = Machine::from_arch(&case.build.arch).multiprocessor_count;
    command.env(
        "OMPDEVICE_SIM_MULTIPROCESSORS",
        (multiprocessor_count / scale_factor).to_string(),
    );
    let run = process::run_with_seekable_output(&command, timeout)?;
    Ok(match run.status {
        None => Err(format!("times out after {} s", timeout.as_secs())),
        Some(status) if status.success() => Ok(run.output),
        Some(_) => Err(format!("fails: {}", find_error_line(&run.output))),
    })
}
