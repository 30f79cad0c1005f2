//! `cargo xtask test`.

#[cfg(test)]
mod exports;
mod matrix;
mod pipeline;
mod runner;
mod summary;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use ompdevice::setup::{self, LlvmComponent};
use ompdevice::{Arch, Compiler, Program, Vendor, process};

use crate::bench::Runtime;
use crate::programs::{self, FailureKind, OPTIMISATION_LEVELS, TestProgram};
use crate::{build, fuzz};
use matrix::{Build, FinalStep};
use pipeline::{Pass, Pipeline};
use runner::{Runner, Target};
use summary::{TestResult, TestStatus, TestSummary};

/// Run all tests, or any directory of self-checking programs
#[derive(clap::Args)]
#[command(after_help = "\
With no arguments, this runs the crates' tests, a sample of the fuzzer's programs, and every program
under tests/programs and examples. An argument that chooses programs, builds or a runtime leaves
out the first two.

Examples:
  cargo xtask test
  cargo xtask test reduction --arch gfx90a -O 2 --seeds 10
  cargo xtask test openmp/ --pipeline stock --no-lto
  cargo xtask test --suite ../suite/tests --arch sm_90 --json results.json -- -I ../suite/include")]
pub struct Test {
    /// Run only the programs whose path contains one of these
    filter: Vec<String>,
    /// The GPUs to build for [default: sm_90,gfx90a,gfx1100; for a suite, sm_90]
    #[arg(long, value_name = "A", value_delimiter = ',')]
    arch: Vec<Arch>,
    /// The optimisation levels [default: 0,2; for a suite, 2]
    #[arg(short = 'O', long = "opt", value_name = "LEVEL", value_delimiter = ',',
          value_parser = OPTIMISATION_LEVELS)]
    levels: Vec<String>,
    /// Build NVPTX code without LTO
    #[arg(long)]
    no_lto: bool,
    /// Build without this pass
    #[arg(long, value_name = "PASS", conflicts_with_all = ["pipeline", "runtime", "baseline"])]
    disable_pass: Option<Pass>,
    /// Leave the passes out of some or all steps of each build. For C and C++ only
    #[arg(long, conflicts_with_all = ["runtime", "baseline"])]
    pipeline: Option<Pipeline>,
    /// Give each program every build, and not a sample
    #[arg(long)]
    full: bool,
    /// Link the runtime in this directory, which has the layout of target/dist/lib
    #[arg(long, value_name = "LIBDIR")]
    runtime: Option<PathBuf>,
    /// Test LLVM's runtime (fetched, or the one in --runtime), and skip its known failures
    #[arg(long)]
    baseline: bool,
    /// Run the programs in this directory, and not the project's
    #[arg(long, value_name = "DIR")]
    suite: Option<PathBuf>,
    /// Leave out the crates' tests and the fuzzer's sample
    #[arg(long)]
    programs: bool,
    /// Run each executable under this many schedules [default: 2; for a suite, 1]
    #[arg(long, value_name = "N")]
    seeds: Option<NonZeroU64>,
    /// The seed of the first schedule
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Turn the simulator's checks off
    #[arg(long)]
    no_check: bool,
    /// Run on this machine's GPU, and not on the simulator
    #[arg(long)]
    gpu: bool,
    /// The timeout of each compilation and each run
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZeroU64,
    /// How many programs to work on at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write every result to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Compiler flags for every program
    #[arg(last = true)]
    flags: Vec<String>,
}

/// The example that gets every build, so that every build is tested regardless of sampling.
const FULL_MATRIX_PROGRAM: &str = "examples/dot.c";

/// The program whose two translation units are also built with the plugin in only some steps.
const PARTIAL_PLUGIN_PROGRAM: &str = "tests/programs/builds/mixed_objects.c";

