//! `run`: compile a program and run it.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser};

use super::PrepareCompiler;
use super::sim::SimulatorOptions;
use crate::setup::LlvmComponent;
use crate::{Arch, Device, Language, Program, Toolchain, Vendor, VendorExt, process};

/// Compile a program and run it, on the GPU if there is one and otherwise on the simulator
#[derive(Debug, Parser)]
#[command(after_help = "\
Examples:
  ompdevice run dot.c
  ompdevice run --arch gfx90a --check main.cpp kernels.cpp -O3 -DN=64 -- input.txt
  ompdevice run stencil.f90

Programs are compiled with -O2 and LTO unless the flags say otherwise (-O0, -fno-offload-lto).
The exit status is the program's own.")]
pub struct Run {
    /// The GPU to compile for [default: this machine's, or sm_90]
    #[arg(long, alias = "offload-arch", value_name = "A")]
    arch: Option<Arch>,
    /// Use the simulator even if there is a GPU; --check, --seed and --devices imply this
    #[arg(long)]
    sim: bool,
    #[command(flatten)]
    simulation: SimulatorOptions,
    /// Link the runtime in this directory, which has the layout of the install prefix's lib
    #[arg(long, value_name = "LIBDIR")]
    runtime: Option<PathBuf>,
    /// Keep the executable, under this name
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the compiler's commands
    #[arg(long)]
    verbose: bool,
    /// Source files and compiler flags; after `--`, the program's arguments
    #[arg(
        value_name = "FILE",
        required = true,
        allow_hyphen_values = true,
        trailing_var_arg = true
    )]
    raw_arguments: Vec<OsString>,
}

/// The trailing command-line arguments, classified by recipient.
#[derive(Debug, Default, PartialEq)]
struct ParsedArguments {
    /// Options of this command that came after a file.
    options: Vec<OsString>,
    sources: Vec<PathBuf>,
    flags: Vec<OsString>,
    program_arguments: Vec<OsString>,
}

impl ParsedArguments {
    fn parse(raw_arguments: &[OsString]) -> Self {
        let command = Run::command();
        let find_option = |name: &str| {
            command.get_arguments().find(|option| {
                let aliases = option.get_all_aliases().unwrap_or_default();
                let mut longs = option.get_long().into_iter().chain(aliases);
                longs.any(|long| name.strip_prefix("--") == Some(long))
                    || option.get_short().is_some_and(|c| name == format!("-{c}"))
            })
        };
        let mut parsed = Self::default();
        let mut remaining = raw_arguments.iter().cloned();
        while let Some(argument) = remaining.next() {
            let text = argument.to_string_lossy().into_owned();
            let name = text.split_once('=').map_or(&*text, |(name, _)| name);
            if text == "--" {
                parsed.program_arguments.extend(&mut remaining);
            } else if let Some(option) = find_option(name) {
                parsed.options.push(argument);
                if option.get_action().takes_values() && name == text {
                    parsed.options.extend(remaining.next());
                }
            } else if !text.starts_with('-') && Language::from_path(Path::new(&argument)).is_some()
            {
                parsed.sources.push(argument.into());
            } else {
                parsed.flags.push(argument);
            }
        }
        parsed
    }
}

