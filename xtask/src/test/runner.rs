//! Builds and runs programs, on all cores.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use ompdevice::process::{self, ProcessOutput};
use ompdevice::{Compiler, Device, Simulator};

use super::matrix::{Build, FinalStep};
use super::summary::{TestResult, TestStatus, TestSummary};
use crate::bench::Runtime;
use crate::programs::{FailureKind, KnownFailure, TestProgram};

/// How a build or a run failed, and its output.
type Failure = (FailureKind, String);

pub struct Runner<'a> {
    pub compiler: &'a Compiler,
    /// Compiler flags for every program.
    pub flags: &'a [String],
    pub target: Target,
    /// The timeout of each compilation and each run.
    pub timeout: Duration,
    /// The known failures of LLVM's runtime are not counted.
    pub runtime: Runtime,
}

pub enum Target {
    Gpu,
    Simulator { check: bool, seeds: Vec<u64> },
}

impl Runner<'_> {
    pub fn run_all(
        &self,
        jobs: &[(&TestProgram, Build)],
        worker_count: usize,
        summary: &TestSummary,
    ) {
        summary.add_pending(jobs.len());
        let queue = Mutex::new(jobs.iter());
        let take_job = || queue.lock().expect("taking a job does not panic").next();
        thread::scope(|scope| {
            for _ in 0..worker_count {
                scope.spawn(|| {
                    while let Some((test, build)) = take_job() {
                        summary.record(self.run_job(test, build));
                    }
                });
            }
        });
    }

    fn run_job(&self, test: &TestProgram, build: &Build) -> TestResult {
        let start = Instant::now();
        let result = self.build_and_run(test, build);
        let known_failure = test
            .llvm_failure
            .as_ref()
            .filter(|_| self.runtime == Runtime::Llvm);
        let (status, detail) = classify_result(result, known_failure);
        TestResult {
            name: test.name.clone(),
            build: build.to_string(),
            status,
            detail,
            time: start.elapsed(),
        }
    }

    fn build_and_run(&self, test: &TestProgram, build: &Build) -> Result<Option<Failure>> {
        let directory = tempfile::tempdir()?;
        let executable = directory.path().join("program");
        let program = test.create_program(&build.arch, &[&build.flags, self.flags].concat());
        let steps = (build.pipeline).create_build_commands(
            self.compiler,
            &program,
            &executable,
            directory.path(),
        )?;
        for step in steps {
            let compilation = process::run_with_timeout(&step, self.timeout)?;
            if !compilation.succeeded() {
                return Ok(Some((
                    classify_build_failure(&compilation),
                    compilation.output,
                )));
            }
        }
        for (label, device) in self.list_devices(test, build) {
            let mut command = device.create_command(&self.compiler.dist, &executable)?;
            command.envs(test.env.clone()).current_dir(&directory);
            let run = process::run_with_timeout(&command, self.timeout)?;
            if let Some(mismatch) = test.expectation.describe_mismatch(&run) {
                let kind = run
                    .status
                    .map_or(FailureKind::Timeout, |_| FailureKind::Wrong);
                return Ok(Some((kind, format!("{label}: {mismatch}\n{}", run.output))));
            }
        }
        Ok(None)
    }

    /// Returns the label and the device of each run of one executable.
    fn list_devices(&self, test: &TestProgram, build: &Build) -> Vec<(String, Device)> {
        // LLVM's runtime has data races, whose reports would mask its results.
        let may_check =
            self.runtime == Runtime::Ours || test.expectation.expects_simulator_report();
        match &self.target {
            _ if build.final_step == FinalStep::Link => Vec::new(),
            Target::Gpu => vec![("on the GPU".to_owned(), Device::Gpu)],
            Target::Simulator { check, seeds } => Vec::from_iter(seeds.iter().map(|&seed| {
                let simulator = Simulator {
                    check: *check && may_check,
                    seed: Some(seed),
                    ..Simulator::new(&build.arch)
                };
                (format!("seed {seed}"), Device::Simulator(simulator))
            })),
        }
    }
}

/// Distinguishes a link error from a compiler error by the message, because with LTO the back end
/// runs inside the linker.
fn classify_build_failure(build: &ProcessOutput) -> FailureKind {
    let output = build.output.to_lowercase();
    let link_errors = [
        "undefined reference",
        "undefined symbol",
        "undefined hidden symbol",
        "undefined protected symbol",
        "duplicate symbol",
        "multiple definition",
        "multiply defined",
        "unable to find library",
        "nvlink error",
    ];
    if build.status.is_none() {
        FailureKind::Timeout
    } else if link_errors.iter().any(|message| output.contains(message)) {
        FailureKind::LinkError
    } else {
        FailureKind::CompilerError
    }
}

fn classify_result(
    result: Result<Option<Failure>>,
    known_failure: Option<&KnownFailure>,
) -> (TestStatus, String) {
    match (result, known_failure) {
        (Err(error), _) => (TestStatus::HarnessError, format!("{error:#}")),
        (Ok(None), _) => (TestStatus::Pass, String::new()),
        (Ok(Some((kind, detail))), None) => (TestStatus::Fail(kind), detail),
        (Ok(Some((kind, _))), Some(known)) if known.kinds.contains(&kind) => {
            let detail = format!(
                "known failure of LLVM's runtime ({}): {}",
                kind.get_name(),
                known.reason
            );
            (TestStatus::KnownFailure, detail)
        }
        (Ok(Some((kind, detail))), Some(_)) => {
            let note = format!("`llvm-fails:` does not list the kind [{}]", kind.get_name());
            (TestStatus::Fail(kind), format!("{note}\n{detail}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_failure_excuses_only_its_listed_kinds() {
        let known = KnownFailure {
            kinds: vec![FailureKind::LinkError],
            reason: "it has no calloc".into(),
        };
        let classify = |result| classify_result(result, Some(&known)).0;
        let fail = |kind| Ok(Some((kind, String::new())));
        assert_eq!(
            classify(fail(FailureKind::LinkError)),
            TestStatus::KnownFailure
        );
        assert_eq!(
            classify(fail(FailureKind::Timeout)),
            TestStatus::Fail(FailureKind::Timeout)
        );
        assert_eq!(
            classify(Err(anyhow::anyhow!("no space"))),
            TestStatus::HarnessError
        );
        assert_eq!(classify(Ok(None)), TestStatus::Pass);
    }
}