impl Test {
    pub fn run(mut self) -> Result<ExitCode> {
        let programs = self.select_programs()?;
        let compiler = self.prepare_compiler(&programs)?;
        if self.gpu && self.arch.is_empty() {
            let gpu = compiler.toolchain.detect_gpus().into_iter().next();
            self.arch
                .push(gpu.context("--gpu was given, but there is no GPU")?);
        }
        for arch in &self.arch {
            compiler.toolchain.check_arch(arch)?;
        }
        let list_jobs = |test| {
            self.list_builds(test)
                .into_iter()
                .map(move |build| (test, build))
        };
        let jobs: Vec<_> = programs.iter().flat_map(list_jobs).collect();
        ensure!(
            !jobs.is_empty(),
            "none of these programs is for the selected GPUs and pipeline"
        );

        let summary = TestSummary::new();
        if self.includes_crates() {
            test_crates(&compiler, &summary)?;
            record_step(&summary, "cargo xtask fuzz", "quick sample", || {
                fuzz::run_quick_sample(&compiler)
            })?;
        }
        let runner = Runner {
            compiler: &compiler,
            flags: &self.flags,
            target: self.select_target(),
            timeout: Duration::from_secs(self.timeout.get()),
            runtime: if self.baseline {
                Runtime::Llvm
            } else {
                Runtime::Ours
            },
        };
        let worker_count = self
            .jobs
            .map_or_else(thread::available_parallelism, Ok)?
            .get();
        runner.run_all(&jobs, worker_count, &summary);
        if self.baseline {
            self.report_unexpected_passes(&programs, &summary, |jobs| {
                runner.run_all(jobs, worker_count, &summary)
            });
        }
        summary.finish(self.json.as_deref())
    }

    /// Reports the programs that have `llvm-fails:` but passed. LLVM's runtime may fail only one
    /// build, so that is an error only after `run_jobs` has run the rest of the full matrix.
    fn report_unexpected_passes(
        &self,
        programs: &[TestProgram],
        summary: &TestSummary,
        run_jobs: impl Fn(&[(&TestProgram, Build)]),
    ) {
        let is_candidate = |test: &&TestProgram| {
            test.llvm_failure.is_some() && summary.has_only_passes(&test.name)
        };
        if !self.uses_matrix() || self.gpu {
            for test in programs.iter().filter(is_candidate) {
                println!(
                    "note: {} has `llvm-fails:`, but passed the selected builds",
                    test.name
                );
            }
            return;
        }
        let remaining_jobs = programs.iter().filter(is_candidate).flat_map(|test| {
            let completed = self.list_builds(test);
            let remaining = matrix::list_all_builds()
                .filter(move |build| build.applies_to(test) && !completed.contains(build));
            remaining.map(move |build| (test, build))
        });
        run_jobs(&Vec::from_iter(remaining_jobs));
        for test in programs.iter().filter(is_candidate) {
            summary.add_pending(1);
            summary.record(TestResult {
                name: test.name.clone(),
                build: "every build".to_owned(),
                status: TestStatus::UnexpectedPass,
                detail: "it passes with LLVM's runtime: remove its `llvm-fails:`".to_owned(),
                time: Duration::ZERO,
            });
        }
    }

    fn select_programs(&self) -> Result<Vec<TestProgram>> {
        let mut programs = match &self.suite {
            Some(directory) => {
                ensure!(
                    directory.is_dir(),
                    "{}: no such directory",
                    directory.display()
                );
                programs::find_suite_programs(directory)?
            }
            None => programs::find_project_programs()?,
        };
        ensure!(
            !programs.is_empty(),
            "the directory contains no C, C++ or Fortran program"
        );
        programs.retain(|test| programs::matches_filters(&test.name, &self.filter));
        ensure!(
            !programs.is_empty(),
            "no program's path contains `{}`",
            self.filter.join("` or `")
        );
        Ok(programs)
    }

    fn prepare_compiler(&self, programs: &[TestProgram]) -> Result<Compiler> {
        let components: &[_] = if self.includes_crates() {
            &[LlvmComponent::FLANG, LlvmComponent::FILE_CHECK]
        } else if programs.iter().any(TestProgram::has_fortran) {
            &[LlvmComponent::FLANG]
        } else {
            &[]
        };
        let compiler = build::prepare_compiler(components, &Vendor::ALL, self.runtime.as_deref())?;
        if self.baseline && self.runtime.is_none() {
            let baseline = setup::ensure_baseline(&compiler.toolchain)?;
            return compiler.with_runtime(&baseline);
        }
        Ok(compiler)
    }

    /// Whether no option overrides the default build matrix.
    fn uses_matrix(&self) -> bool {
        self.suite.is_none()
            && self.arch.is_empty()
            && self.levels.is_empty()
            && !self.no_lto
            && self.select_pipeline() == Pipeline::Default
    }

    fn select_pipeline(&self) -> Pipeline {
        (self.disable_pass.map(Pipeline::Without))
            .or(self.pipeline)
            .unwrap_or(Pipeline::Default)
    }

    /// The passes do not run with another runtime.
    fn has_other_runtime(&self) -> bool {
        self.runtime.is_some() || self.baseline
    }

    fn includes_crates(&self) -> bool {
        self.uses_matrix() && self.filter.is_empty() && !self.programs && !self.has_other_runtime()
    }

