//! A prefix that holds builds for several LLVM releases.
//!
//! The release that was installed first has the prefix's own paths, so the programs that were built
//! with it keep working. Each added release is a complete prefix inside it, whose command the outer
//! one runs in its place.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::toolchain::{self, LLVM_RELEASE};
use crate::{Dist, image};

const DIRECTORY_STEM: &str = "llvm-";

impl Dist {
    /// Returns the inner prefix for `release`, which need not exist.
    pub fn get_added_prefix(&self, release: &str) -> Self {
        Self::new((self.get_private_directory()).join(format!("{DIRECTORY_STEM}{release}")))
    }

    /// Returns the releases that have an inner prefix.
    pub fn list_added_releases(&self) -> Vec<String> {
        let entries = fs::read_dir(self.get_private_directory());
        let names = (entries.into_iter().flatten().flatten()).map(|entry| entry.file_name());
        let releases =
            names.filter_map(|name| Some(name.to_str()?.strip_prefix(DIRECTORY_STEM)?.to_owned()));
        releases.collect()
    }
}

/// Returns the release that the first OpenMP offload program among `arguments` was built with.
pub fn find_program_release(
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Option<String> {
    let mut programs = arguments.into_iter().flat_map(which::which);
    programs.find_map(|program| image::read_llvm_release(&program))
}

/// Returns the added release of `dist` that matches the user's compiler, which is `compiler` if that
/// is given.
pub fn find_compiler_release(dist: &Dist, compiler: Option<PathBuf>) -> Option<String> {
    let mut releases = dist.list_added_releases();
    if releases.is_empty() {
        return None;
    }
    releases.insert(0, LLVM_RELEASE.to_owned());
    let named_llvm = env::var_os("OMPDEVICE_LLVM").filter(|prefix| !prefix.is_empty());
    let named = compiler.or(named_llvm.map(|prefix| Path::new(&prefix).join("bin/clang")));
    let candidates = named.map_or_else(
        || {
            let versioned = releases.iter().map(|it| format!("clang-{it}").into());
            ["clang".into()].into_iter().chain(versioned).collect()
        },
        |compiler| vec![compiler],
    );
    let mut found = (candidates.iter()).flat_map(|compiler| toolchain::read_release(compiler));
    found.find(|release| releases.contains(release))
}

/// Unless this command is for `release`, replaces the process with the command of `dist` that is.
pub fn switch_release(dist: &Dist, release: &str) -> Result<()> {
    if release == LLVM_RELEASE {
        return Ok(());
    }
    let command = dist.get_added_prefix(release).get_cli_path();
    ensure!(
        command.is_file(),
        "the program was built with LLVM {release}, but the ompdevice in {} is for LLVM \
         {LLVM_RELEASE}: install a build for LLVM {release} into the same prefix",
        dist.root.display()
    );
    let error = Command::new(&command).args(env::args_os().skip(1)).exec();
    Err(error).with_context(|| format!("cannot start {}", command.display()))
}
