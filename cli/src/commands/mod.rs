//! The commands that `ompdevice` and `cargo xtask` share.

mod doctor;
mod flags;
mod install;
mod profile;
mod report;
mod run;
mod setup;
mod sim;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

pub use doctor::Doctor;
pub use flags::Flags;
pub use install::Install;
pub use profile::Profile;
pub use report::Report;
pub use run::Run;
pub use setup::Setup;
pub use sim::Sim;

use crate::setup::LlvmComponent;
use crate::{Compiler, Vendor};

/// Installs the given LLVM components and vendor toolkits, builds the project if in a checkout, and
/// returns the compiler for our runtime or for the one in the given directory.
pub trait PrepareCompiler:
    Fn(&[LlvmComponent], &[Vendor], Option<&Path>) -> Result<Compiler>
{
}

impl<F: Fn(&[LlvmComponent], &[Vendor], Option<&Path>) -> Result<Compiler>> PrepareCompiler for F {}

/// Returns a command's exit code, after printing its error if it failed.
pub fn report_error(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        // A broken pipe only means that a reader such as `head` has exited.
        if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
            eprintln!("error: {error:#}");
        }
        ExitCode::FAILURE
    })
}

/// Prints lines of tab-separated cells in columns.
fn print_table(heading: &str, lines: impl Iterator<Item = String>) -> Result<()> {
    let mut table = tabwriter::TabWriter::new(io::stdout());
    writeln!(table, "{heading}")?;
    for line in lines {
        writeln!(table, "{line}")?;
    }
    Ok(table.flush()?)
}
