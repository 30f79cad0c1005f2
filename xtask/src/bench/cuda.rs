//! Builds the CUDA tools of a GPU measurement: the timer library and the reference program.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use ompdevice::process::{self, ProcessOutput};
use ompdevice::{Arch, Toolchain, Vendor, files};

use super::compile::{Executable, ProgramResult, describe_build_failure};
use crate::build;

pub const NVCC_TIMEOUT: Duration = Duration::from_secs(90);

/// `reference.cu` and the files that it includes.
pub const REFERENCE_FILES: [&str; 5] = [
    "reference.cu",
    "bench.h",
    "shapes.h",
    "handwritten.h",
    "handwritten_kernels.h",
];

/// Puts `directory` at the front of `command`'s library search path.
pub fn prepend_library_path(command: &mut Command, directory: &Path) -> Result<()> {
    const VARIABLE: &str = "LD_LIBRARY_PATH";
    let explicit = command.get_envs().find(|(name, _)| *name == VARIABLE);
    let current = explicit.map_or(env::var_os(VARIABLE), |(_, value)| value.map(Into::into));
    let current = current.iter().flat_map(env::split_paths);
    let directories = [directory.to_owned()].into_iter().chain(current);
    let directories = directories.filter(|directory| !directory.as_os_str().is_empty());
    command.env(VARIABLE, env::join_paths(directories)?);
    Ok(())
}

/// Writes the timer library to `directory`, with a `libcuda.so` that interposes it on the driver.
pub fn build_timer(toolchain: &Toolchain, directory: &Path) -> Result<()> {
    const LIBRARY: &str = "libompdevice_timer.so";
    let mut cargo = build::create_cargo_command(toolchain);
    process::run_checked(cargo.args(["build", "--quiet", "--package=ompdevice-timer"]))?;
    let artifact = build::get_artifact_directory("debug")?.join(LIBRARY);
    files::copy(&artifact, &directory.join(LIBRARY))?;
    write_driver_alias(toolchain, directory, &[LIBRARY])
}

/// Writes an empty `libcuda.so` that depends on the libraries `interposers` in `directory` and then
/// on the driver, so symbols resolve in that order. libomptarget opens that name, whereas a machine
/// without the CUDA toolkit has only `libcuda.so.1`.
pub fn write_driver_alias(
    toolchain: &Toolchain,
    directory: &Path,
    interposers: &[&str],
) -> Result<()> {
    fs::create_dir_all(directory)?;
    let stub = tempfile::NamedTempFile::new()?;
    let create_link_command = || {
        let mut clang = Command::new(toolchain.get_tool_path("clang"));
        clang.args(["-shared", "-nostdlib"]);
        clang.arg("-Wl,--no-as-needed").current_dir(directory);
        clang
    };
    let mut link_stub = create_link_command();
    link_stub.args(["-xc", "/dev/null", "-Wl,-soname,libcuda.so.1", "-o"]);
    process::run_checked(link_stub.arg(stub.path()))?;
    let mut link_alias = create_link_command();
    link_alias.args(interposers).arg(stub.path());
    process::run_checked(link_alias.args(["-o", "libcuda.so"]))
}

/// Compiles the hand-written CUDA `source` as `path`. Returns `None` if nvcc is not installed.
pub fn build_reference(
    source: &Path,
    arch: &Arch,
    path: PathBuf,
    timeout: Duration,
) -> Option<ProgramResult<Executable>> {
    let nvcc = which::which("nvcc").or_else(|_| which::which("/usr/local/cuda/bin/nvcc"));
    let mut nvcc = Command::new(nvcc.ok().filter(|_| arch.get_vendor() == Vendor::Nvidia)?);
    nvcc.args(["-O3", "-std=c++17", &format!("-arch={arch}")]);
    let build = process::run_with_timeout(nvcc.arg(source).arg("-o").arg(&path), timeout);
    Some(match build.and_then(ProcessOutput::into_output) {
        Ok(_) => Ok(Executable {
            path,
            cpu_seconds: None,
        }),
        Err(error) => Err(describe_build_failure(&error.to_string())),
    })
}
