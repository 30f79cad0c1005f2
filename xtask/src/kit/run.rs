//! The kit's entry point.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Result, ensure};
use clap::Parser;
use itertools::Itertools;
use ompdevice::{Arch, Device, Dist, Simulator, Vendor, process};

use super::report::{Report, RunStatus, TestResult};
use super::{
    CUDA_SOURCE_FILE, HOST_LIBRARY_DIRECTORY, MANIFEST_FILE, Manifest, PackedTest, Part,
    TIMER_DIRECTORY,
};
use crate::bench::compile::{Executable, ProgramResult};
use crate::bench::gpu_timer::{DEFAULT_ROUND_COUNT, GpuTimer, clamp_timeout};
use crate::bench::launch::{GPU_TIMEOUT, SIMULATOR_TIMEOUT};
use crate::bench::result::Source;
use crate::bench::suite::{self, Case};
use crate::bench::{self, BenchmarkPair, Runtime, cuda};
use crate::programs::matches_filters;

/// Run ompdevice's tests and benchmarks on this machine's GPU
#[derive(Parser)]
#[command(
    name = "ompdevice-kit",
    version,
    after_help = "\
The report is rewritten after each result. The exit status is 1 if our runtime failed, and
otherwise 3 if the time limit prevented some of its runs.

Examples:
  ompdevice-kit/run --parts tests --time-limit 60 heap/
  ompdevice-kit/run --parts bench --rounds 1 --time-limit 200 app/ /large/"
)]
struct Options {
    /// Run only the tests and benchmarks whose name contains one of these
    filter: Vec<String>,
    /// The parts to run, in order
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = super::ALL_PARTS
    )]
    parts: Vec<Part>,
    /// How many times to start each benchmark, if the time limit allows
    #[arg(long, value_name = "N", default_value_t = DEFAULT_ROUND_COUNT)]
    rounds: NonZeroUsize,
    /// The limit on the total time, which the parts share [default: 460; with --sim, none]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<NonZeroU32>,
    /// The timeout of each process [default: 60 for a test, 20 for a benchmark; with --sim, 900]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    /// How many tests to run at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// Do not compile or time the CUDA versions of the benchmarks
    #[arg(long)]
    no_cuda: bool,
    /// Write the report to this file, after renaming an earlier one to FILE.1, FILE.2 and so on
    #[arg(long, value_name = "FILE", default_value = "report.json")]
    json: PathBuf,
    /// Do a dry run on the simulator, with smaller problems and one round
    #[arg(long)]
    sim: bool,
}

impl Part {
    /// Returns the part's relative share of the time limit.
    fn get_weight(self) -> u32 {
        match self {
            Self::Tests => 10,
            Self::Bench => 27,
            Self::LlvmTests => 7,
        }
    }
}

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(460);
/// Some tests start more than a dozen processes, each of which initializes the driver.
const GPU_TEST_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_CHARS: usize = 4000;

/// Runs the kit if this executable is a kit's entry point, and otherwise returns `None`.
pub fn run_if_packed() -> Option<Result<ExitCode>> {
    let root = env::current_exe().ok()?.parent()?.to_owned();
    let manifest = fs::read(root.join(MANIFEST_FILE)).ok()?;
    Some(Kit::new(root, &manifest, Options::parse()).and_then(|kit| kit.run()))
}

struct Kit {
    root: PathBuf,
    arch: Arch,
    /// Only the selected tests and benchmarks.
    manifest: Manifest,
    options: Options,
    device: Device,
    test_timeout: Duration,
    benchmark_timeout: Duration,
    deadline: Option<Instant>,
}

impl Kit {
    fn new(root: PathBuf, manifest_json: &[u8], options: Options) -> Result<Self> {
        let mut manifest: Manifest = serde_json::from_slice(manifest_json)?;
        manifest
            .tests
            .retain(|test| matches_filters(&test.name, &options.filter));
        manifest
            .benchmarks
            .retain(|name, _| matches_filters(name, &options.filter));
        let arch = manifest.arch.parse()?;
        let (device, default_timeouts, default_time_limit) = match options.sim {
            true => (
                Device::Simulator(Simulator::new(&arch)),
                [SIMULATOR_TIMEOUT; 2],
                None,
            ),
            false => (
                Device::Gpu,
                [GPU_TEST_TIMEOUT, GPU_TIMEOUT],
                Some(DEFAULT_TIME_LIMIT),
            ),
        };
        let to_duration = |seconds: NonZeroU32| Duration::from_secs(seconds.get().into());
        let time_limit = options.time_limit.map(to_duration).or(default_time_limit);
        let [test_timeout, benchmark_timeout] =
            default_timeouts.map(|default| options.timeout.map_or(default, to_duration));
        Ok(Self {
            test_timeout,
            benchmark_timeout,
            deadline: time_limit.map(|time_limit| Instant::now() + time_limit),
            root,
            arch,
            manifest,
            options,
            device,
        })
    }

