//! The `ompdevice` command.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use ompdevice::setup::{self, LlvmComponent};
use ompdevice::{Compiler, Dist, Toolchain, Vendor, commands, install, releases};

/// Compile, run, simulate and inspect OpenMP offload programs
#[derive(Parser)]
#[command(
    name = "ompdevice",
    version,
    propagate_version = true,
    after_help = "\
Examples:
  ompdevice doctor
  ompdevice run --check dot.c
  clang-22 -O2 $(ompdevice flags --arch sm_90) dot.c -lm -o dot
  ompdevice sim --check -- ./dot
  ompdevice profile -- ./dot
  ompdevice report ./dot"
)]
enum Action {
    Run(commands::Run),
    Sim(commands::Sim),
    Profile(commands::Profile),
    Flags(commands::Flags),
    Report(commands::Report),
    Doctor(commands::Doctor),
    Setup(commands::Setup),
    Install(commands::Install),
    /// Remove an installation, and restore the files that it backed up
    #[command(after_help = "Example:\n  ompdevice uninstall --prefix /usr/lib/llvm-22")]
    Uninstall {
        /// Where it was installed [default: the prefix that contains this command]
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
}

fn main() -> ExitCode {
    commands::report_error(run(Action::parse()))
}

/// Returns the LLVM release whose build `action` needs, if that is known.
fn find_release(action: &Action, dist: &Dist) -> Option<String> {
    let find_by_compiler = |compiler| releases::find_compiler_release(dist, compiler);
    match action {
        Action::Uninstall { .. } => None,
        Action::Install(install) => find_by_compiler(install.find_compiler()),
        Action::Doctor(doctor) => find_by_compiler(doctor.compiler.clone()),
        Action::Run(_) | Action::Flags(_) | Action::Setup(_) => find_by_compiler(None),
        // The other commands take a program that is already built.
        _ => releases::find_program_release(env::args_os().skip(2))
            .or_else(|| find_by_compiler(None)),
    }
}

fn run(action: Action) -> Result<ExitCode> {
    let dist = Dist::from_current_executable()?;
    if let Some(release) = find_release(&action, &dist) {
        releases::switch_release(&dist, &release)?;
    }
    let prepare = |components: &[LlvmComponent], vendors: &[Vendor], runtime: Option<&Path>| {
        let toolchain = setup::ensure_toolchain(components, vendors, &|| {
            Ok(Command::new(dist.get_fetcher_path()))
        })?;
        let compiler = Compiler::new(toolchain, dist.clone());
        match runtime {
            Some(directory) => compiler.with_runtime(directory),
            None => Ok(compiler),
        }
    };
    match action {
        Action::Run(run) => return run.run(prepare),
        Action::Sim(sim) => return sim.run(&dist),
        Action::Profile(profile) => return profile.run(&dist),
        Action::Doctor(doctor) => return doctor.run(&dist),
        Action::Flags(flags) => flags.run(&Compiler::new(Toolchain::find()?, dist))?,
        Action::Report(report) => report.run()?,
        Action::Setup(setup) => setup.run(prepare)?,
        Action::Install(options) => options.run(&dist, &install::list_installed_files(&dist)?)?,
        Action::Uninstall { prefix } => {
            let prefix = prefix.unwrap_or(dist.root);
            install::uninstall(&prefix)?;
            eprintln!("ompdevice: removed from {}", prefix.display());
        }
    }
    Ok(ExitCode::SUCCESS)
}
