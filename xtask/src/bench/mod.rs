//! `cargo xtask bench`.

pub mod cache;
pub mod compile;
pub mod cuda;
mod docs;
pub mod gpu_timer;
pub mod launch;
pub mod report;
pub mod result;
mod simulate;
pub mod suite;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use itertools::Itertools;
use ompdevice::files::Content;
use ompdevice::setup::{self, LlvmComponent};
use ompdevice::{Device, Dist, Toolchain, Vendor, VendorExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::build;
use crate::programs::matches_filters;
use compile::{CachingCompiler, Executable, ProgramResult};
use gpu_timer::GpuTimer;
use launch::Coverage;
use result::{BenchmarkResult, Measurement, Source};
use simulate::Simulation;
use suite::{Case, Class};

/// Compare the speed of our runtime with that of LLVM's, and of hand-written kernels
#[derive(clap::Args)]
#[command(after_help = "\
Benchmarks for this machine's GPU are timed on it. The others are modelled from the simulator's
counts. The executables and the counts are cached in target/bench until their inputs change.

Examples:
  cargo xtask bench --json bench.json
  cargo xtask bench shapes/ flat/
  cargo xtask bench --detail flat/dot/large")]
pub struct Bench {
    /// Run only the benchmarks whose name contains one of these
    filter: Vec<String>,
    /// Write the results, with the raw measurements, to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Show each modelled launch's counts, resources and limits
    #[arg(long)]
    detail: bool,
    /// Use the model even where there is a GPU
    #[arg(long)]
    model: bool,
    /// Simulate the whole of a large problem, and not one multiprocessor's share (about 100 times slower)
    #[arg(long)]
    whole: bool,
    /// Rewrite the tables and the chart of the results in docs
    #[arg(long, conflicts_with_all = ["filter", "runtime"])]
    docs: bool,
    #[command(flatten)]
    runtimes: RuntimeOptions,
}

#[derive(clap::Args)]
pub struct RuntimeOptions {
    /// Measure the runtime in this directory, which has the layout of target/dist/lib
    #[arg(long, value_name = "LIBDIR")]
    runtime: Option<PathBuf>,
    /// Compare with the runtime in this directory [default: LLVM's, downloaded]
    #[arg(long, value_name = "LIBDIR")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Llvm,
    Ours,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PerRuntime<T> {
    pub llvm: T,
    pub ours: T,
}

/// A benchmark with its executable for each runtime.
pub struct BenchmarkPair<'a> {
    pub case: &'a Case,
    pub executables: PerRuntime<ProgramResult<Executable>>,
}

impl Runtime {
    pub const ALL: [Self; 2] = [Self::Llvm, Self::Ours];

    pub fn get_name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Ours => "ours",
        }
    }
}

impl<T> PerRuntime<T> {
    pub fn try_from_fn(create: impl Fn(Runtime) -> Result<T>) -> Result<Self> {
        Ok(Self {
            llvm: create(Runtime::Llvm)?,
            ours: create(Runtime::Ours)?,
        })
    }

    pub fn get(&self, runtime: Runtime) -> &T {
        match runtime {
            Runtime::Llvm => &self.llvm,
            Runtime::Ours => &self.ours,
        }
    }
}

impl RuntimeOptions {
    pub fn prepare_compilers(&self) -> Result<PerRuntime<CachingCompiler>> {
        let ours = build::prepare_compiler(
            &[LlvmComponent::FLANG],
            &Vendor::ALL,
            self.runtime.as_deref(),
        )?;
        let download = || setup::ensure_baseline(&ours.toolchain);
        let baseline = self.baseline.clone().map_or_else(download, Ok)?;
        Ok(PerRuntime {
            llvm: CachingCompiler::new(ours.clone().with_runtime(&baseline)?, Runtime::Llvm)?,
            ours: CachingCompiler::new(ours, Runtime::Ours)?,
        })
    }
}

