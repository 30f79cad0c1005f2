//! Sets up, builds, tests and installs the project: the tasks that need the checkout.

mod bench;
mod build;
mod fuzz;
mod header;
mod install;
mod kit;
mod lint;
mod programs;
mod release;
mod test;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use ompdevice::{Arch, commands};

/// Set up, build, test and install ompdevice
#[derive(Parser)]
#[command(
    bin_name = "cargo xtask",
    name = "ompdevice",
    version,
    propagate_version = true
)]
enum Task {
    /// Build the runtime, the simulator and the tools into target/dist
    Build {
        /// Also write the runtime under this GPU's older file name
        #[arg(long, value_name = "A", value_delimiter = ',')]
        arch: Vec<Arch>,
    },
    Run(commands::Run),
    Test(test::Test),
    Fuzz(fuzz::Fuzz),
    Bench(bench::Bench),
    Kit(kit::Pack),
    Lint(lint::Lint),
    /// Write include/ompdevice.h from the runtime's exports
    Header,
    Setup(commands::Setup),
    Doctor(commands::Doctor),
    Install(commands::Install),
    /// Pack the install prefix into a tarball that needs no Rust
    Dist,
}

fn main() -> ExitCode {
    commands::report_error(kit::run_if_packed().unwrap_or_else(|| run_for_machine(Task::parse())))
}

fn run_for_machine(task: Task) -> Result<ExitCode> {
    release::switch_to_machine_release()?;
    // A failed installation has updated apt's lists, which may now offer another release.
    run(task).or_else(|error| release::switch_to_machine_release().and(Err(error)))
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Build { arch } => build::build_all(&arch)?,
        Task::Run(run) => return run.run(build::prepare_compiler),
        Task::Test(test) => return test.run(),
        Task::Fuzz(fuzz) => return fuzz.run(),
        Task::Bench(bench) => return bench.run(),
        Task::Kit(kit) => kit.run()?,
        Task::Lint(lint) => lint.run()?,
        Task::Header => header::write_header()?,
        Task::Setup(setup) => setup.run(build::prepare_compiler)?,
        Task::Doctor(doctor) => return doctor.run(&build::build_if_llvm_found()),
        Task::Install(options) => install::build_and_install(options)?,
        Task::Dist => install::write_tarball()?,
    }
    Ok(ExitCode::SUCCESS)
}
