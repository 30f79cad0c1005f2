//! Builds and runs a small program with each supported build method.

use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow};

use super::CheckResult;
use crate::process::{self, ProcessOutput};
use crate::{Arch, Compiler, Device, Language, Program, Simulator, Vendor, flags};

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq)]
enum BuildMethod {
    /// With the flags of `ompdevice flags`, and these.
    Flags(&'static [&'static str]),
    ConfigFile,
}

const PROBES: [(Language, BuildMethod); 7] = [
    (Language::C, BuildMethod::Flags(&["-O2"])),
    (Language::C, BuildMethod::Flags(&["-O0", "-g"])),
    (Language::C, BuildMethod::Flags(&[Program::NO_LTO])),
    (Language::C, BuildMethod::ConfigFile),
    (Language::Cxx, BuildMethod::Flags(&["-O2"])),
    (Language::Fortran, BuildMethod::Flags(&["-O2"])),
    (Language::Fortran, BuildMethod::ConfigFile),
];

pub(super) fn run_all(compiler: &Compiler, archs: &[Arch], gpus: &[Arch]) -> Vec<CheckResult> {
    eprintln!("ompdevice: building and running probes");
    let probe_arch = |arch: &Arch| {
        let device = if gpus.iter().any(|gpu| gpu.get_model() == arch.get_model()) {
            Device::Gpu
        } else {
            Device::Simulator(Simulator::new(arch))
        };
        let applies = |&(language, method): &(Language, BuildMethod)| {
            let needs_nvidia = method == BuildMethod::Flags(&[Program::NO_LTO]);
            compiler
                .toolchain
                .get_tool_path(language.get_driver_name())
                .exists()
                && (!needs_nvidia || arch.get_vendor() == Vendor::Nvidia)
        };
        Vec::from_iter(
            PROBES
                .into_iter()
                .filter(applies)
                .map(|(language, method)| {
                    let label = match method {
                        BuildMethod::Flags(flags) => flags.join(" "),
                        BuildMethod::ConfigFile => "--config".to_owned(),
                    };
                    let subject = format!("{arch}: {} {label}", language.get_driver_name());
                    CheckResult::from_result(
                        &subject,
                        run_probe(compiler, arch, &device, language, method),
                    )
                }),
        )
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter(archs.iter().map(|arch| scope.spawn(|| probe_arch(arch))));
        let results = workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("probes do not panic"));
        results.collect()
    })
}

fn run_probe(
    compiler: &Compiler,
    arch: &Arch,
    device: &Device,
    language: Language,
    method: BuildMethod,
) -> Result<String> {
    compiler.toolchain.require_toolkit(arch.get_vendor())?;
    let (name, text) = match language {
        Language::C => ("probe.c", include_str!("probe.c")),
        Language::Cxx => ("probe.cpp", include_str!("probe.c")),
        Language::Fortran => ("probe.f90", include_str!("probe.f90")),
    };
    let directory = tempfile::tempdir()?;
    let (source, executable) = (directory.path().join(name), directory.path().join("probe"));
    fs::write(&source, text)?;

    match method {
        BuildMethod::Flags(flags) => {
            let program = Program::new(source, arch).with_flags(flags);
            let fix = "`ompdevice setup` installs what LLVM lacks; the toolkit must be new enough for this GPU";
            check_step(compiler.build(&program, &executable, TIMEOUT)?, fix)
                .context("cannot build")?;
        }
        BuildMethod::ConfigFile => {
            let mut command =
                Command::new(compiler.toolchain.get_tool_path(language.get_driver_name()));
            command.arg(flags::join_flag(
                "--config=",
                compiler.dist.get_config_path(language),
            ));
            command
                .args(flags::get_offload_flags(std::slice::from_ref(arch)))
                .arg(source);
            command
                .args(["-O2", "-lm"])
                .args(flags::get_host_runtime_flags(&compiler.toolchain));
            let build = process::run_with_timeout(command.arg("-o").arg(&executable), TIMEOUT)?;
            let fix = "`ompdevice setup` records the toolkit paths in the configuration files";
            check_step(build, fix).context("cannot build")?;
        }
    }
    let fix = match device {
        Device::Gpu => {
            "the driver must be at least as new as the toolkit, and NVIDIA's must support CUDA 12.4; LIBOMPTARGET_INFO=-1 shows more"
        }
        Device::Simulator(_) => {
            "the simulator needs the shared libLLVM of this release: build it again with this LLVM"
        }
    };
    let run =
        process::run_with_timeout(&device.create_command(&compiler.dist, executable)?, TIMEOUT)?;
    check_step(run, fix).with_context(|| format!("fails on {device}"))?;
    Ok(format!("links, and runs on {device}"))
}

/// If `step` failed, returns an error with its first error lines and the likely `fix`.
fn check_step(step: ProcessOutput, fix: &str) -> Result<()> {
    step.into_output().map(drop).map_err(|failure| {
        let output = failure.to_string();
        let errors = output.lines().filter(|line| !line.contains("warning:"));
        anyhow!("\n{}\n{fix}", Vec::from_iter(errors.take(3)).join("\n"))
    })
}
