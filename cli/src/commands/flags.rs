//! `flags`: print the flags for the user's own build.

use anyhow::Result;

use crate::flags::Lto;
use crate::{Arch, Compiler, Language, Vendor, VendorExt, process};

/// Print the flags that compile and link a program with this runtime
#[derive(clap::Args)]
#[command(after_help = "\
Give the same flags when compiling and when linking. The program then runs on a GPU, and under
`ompdevice sim`. Paths with spaces are quoted for a shell, which make, CMake and `eval` undo.

Examples:
  clang-22 -O2 $(ompdevice flags) dot.c -lm
  make CC=clang-22 CFLAGS=\"-O2 $(ompdevice flags --arch sm_90,gfx90a)\"
  flang-22 -O2 $(ompdevice flags --language fortran --arch gfx90a) stencil.f90")]
pub struct Flags {
    /// The GPUs to compile for [default: this machine's, or sm_90]
    #[arg(long, value_name = "A", value_delimiter = ',')]
    arch: Vec<Arch>,
    /// C and C++ take the same flags
    #[arg(long, value_enum, ignore_case = true, default_value = "c")]
    language: Language,
    /// Compile NVIDIA code without LTO: quicker to link, slower to run
    #[arg(long)]
    no_lto: bool,
}

impl Flags {
    pub fn run(mut self, compiler: &Compiler) -> Result<()> {
        if self.arch.is_empty() {
            self.arch = compiler.toolchain.detect_gpus();
            self.arch.sort();
            self.arch.dedup();
        }
        if self.arch.is_empty() {
            self.arch.push(Vendor::Nvidia.get_default_arch());
        }
        for arch in &self.arch {
            compiler.toolchain.check_arch(arch)?;
            compiler.toolchain.require_toolkit(arch.get_vendor())?;
        }
        let lto = if self.no_lto { Lto::Off } else { Lto::On };
        let flags = process::quote_arguments(compiler.get_flags(self.language, &self.arch, lto));
        // Compiling leaves the linker's flags unused, which is an error under -Werror.
        match self.language {
            Language::Fortran => println!("{flags} -Qunused-arguments"),
            _ => println!("--start-no-unused-arguments {flags} --end-no-unused-arguments"),
        }
        Ok(())
    }
}