    fn run(&self) -> Result<ExitCode> {
        let parts = self.options.parts.iter().copied().unique();
        let parts = parts.filter(|&part| !self.is_empty(part)).collect_vec();
        ensure!(
            !parts.is_empty(),
            "no test or benchmark of this kit matches the filters and --parts"
        );
        let device_name = self.query_device_name()?;
        let mut report = Report::create(self.options.json.clone(), self.arch.clone(), device_name)?;
        let _keep_alive = matches!(self.device, Device::Gpu).then(DriverKeepAlive::start);
        let temporary_directory = tempfile::tempdir()?;
        let mut cases = suite::list_cases(&self.arch);
        cases.retain(|case| {
            parts.contains(&Part::Bench) && self.manifest.benchmarks.contains_key(&case.get_name())
        });

        thread::scope(|scope| {
            // nvcc runs in the background, during the parts before the benchmarks.
            let mut cuda_build =
                Some(scope.spawn(|| self.build_cuda(&cases, temporary_directory.path())));
            for (index, part) in parts.iter().enumerate() {
                let deadline = self.allocate_time(&parts[index..]);
                match part {
                    Part::Tests => self.run_tests(Runtime::Ours, deadline, &mut report)?,
                    Part::LlvmTests => self.run_tests(Runtime::Llvm, deadline, &mut report)?,
                    Part::Bench => {
                        let build = cuda_build.take().expect("the parts are unique");
                        let cuda_reference = build.join().expect("compiling does not panic");
                        self.run_benchmarks(&cases, cuda_reference, deadline, &mut report)?;
                    }
                }
            }
            report.print_summary()
        })
    }

    fn is_empty(&self, part: Part) -> bool {
        match part {
            Part::Tests => self.list_tests(Runtime::Ours).is_empty(),
            Part::Bench => self.manifest.benchmarks.is_empty(),
            Part::LlvmTests => self.list_tests(Runtime::Llvm).is_empty(),
        }
    }

    fn list_tests(&self, runtime: Runtime) -> Vec<&PackedTest> {
        Vec::from_iter(
            self.manifest
                .tests
                .iter()
                .filter(|test| test.runtime == runtime),
        )
    }

    /// Returns the deadline of `remaining_parts[0]`. Unused time goes to the later parts.
    fn allocate_time(&self, remaining_parts: &[Part]) -> Option<Instant> {
        let now = Instant::now();
        let remaining_time = self.deadline?.saturating_duration_since(now);
        let total_weight: u32 = remaining_parts.iter().map(|part| part.get_weight()).sum();
        Some(now + remaining_time * remaining_parts[0].get_weight() / total_weight)
    }

    fn query_device_name(&self) -> Result<String> {
        if self.options.sim {
            return Ok(self.device.to_string());
        }
        let mut query = Command::new("nvidia-smi");
        query.args(["--query-gpu=name,driver_version", "--format=csv,noheader"]);
        let (name, device_node) = match self.arch.get_vendor() {
            Vendor::Nvidia => (process::capture_stdout(&mut query).ok(), "/dev/nvidiactl"),
            Vendor::Amd => (None, "/dev/kfd"),
        };
        ensure!(
            name.is_some() || Path::new(device_node).exists(),
            "this machine has no {device_node}, so no GPU for this {} kit: load the driver, or pass --sim",
            self.arch
        );
        Ok(name.map_or(self.device.to_string(), |name| name.trim().to_owned()))
    }

    fn create_command(&self, executable: &Path) -> Result<Command> {
        let dist = Dist::new(&self.root);
        let mut command = self
            .device
            .create_command(&dist, self.root.join(executable))?;
        cuda::prepend_library_path(&mut command, &self.root.join(HOST_LIBRARY_DIRECTORY))?;
        Ok(command)
    }

