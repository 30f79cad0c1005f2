//! `install`: copy the project's files into a prefix.

use std::path::{self, PathBuf};

use anyhow::Result;

use crate::install::{self, ConflictPolicy};
use crate::{Dist, Toolchain, config, toolkits};

/// Install the runtime, the simulator and the ompdevice command
#[derive(clap::Args)]
#[command(after_help = "\
In LLVM's own prefix, plain `clang -fopenmp --offload-arch=...` then needs no other flag.
A prefix keeps one build for each LLVM release. `DIR/bin/ompdevice uninstall` undoes an installation.

Examples:
  cargo xtask install --prefix ~/.local
  ompdevice install --prefix /usr/lib/llvm-22")]
pub struct Install {
    /// The directory that receives bin, include, lib and share
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
    /// Back up and replace conflicting files of another runtime
    #[arg(long)]
    force: bool,
}

impl Install {
    /// Returns the clang that the installation is for, if the prefix is LLVM's own.
    pub fn find_compiler(&self) -> Option<PathBuf> {
        install::is_llvm_prefix(&self.prefix).then(|| self.prefix.join("bin/clang"))
    }

    /// Installs the files at the relative `paths` in `source`.
    pub fn run(self, source: &Dist, paths: &[PathBuf]) -> Result<()> {
        let conflict_policy = if self.force {
            ConflictPolicy::BackUp
        } else {
            ConflictPolicy::Reject
        };
        let toolchain = Toolchain::find()?;
        let installed = Dist::new(path::absolute(self.prefix)?);
        let destination = install::select_destination(&installed)?;
        install::install(source, paths, &destination.root, conflict_policy)?;
        toolkits::record_toolkits(source, &destination, &toolchain)?;
        config::write_release_configs(&installed, &destination)?;
        eprintln!(
            "ompdevice: installed; `{} doctor` shows what works",
            installed.get_cli_path().display()
        );
        Ok(())
    }
}
