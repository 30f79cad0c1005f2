//! Runs cargo for the GPU targets, and finds the unoptimized bitcode that it writes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use ompdevice_abi::Vendor;
use ompdevice_abi::release::LLVM_RELEASE;
use serde::Deserialize;

use crate::{get_workspace_root, target};

pub const OPENMP_PACKAGE: &str = "ompdevice-rtl";
pub const FORTRAN_PACKAGE: &str = "ompdevice-fortran";

/// The OpenMP runtime comes first: the Fortran runtime calls its exports.
pub const RUNTIME_PACKAGES: [&str; 2] = [OPENMP_PACKAGE, FORTRAN_PACKAGE];

const RUSTFLAGS: [&str; 9] = [
    "--emit=llvm-bc",
    "-Ccodegen-units=1",
    // No pass may run before every function is marked convergent.
    "-Cno-prepopulate-passes",
    // An annotation must stay in the function that it was written in.
    "-Zinline-mir=no",
    // rustc's own jump threading knows nothing of convergence, and duplicates barriers.
    "-Zmir-opt-level=1",
    "-Zmerge-functions=disabled",
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // `_R` tells Rust's symbols from the C++ names that the runtime exports.
    "-Csymbol-mangling-version=v0",
];

/// One crate, compiled for one target.
pub struct CompiledCrate {
    pub name: String,
    pub bitcode: PathBuf,
}

#[derive(Deserialize)]
struct Artifact {
    target: ArtifactTarget,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct ArtifactTarget {
    name: String,
}

pub struct Cargo {
    rust_src: PathBuf,
    pub target_dir: PathBuf,
}

impl Cargo {
    pub fn new(rust_src: &Path) -> Result<Self> {
        ensure!(
            rust_src.join("core").is_dir(),
            "{} does not contain Rust's `core`; `cargo xtask build` installs it",
            rust_src.display()
        );
        Ok(Self {
            rust_src: std::path::absolute(rust_src)?,
            target_dir: get_workspace_root().join("target/gpu"),
        })
    }

    /// Compiles the runtime crates and their dependencies for both vendors.
    pub fn build(&self) -> Result<Vec<CompiledCrate>> {
        let mut command = self.create_command("build", &RUNTIME_PACKAGES, &Vendor::ALL)?;
        let output =
            capture_stdout(command.args(["--quiet", "--message-format=json-render-diagnostics"]))?;
        let artifacts = output.split(|&byte| byte == b'\n');
        let artifacts = artifacts.filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
        Ok(artifacts
            .filter_map(Artifact::into_compiled_crate)
            .collect())
    }

    pub fn run_clippy(&self) -> Result<()> {
        let mut command = self.create_command("clippy", &RUNTIME_PACKAGES, &Vendor::ALL)?;
        let status = command.args(["--", "-Dwarnings"]).status();
        ensure!(
            status.context("cannot run cargo")?.success(),
            "clippy rejects the runtime's GPU code"
        );
        Ok(())
    }

    /// Returns the OpenMP runtime's source as one file, for AMD, which has every export.
    pub fn expand_macros(&self) -> Result<Vec<u8>> {
        let mut command = self.create_command("rustc", &[OPENMP_PACKAGE], &[Vendor::Amd])?;
        capture_stdout(command.args(["--quiet", "--lib", "--", "-Zunpretty=expanded"]))
    }

    fn create_command(
        &self,
        subcommand: &str,
        packages: &[&str],
        vendors: &[Vendor],
    ) -> Result<Command> {
        let mut command = Command::new(env!("CARGO"));
        command
            .current_dir(get_workspace_root())
            .args([subcommand, "--release", "-Zbuild-std=core", "--target-dir"])
            .arg(&self.target_dir)
            .args(
                packages
                    .iter()
                    .map(|package| format!("--package={package}")),
            )
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", &self.rust_src)
            // Either would replace the flags below.
            .env_remove("RUSTFLAGS")
            .env_remove("CARGO_ENCODED_RUSTFLAGS");
        let release_flag = format!("--cfg=llvm_release=\"{LLVM_RELEASE}\"");
        for &vendor in vendors {
            // A JSON list of strings is also a TOML one.
            let flags = [
                &RUSTFLAGS[..],
                target::get_rustflags(vendor),
                &[&release_flag],
            ];
            let flags = serde_json::to_string(&flags.concat())?;
            command.args(["--target", vendor.triple(), "--config"]);
            command.arg(format!("target.{}.rustflags={flags}", vendor.triple()));
        }
        command.args(["--config", "profile.release.debug=false"]);
        command.args(["--config", "profile.release.lto=false"]);
        command.args(["--config", "profile.release.incremental=false"]);
        Ok(command)
    }
}

fn capture_stdout(cargo: &mut Command) -> Result<Vec<u8>> {
    let output = cargo
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "the runtime does not compile");
    Ok(output.stdout)
}

impl Artifact {
    /// `deps/libNAME-HASH.rmeta` has its bitcode beside it, as `NAME-HASH.bc`.
    fn into_compiled_crate(self) -> Option<CompiledCrate> {
        let is_metadata = |file: &&PathBuf| file.extension().is_some_and(|it| it == "rmeta");
        let metadata = self.filenames.iter().find(is_metadata)?;
        let stem = metadata.file_stem()?.to_str()?.strip_prefix("lib")?;
        Some(CompiledCrate {
            name: self.target.name,
            bitcode: metadata.with_file_name(format!("{stem}.bc")),
        })
    }
}

impl CompiledCrate {
    pub fn is_for(&self, vendor: Vendor) -> bool {
        self.bitcode.iter().any(|part| part == vendor.triple())
    }

    pub fn is_package(&self, package: &str) -> bool {
        self.name == package.replace('-', "_")
    }

    /// Whether the runtime crates may call into this one. The back ends lower every builtin.
    pub fn is_library(&self) -> bool {
        self.name != "compiler_builtins"
            && !RUNTIME_PACKAGES.iter().any(|name| self.is_package(name))
    }
}
