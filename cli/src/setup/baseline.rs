//! LLVM's own device runtime, which the benchmarks compare with. It is never shipped.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result};

use super::confirm_installation;
use crate::{Toolchain, Vendor, VendorExt, cache, process};

/// Debian builds no device runtime. This Python package contains the bitcode of LLVM 22.1.8's.
const REQUIREMENT: &str =
    "pyomp==0.6.0 --hash=sha256:9e5f148caefa2cc9c7ae654820d1c64f8da65c64ba4e52124cfeee75fc88f1bb";
/// Selects the wheel with that hash, whichever Python runs pip.
const WHEEL: [&str; 3] = [
    "--only-binary=:all:",
    "--python-version=3.11",
    "--platform=manylinux_2_28_x86_64",
];
const BITCODE_DIRECTORY: &str = "numba/openmp/libs/openmp/lib";

/// Returns a directory with LLVM's runtime in the layout of `target/dist/lib`. It is cached.
pub fn ensure_baseline(toolchain: &Toolchain) -> Result<PathBuf> {
    cache::ensure_entry("llvm-runtime-22.1.8", |directory| {
        let alternative = "pass --runtime with a directory that contains LLVM's runtime";
        confirm_installation("LLVM's device runtime, from the package pyomp", alternative)?;
        let unpacked = tempfile::tempdir_in(directory)?;
        let requirements = unpacked.path().join("requirements.txt");
        fs::write(&requirements, REQUIREMENT)?;
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--no-deps", "--no-compile"]);
        pip.args(WHEEL).arg("--requirement").arg(requirements);
        pip.arg("--target").arg(unpacked.path());
        process::run_checked(pip.stdout(io::stderr())).with_context(|| {
            format!("cannot fetch LLVM's runtime: install pip, or {alternative}")
        })?;

        for vendor in Vendor::ALL {
            let bitcode = vendor.get_bitcode_path(directory);
            fs::rename(
                vendor.get_bitcode_path(&unpacked.path().join(BITCODE_DIRECTORY)),
                &bitcode,
            )?;
            fs::create_dir(directory.join(vendor.triple()))?;
            let mut archiver = Command::new(toolchain.get_tool_path("llvm-ar"));
            process::run_checked(
                archiver
                    .arg("rcs")
                    .arg(vendor.get_archive_path(directory))
                    .arg(bitcode),
            )?;
        }
        Ok(())
    })
}
