//! `cargo xtask lint`.

mod dependencies;
mod imports;
mod runtime;
mod source;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ompdevice::process;
use ompdevice::setup::{self, LlvmComponent};

use crate::build;
use source::CrateSource;

/// Check the architecture's rules and the formatting, and run clippy for the host and both GPUs
#[derive(clap::Args)]
pub struct Lint {
    /// Check only the architecture's rules, which compiles nothing
    #[arg(long)]
    architecture: bool,
}

/// A departure from one of the architecture's rules.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Violation {
    location: Location,
    message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Location {
    /// Relative to the checkout.
    file: PathBuf,
    line: Option<usize>,
}

impl Lint {
    pub fn run(self) -> Result<()> {
        let violations = check_architecture()?;
        for Violation { location, message } in &violations {
            eprintln!("{location}: {message}");
        }
        ensure!(
            violations.is_empty(),
            "violations of the architecture's rules: {}",
            violations.len()
        );
        if self.architecture {
            return Ok(());
        }
        let toolchain =
            setup::ensure_toolchain(&[LlvmComponent::HEADERS], &[], &build::build_fetcher)?;
        let run_cargo = |arguments: &[&str]| {
            process::run_checked(build::create_cargo_command(&toolchain).args(arguments))
        };
        run_cargo(&["fmt", "--all", "--check"])?;
        run_cargo(&[
            "clippy",
            "--workspace",
            "--all-targets",
            "--",
            "--deny=warnings",
        ])?;
        process::run_checked(&mut build::create_bitcode_command(&toolchain, "clippy")?)
    }
}

fn check_architecture() -> Result<Vec<Violation>> {
    let packages = dependencies::read_workspace()?;
    let mut violations = dependencies::check_manifests(&packages);
    for package in &packages {
        let source = CrateSource::read(&package.directory)?;
        violations.extend(imports::check_cycles(&source));
        violations.extend(dependencies::check_runtime_independence(&source, &packages));
        violations.extend(runtime::check_runtime_crate(&source));
    }
    violations.sort();
    violations.dedup();
    Ok(violations)
}

impl Location {
    fn report(&self, message: impl Into<String>) -> Violation {
        Violation {
            location: self.clone(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[cfg(test)]
fn list_locations(violations: Vec<Violation>) -> Vec<String> {
    let mut locations = Vec::from_iter(violations.iter().map(|v| v.location.to_string()));
    locations.sort();
    locations
}
