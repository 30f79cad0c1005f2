//! Installs Debian packages.

use std::io;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};

use super::confirm_installation;
use crate::process;

/// Installs `packages`. On failure, the error gives the command for a manual installation.
pub fn install_packages(packages: &[String]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    let list = packages.join(" ");
    ensure!(
        which::which("apt-get").is_ok(),
        "these packages are missing, and apt-get was not found: {list}\n\
         Install this distribution's equivalents. Set OMPDEVICE_LLVM if LLVM is not on PATH."
    );
    let manual_command = format!("run\n    sudo apt-get update && sudo apt-get install {list}");
    confirm_installation(&format!("Debian's {list}"), &manual_command)?;

    run_apt(packages)
        .map_err(|cause| anyhow!("{cause:#}\nTo install the packages yourself, {manual_command}"))
}

/// Installs the package of each program that is not on `PATH`.
pub fn ensure_programs(programs: &[(&str, &str)]) -> Result<()> {
    let missing = programs
        .iter()
        .filter(|(program, _)| which::which(program).is_err());
    install_packages(&Vec::from_iter(
        missing.map(|&(_, package)| package.to_owned()),
    ))
}

/// Returns the `packages` whose installation was interrupted. Their files may exist but not work.
pub fn list_partially_installed(packages: &[String]) -> Vec<String> {
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat=${Package} ${db:Status-Status}\\n"]);
    // dpkg-query fails if a package is unknown, but still lists the others.
    let listing = query
        .args(packages)
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let states = listing.lines().filter_map(|line| line.split_once(' '));
    let incomplete = states.filter(|(_, state)| *state == "unpacked" || state.starts_with("half-"));
    incomplete.map(|(package, _)| package.to_owned()).collect()
}

fn run_apt(packages: &[String]) -> Result<()> {
    // After an interruption apt does nothing until this has run. It fails on packages whose
    // dependencies were not yet unpacked, which apt then fixes.
    process::run_for_status(create_root_command("dpkg").args(["--configure", "--pending"]))?;
    // One broken source fails the update, although the required source may have been read.
    process::run_for_status(create_root_command("apt-get").arg("update"))?;
    let options = [
        "install",
        "--yes",
        "--fix-broken",
        "--no-remove",
        "--no-install-recommends",
    ];
    process::run_checked(create_root_command("apt-get").args(options).args(packages))
}

fn create_root_command(program: &str) -> Command {
    let is_root = rustix::process::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", program]);
    // Standard output is reserved for the user's program.
    command.stdout(io::stderr());
    command
}
