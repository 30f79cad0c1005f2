//! Measurements on a GPU: runs each benchmark's executables alternately, and collects their times.

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressIterator;
use ompdevice::Vendor;

use super::compile::{Executable, ProgramResult};
use super::cuda::prepend_library_path;
use super::launch::{self, Coverage};
use super::result::{BenchmarkResult, Clock, Measurement, Samples, Source};
use super::suite::{Case, Class};
use super::{BenchmarkPair, Runtime};

pub const DEFAULT_ROUND_COUNT: NonZeroUsize = NonZeroUsize::new(3).unwrap();

/// One repetition warms up. The rest alternate between device time and wall time.
const GPU_REPETITION_COUNT: u32 = 21;
const DRY_RUN_REPETITION_COUNT: u32 = 3;

/// The largest share of a repetition that the timer's delay may have if it is subtracted to give a
/// wall time. The subtraction is only accurate to tens of microseconds for each launch.
const MAX_DELAY_SHARE: f64 = 0.02;

pub struct GpuTimer<'a> {
    /// `Gpu`, or `Simulator` for a dry run.
    pub source: Source,
    /// Creates the command for an OpenMP executable.
    pub create_command: &'a dyn Fn(&Path) -> Result<Command>,
    /// The directory that `cuda::build_timer` populated.
    pub timer_directory: &'a Path,
    /// The build of `reference.cu`, if nvcc is available.
    pub cuda_reference: Option<ProgramResult<Executable>>,
    /// How many times each executable is started.
    pub round_count: NonZeroUsize,
    /// The timeout of one process.
    pub timeout: Duration,
    /// At this time the running process is killed, and no other is started.
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Implementation {
    OpenMp(Runtime),
    Cuda,
}

/// The samples so far of one implementation of one benchmark.
struct Series {
    implementation: Implementation,
    /// Replaced by the error after a failed run.
    executable: ProgramResult<Executable>,
    samples: Samples,
}

impl GpuTimer<'_> {
    /// Times `pairs`, and passes all results so far to `save_results` after each benchmark. A
    /// benchmark has no result if the deadline passes before both runtimes have run it.
    pub fn time_benchmarks(
        &self,
        pairs: &[BenchmarkPair],
        mut save_results: impl FnMut(&[BenchmarkResult]) -> Result<()>,
    ) -> Result<Vec<BenchmarkResult>> {
        let mut benchmarks = Vec::from_iter(
            pairs
                .iter()
                .map(|pair| (pair.case, self.create_series(pair))),
        );
        // The applications and shapes matter most, and LLVM's `malloc` is the most likely to time out.
        benchmarks.sort_by_key(|(case, _)| (case.class == Class::Runtime, case.family == "heap"));
        let mut results = Vec::new();
        for round in 0..self.round_count.get() {
            for index in (0..benchmarks.len()).progress() {
                if self.is_past_deadline() {
                    return Ok(results);
                }
                let (case, all_series) = &mut benchmarks[index];
                // Rotate the order, so that no implementation always runs first.
                let series_count = all_series.len();
                for offset in 0..series_count {
                    self.collect_samples(case, &mut all_series[(round + offset) % series_count])?;
                }
                results = (benchmarks.iter())
                    .filter_map(|(case, all_series)| self.summarize(case, all_series))
                    .collect();
                save_results(&results)?;
            }
        }
        Ok(results)
    }

    fn create_series(&self, pair: &BenchmarkPair) -> Vec<Series> {
        let openmp = Runtime::ALL.map(|runtime| {
            (
                Implementation::OpenMp(runtime),
                pair.executables.get(runtime),
            )
        });
        let cuda = self.cuda_reference.iter().filter(|_| pair.case.has_cuda());
        let cuda = cuda.map(|executable| (Implementation::Cuda, executable));
        Vec::from_iter(
            openmp
                .into_iter()
                .chain(cuda)
                .map(|(implementation, executable)| Series {
                    implementation,
                    executable: executable.clone(),
                    samples: Samples::default(),
                }),
        )
    }

    fn is_past_deadline(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn collect_samples(&self, case: &Case, series: &mut Series) -> Result<()> {
        let (Ok(executable), Some(timeout)) = (
            &series.executable,
            clamp_timeout(self.timeout, self.deadline),
        ) else {
            return Ok(());
        };
        let mut command = match series.implementation {
            // It was compiled on this machine, so it must not load a kit's libraries.
            Implementation::Cuda => Command::new(&executable.path),
            Implementation::OpenMp(_) => (self.create_command)(&executable.path)?,
        };
        if case.build.arch.get_vendor() == Vendor::Nvidia
            && series.implementation != Implementation::Cuda
        {
            prepend_library_path(&mut command, self.timer_directory)?;
        }
        // Our runtime must work with the default, which is what users have.
        if series.implementation == Implementation::OpenMp(Runtime::Llvm) {
            launch::enlarge_driver_heap(&mut command);
        }
        let (coverage, repetition_count) = match self.source {
            Source::Simulator => (
                Coverage::choose_for_simulator(case),
                DRY_RUN_REPETITION_COUNT,
            ),
            _ => (Coverage::Full, GPU_REPETITION_COUNT),
        };
        let output = launch::run_benchmark(command, case, coverage, repetition_count, timeout)?;
        match output.and_then(|output| parse_samples(&output)) {
            Ok(samples) => series.samples.extend(samples),
            // The deadline ended the run, so the failure is not the program's.
            Err(_) if self.is_past_deadline() => {}
            Err(error) => series.executable = Err(error),
        }
        Ok(())
    }

    fn summarize(&self, case: &Case, all_series: &[Series]) -> Option<BenchmarkResult> {
        let clock = Clock::from_vendor(case.build.arch.get_vendor());
        let measure = |implementation| {
            let series = all_series
                .iter()
                .find(|series| series.implementation == implementation)?;
            match &series.executable {
                Err(error) => Some(Measurement::from_error(error.clone())),
                Ok(_) if series.samples.is_empty() => None,
                Ok(executable) => Some(Measurement {
                    compile_seconds: executable.cpu_seconds,
                    ..Measurement::from_samples(series.samples.clone(), clock)
                }),
            }
        };
        let [llvm, ours] = Runtime::ALL.map(Implementation::OpenMp).map(measure);
        let result = BenchmarkResult::new(case, self.source, llvm?, ours?);
        Some(result.with_handwritten(measure(Implementation::Cuda)))
    }
}

