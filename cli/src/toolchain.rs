//! Finds LLVM, the vendors' toolkits and the machine's GPUs. Nothing here installs anything.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::{Arch, Bundle, Dist, Vendor, process};

pub use ompdevice_abi::release::{LLVM_RELEASE, LLVM_RELEASES};

/// The setup command as messages name it, for both an installation and a checkout.
pub const SETUP_COMMAND: &str = "`ompdevice setup` (in a checkout, `cargo xtask setup`)";

/// The compilers, and the toolkit of each vendor that has one on this machine.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// LLVM's install prefix.
    pub llvm: PathBuf,
    pub cuda: Option<PathBuf>,
    pub rocm: Option<PathBuf>,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        Ok(Self {
            llvm: require_llvm()?,
            cuda: find_toolkit(Vendor::Nvidia)?,
            rocm: find_toolkit(Vendor::Amd)?,
        })
    }

    /// Returns the path of the LLVM tool `name`, such as `clang` or `llvm-ar`.
    pub fn get_tool_path(&self, name: &str) -> PathBuf {
        self.llvm.join("bin").join(name)
    }

    pub fn get_toolkit(&self, vendor: Vendor) -> Option<&Path> {
        match vendor {
            Vendor::Nvidia => self.cuda.as_deref(),
            Vendor::Amd => self.rocm.as_deref(),
        }
    }

    pub fn require_toolkit(&self, vendor: Vendor) -> Result<&Path> {
        let (name, fix) = (get_toolkit_name(vendor), describe_toolkit_fix(vendor));
        self.get_toolkit(vendor)
            .with_context(|| format!("{name} was not found: {fix}"))
    }

    /// Rejects an `arch` that this LLVM or this CUDA does not support.
    pub fn check_arch(&self, arch: &Arch) -> Result<()> {
        let mut clang = Command::new(self.get_tool_path("clang"));
        clang.arg(format!("--target={}", arch.get_vendor().triple()));
        clang.args(["-nogpulib", "--print-supported-cpus"]);
        let listing = process::run_with_timeout(&clang, Duration::from_secs(60))?.into_output()?;
        let models = listing.lines().map(str::trim);
        let models: Vec<_> = models.filter(|name| name.parse::<Arch>().is_ok()).collect();
        ensure!(
            models.contains(&arch.get_model()),
            "unknown GPU architecture `{arch}`: LLVM {LLVM_RELEASE} knows {}",
            models.join(" ")
        );
        if let (Vendor::Nvidia, Some(cuda)) = (arch.get_vendor(), &self.cuda) {
            let mut ptxas = Command::new(cuda.join("bin/ptxas"));
            ptxas.args(["--gpu-name", arch.get_model(), "--version"]);
            let output = process::run_with_timeout(&ptxas, Duration::from_secs(60))?;
            ensure!(
                output.succeeded(),
                "the CUDA in {} cannot compile for {arch}: set CUDA_PATH to one that can. CUDA 13 \
                 needs sm_75 or later, so older GPUs need CUDA 12.\n{}",
                cuda.display(),
                output.output.trim_end()
            );
        }
        Ok(())
    }

    /// Returns the architecture of each of the machine's GPUs.
    pub fn detect_gpus(&self) -> Vec<Arch> {
        // The tool fails where a driver is missing, which only means that there is no GPU.
        let listing =
            process::capture_stdout(&mut Command::new(self.get_tool_path("offload-arch")));
        let listing = listing.unwrap_or_default();
        listing.lines().flat_map(str::parse).collect()
    }
}

pub(crate) fn get_toolkit_name(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "CUDA",
        Vendor::Amd => "ROCm",
    }
}

fn get_toolkit_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "CUDA_PATH",
        Vendor::Amd => "ROCM_PATH",
    }
}

pub(crate) fn describe_toolkit_fix(vendor: Vendor) -> String {
    format!(
        "set {}, or run {SETUP_COMMAND}",
        get_toolkit_variable(vendor)
    )
}

/// Returns the LLVM prefix, or an error that names the unsupported clang on `PATH`, if any.
pub fn require_llvm() -> Result<PathBuf> {
    find_llvm()?.with_context(|| {
        let release_error = which::which("clang")
            .ok()
            .and_then(|clang| check_release(&clang).err());
        let problem = release_error.map_or(format!("LLVM {LLVM_RELEASE} is not installed"), |e| {
            e.to_string()
        });
        format!(
            "{problem}: run {}, or set OMPDEVICE_LLVM to the prefix of an LLVM {LLVM_RELEASE}",
            SETUP_COMMAND
        )
    })
}

