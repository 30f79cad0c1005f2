//! The conda-forge packages that setup downloads, each pinned by file name and SHA-256.

use std::path::PathBuf;

use anyhow::Result;

use crate::{Vendor, cache};

/// Packages that are extracted into one directory of the cache.
pub struct Bundle {
    pub(crate) description: &'static str,
    /// How to provide it without a download.
    pub(crate) alternative: &'static str,
    pub(crate) directory: &'static str,
    /// The subdirectory of `directory` that `get_path` returns.
    root: &'static str,
    /// Each package's path in the channel, and its hash.
    pub(crate) packages: &'static [(&'static str, &'static str)],
    /// Directories that must exist, although no package contains them.
    pub(crate) empty_directories: &'static [&'static str],
    /// The path and the text of each other file that it needs.
    pub(crate) added_files: &'static [(&'static str, &'static str)],
    /// The files and directories under `root` that an installed prefix gets a copy of.
    pub(crate) used_paths: &'static [&'static str],
}

impl Bundle {
    const CUDA: Self = Self {
        description: "CUDA's ptxas, nvlink and libdevice (52 MB, under NVIDIA's licence)",
        alternative: "set CUDA_PATH to a CUDA toolkit",
        directory: cfg_select! {
            target_arch = "x86_64" => "cuda-12.9.86-2",
            // Machines of both kinds may share a home directory.
            target_arch = "aarch64" => "cuda-12.9.86-2-aarch64",
        },
        root: ".",
        packages: cfg_select! {
            target_arch = "x86_64" => &[
                (
                    "linux-64/cuda-nvcc-tools-12.9.86-he02047a_2.conda",
                    "0e849be7b5e4832ca218ec2c48a9ba3a15a984f629e2e54f38a53f4f57220341",
                ),
                (
                    "linux-64/cuda-nvvm-tools-12.9.86-h4bc722e_2.conda",
                    "45f5e881ed0d973132a5475a0b5c066db6e748ef3a831a14dba8374b252e0067",
                ),
            ],
            target_arch = "aarch64" => &[
                (
                    "linux-aarch64/cuda-nvcc-tools-12.9.86-h614329b_2.conda",
                    "1cc064e076c417bca2de7fb6ee28df0964cbad25eada2131a48b43ab36cdea33",
                ),
                (
                    "linux-aarch64/cuda-nvvm-tools-12.9.86-h7b14b0b_2.conda",
                    "f5cf91e491e150e37cd224fa648c07f6b1cd2cbfee5affba10625df7ba0b0425",
                ),
            ],
        },
        // clang recognises a toolkit by these.
        empty_directories: &["include", "lib64"],
        // Without a version, clang 23 generates PTX that is too new for this ptxas.
        added_files: &[("include/cuda.h", "#define CUDA_VERSION 12090\n")],
        used_paths: &[
            "bin/ptxas",
            "bin/nvlink",
            "nvvm/libdevice",
            "include",
            "lib64",
            "info/licenses",
        ],
    };

    /// It has only bitcode, so it serves every host.
    const ROCM: Self = Self {
        description: "ROCm's device libraries (1 MB)",
        alternative: "set ROCM_PATH to a ROCm installation",
        directory: "rocm-device-libs-6.4.3",
        root: "lib",
        packages: &[(
            "linux-64/rocm-device-libs-6.4.3-hc43e286_0.conda",
            "40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af",
        )],
        empty_directories: &[],
        added_files: &[],
        used_paths: &["amdgcn/bitcode"],
    };

    /// The source of `core`, for the release in `rust-toolchain.toml`.
    pub const RUST_SOURCE: Self = Self {
        description: "the source of Rust's core library (5 MB)",
        alternative: "run `rustup component add rust-src`",
        directory: "rust-src-1.95.0",
        root: "lib/rustlib/src/rust/library",
        packages: &[(
            "noarch/rust-src-1.95.0-unix_1.conda",
            "a7b1e29ef7ed01394b4df8a74dc26a75b51107cad1a9a3140b784ae12e78c97e",
        )],
        empty_directories: &[],
        added_files: &[],
        used_paths: &[],
    };

    /// Returns the bundle of `vendor`'s toolkit.
    pub fn from_vendor(vendor: Vendor) -> Self {
        match vendor {
            Vendor::Nvidia => Self::CUDA,
            Vendor::Amd => Self::ROCM,
        }
    }

    /// Returns the bundle's path in the cache, which exists only after a download.
    pub fn get_path(&self) -> Result<PathBuf> {
        let path = cache::get_directory()?.join(self.directory).join(self.root);
        Ok(path.components().collect())
    }
}
