//! `cargo xtask install` and `cargo xtask dist`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use ompdevice::install::{self, ConflictPolicy};
use ompdevice::{Dist, Vendor, commands, config, files, process};

use crate::build;

pub fn build_and_install(options: commands::Install) -> Result<()> {
    let (dist, paths) = build_complete_prefix(&Vendor::ALL)?;
    options.run(&dist, &paths)
}

pub fn write_tarball() -> Result<()> {
    let (dist, paths) = build_complete_prefix(&[])?;
    let (version, cpu) = (env!("CARGO_PKG_VERSION"), env::consts::ARCH);
    let name = format!("ompdevice-{version}-{cpu}-linux");
    let staging_directory = tempfile::tempdir()?;
    let staged = Dist::new(staging_directory.path().join(&name));
    install::install(&dist, &paths, &staged.root, ConflictPolicy::Reject)?;
    // NVIDIA's licence does not allow ptxas and nvlink to be distributed, so `setup` adds the toolkits.
    config::write_toolkit_configs(&staged, None)?;

    let packed = staging_directory.path().join("packed");
    let mut tar = Command::new("tar");
    tar.args([
        "--create",
        "--gzip",
        "--sort=name",
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "--mode=a+rX,go-w",
    ]);
    tar.arg("--file").arg(&packed).arg(&name);
    process::run_checked(tar.current_dir(&staging_directory))?;
    let tarball = dist.root.with_file_name(format!("{name}.tar.gz"));
    files::copy(&packed, &tarball)?;
    println!("{}", tarball.display());
    Ok(())
}

/// Builds `target/dist`, with the downloader that `ompdevice setup` needs, and lists its files.
fn build_complete_prefix(toolkits: &[Vendor]) -> Result<(Dist, Vec<PathBuf>)> {
    let dist = build::prepare_compiler(&[], toolkits, None)?.dist;
    files::copy(
        Path::new(build::build_fetcher()?.get_program()),
        &dist.get_fetcher_path(),
    )?;
    let paths = build::list_files_recursively(&dist.root)?;
    Ok((dist, paths))
}