impl Bench {
    pub fn run(self) -> Result<ExitCode> {
        let gpus = Toolchain::find().map_or(Vec::new(), |toolchain| toolchain.detect_gpus());
        let gpu = gpus.into_iter().next().filter(|_| !self.model);
        let mut cases =
            suite::list_cases(&gpu.clone().unwrap_or(Vendor::Nvidia.get_default_arch()));
        cases.retain(|case| matches_filters(&case.get_name(), &self.filter));
        ensure!(
            !cases.is_empty(),
            "no benchmark's name contains `{}`: names are like flat/dot/large/sm_90",
            self.filter.join("` or `")
        );
        let compilers = self.runtimes.prepare_compilers()?;
        let ours = &compilers.ours.compiler;
        let (timed, modelled): (Vec<_>, Vec<_>) = (compile_pairs(&compilers, &cases)?.into_iter())
            .partition(|pair| Some(&pair.case.build.arch) == gpu.as_ref());

        let handwritten = compile_handwritten(&compilers.llvm, &modelled)?;
        let mut results = map_in_parallel("simulating", &modelled, |pair| {
            let handwritten = (pair.case.class == Class::Shapes)
                .then(|| &handwritten[&pair.case.build.arch.to_string()]);
            self.estimate_pair(&ours.dist, pair, handwritten)
        })?;
        if let Some(arch) = &gpu {
            let timer_directory = get_output_directory().join("timer");
            cuda::build_timer(&ours.toolchain, &timer_directory)?;
            let source = compile::get_source_directory().join("reference.cu");
            let reference = get_output_directory().join("reference");
            let timer = GpuTimer {
                source: Source::Gpu,
                create_command: &|program| Device::Gpu.create_command(&ours.dist, program),
                timer_directory: &timer_directory,
                cuda_reference: cuda::build_reference(&source, arch, reference, cuda::NVCC_TIMEOUT),
                round_count: gpu_timer::DEFAULT_ROUND_COUNT,
                timeout: launch::GPU_TIMEOUT,
                deadline: None,
            };
            results.extend(timer.time_benchmarks(&timed, |_| Ok(()))?);
        }

        result::sort_worst_first(&mut results);
        for result in results.iter().filter(|_| self.detail) {
            report::print_table(&report::tabulate_launches(result))?;
        }
        report::print_table(&report::tabulate_results(&results))?;
        report::print_table(&report::tabulate_summary(&results))?;
        if let Some(file) = &self.json {
            write_json(file, &results)?;
        }
        if self.docs {
            docs::update_performance_page(&results)?;
        }
        let has_failure = results.iter().any(BenchmarkResult::is_failure);
        Ok(ExitCode::from(u8::from(has_failure)))
    }

    fn estimate_pair(
        &self,
        dist: &Dist,
        pair: &BenchmarkPair,
        handwritten: Option<&ProgramResult<Executable>>,
    ) -> Result<BenchmarkResult> {
        let case = pair.case;
        let coverage = match self.whole {
            true => Coverage::Full,
            false => Coverage::choose_for_simulator(case),
        };
        let estimate = |executable: &ProgramResult<Executable>, runtime| match executable {
            Err(error) => Ok(Measurement::from_error(error.clone())),
            Ok(executable) => Simulation {
                dist,
                case,
                executable,
                coverage,
                runtime,
            }
            .estimate()
            .with_context(|| case.get_name()),
        };
        let PerRuntime { llvm, ours } = PerRuntime::try_from_fn(|runtime| {
            estimate(pair.executables.get(runtime), Some(runtime))
        })?;
        let handwritten = handwritten.map(|executable| estimate(executable, None));
        Ok(BenchmarkResult::new(case, Source::Model, llvm, ours)
            .with_handwritten(handwritten.transpose()?))
    }
}

/// Returns the hand-written kernels' executable for each GPU that `pairs` has shapes for, by name.
/// `baseline` compiles them, so that no change to our runtime or passes can affect them.
fn compile_handwritten(
    baseline: &CachingCompiler,
    pairs: &[BenchmarkPair],
) -> Result<BTreeMap<String, ProgramResult<Executable>>> {
    let shapes = pairs.iter().filter(|pair| pair.case.class == Class::Shapes);
    let archs = shapes.map(|pair| &pair.case.build.arch);
    archs
        .unique_by(|arch| arch.to_string())
        .map(|arch| Ok((arch.to_string(), baseline.compile_handwritten(arch)?)))
        .collect()
}

/// Returns the directory of the cached executables and counts.
pub fn get_output_directory() -> PathBuf {
    build::get_checkout_root().join("target/bench")
}

/// Compiles the sources of `cases` against both runtimes.
pub fn compile_pairs<'a>(
    compilers: &PerRuntime<CachingCompiler>,
    cases: &'a [Case],
) -> Result<Vec<BenchmarkPair<'a>>> {
    let builds = cases
        .iter()
        .map(|case| &case.build)
        .unique_by(|build| build.to_string())
        .collect_vec();
    let executables = map_in_parallel("compiling benchmarks", &builds, |build| {
        PerRuntime::try_from_fn(|runtime| compilers.get(runtime).compile_benchmark(build))
    })?;
    let executables = BTreeMap::from_iter(builds.iter().map(ToString::to_string).zip(executables));
    let create_pair = |case: &'a Case| BenchmarkPair {
        case,
        executables: executables[&case.build.to_string()].clone(),
    };
    Ok(cases.iter().map(create_pair).collect())
}

/// Maps `items` on all cores, with a progress bar.
pub fn map_in_parallel<T: Sync, R: Send>(
    description: &str,
    items: &[T],
    function: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    eprintln!("ompdevice: {description} ({})", items.len());
    let progress_bar = ProgressBar::new(items.len() as u64);
    let results = items.par_iter().with_max_len(1).map(&function);
    let results = results.inspect(|_| progress_bar.inc(1)).collect();
    progress_bar.finish_and_clear();
    results
}

/// Writes `value` to `file`. A regular file is replaced atomically, so it is never left truncated.
pub fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    if file
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        return std::fs::write(file, json)
            .with_context(|| format!("cannot write {}", file.display()));
    }
    Content::from_text(json).write(&std::path::absolute(file)?)
}
