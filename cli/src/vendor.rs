//! Each vendor's default GPU and runtime files.

use std::path::{Path, PathBuf};

use crate::{Arch, Vendor};

/// The methods of [`Vendor`] that need the standard library or [`Arch`].
pub trait VendorExt: Sized {
    /// Returns the distinct vendors of `archs`.
    fn from_archs(archs: &[Arch]) -> Vec<Self>;

    /// Returns the architecture to use when no GPU of this vendor is detected.
    fn get_default_arch(self) -> Arch;

    /// Returns the path of the bitcode that clang links into each translation unit without LTO.
    fn get_bitcode_path(self, runtime_directory: &Path) -> PathBuf;

    /// Returns the path of the archive that the device link reads.
    fn get_archive_path(self, runtime_directory: &Path) -> PathBuf;
}

impl VendorExt for Vendor {
    fn from_archs(archs: &[Arch]) -> Vec<Self> {
        let is_used = |vendor: &Self| archs.iter().any(|arch| arch.get_vendor() == *vendor);
        Self::ALL.into_iter().filter(is_used).collect()
    }

    fn get_default_arch(self) -> Arch {
        let name = match self {
            Self::Nvidia => "sm_90",
            Self::Amd => "gfx90a",
        };
        name.parse().expect("the default names are well formed")
    }

    fn get_bitcode_path(self, runtime_directory: &Path) -> PathBuf {
        runtime_directory.join(format!("libomptarget-{}.bc", self.target()))
    }

    fn get_archive_path(self, runtime_directory: &Path) -> PathBuf {
        runtime_directory.join(self.triple()).join("libompdevice.a")
    }
}