    fn list_builds(&self, test: &TestProgram) -> Vec<Build> {
        if test.needs_passes && self.has_other_runtime() {
            return Vec::new();
        }
        let (archs, levels) = match self.suite {
            Some(_) => (&matrix::ARCHS[..1], &["2"][..]),
            None => (&matrix::ARCHS[..], &matrix::LEVELS[..]),
        };
        let archs = select_or_default(&self.arch, archs.iter().copied().map(matrix::parse_arch));
        let is_limited = !test.levels.is_empty() && !self.full;
        let levels = levels.iter().map(|&level| level.to_owned());
        let levels = levels.filter(|level| !is_limited || test.levels.contains(level));
        let levels = select_or_default(&self.levels, levels);
        let mut builds = Vec::new();
        for arch in archs.iter().filter(|arch| test.runs_on(arch)) {
            for level in &levels {
                let mut flags = vec![format!("-O{level}")];
                if self.no_lto && arch.get_vendor() == Vendor::Nvidia {
                    flags.push(Program::NO_LTO.to_owned());
                }
                builds.push(Build {
                    arch: arch.clone(),
                    flags,
                    pipeline: self.select_pipeline(),
                    final_step: FinalStep::Run,
                });
            }
        }
        if self.uses_matrix() && !self.full && test.name != FULL_MATRIX_PROGRAM {
            if !is_limited {
                matrix::keep_one_level_per_arch(&test.name, &mut builds);
            }
            matrix::keep_one_amd_arch(&test.name, &mut builds);
        }
        builds.retain(|build| build.applies_to(test));
        let extra_builds = self.list_extra_builds(test);
        if self.full || (self.uses_matrix() && test.name == FULL_MATRIX_PROGRAM) {
            builds.extend(extra_builds);
        } else if self.uses_matrix() && !is_limited {
            builds.push(matrix::sample_build(&test.name, extra_builds));
        }
        if self.uses_matrix() && !self.has_other_runtime() && test.name == PARTIAL_PLUGIN_PROGRAM {
            builds.extend(matrix::list_partial_plugin_builds());
        }
        builds
    }

    fn list_extra_builds(&self, test: &TestProgram) -> Vec<Build> {
        let pipeline = self.select_pipeline();
        let mut builds =
            Vec::from_iter(matrix::list_extra_builds().map(|build| Build { pipeline, ..build }));
        if pipeline == Pipeline::Default && !self.has_other_runtime() {
            builds.extend(matrix::list_pipeline_builds());
        }
        builds.retain(|build| {
            build.applies_to(test) && (self.arch.is_empty() || self.arch.contains(&build.arch))
        });
        builds
    }

    fn select_target(&self) -> Target {
        if self.gpu {
            return Target::Gpu;
        }
        let default_count = if self.suite.is_some() { 1 } else { 2 };
        let count = self.seeds.map_or(default_count, NonZeroU64::get);
        Target::Simulator {
            check: !self.no_check,
            seeds: (0..count).map(|n| self.seed.wrapping_add(n)).collect(),
        }
    }
}

fn select_or_default<T: Clone>(selected: &[T], default: impl Iterator<Item = T>) -> Vec<T> {
    if selected.is_empty() {
        default.collect()
    } else {
        selected.to_vec()
    }
}

/// Runs the crates' own tests. Each run of cargo counts as one result here.
fn test_crates(compiler: &Compiler, summary: &TestSummary) -> Result<()> {
    setup::apt::ensure_programs(&[("cmake", "cmake"), ("ninja", "ninja-build")])?;
    // Built with the rest, the downloader would change their dependencies' features, and all would
    // be compiled again.
    let runs: [&[&str]; 2] = [
        &["--workspace", "--exclude=ompdevice-fetch"],
        &["--package=ompdevice-fetch"],
    ];
    for packages in runs {
        let mut cargo = build::create_cargo_command(&compiler.toolchain);
        cargo.args(["test", "--no-fail-fast"]).args(packages);
        record_step(summary, "cargo test", &packages.join(" "), || {
            Ok(process::run_for_status(cargo.stdout(io::stdout()))?.success())
        })?;
    }
    Ok(())
}

/// Records one result for `run`, which prints its own failures and returns whether it passed.
fn record_step(
    summary: &TestSummary,
    name: &str,
    build: &str,
    run: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    let status = if run()? {
        TestStatus::Pass
    } else {
        TestStatus::Fail(FailureKind::Wrong)
    };
    summary.add_pending(1);
    summary.record(TestResult {
        name: name.to_owned(),
        build: build.to_owned(),
        status,
        detail: String::new(),
        time: start.elapsed(),
    });
    Ok(())
}
