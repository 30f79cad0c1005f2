//! Turns the runtime crates into the bitcode that clang links.
//!
//! rustc cannot express several things that GPU code needs, so its unoptimized output ([`compile`])
//! is completed and optimized ([`postprocess`]), checked ([`verify`]), and split into archive members
//! ([`split`]).

mod annotations;
mod atomics;
mod compile;
mod header;
mod legalize;
mod loops;
mod normalize;
mod openmp_opt;
mod package;
mod panics;
mod postprocess;
mod split;
mod target;
#[cfg(test)]
mod test_support;
mod verify;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Parser};

use crate::compile::Cargo;

#[derive(Parser)]
#[command(about, version)]
enum Command {
    /// Build the bitcode and archives for both vendors. Does nothing when nothing changed.
    Build {
        #[command(flatten)]
        source: Source,
        /// LLVM's prefix.
        #[arg(long)]
        llvm: PathBuf,
        /// The `lib` directory to fill.
        #[arg(long = "out")]
        output_directory: PathBuf,
    },
    /// Lint the runtime crates for both GPU targets.
    Clippy {
        #[command(flatten)]
        source: Source,
    },
    /// Write include/ompdevice.h from the runtime's exports.
    Header {
        #[command(flatten)]
        source: Source,
        /// Only fail if it is out of date.
        #[arg(long)]
        check: bool,
    },
}

#[derive(Args)]
struct Source {
    /// The `library` directory of Rust's source, which contains `core`.
    #[arg(long)]
    rust_src: PathBuf,
}

fn get_workspace_root() -> &'static Path {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = this_crate.ancestors().nth(2);
    root.expect("the crate is in compiler/ of the workspace")
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Build {
            source,
            llvm,
            output_directory,
        } => {
            // An optimizing link hoists from loops by itself. In any other, hoisted values would use more
            // registers than a kernel of 1024 threads has.
            let options = [c"-opt-disable=licm", c"-opt-bisect-verbose=false"];
            // SAFETY: the process has only one thread so far.
            unsafe { ompdevice_ir::target::parse_options(&options) };
            package::build_libraries(&Cargo::new(&source.rust_src)?, &llvm, &output_directory)
        }
        Command::Clippy { source } => Cargo::new(&source.rust_src)?.run_clippy(),
        Command::Header { source, check } => {
            let action = if check {
                header::check_header
            } else {
                header::write_header
            };
            action(&Cargo::new(&source.rust_src)?)
        }
    }
}
