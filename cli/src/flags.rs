//! The compiler flags that select the runtime. The commands, the configuration files and the CMake
//! package all get them from this module.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use ompdevice_abi::release::select_for_release;

use crate::{Arch, Dist, Language, Toolchain, Vendor, VendorExt, toolchain};

/// flang 23 has no option that names CUDA, and rejects NVIDIA's GPUs if it does not find it. Only
/// `--no-offloadlib` prevents that, which also leaves out ROCm's library and the runtime.
const PLUGIN_LINKS_MATH_LIBRARIES: bool = select_for_release([false, true]);

/// Whether clang links NVPTX code by LTO. AMD code and flang's always are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lto {
    On,
    Off,
}

/// Returns the flags that enable offloading to `archs`.
pub fn get_offload_flags(archs: &[Arch]) -> Vec<OsString> {
    let names: Vec<_> = archs.iter().map(Arch::name).collect();
    vec![
        "-fopenmp".into(),
        join_flag("--offload-arch=", names.join(",")),
    ]
}

/// The options that determine the flags.
#[derive(Clone, Copy, Debug)]
pub struct FlagOptions<'a> {
    pub language: Language,
    /// A compiler warns about each flag for a vendor that it is not compiling for.
    pub vendors: &'a [Vendor],
    pub lto: Lto,
}

impl FlagOptions<'_> {
    /// Returns the flags that link the runtime in `runtime_directory` and embed the simulator's IR.
    pub fn get_runtime_flags(&self, dist: &Dist, runtime_directory: &Path) -> Vec<OsString> {
        let mut flags = vec![get_plugin_flag(dist)];
        match (self.language, self.lto) {
            // Otherwise flang rejects `private` and `firstprivate` on `target`.
            (Language::Fortran, _) => flags
                .extend(["-mmlir", "--enable-delayed-privatization-staging"].map(OsString::from)),
            (_, Lto::Off) if self.vendors.contains(&Vendor::Nvidia) => {
                flags.push(get_nvptx_bitcode_flag(runtime_directory))
            }
            _ => flags.push("-foffload-lto".into()),
        }
        if self.language == Language::Fortran && PLUGIN_LINKS_MATH_LIBRARIES {
            flags
                .extend(["--no-offloadlib", "-Xoffload-linker", "-lompdevice"].map(OsString::from));
        }
        if self.language != Language::Fortran {
            flags.push(join_flag("-idirafter", dist.get_include_directory()));
        }
        if self.language == Language::Fortran && self.vendors.contains(&Vendor::Nvidia) {
            // flang has no `-foffload-lto`, so the plugin writes bitcode, which this passes on.
            flags.push(join_flag("-B", dist.get_flang_tools_directory()));
            // Otherwise flang aborts on complex division and math for NVPTX.
            flags.extend(
                [
                    "-fcomplex-arithmetic=improved",
                    "-mmlir",
                    "--force-mlir-complex",
                ]
                .map(OsString::from),
            );
        }
        for vendor in self.vendors {
            let directory = runtime_directory.join(vendor.triple());
            flags.extend(pass_to_device_linker(*vendor, join_flag("-L", directory)));
        }
        flags.extend(get_device_link_flags(dist, self.vendors));
        flags
    }

    /// Returns the flags that specify the paths of the vendor toolkits in `toolchain`.
    pub fn get_toolkit_flags(&self, toolchain: &Toolchain) -> Vec<OsString> {
        let mut flags = Vec::new();
        for &vendor in self.vendors {
            match (vendor, toolchain.get_toolkit(vendor), self.language) {
                (_, None, _) => {}
                (Vendor::Amd, Some(rocm), Language::Fortran) if PLUGIN_LINKS_MATH_LIBRARIES => {
                    flags.push(join_flag("-DOMPDEVICE_ROCM_PATH=", rocm))
                }
                (Vendor::Amd, Some(rocm), _) => flags.push(join_flag("--rocm-path=", rocm)),
                // flang has no `--cuda-path`, so each tool that it runs gets the path separately.
                (Vendor::Nvidia, Some(cuda), Language::Fortran) => flags.extend([
                    join_flag("-DOMPDEVICE_CUDA_PATH=", cuda),
                    "-Xlinker".into(),
                    join_flag(
                        &format!("--device-compiler={}=--cuda-path=", vendor.triple()),
                        cuda,
                    ),
                ]),
                (Vendor::Nvidia, Some(cuda), _) => flags.push(join_flag("--cuda-path=", cuda)),
            }
        }
        flags
    }
}