impl Run {
    pub fn run(mut self, prepare: impl PrepareCompiler) -> Result<ExitCode> {
        let arguments = self.parse_trailing_arguments();
        // Checked first, since setup can take minutes.
        ensure!(
            !arguments.sources.is_empty(),
            "no source file among `{}`: name a C, C++ or Fortran file (.c, .cpp, .f90, .f)",
            process::quote_arguments(&arguments.flags)
        );
        for source in &arguments.sources {
            ensure!(source.is_file(), "{}: no such file", source.display());
        }
        let is_fortran = |file: &PathBuf| Language::from_path(file) == Some(Language::Fortran);
        let has_fortran = arguments.sources.iter().any(is_fortran);
        let components: &[_] = if has_fortran {
            &[LlvmComponent::FLANG]
        } else {
            &[]
        };

        // Detecting the GPU requires LLVM, and choosing a toolkit requires the GPU.
        let toolchain =
            Toolchain::find().or_else(|_| prepare(components, &[], None).map(|c| c.toolchain));
        let gpus = toolchain?.detect_gpus();
        let arch = self.arch.clone().or(gpus.first().cloned());
        let arch = arch.unwrap_or(Vendor::Nvidia.get_default_arch());
        let compiler = prepare(components, &[arch.get_vendor()], self.runtime.as_deref())?;
        compiler.toolchain.check_arch(&arch)?;
        let device = self.select_device(&arch, &gpus);

        // A report names source lines only if the program has them.
        let debug_flag =
            (self.simulation.check && !has_fortran).then(|| "-gline-tables-only".into());
        let program = Program {
            sources: arguments.sources,
            archs: vec![arch],
            flags: debug_flag.into_iter().chain(arguments.flags).collect(),
        };
        let temporary_directory = tempfile::tempdir()?;
        let name = program.sources[0].file_stem().unwrap_or_default();
        let executable =
            path::absolute(self.output.unwrap_or(temporary_directory.path().join(name)))?;
        for mut step in
            compiler.create_build_commands(&program, &executable, temporary_directory.path())?
        {
            if self.verbose {
                eprintln!("{}", process::format_command(&step));
            }
            let compiled = process::run_for_status(&mut step)?.success();
            ensure!(
                compiled,
                "the program did not compile for {}",
                program.archs[0]
            );
        }
        ensure!(
            executable.is_file(),
            "the compiler flags produced no executable to run"
        );

        eprintln!("ompdevice: running on {device}");
        let mut command = device.create_command(&compiler.dist, &executable)?;
        let status = process::run_for_status(command.args(arguments.program_arguments))?;
        if status.code().is_none() {
            eprintln!("ompdevice: the program ended with {status}");
        }
        Ok(process::to_exit_code(status))
    }

    /// Classifies the trailing arguments, and applies this command's options among them.
    fn parse_trailing_arguments(&mut self) -> ParsedArguments {
        let arguments = ParsedArguments::parse(&self.raw_arguments);
        let command_line = ["run".into()]
            .into_iter()
            .chain(arguments.options.iter().cloned());
        let trailing = Self::parse_from(command_line.chain(["FILE".into()]));
        self.arch = trailing.arch.or(self.arch.take());
        self.simulation.seed = trailing.simulation.seed.or(self.simulation.seed);
        self.simulation.devices = trailing.simulation.devices.or(self.simulation.devices);
        self.runtime = trailing.runtime.or(self.runtime.take());
        self.output = trailing.output.or(self.output.take());
        self.sim |= trailing.sim;
        self.simulation.check |= trailing.simulation.check;
        self.verbose |= trailing.verbose;
        arguments
    }

    fn select_device(&self, arch: &Arch, gpus: &[Arch]) -> Device {
        let simulate = self.sim || self.simulation != SimulatorOptions::default();
        if !simulate && gpus.iter().any(|gpu| gpu.get_model() == arch.get_model()) {
            return Device::Gpu;
        }
        self.simulation.select_device(arch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> (Run, ParsedArguments) {
        let mut run = Run::parse_from(line.split(' '));
        let arguments = run.parse_trailing_arguments();
        (run, arguments)
    }

    #[test]
    fn classifies_arguments_in_any_order() {
        let (run, arguments) =
            parse("run --sim -O3 a.c --arch gfx90a -I inc b.F90 -o x -- --check c.c");
        assert_eq!(run.arch.unwrap().name(), "gfx90a");
        assert_eq!((run.sim, run.simulation.check), (true, false));
        assert_eq!(run.output.unwrap(), Path::new("x"));
        assert_eq!(arguments.sources, [Path::new("a.c"), Path::new("b.F90")]);
        assert_eq!(arguments.flags, ["-O3", "-I", "inc"]);
        assert_eq!(arguments.program_arguments, ["--check", "c.c"]);
    }

    #[test]
    fn selects_matching_gpu_unless_simulator_is_requested() {
        let [sm_90, gfx90a] = Vendor::ALL.map(Vendor::get_default_arch);
        let on_gpu = |line, arch| {
            let device = parse(line)
                .0
                .select_device(arch, std::slice::from_ref(&sm_90));
            matches!(device, Device::Gpu)
        };
        assert!(on_gpu("run a.c", &sm_90));
        assert!(!on_gpu("run a.c", &gfx90a));
        assert!(!on_gpu("run a.c --check", &sm_90));
        assert!(!on_gpu("run --sim a.c", &sm_90));
    }
}
