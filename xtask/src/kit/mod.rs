//! The hardware kit: the tests and benchmarks, prebuilt for a machine that has only a GPU driver.

mod archive;
mod pack;
mod report;
mod run;
mod stubs;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use pack::Pack;
pub use run::run_if_packed;

use crate::bench::compile::{Executable, ProgramResult};
use crate::bench::{PerRuntime, Runtime};
use crate::programs::Expectation;

const MANIFEST_FILE: &str = "kit.json";
/// The kit's entry point, which is a copy of this executable.
const RUNNER_FILE: &str = "run";
const HOST_LIBRARY_DIRECTORY: &str = "lib";
const TIMER_DIRECTORY: &str = "timer";
const CUDA_SOURCE_FILE: &str = "cuda/reference.cu";
const ALL_PARTS: &str = "tests,bench,llvm-tests";

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Part {
    /// The tests, with our runtime
    Tests,
    /// The benchmarks, with both runtimes
    Bench,
    /// The tests, with LLVM's runtime
    LlvmTests,
}

/// The contents of a kit. Paths are relative to its root.
#[derive(Serialize, Deserialize)]
struct Manifest {
    arch: String,
    tests: Vec<PackedTest>,
    /// Indexed by benchmark name.
    benchmarks: BTreeMap<String, PerRuntime<ProgramResult<Executable>>>,
}

/// One build of a test program, with the directives that apply at run time.
#[derive(Serialize, Deserialize)]
struct PackedTest {
    name: String,
    runtime: Runtime,
    /// The optimisation level, as it follows `-O`.
    level: String,
    env: Vec<(String, String)>,
    expectation: Expectation,
    /// The reason in `llvm-fails:`, if `runtime` is LLVM's.
    known_failure: Option<String>,
    executable: ProgramResult<PathBuf>,
}
