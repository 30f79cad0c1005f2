//! Chooses the LLVM release to build for.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use ompdevice::process;
use ompdevice::toolchain::{self, LLVM_RELEASE, LLVM_RELEASES};

use crate::build::get_checkout_root;

/// If the machine's LLVM is of another release than this program's, replaces the process with an xtask
/// for that release. Every cargo that it starts inherits the choice.
pub fn switch_to_machine_release() -> Result<()> {
    let flags = env::var("RUSTFLAGS").unwrap_or_default();
    if flags.contains("llvm_release") {
        return Ok(());
    }
    let Some(release) = find_release().filter(|it| it != LLVM_RELEASE) else {
        return Ok(());
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.env(
        "RUSTFLAGS",
        format!("{flags} --cfg=llvm_release=\"{release}\"").trim_start(),
    );
    cargo.args(["run", "--quiet", "--manifest-path"]);
    cargo.arg(get_checkout_root().join("xtask/Cargo.toml"));
    let error = cargo.arg("--").args(env::args_os().skip(1)).exec();
    Err(error).context("cannot start cargo")
}

/// Returns the release that `OMPDEVICE_LLVM` names, or else one that is installed or that apt offers.
fn find_release() -> Option<String> {
    let read_supported_release = |compiler: PathBuf| {
        toolchain::read_release(&compiler).filter(|it| LLVM_RELEASES.contains(&it.as_str()))
    };
    if let Some(prefix) = env::var_os("OMPDEVICE_LLVM").filter(|it| !it.is_empty()) {
        return read_supported_release(Path::new(&prefix).join("bin/clang"));
    }
    let packages = LLVM_RELEASES.map(|release| format!("clang-{release}"));
    let mut compilers = ["clang".to_owned()].into_iter().chain(packages.clone());
    let is_offered = |package: &String| {
        let versions =
            process::capture_stdout(Command::new("apt-cache").args(["madison", package]));
        versions.is_ok_and(|it| it.contains(" Packages"))
    };
    (compilers.find_map(|name| read_supported_release(name.into())))
        .or_else(|| Some(LLVM_RELEASES[packages.iter().position(is_offered)?].to_owned()))
}
