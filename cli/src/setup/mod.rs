//! Installs missing dependencies: LLVM from Debian, and the rest into the cache directory.

pub mod apt;
mod baseline;

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

pub use baseline::ensure_baseline;

use crate::toolchain::{self, LLVM_RELEASE};
use crate::{Bundle, Toolchain, Vendor, cache, process};

/// Returns the command that runs `ompdevice-fetch`. A checkout builds that tool on demand.
pub type Fetcher<'a> = &'a dyn Fn() -> Result<Command>;

/// A component of LLVM that Debian packages separately.
#[derive(Clone, Copy)]
pub struct LlvmComponent {
    /// One of the component's files, relative to LLVM's prefix.
    file: &'static str,
    /// The package name before and after the release number.
    package_stem: &'static str,
    package_suffix: &'static str,
}

impl LlvmComponent {
    /// The components required to compile and run C and C++.
    pub const CLANG: &[Self] = &[
        Self::new("bin/clang", "clang", ""),
        Self::new("bin/clang-linker-wrapper", "clang-tools", ""),
        Self::new("bin/ld.lld", "lld", ""),
        Self::new("bin/llvm-offload-binary", "llvm", ""),
        Self::new("lib/libomp.so", "libomp", "-dev"),
        Self::new("lib/libomptarget.so", "liboffload", "-dev"),
    ];
    pub const FLANG: Self = Self::new("bin/flang", "flang", "");
    /// Required only to build this project.
    pub const HEADERS: Self = Self::new("include/llvm-c/Core.h", "llvm", "-dev");
    /// Required only to build this project.
    pub const MLIR_C_API: Self = Self::new("lib/libMLIRCAPIIR.a", "libmlir", "-dev");
    /// Required only to test this project.
    pub const FILE_CHECK: Self = Self::new("bin/FileCheck", "llvm", "-tools");

    const fn new(
        file: &'static str,
        package_stem: &'static str,
        package_suffix: &'static str,
    ) -> Self {
        Self {
            file,
            package_stem,
            package_suffix,
        }
    }

    fn is_installed_in(self, llvm: &Path) -> bool {
        match self.file.strip_prefix("lib/") {
            Some(name) => (toolchain::list_library_directories(llvm).iter())
                .any(|directory| directory.join(name).exists()),
            None => llvm.join(self.file).exists(),
        }
    }

    fn get_package_name(&self) -> String {
        format!(
            "{}-{LLVM_RELEASE}{}",
            self.package_stem, self.package_suffix
        )
    }
}

/// Finds the toolchain, after installing clang, `extra_components` and the toolkits of `vendors` if
/// they are missing.
pub fn ensure_toolchain(
    extra_components: &[LlvmComponent],
    vendors: &[Vendor],
    fetcher: Fetcher,
) -> Result<Toolchain> {
    let components = [LlvmComponent::CLANG, extra_components].concat();
    let llvm = toolchain::find_llvm()?.unwrap_or_else(toolchain::get_debian_llvm_prefix);
    if llvm == toolchain::get_debian_llvm_prefix() {
        let packages = Vec::from_iter(components.iter().map(LlvmComponent::get_package_name));
        let incomplete = apt::list_partially_installed(&packages);
        let missing = (components.iter().zip(packages)).filter(|(component, package)| {
            !component.is_installed_in(&llvm) || incomplete.contains(package)
        });
        apt::install_packages(&Vec::from_iter(missing.map(|(_, package)| package)))?;
    } else if let Some(missing) = components.iter().find(|c| !c.is_installed_in(&llvm)) {
        bail!(
            "the LLVM in {} has no {}: add it, or set OMPDEVICE_LLVM to a complete LLVM {LLVM_RELEASE}",
            llvm.display(),
            missing.file
        );
    }
    for &vendor in vendors {
        if toolchain::find_toolkit(vendor)?.is_none() {
            ensure_bundle(&Bundle::from_vendor(vendor), fetcher)?;
        }
    }
    Toolchain::find()
}

/// Downloads `bundle` unless it is cached, and returns its path.
pub fn ensure_bundle(bundle: &Bundle, fetcher: Fetcher) -> Result<PathBuf> {
    let (description, alternative) = (bundle.description, bundle.alternative);
    cache::ensure_entry(bundle.directory, |directory| {
        let cache = cache::get_directory()?;
        let summary = format!("{description} from conda-forge into {}", cache.display());
        confirm_installation(&summary, alternative)?;
        for (file, sha256) in bundle.packages {
            let status = process::run_for_status(fetcher()?.args([file, sha256]).arg(directory))?;
            ensure!(
                status.success(),
                "cannot fetch {description}: try again, or {alternative}"
            );
        }
        for name in bundle.empty_directories {
            fs::create_dir_all(directory.join(name))?;
        }
        for (path, text) in bundle.added_files {
            fs::write(directory.join(path), text)?;
        }
        Ok(())
    })?;
    bundle.get_path()
}

/// Prints `description` and, at a terminal, prompts for confirmation. If the user declines, the
/// error suggests `alternative`.
fn confirm_installation(description: &str, alternative: &str) -> Result<()> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        eprintln!("ompdevice: installing {description}");
        return Ok(());
    }
    eprint!("ompdevice: install {description}? [Y/n] ");
    let mut response = String::new();
    let has_response = io::stdin().read_line(&mut response)? > 0;
    let is_confirmed = matches!(response.trim().to_lowercase().as_str(), "" | "y" | "yes");
    ensure!(
        has_response && is_confirmed,
        "nothing was installed: {alternative}"
    );
    Ok(())
}
