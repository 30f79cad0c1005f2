//! The results of a kit run.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use ompdevice::Arch;
use serde::Serialize;

use crate::bench::report::{print_table, tabulate_results, tabulate_summary};
use crate::bench::result::{BenchmarkResult, sort_worst_first};
use crate::bench::{self, Runtime};

/// The exit status if nothing failed, but the time limit prevented some of our runs.
const INCOMPLETE_STATUS: u8 = 3;

#[derive(Serialize)]
pub struct Report {
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    start: Instant,
    arch: Arch,
    device: String,
    seconds: f64,
    tests: Vec<TestResult>,
    benchmarks: Vec<BenchmarkResult>,
    benchmarks_not_run: Vec<String>,
}

#[derive(Serialize)]
pub struct TestResult {
    pub name: String,
    pub runtime: Runtime,
    pub level: String,
    #[serde(rename = "result")]
    pub status: RunStatus,
    pub seconds: f64,
    #[serde(rename = "known_fault")]
    pub known_failure: Option<String>,
    pub output: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(into = "&str")]
pub enum RunStatus {
    Pass,
    Wrong,
    Timeout,
    BuildFailure,
    NotRun,
}

impl From<RunStatus> for &'static str {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Pass => "pass",
            RunStatus::Wrong => "wrong",
            RunStatus::Timeout => "time-out",
            RunStatus::BuildFailure => "does not build",
            RunStatus::NotRun => "not run",
        }
    }
}

impl RunStatus {
    fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::NotRun)
    }
}

impl Report {
    /// Creates an empty report in `file`. Every update rewrites it, so an interrupted run keeps
    /// the results so far. An earlier report in `file` gets a numbered name.
    pub fn create(file: PathBuf, arch: Arch, device: String) -> Result<Self> {
        if file.symlink_metadata().is_ok_and(|it| it.is_file()) {
            let mut backups = (1..).map(|number| file.with_added_extension(format!("{number}")));
            let backup = backups
                .find(|it| !it.exists())
                .expect("the numbers are unbounded");
            std::fs::rename(&file, backup)?;
        }
        let mut report = Self {
            file,
            start: Instant::now(),
            arch,
            device,
            seconds: 0.0,
            tests: Vec::new(),
            benchmarks: Vec::new(),
            benchmarks_not_run: Vec::new(),
        };
        report.save()?;
        Ok(report)
    }

    fn save(&mut self) -> Result<()> {
        self.seconds = self.start.elapsed().as_secs_f64();
        bench::write_json(&self.file, self)
    }

    pub fn add_test(&mut self, test: TestResult) -> Result<()> {
        if test.status.is_failure() && test.known_failure.is_none() {
            let (runtime, status) = (test.runtime.get_name(), <&str>::from(test.status));
            println!("{runtime}: {} -O{}: {status}", test.name, test.level);
        }
        self.tests.push(test);
        self.save()
    }

    /// Replaces the benchmark results. Each of `selected_names` without a result counts as not run.
    pub fn set_benchmarks(
        &mut self,
        results: &[BenchmarkResult],
        selected_names: &[String],
    ) -> Result<()> {
        self.benchmarks = results.to_vec();
        sort_worst_first(&mut self.benchmarks);
        self.benchmarks_not_run = selected_names.to_vec();
        self.benchmarks_not_run
            .retain(|name| results.iter().all(|result| result.name != *name));
        self.save()
    }

    /// Prints the summary and returns the exit status, which LLVM's tests do not affect.
    pub fn print_summary(&self) -> Result<ExitCode> {
        if !self.benchmarks.is_empty() {
            print_table(&tabulate_results(&self.benchmarks))?;
            print_table(&tabulate_summary(&self.benchmarks))?;
        }
        let mut has_failure = self.benchmarks.iter().any(|result| result.is_failure());
        let mut is_incomplete = !self.benchmarks_not_run.is_empty();
        if is_incomplete {
            println!("benchmarks: {} not run", self.benchmarks_not_run.len());
        }
        for runtime in Runtime::ALL {
            let tests = Vec::from_iter(self.tests.iter().filter(|test| test.runtime == runtime));
            let count = |status| tests.iter().filter(|test| test.status == status).count();
            let (passed, not_run) = (count(RunStatus::Pass), count(RunStatus::NotRun));
            let failed = tests.len() - passed - not_run;
            if !tests.is_empty() {
                let name = runtime.get_name();
                println!("{name}: {passed} tests passed, {failed} failed, {not_run} not run");
            }
            has_failure |= runtime == Runtime::Ours && failed > 0;
            is_incomplete |= runtime == Runtime::Ours && not_run > 0;
        }
        println!("Ran on {}; see {}", self.device, self.file.display());
        Ok(match (has_failure, is_incomplete) {
            (true, _) => ExitCode::FAILURE,
            (false, true) => ExitCode::from(INCOMPLETE_STATUS),
            (false, false) => ExitCode::SUCCESS,
        })
    }
}