    fn run_tests(
        &self,
        runtime: Runtime,
        deadline: Option<Instant>,
        report: &mut Report,
    ) -> Result<()> {
        let report = Mutex::new(report);
        let run_and_record = |test: &&PackedTest| {
            let start = Instant::now();
            let (status, output) = self.run_test(test, deadline)?;
            let result = TestResult {
                name: test.name.clone(),
                runtime,
                level: test.level.clone(),
                status,
                seconds: start.elapsed().as_secs_f64(),
                known_failure: test.known_failure.clone(),
                output: output.chars().take(MAX_OUTPUT_CHARS).collect(),
            };
            report
                .lock()
                .expect("saving does not panic")
                .add_test(result)
        };
        let description = format!("running tests with runtime `{}`", runtime.get_name());
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.options.jobs.get())
            .build()?;
        pool.install(|| {
            bench::map_in_parallel(&description, &self.list_tests(runtime), run_and_record)
        })?;
        Ok(())
    }

    /// Runs `test` unless `part_deadline` has passed. Once started, it may run past that deadline,
    /// so that a hang is reported as one.
    fn run_test(
        &self,
        test: &PackedTest,
        part_deadline: Option<Instant>,
    ) -> Result<(RunStatus, String)> {
        let executable = match &test.executable {
            Ok(executable) => executable,
            Err(error) => return Ok((RunStatus::BuildFailure, error.clone())),
        };
        let timeout = clamp_timeout(self.test_timeout, part_deadline)
            .and(clamp_timeout(self.test_timeout, self.deadline));
        let Some(timeout) = timeout else {
            return Ok((RunStatus::NotRun, String::new()));
        };
        let working_directory = tempfile::tempdir()?;
        let mut command = self.create_command(executable)?;
        command
            .envs(test.env.clone())
            .current_dir(&working_directory);
        let run = process::run_with_seekable_output(&command, timeout)?;
        Ok(
            match (test.expectation.describe_mismatch(&run), run.status) {
                (None, _) => (RunStatus::Pass, run.output),
                (Some(_), None) if timeout < self.test_timeout => (
                    RunStatus::NotRun,
                    format!("killed at the time limit\n{}", run.output),
                ),
                (Some(_), None) => (RunStatus::Timeout, run.output),
                (Some(mismatch), Some(_)) => {
                    (RunStatus::Wrong, format!("{mismatch}\n{}", run.output))
                }
            },
        )
    }

    fn build_cuda(
        &self,
        cases: &[Case],
        output_directory: &Path,
    ) -> Option<ProgramResult<Executable>> {
        // The simulator cannot run nvcc's output.
        if self.options.sim || self.options.no_cuda || !cases.iter().any(Case::has_cuda) {
            return None;
        }
        let (source, output) = (
            self.root.join(CUDA_SOURCE_FILE),
            output_directory.join("reference"),
        );
        cuda::build_reference(
            &source,
            &self.arch,
            output,
            clamp_timeout(cuda::NVCC_TIMEOUT, self.deadline)?,
        )
    }

    fn run_benchmarks(
        &self,
        cases: &[Case],
        cuda_reference: Option<ProgramResult<Executable>>,
        deadline: Option<Instant>,
        report: &mut Report,
    ) -> Result<()> {
        eprintln!("ompdevice: running benchmarks ({})", cases.len());
        let names = cases.iter().map(Case::get_name).collect_vec();
        let pairs = Vec::from_iter(cases.iter().zip(&names).map(|(case, name)| BenchmarkPair {
            case,
            executables: self.manifest.benchmarks[name].clone(),
        }));
        let (source, round_count) = match self.device {
            Device::Gpu => (Source::Gpu, self.options.rounds),
            Device::Simulator(_) => (Source::Simulator, NonZeroUsize::MIN),
        };
        let timer = GpuTimer {
            source,
            create_command: &|executable| self.create_command(executable),
            timer_directory: &self.root.join(TIMER_DIRECTORY),
            cuda_reference,
            round_count,
            timeout: self.benchmark_timeout,
            deadline,
        };
        let results =
            timer.time_benchmarks(&pairs, |results| report.set_benchmarks(results, &names))?;
        report.set_benchmarks(&results, &names)
    }
}

/// Keeps NVIDIA's driver from deinitialising the GPU between processes, which would add seconds to
/// the start of each.
struct DriverKeepAlive(Child);

impl DriverKeepAlive {
    fn start() -> Option<Self> {
        let mut monitor = Command::new("nvidia-smi");
        monitor.arg("--loop=600").stdout(Stdio::null());
        monitor.spawn().ok().map(Self)
    }
}

impl Drop for DriverKeepAlive {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