/// Returns the host library directories of the prefix `llvm`. A source build has one per target.
pub fn list_library_directories(llvm: &Path) -> [PathBuf; 2] {
    let per_target = format!("lib/{}-unknown-linux-gnu", env::consts::ARCH);
    [llvm.join("lib"), llvm.join(per_target)]
}

/// Returns the prefix of an installed LLVM of release `LLVM_RELEASE`, if there is one.
pub fn find_llvm() -> Result<Option<PathBuf>> {
    if let Some(prefix) = read_directory_variable("OMPDEVICE_LLVM")? {
        check_release(&prefix.join("bin/clang")).context("OMPDEVICE_LLVM cannot be used")?;
        return Ok(Some(prefix));
    }
    let on_path = [format!("clang-{LLVM_RELEASE}"), "clang".to_owned()].map(find_prefix_on_path);
    let mut candidates = on_path
        .into_iter()
        .flatten()
        .chain([get_debian_llvm_prefix()]);
    Ok(candidates.find(|prefix| check_release(&prefix.join("bin/clang")).is_ok()))
}

/// Returns the install prefix of Debian's LLVM packages.
pub fn get_debian_llvm_prefix() -> PathBuf {
    format!("/usr/lib/llvm-{LLVM_RELEASE}").into()
}

/// Returns the LLVM release of `compiler`, if it is a clang or a flang.
pub fn read_release(compiler: &Path) -> Option<String> {
    let version = process::capture_stdout(Command::new(compiler).arg("-dumpversion")).ok()?;
    Some(version.split('.').next()?.to_owned())
}

/// Returns the version of `compiler`, and fails unless its release is `LLVM_RELEASE`.
pub fn check_release(compiler: &Path) -> Result<String> {
    let banner = process::capture_stdout(Command::new(compiler).arg("--version"))?;
    let name = banner.lines().next().unwrap_or_default();
    let text_after = |marker| name.split_once(marker).map(|(_, rest)| rest);
    let version = text_after("clang version ").or(text_after("flang version "));
    match version.and_then(|rest| rest.split(' ').next()) {
        Some(version) if version.split('.').next() == Some(LLVM_RELEASE) => Ok(version.to_owned()),
        _ => bail!(
            "{} is `{name}`, but this runtime works only with clang and flang {LLVM_RELEASE}",
            compiler.display()
        ),
    }
}

/// Returns the CUDA toolkit or ROCm device libraries that the environment selects, or else those of
/// the running command's prefix, the system's, or the cached download.
pub fn find_toolkit(vendor: Vendor) -> Result<Option<PathBuf>> {
    let variable = get_toolkit_variable(vendor);
    let (required_files, program, system_root): (&[&str], _, _) = match vendor {
        Vendor::Nvidia => (
            &["bin/ptxas", "bin/nvlink", "nvvm/libdevice", "include"],
            "ptxas",
            "/usr/local/cuda",
        ),
        Vendor::Amd => (&["amdgcn/bitcode/ocml.bc"], "hipconfig", "/opt/rocm"),
    };
    let find_missing_file =
        |root: &Path| required_files.iter().find(|file| !root.join(file).exists());
    if let Some(root) = read_directory_variable(variable)? {
        if let Some(file) = find_missing_file(&root) {
            bail!(
                "{variable} is {}, which has no {file}: correct it, or unset it to let setup find or fetch a toolkit",
                root.display()
            );
        }
        return Ok(Some(root));
    }
    let candidates = [
        find_prefix_on_path(program),
        (Dist::from_current_executable().ok()).map(|dist| dist.get_toolkit_directory(vendor)),
        Some(system_root.into()),
        Bundle::from_vendor(vendor).get_path().ok(),
    ];
    Ok(candidates
        .into_iter()
        .flatten()
        .find(|root| find_missing_file(root).is_none()))
}

/// Finds `program` on `PATH`, resolves symbolic links, and returns the parent of its directory.
pub(crate) fn find_prefix_on_path(program: impl AsRef<std::ffi::OsStr>) -> Option<PathBuf> {
    let resolved = which::which(program).ok()?.canonicalize().ok()?;
    resolved.ancestors().nth(2).map(Path::to_owned)
}

fn read_directory_variable(variable: &str) -> Result<Option<PathBuf>> {
    let Some(value) = env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let path = std::path::absolute(value)?;
    ensure!(
        path.is_dir(),
        "{variable} is {}, which is not a directory: correct it or unset it",
        path.display()
    );
    Ok(Some(path))
}