/// Names the host library so that the program finds it by its search path.
pub const HOST_LIBRARY_FLAG: &str = "-lompdevice_host";

/// Returns the flags that link the host library. A compiler links `-lomptarget` only into a program
/// that offloads, and the linker script of that name adds the library.
pub fn get_host_library_search_flags(dist: &Dist) -> [OsString; 2] {
    [
        get_search_flag(&dist.get_link_script_path()),
        get_search_flag(&dist.get_host_library_path()),
    ]
}

/// Returns the linker's flag with which a program finds the host library when it starts.
pub fn get_host_library_rpath_flag(dist: &Dist) -> OsString {
    join_flag("-rpath=", dist.get_private_directory())
}

fn get_search_flag(library: &Path) -> OsString {
    join_flag("-L", library.parent().expect("the path is in a prefix"))
}

/// Returns the flags that clang needs when `dist` is LLVM's own prefix, where it finds the runtime
/// itself. They apply to every compilation, so they name the plugin only for OpenMP device code, and
/// omit `-foffload-lto`, which would change CUDA and HIP builds.
pub fn get_default_clang_flags(dist: &Dist) -> Vec<OsString> {
    let mut flags = Vec::new();
    for vendor in Vendor::ALL {
        flags.push(join_flag("-Xopenmp-target=", vendor.triple()));
        flags.push(get_plugin_flag(dist));
    }
    flags.extend(get_device_link_flags(dist, &Vendor::ALL));
    flags.push(get_search_flag(&dist.get_default_link_script_path()));
    flags
}

/// Returns the flag that runs the passes on each translation unit.
fn get_plugin_flag(dist: &Dist) -> OsString {
    join_flag("-fpass-plugin=", dist.get_plugin_path())
}

/// Returns the flags that run the passes in the device links of `vendors`, and embed their IR.
fn get_device_link_flags(dist: &Dist, vendors: &[Vendor]) -> Vec<OsString> {
    let plugin = dist.get_plugin_path();
    let mut flags = Vec::new();
    for &vendor in vendors {
        let options = match vendor {
            Vendor::Nvidia => vec![
                join_flag("--plugin-opt=-load-pass-plugin=", &plugin),
                // LLVM 22 replaces a local array that is only read with its initialiser, and leaves
                // the loads pointed at the stack.
                "--plugin-opt=-instcombine-max-copied-from-constant-users=0".into(),
            ],
            Vendor::Amd => vec![join_flag("--load-pass-plugin=", &plugin)],
        };
        for option in options {
            flags.extend(pass_to_device_linker(vendor, option));
        }
    }
    flags.push("-Xoffload-linker".into());
    flags.push("--plugin-opt=-lto-embed-bitcode=optimized".into());
    flags
}

fn pass_to_device_linker(vendor: Vendor, option: OsString) -> [OsString; 2] {
    [join_flag("-Xoffload-linker-", vendor.triple()), option]
}

/// Returns the rpath flags that locate libomptarget when LLVM is outside the system directories.
pub fn get_host_runtime_flags(toolchain: &Toolchain) -> Vec<OsString> {
    let directories = toolchain::list_library_directories(&toolchain.llvm).into_iter();
    let directories = directories.filter(|directory| directory.is_dir());
    directories
        .flat_map(|directory| ["-Xlinker".into(), join_flag("-rpath=", directory)])
        .collect()
}

/// Returns the flag for the bitcode that clang links into each NVPTX translation unit without LTO.
pub fn get_nvptx_bitcode_flag(runtime_directory: &Path) -> OsString {
    join_flag(
        "--libomptarget-nvptx-bc-path=",
        Vendor::Nvidia.get_bitcode_path(runtime_directory),
    )
}

/// Concatenates `flag` and `value` into one command-line argument.
pub fn join_flag(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([flag.as_ref(), value.as_ref()])
}
