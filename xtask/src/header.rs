//! `cargo xtask header`.

use std::process::Command;

use anyhow::Result;
use ompdevice::process;
use ompdevice::setup::{self, LlvmComponent};

use crate::build;

pub fn write_header() -> Result<()> {
    process::run_checked(&mut create_generator_command()?)
}

fn create_generator_command() -> Result<Command> {
    let toolchain = setup::ensure_toolchain(&[LlvmComponent::HEADERS], &[], &build::build_fetcher)?;
    build::create_bitcode_command(&toolchain, "header")
}

#[cfg(test)]
mod tests {
    use ompdevice::Toolchain;

    use super::*;

    #[test]
    fn header_is_up_to_date() -> Result<()> {
        process::run_checked(create_generator_command()?.arg("--check"))
    }

    #[test]
    fn header_compiles_standalone_and_with_standard_headers() -> Result<()> {
        let with_standard_headers = [
            "-xc++",
            "-includeomp.h",
            "-includeompx.h",
            "-includestdio.h",
            "-fopenmp",
        ];
        let standalone = [
            "-xc",
            "-ffreestanding",
            "-DOMPDEVICE_DECLARE_STANDARD_FUNCTIONS",
        ];
        for flags in [&with_standard_headers[..], &standalone] {
            let mut clang = Command::new(Toolchain::find()?.get_tool_path("clang"));
            clang.args(["-fsyntax-only", "-Werror"]).args(flags);
            process::run_checked(
                clang.arg(build::get_checkout_root().join("include/ompdevice.h")),
            )?;
        }
        Ok(())
    }
}
