//! `cargo xtask fuzz`: a differential fuzzer. `docs/fuzzing.md` describes it.

mod campaign;
mod check;
mod generate;
mod known_bugs;
mod lower;
mod reduce;
mod scope;
mod tree;
mod variable;

use std::num::{NonZeroU8, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use ompdevice::setup::LlvmComponent;
use ompdevice::{Arch, Compiler, Dist, Toolchain, Vendor, VendorExt};

use crate::build;
use campaign::Campaign;
use check::Checker;
use generate::Feature;
use tree::Language;

/// Compare random OpenMP programs on the simulator with their serial builds
#[derive(Parser)]
#[command(after_help = "\
Examples:
  cargo xtask fuzz --seed 100 --count 50 --builds 2
  cargo xtask fuzz --language c --arch gfx1100 -O 2 --without tasks,recursion
  cargo xtask fuzz --count 200 --generate-only --output programs")]
pub struct Fuzz {
    /// The first program's seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The number of programs in each language, which have consecutive seeds
    #[arg(long, value_name = "N", default_value = "10")]
    count: NonZeroU64,
    /// The number of kernels in each program
    #[arg(long, value_name = "N", default_value = "6")]
    kernels: NonZeroU8,
    /// The languages to generate
    #[arg(
        long = "language",
        value_name = "L",
        value_delimiter = ',',
        default_value = "c,fortran"
    )]
    languages: Vec<Language>,
    /// Do not generate these constructs
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    without: Vec<Feature>,
    /// The GPUs to build for
    #[arg(
        long = "arch",
        value_name = "A",
        value_delimiter = ',',
        default_value = "sm_90,gfx90a"
    )]
    archs: Vec<Arch>,
    /// The optimisation levels
    #[arg(short = 'O', long = "opt", value_name = "LEVEL", value_delimiter = ',',
          default_value = "0,1,2,3", value_parser = ["0", "1", "2", "3", "s", "z"])]
    levels: Vec<String>,
    /// Whether C for NVIDIA is built with LTO, without it, or both
    #[arg(
        long = "lto",
        value_name = "BOOL",
        value_delimiter = ',',
        default_value = "true,false"
    )]
    lto_modes: Vec<bool>,
    /// Give each program only this many of the builds, in rotation [default: all]
    #[arg(long, value_name = "N")]
    builds: Option<NonZeroUsize>,
    /// Run with the host's OpenMP runtime instead, to check that the programs are conforming
    #[arg(long, conflicts_with_all = ["archs", "lto_modes", "runtime", "flags"])]
    host: bool,
    /// Link the runtime in this directory, which has the layout of target/dist/lib
    #[arg(long, value_name = "LIBDIR")]
    runtime: Option<PathBuf>,
    /// Test this install prefix, and do not build target/dist
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// The directory for the programs that are written [default: target/fuzz]
    #[arg(short, long = "output", value_name = "DIR")]
    output_directory: Option<PathBuf>,
    /// Only write the self-checking programs
    #[arg(long)]
    generate_only: bool,
    /// Do not reduce failing programs
    #[arg(long)]
    no_reduce: bool,
    /// The time after which a reduction returns its smallest program so far
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    reduce_timeout: u64,
    /// The timeout of each compilation and each run
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZeroU64,
    /// The number of programs to check concurrently [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Compiler flags for every offload build
    #[arg(last = true)]
    flags: Vec<String>,
}

/// Checks a fixed sample, in about a minute of processor time, and returns whether it passed.
/// It prints each failure with the command that reduces it.
pub fn run_quick_sample(compiler: &Compiler) -> Result<bool> {
    let arguments = "fuzz --seed 1 --count 3 --kernels 3 --builds 1 --no-reduce";
    Fuzz::try_parse_from(arguments.split(' '))?.run_campaign(compiler)
}

impl Fuzz {
    pub fn run(self) -> Result<ExitCode> {
        let has_passed = self.run_campaign(&self.prepare_compiler()?)?;
        Ok(if has_passed {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn prepare_compiler(&self) -> Result<Compiler> {
        let runtime = self.runtime.as_deref();
        let dist = match &self.prefix {
            Some(prefix) => {
                let dist = Dist::new(std::path::absolute(prefix)?);
                ensure!(
                    dist.get_private_directory().is_dir(),
                    "--prefix {} is not an install prefix: it has no lib/ompdevice",
                    prefix.display()
                );
                dist
            }
            // These modes use only the host's compilers.
            None if self.host || self.generate_only => Dist::from_checkout(),
            None => {
                let flang = self
                    .languages
                    .contains(&Language::Fortran)
                    .then_some(LlvmComponent::FLANG);
                return build::prepare_compiler(
                    flang.as_slice(),
                    &Vendor::from_archs(&self.archs),
                    runtime,
                );
            }
        };
        let compiler = Compiler::new(Toolchain::find()?, dist);
        match runtime {
            Some(runtime) => compiler.with_runtime(runtime),
            None => Ok(compiler),
        }
    }

    fn run_campaign(&self, compiler: &Compiler) -> Result<bool> {
        if !self.host && !self.generate_only {
            for arch in &self.archs {
                compiler.toolchain.check_arch(arch)?;
            }
        }
        let timeout = Duration::from_secs(self.timeout.get());
        let output_directory = (self.output_directory.clone())
            .unwrap_or_else(|| build::get_checkout_root().join("target/fuzz"));
        Campaign {
            options: self,
            checker: Checker {
                compiler,
                flags: &self.flags,
                timeout,
            },
            output_directory,
        }
        .run()
    }
}
