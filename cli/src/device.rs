//! The device that runs a program's kernels: a GPU or the simulator.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt};

use anyhow::{Context, Result, ensure};

use crate::{Arch, Dist};

/// The simulator's settings. Those that are `None` are inherited from the environment.
#[derive(Clone, Debug)]
pub struct Simulator {
    pub arch: Arch,
    /// Detect races, deadlocks and invalid memory accesses.
    pub check: bool,
    pub seed: Option<u64>,
    pub devices: Option<u32>,
    /// The maximum number of host threads for each launch.
    pub threads: Option<u32>,
    /// The output file for event counts, with one JSON line for each launch.
    pub counts: Option<PathBuf>,
}

impl Simulator {
    /// Uses one core, because the test runners and `doctor` run several programs at once.
    pub fn new(arch: &Arch) -> Self {
        Self {
            arch: arch.clone(),
            check: false,
            seed: None,
            devices: None,
            threads: Some(1),
            counts: None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Device {
    Gpu,
    Simulator(Simulator),
}

impl Device {
    /// Returns the command that runs `program` on this device, with host fallback disabled.
    pub fn create_command(&self, dist: &Dist, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Command::new(&program);
        command.env("OMP_TARGET_OFFLOAD", "mandatory");
        let Self::Simulator(simulator) = self else {
            return Ok(command);
        };
        let driver = dist.get_driver_path(simulator.arch.get_vendor());
        ensure!(
            driver.is_file(),
            "the simulator is missing from {}: build or install again",
            driver.display()
        );
        let inherited = env::var_os("LD_LIBRARY_PATH").filter(|paths| !paths.is_empty());
        let inherited = inherited.iter().flat_map(env::split_paths);
        let search_path = env::join_paths(
            [dist.get_simulator_directory()]
                .into_iter()
                .chain(inherited),
        )
        .context(
            "the simulator cannot be loaded from a path with a colon: move the install prefix",
        )?;
        command.env("LD_LIBRARY_PATH", search_path);
        command.env("OMPDEVICE_SIM_ARCH", simulator.arch.get_model());
        if crate::image::requires_unified_memory(program.as_ref().as_ref()) {
            command.env("OMPDEVICE_SIM_UNIFIED", "1");
        }
        if simulator.check {
            command.env("OMPDEVICE_SIM_CHECK", "1");
            // libomptarget would keep freed blocks for reuse, which hides a use after free.
            command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
        }
        if let Some(seed) = simulator.seed {
            command.env("OMPDEVICE_SIM_SEED", seed.to_string());
        }
        if let Some(devices) = simulator.devices {
            command.env("OMPDEVICE_SIM_DEVICES", devices.to_string());
        }
        if let Some(threads) = simulator.threads {
            command.env("OMPDEVICE_SIM_THREADS", threads.to_string());
        }
        if let Some(file) = &simulator.counts {
            command.env("OMPDEVICE_SIM_COUNTS", file);
        }
        Ok(command)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gpu => write!(f, "the GPU"),
            Self::Simulator(Simulator { arch, check, .. }) => {
                let checks = if *check { ", with checks" } else { "" };
                write!(f, "the simulator ({arch}{checks})")
            }
        }
    }
}
