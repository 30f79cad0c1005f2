//! `profile`: run a program, and say where its time goes.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::sim::{find_built_archs, select_arch};
use crate::profile::{self, TraceWriter, html, text};
use crate::{Arch, Device, Dist, Simulator, Toolchain, process};

/// Run a program, and list its costliest kernels and transfers, with changes that would help
#[derive(clap::Args)]
#[command(after_help = "\
Times are measured on a GPU that the program was built for. Without one, the program runs on the
simulator, and they are modelled. The profile goes to standard error, and the exit status is the
program's.

Examples:
  ompdevice profile -- ./app input.txt
  ompdevice profile --html app.html --trace app.trace.json -- ./app
  ompdevice profile --sim --json app.json -- mpirun -n 2 ./app")]
pub struct Profile {
    /// Use the simulator even where there is a GPU. It finds more kinds of problem
    #[arg(long)]
    sim: bool,
    /// Use the GPU even if none is detected
    #[arg(long, conflicts_with_all = ["sim", "arch"])]
    gpu: bool,
    /// Simulate this GPU [default: the first that the program was built for]
    #[arg(long, value_name = "A")]
    arch: Option<Arch>,
    /// Write one self-contained page, with a timeline and annotated source
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write each launch and transfer in the Chrome trace format, for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the kernels, the transfers and the findings as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Profile {
    pub fn run(self, dist: &Dist) -> Result<ExitCode> {
        let device = self.select_device()?;
        let mut command = device.create_command(dist, &self.command[0])?;
        command.args(&self.command[1..]);
        // A bad path is reported before the run, which may be long.
        let create = |path: &Option<PathBuf>| path.as_deref().map(create_file).transpose();
        let (html_file, json_file) = (create(&self.html)?, create(&self.json)?);
        let trace = create(&self.trace)?.map(TraceWriter::new).transpose()?;

        eprintln!("ompdevice: profiling on {device}");
        let (profile, status) = profile::profile_command(command, &device, trace)?;
        if let Some(mut file) = json_file {
            let json = serde_json::to_string_pretty(&profile)?;
            writeln!(file, "{json}").context("cannot write the file of --json")?;
        }
        if let Some(mut file) = html_file {
            let page = html::render_page(&profile);
            writeln!(file, "{page}").context("cannot write the file of --html")?;
        }
        text::write_profile(&profile, io::stderr())?;
        Ok(process::to_exit_code(status))
    }

    fn select_device(&self) -> Result<Device> {
        let built_archs = find_built_archs(&self.command)?;
        let has_gpu = || {
            let gpus = Toolchain::find().map(|it| it.detect_gpus());
            // A program with no code of its own may load a library that has some.
            gpus.unwrap_or_default().iter().any(|gpu| {
                built_archs.is_empty()
                    || built_archs
                        .iter()
                        .any(|it| it.get_vendor() == gpu.get_vendor())
            })
        };
        if self.gpu || !self.sim && self.arch.is_none() && has_gpu() {
            return Ok(Device::Gpu);
        }
        let arch = select_arch(self.arch.as_ref(), &built_archs)?;
        Ok(Device::Simulator(Simulator::new(&arch)))
    }
}

fn create_file(path: &Path) -> Result<File> {
    File::create(path).with_context(|| format!("cannot create {}", path.display()))
}
