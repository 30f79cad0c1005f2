//! `setup`: install missing dependencies.

use anyhow::Result;

use crate::setup::LlvmComponent;
use crate::{Compiler, Vendor, config, install, toolkits};

use super::PrepareCompiler;

/// Install the compilers and toolkits that are missing, and record the toolkits in this prefix
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ompdevice setup --fortran
  CUDA_PATH=/opt/cuda-12.9 ompdevice setup")]
pub struct Setup {
    /// Install flang too
    #[arg(long)]
    fortran: bool,
}

impl Setup {
    pub fn run(self, prepare: impl PrepareCompiler) -> Result<()> {
        let components = Vec::from_iter(self.fortran.then_some(LlvmComponent::FLANG));
        let Compiler {
            toolchain, dist, ..
        } = prepare(&components, &Vendor::ALL, None)?;
        // A checkout's `target/dist` is what a tarball packs, so it gets no copy of CUDA.
        if install::is_installed(&dist) {
            toolkits::record_toolkits(&dist, &dist, &toolchain)?;
        } else {
            config::write_toolkit_configs(&dist, Some(&toolchain))?;
        }
        eprintln!("ompdevice: setup is complete");
        Ok(())
    }
}