/// Shortens `timeout` so that it expires by `deadline`. Returns `None` if that has passed.
pub fn clamp_timeout(timeout: Duration, deadline: Option<Instant>) -> Option<Duration> {
    let remaining = deadline.map_or(timeout, |end| end.saturating_duration_since(Instant::now()));
    Some(timeout.min(remaining)).filter(|timeout| !timeout.is_zero())
}

/// Extracts the times of every repetition except the first from a benchmark's `output`.
///
/// A repetition ends with a `repetition` line, which gives its wall time. If it was timed, each
/// of its launches has a `kernel` line and a `delay` line before that.
fn parse_samples(output: &str) -> ProgramResult<Samples> {
    let mut repetitions = Vec::new();
    let (mut kernel_seconds, mut delay_seconds) = (None, None);
    for (label, value) in output.lines().filter_map(|line| line.split_once(' ')) {
        match (label, value.trim().parse::<f64>()) {
            ("kernel", Ok(seconds)) => *kernel_seconds.get_or_insert(0.0) += seconds,
            ("delay", Ok(seconds)) => *delay_seconds.get_or_insert(0.0) += seconds,
            ("repetition", Ok(seconds)) => {
                repetitions.push((seconds, kernel_seconds.take(), delay_seconds.take()))
            }
            _ => {}
        }
    }
    let (mut samples, mut corrected_wall_times) = (Samples::default(), Vec::new());
    for (wall, kernel, delay) in repetitions.into_iter().skip(1) {
        samples.device_seconds.extend(kernel);
        if kernel.is_none() {
            samples.wall_seconds.push(wall);
        } else if let Some(delay) = delay.filter(|&delay| delay <= MAX_DELAY_SHARE * wall) {
            corrected_wall_times.push(wall - delay);
        }
    }
    // A slow benchmark stops before it reaches an untimed repetition.
    if samples.wall_seconds.is_empty() {
        samples.wall_seconds = corrected_wall_times;
    }
    match samples.is_empty() {
        true => Err("reports no times".to_owned()),
        false => Ok(samples),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(lines: &[&str]) -> ProgramResult<(Vec<f64>, Vec<f64>)> {
        let samples = parse_samples(&lines.join("\n"))?;
        Ok((samples.device_seconds, samples.wall_seconds))
    }

    #[test]
    fn takes_wall_time_from_untimed_repetitions_and_skips_warm_up() {
        let timed = "kernel 1\ndelay 0.5\nnoise x\nkernel 2\ndelay 0.5\nrepetition 100";
        let actual = parse(&["repetition 9", timed, "repetition  5.0E+00"]);
        assert_eq!(actual, Ok((vec![3.0], vec![5.0])));
        assert!(parse(&["repetition 9"]).is_err());
    }

    #[test]
    fn subtracts_delay_only_if_it_is_small() {
        let parse_timed = |end| parse(&["repetition 9", "kernel 3", "delay 1", end]);
        assert_eq!(parse_timed("repetition 100"), Ok((vec![3.0], vec![99.0])));
        assert_eq!(parse_timed("repetition 5"), Ok((vec![3.0], vec![])));
    }
}
