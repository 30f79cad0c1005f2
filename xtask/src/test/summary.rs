//! Collects results, and prints each as it is recorded.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::programs::FailureKind;

/// The number of lines printed from a failure's output. `--json` has all of it.
const MAX_PRINTED_LINES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestStatus {
    Pass,
    Fail(FailureKind),
    /// The program has `llvm-fails:`, but every build passed with LLVM's runtime.
    UnexpectedPass,
    /// The test harness itself failed.
    HarnessError,
    /// The failure is one that `llvm-fails:` declares.
    KnownFailure,
}

impl TestStatus {
    fn get_name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail(kind) => kind.get_name(),
            Self::UnexpectedPass => "unexpected pass",
            Self::HarnessError => "harness error",
            Self::KnownFailure => "skipped",
        }
    }

    fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::KnownFailure)
    }
}

pub struct TestResult {
    pub name: String,
    /// The build configuration.
    pub build: String,
    pub status: TestStatus,
    pub detail: String,
    pub time: Duration,
}

impl TestResult {
    fn format_headline(&self) -> String {
        let (status, seconds) = (self.status.get_name(), self.time.as_secs_f64());
        format!("{status:<15} {} [{}] {seconds:.1}s", self.name, self.build)
    }
}

pub struct TestSummary {
    results: Mutex<Vec<TestResult>>,
    progress_bar: ProgressBar,
}

impl TestSummary {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, about {eta} left");
        Self {
            results: Mutex::default(),
            progress_bar: ProgressBar::new(0).with_style(style.expect("the template is valid")),
        }
    }

    /// Whether the program `name` has results, and all of them are passes.
    pub fn has_only_passes(&self, name: &str) -> bool {
        let results = self.results.lock().expect("recording does not panic");
        let mut results = results
            .iter()
            .filter(|result| result.name == name)
            .peekable();
        results.peek().is_some() && results.all(|result| result.status == TestStatus::Pass)
    }

    /// Adds `count` to the progress bar's total.
    pub fn add_pending(&self, count: usize) {
        self.progress_bar.inc_length(count as u64);
    }

    pub fn record(&self, result: TestResult) {
        let mut results = self.results.lock().expect("recording does not panic");
        self.progress_bar.suspend(|| {
            println!("{}", result.format_headline());
            for line in result.detail.lines().take(MAX_PRINTED_LINES) {
                println!("    {line:.400}");
            }
        });
        self.progress_bar.inc(1);
        results.push(result);
    }

    /// Prints the summary, and writes every result to `json`.
    pub fn finish(self, json: Option<&Path>) -> Result<ExitCode> {
        self.progress_bar.finish_and_clear();
        let mut results = self.results.into_inner().expect("recording does not panic");
        results.sort_by(|a, b| (&a.name, &a.build).cmp(&(&b.name, &b.build)));

        let failures: Vec<_> = results
            .iter()
            .filter(|result| result.status.is_failure())
            .collect();
        let mut counts = BTreeMap::new();
        for result in &results {
            *counts.entry(result.status).or_insert(0) += 1;
        }
        if !failures.is_empty() {
            println!("\nFailures:");
            for failure in &failures {
                println!("  {}", failure.format_headline());
            }
            let kinds = counts.iter().map(|(v, n)| format!("{}: {n}", v.get_name()));
            println!("{}", kinds.collect::<Vec<_>>().join("; "));
        }
        let passed = counts.get(&TestStatus::Pass).unwrap_or(&0);
        let skipped = counts.get(&TestStatus::KnownFailure);
        let skipped = skipped.map_or(String::new(), |n| format!(", {n} skipped"));
        println!("\n{passed} passed, {} failed{skipped}", failures.len());

        if let Some(file) = json {
            let records = results.iter().map(|result| {
                json!({
                    "name": result.name,
                    "build": result.build,
                    "result": result.status.get_name(),
                    "seconds": result.time.as_secs_f64(),
                    "output": result.detail,
                })
            });
            std::fs::write(
                file,
                serde_json::to_string_pretty(&Vec::from_iter(records))?,
            )
            .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(ExitCode::from(u8::from(!failures.is_empty())))
    }
}
