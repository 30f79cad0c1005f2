//! `sim`: simulate a program that is already built.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::{Arch, Device, Dist, Simulator, Vendor, VendorExt, image, process};

/// The simulator's options, which `run` has too.
#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct SimulatorOptions {
    /// Make the simulator detect races, deadlocks and invalid memory accesses
    #[arg(long)]
    pub check: bool,
    /// The simulator's schedule; a report gives the seed that replays it
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How many devices to simulate
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub devices: Option<u32>,
}

impl SimulatorOptions {
    pub fn select_device(&self, arch: &Arch) -> Device {
        Device::Simulator(Simulator {
            check: self.check,
            seed: self.seed,
            devices: self.devices,
            threads: None,
            ..Simulator::new(arch)
        })
    }
}

/// Simulate a program that was built with the flags of `ompdevice flags`
#[derive(clap::Args)]
#[command(after_help = "\
The configuration files and the CMake package pass those flags too. The exit status is the program's.

Examples:
  ompdevice sim --check -- ./app input.txt
  ompdevice sim --arch gfx90a --devices 2 -- mpirun -n 2 ./app")]
pub struct Sim {
    /// The GPU to simulate [default: the first that the program was built for]
    #[arg(long, value_name = "A")]
    arch: Option<Arch>,
    #[command(flatten)]
    simulation: SimulatorOptions,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Sim {
    pub fn run(self, dist: &Dist) -> Result<ExitCode> {
        let (program, arguments) = self.command.split_first().expect("clap requires one");
        let arch = select_arch(self.arch.as_ref(), &find_built_archs(&self.command)?)?;
        let device = self.simulation.select_device(&arch);
        eprintln!("ompdevice: running on {device}");
        let mut command = device.create_command(dist, program)?;
        let error = command.args(arguments).exec();
        Err(error).with_context(|| format!("cannot start {}", process::format_command(&command)))
    }
}

/// Returns the GPUs that the program in the command line `command` was built for.
pub fn find_built_archs(command: &[OsString]) -> Result<Vec<Arch>> {
    let name = command[0].display();
    let program: OsString = (which::which(&command[0]).ok())
        .with_context(|| {
            format!("{name}: no such program (for one in this directory, write ./NAME)")
        })?
        .into();
    // Under a launcher such as mpirun, the program with the kernels is one of the arguments.
    let candidates = [&program].into_iter().chain(&command[1..]);
    let executables = candidates.filter(|argument| argument.as_encoded_bytes().contains(&b'/'));
    let mut built_for = executables
        .filter_map(|argument| image::read_images(&which::which(argument).ok()?).ok())
        .map(|images| Vec::from_iter(images.into_iter().map(|image| image.arch)));
    Ok(built_for
        .find(|archs| !archs.is_empty())
        .unwrap_or_default())
}

/// Returns the GPU to simulate.
pub fn select_arch(requested: Option<&Arch>, built_for: &[Arch]) -> Result<Arch> {
    let Some(arch) = requested.or(built_for.first()) else {
        eprintln!(
            "ompdevice: found no GPU code in the program itself; if a library has some, name its GPU with --arch"
        );
        return Ok(Vendor::Nvidia.get_default_arch());
    };
    ensure!(
        built_for.is_empty()
            || built_for
                .iter()
                .any(|built| built.get_model() == arch.get_model()),
        "the program has no code for {arch}: it was built for {}",
        Vec::from_iter(built_for.iter().map(Arch::name)).join(", ")
    );
    Ok(arch.clone())
}
