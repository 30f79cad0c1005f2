//! Estimates without a GPU: runs a benchmark on the simulator, and applies the cost model.
//!
//! A large problem is sampled: a GPU with one multiprocessor solves that multiprocessor's share. A
//! grid that follows the GPU or the problem then shrinks by itself, whoever chooses it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use ompdevice::model::estimate_launch;
use ompdevice::{Device, Dist, Simulator, Vendor, image};
use ompdevice_counts::Launch;

use super::Runtime;
use super::cache::{get_or_compute, hash_files};
use super::compile::{Executable, ProgramResult};
use super::launch::{self, Coverage, SIMULATOR_TIMEOUT};
use super::result::Measurement;
use super::suite::Case;

/// As on a GPU, the first repetition is a warm-up: it grows the heap.
const REPETITION_COUNT: u32 = 2;

/// libomptarget's limit on a default grid for every NVIDIA GPU, which a sample must scale itself.
const FIXED_TEAM_COUNT: u32 = 3200;

/// One executable's runs of one benchmark on the simulator.
pub struct Simulation<'a> {
    pub dist: &'a Dist,
    pub case: &'a Case,
    pub executable: &'a Executable,
    pub coverage: Coverage,
    /// `None` for the hand-written kernels.
    pub runtime: Option<Runtime>,
}

impl Simulation<'_> {
    pub fn estimate(&self) -> Result<Measurement> {
        let Self { case, coverage, .. } = *self;
        let (path, arch) = (&self.executable.path, &case.build.arch);
        let record_name = format!("{}-{}-{coverage:?}.json", case.function, case.size);
        let mut inputs = vec![path.clone(), self.dist.get_driver_path(arch.get_vendor())];
        if self.runtime == Some(Runtime::Ours) {
            inputs.push(self.dist.get_host_library_path());
        }
        let launches = get_or_compute(
            &path.with_file_name(record_name),
            (hash_files(inputs)?, REPETITION_COUNT),
            || self.count_launches(),
        )?;
        let launches = match launches {
            Ok(launches) => launches,
            Err(error) => return Ok(Measurement::from_error(error)),
        };

        let kernels = image::read_kernels(path)?;
        let scale_factor = coverage.get_scale_factor(case).into();
        let estimate = |counts| estimate_launch(&kernels, arch, counts, scale_factor);
        let mut estimates: Vec<_> = launches.into_iter().map(estimate).try_collect()?;
        if self.runtime.is_none() {
            // Each launch is an alternative solution of the whole problem.
            estimates.sort_by(|a, b| a.cost.seconds.total_cmp(&b.cost.seconds));
            estimates.truncate(1);
        }
        Ok(Measurement {
            compile_seconds: self.executable.cpu_seconds,
            ..Measurement::from_estimates(estimates)
        })
    }

    /// Returns the event counts of each launch of one repetition.
    fn count_launches(&self) -> Result<ProgramResult<Vec<Launch>>> {
        if self.runtime.is_none() {
            let (output, launches) = self.run(self.coverage, 1, &[])?;
            return Ok(output.map(|_| launches));
        }
        let may_have_fixed_grid = matches!(self.coverage, Coverage::Sample)
            && self.case.build.arch.get_vendor() == Vendor::Nvidia;
        if !may_have_fixed_grid {
            return self.count_last_repetition(&[]);
        }
        // The full problem shows which kernels get the fixed grid. Its check fails, as none runs.
        let (_, full_launches) =
            self.run(Coverage::Full, 1, &[("OMPDEVICE_SIM_SKIP_KERNELS", "1")])?;
        let has_fixed_grid = |launch: &Launch| {
            (full_launches.iter())
                .any(|full| full.kernel == launch.kernel && full.grid[0] == FIXED_TEAM_COUNT)
        };
        if !full_launches.iter().any(has_fixed_grid) {
            return self.count_last_repetition(&[]);
        }
        let team_count = FIXED_TEAM_COUNT / self.coverage.get_scale_factor(self.case);
        let limited = self.count_last_repetition(&[
            ("OMP_NUM_TEAMS", &team_count.to_string()),
            // Otherwise libomptarget would use smaller teams for the shorter loop.
            ("LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", "1024"),
        ])?;
        if full_launches.iter().all(has_fixed_grid) {
            return Ok(limited);
        }
        // The limit applies to the whole program, so the other kernels need a run without it.
        let unlimited = self.count_last_repetition(&[])?;
        Ok(limited.and_then(|limited| {
            let mut launches = unlimited?;
            launches.retain(|launch| !has_fixed_grid(launch));
            launches.extend(limited.into_iter().filter(has_fixed_grid));
            Ok(launches)
        }))
    }

    fn count_last_repetition(
        &self,
        environment: &[(&str, &str)],
    ) -> Result<ProgramResult<Vec<Launch>>> {
        let (output, mut launches) = self.run(self.coverage, REPETITION_COUNT, environment)?;
        if let Err(error) = output {
            return Ok(Err(error));
        }
        ensure!(!launches.is_empty(), "the simulator counted no launch");
        let warm_up_count = launches.len() - launches.len() / REPETITION_COUNT as usize;
        Ok(Ok(launches.split_off(warm_up_count)))
    }

    /// Returns the program's output, and the launches of its own kernels.
    fn run(
        &self,
        coverage: Coverage,
        repetition_count: u32,
        environment: &[(&str, &str)],
    ) -> Result<(ProgramResult<String>, Vec<Launch>)> {
        let counts_file = tempfile::NamedTempFile::new()?;
        let device = Device::Simulator(Simulator {
            counts: Some(counts_file.path().to_owned()),
            seed: Some(0),
            ..Simulator::new(&self.case.build.arch)
        });
        let mut command = device.create_command(self.dist, &self.executable.path)?;
        command.env_remove("OMPDEVICE_SIM_CHECK");
        // That timeout depends on the machine's load. `SIMULATOR_TIMEOUT` still ends a hang.
        command.env("OMPDEVICE_SIM_TIMEOUT", "0");
        command.envs(environment.iter().copied());
        launch::enlarge_driver_heap(&mut command);
        let output = launch::run_benchmark(
            command,
            self.case,
            coverage,
            repetition_count,
            SIMULATOR_TIMEOUT,
        )?;
        Ok((output, read_launches(counts_file.path())?))
    }
}

/// Returns the launches of the program's own kernels, from a file of the simulator's counts.
fn read_launches(path: &Path) -> Result<Vec<Launch>> {
    let lines = fs::read_to_string(path)?;
    let mut launches: Vec<Launch> = lines.lines().map(serde_json::from_str).try_collect()?;
    launches.retain(|launch| launch.kernel.starts_with("__omp_offloading"));
    Ok(launches)
}
