//! The layout of an install prefix.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::Vendor;

/// An install prefix: `target/dist` in a checkout, or an installed copy of it.
#[derive(Clone, Debug)]
pub struct Dist {
    pub root: PathBuf,
}

impl Dist {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Returns the prefix that `cargo xtask build` writes, for xtask and for tests.
    pub fn from_checkout() -> Self {
        Self::new(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/dist"))
    }

    /// Returns the prefix whose `bin` contains the running executable.
    pub fn from_current_executable() -> Result<Self> {
        let executable = std::env::current_exe()?;
        let root = executable.ancestors().nth(2).with_context(|| {
            format!(
                "cannot derive the install prefix from {}: expected PREFIX/bin/ompdevice",
                executable.display()
            )
        })?;
        let dist = Self::new(root);
        ensure!(
            dist.get_private_directory().is_dir(),
            "{} is not in an install prefix: use a symbolic link to it, or move the whole prefix",
            executable.display()
        );
        Ok(dist)
    }

    /// Returns the directory of the device runtime, which `--runtime` replaces.
    pub fn get_library_directory(&self) -> PathBuf {
        self.root.join("lib")
    }

    /// Returns the directory of this project's host libraries and helper executables.
    pub fn get_private_directory(&self) -> PathBuf {
        self.root.join("lib/ompdevice")
    }

    /// Returns the path of the pass plugin.
    pub fn get_plugin_path(&self) -> PathBuf {
        self.get_private_directory().join("libompdevice_plugin.so")
    }

    /// The plugin loads this into flang.
    pub fn get_flang_library_path(&self) -> PathBuf {
        self.get_private_directory().join("libompdevice_flang.so")
    }

    /// Returns the path of the host library, which programs load.
    pub fn get_host_library_path(&self) -> PathBuf {
        self.get_private_directory().join("libompdevice_host.so")
    }

    /// Returns the path of the linker script that a link finds for `-lomptarget`.
    pub fn get_link_script_path(&self) -> PathBuf {
        self.get_private_directory().join("link/libomptarget.so")
    }

    /// Returns the same for clang's default configuration, in LLVM's own prefix.
    pub fn get_default_link_script_path(&self) -> PathBuf {
        self.get_private_directory()
            .join("link/default/libomptarget.so")
    }

    /// Returns the directory in which flang finds a `ptxas` that defers code generation to the link.
    pub fn get_flang_tools_directory(&self) -> PathBuf {
        self.get_private_directory().join("flang")
    }

    /// Returns the directory of the emulated drivers.
    pub fn get_simulator_directory(&self) -> PathBuf {
        self.get_private_directory().join("sim")
    }

    pub fn get_driver_path(&self, vendor: Vendor) -> PathBuf {
        self.get_simulator_directory().join(match vendor {
            Vendor::Nvidia => "libcuda.so",
            Vendor::Amd => "libhsa-runtime64.so",
        })
    }

    /// Returns the path of the executable that downloads conda-forge packages.
    pub fn get_fetcher_path(&self) -> PathBuf {
        self.get_private_directory().join("ompdevice-fetch")
    }

    /// Returns the directory in which an installation records the toolkits.
    pub fn get_toolkits_directory(&self) -> PathBuf {
        self.get_private_directory().join("toolkits")
    }

    /// Returns the path of the copy of `vendor`'s toolkit, or of the symbolic link to it.
    pub fn get_toolkit_directory(&self, vendor: Vendor) -> PathBuf {
        self.get_toolkits_directory().join(match vendor {
            Vendor::Nvidia => "cuda",
            Vendor::Amd => "rocm",
        })
    }

    pub fn get_include_directory(&self) -> PathBuf {
        self.root.join("include")
    }

    /// Returns the directory of the compilers' configuration files.
    pub fn get_share_directory(&self) -> PathBuf {
        self.root.join("share/ompdevice")
    }

    /// Returns the path of the file that contains the number of the prefix's LLVM release.
    pub fn get_release_file_path(&self) -> PathBuf {
        self.get_share_directory().join("llvm-release")
    }

    /// Returns the path of the module file for Environment Modules and Lmod.
    pub fn get_module_file_path(&self) -> PathBuf {
        (self.root.join("share/modulefiles/ompdevice")).join(env!("CARGO_PKG_VERSION"))
    }

    pub fn get_cli_path(&self) -> PathBuf {
        self.root.join("bin/ompdevice")
    }
}
