//! The process that has loaded the plugin, and the bitcode libraries that the plugin links.

use std::env;
use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};

pub fn is_flang_process() -> bool {
    env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == "-fc1")
}

/// The host's bitcode of the translation unit, which the driver gives to a device compilation.
pub fn find_host_bitcode() -> Option<PathBuf> {
    let mut arguments = env::args_os().skip_while(|it| it != "-fopenmp-host-ir-file-path");
    arguments.nth(1).map(PathBuf::from)
}

/// The compiler's input file, which the driver passes last. Then the working directory, that file's
/// directory and those of `-I`, `-iquote` and `-isystem`. All are absolute.
pub fn find_sources() -> (PathBuf, Vec<PathBuf>) {
    let make_absolute = |path: &OsStr| path::absolute(path).unwrap_or_default();
    let arguments = Vec::from_iter(env::args_os());
    let main_file = make_absolute(arguments.last().expect("there is a program name"));
    let mut directories = vec![make_absolute(".".as_ref())];
    directories.extend(main_file.parent().map(PathBuf::from));
    for [option, value] in arguments.array_windows() {
        if ["-I", "-iquote", "-isystem"].iter().any(|it| option == it) {
            directories.push(make_absolute(value));
        }
    }
    (main_file, directories)
}

/// The OpenMP runtime, which is installed one directory above the plugin.
pub fn find_runtime_bitcode() -> Result<PathBuf> {
    let path = get_plugin_path()?
        .canonicalize()?
        .with_file_name("../libomptarget-nvptx.bc");
    ensure!(
        path.is_file(),
        "{} is missing: use the plugin where it was installed",
        path.display()
    );
    Ok(path)
}

/// The library of the workarounds for flang's MLIR, which is installed beside the plugin.
pub fn get_flang_library_path() -> Result<PathBuf> {
    Ok(get_plugin_path()?
        .canonicalize()?
        .with_file_name("libompdevice_flang.so"))
}

/// Returns the toolkits that `-DOMPDEVICE_<variable>=` and the environment's `variable` name. A macro is
/// the one kind of flag that flang passes on with no effect of its own.
fn list_named_toolkits(variable: &str) -> impl Iterator<Item = PathBuf> {
    let prefix = format!("OMPDEVICE_{variable}=");
    let from_macro = env::args_os().rev().find_map(|argument| {
        let argument = argument.as_bytes();
        let definition = argument.strip_prefix(b"-D").unwrap_or(argument);
        Some(OsStr::from_bytes(definition.strip_prefix(prefix.as_bytes())?).to_owned())
    });
    from_macro
        .into_iter()
        .chain(env::var_os(variable))
        .map(PathBuf::from)
}

/// The directory of ROCm's device libraries.
pub fn find_rocm_libraries() -> Result<PathBuf> {
    (list_named_toolkits("ROCM_PATH").chain(["/opt/rocm".into()]))
        .map(|toolkit| toolkit.join("amdgcn/bitcode"))
        .find(|directory| directory.join("ocml.bc").is_file())
        .context("cannot find ROCm's amdgcn/bitcode/ocml.bc: set ROCM_PATH to the installation")
}

/// CUDA's math library, from a toolkit that is named, or else from where flang would look.
pub fn find_libdevice() -> Result<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let beside_ptxas = env::split_paths(&search_path)
        .filter_map(|directory| directory.join("ptxas").canonicalize().ok())
        .map(|ptxas| ptxas.with_file_name(".."));
    list_named_toolkits("CUDA_PATH")
        .chain(beside_ptxas)
        .chain(["/usr/local/cuda".into(), "/usr/lib/cuda".into()])
        .map(|toolkit| toolkit.join("nvvm/libdevice/libdevice.10.bc"))
        .find(|library| library.is_file())
        .context("cannot find CUDA's nvvm/libdevice/libdevice.10.bc: set CUDA_PATH to the toolkit")
}

fn get_plugin_path() -> Result<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `info` is writable, and `dladdr` accepts any address.
    let is_found = unsafe { libc::dladdr(get_plugin_path as *const _, info.as_mut_ptr()) } != 0;
    ensure!(is_found, "the loader does not know the plugin's own path");
    // SAFETY: on success `dladdr` fills `info`, whose name lives as long as this library.
    let name = unsafe { CStr::from_ptr(info.assume_init().dli_fname) };
    Ok(OsStr::from_bytes(name.to_bytes()).into())
}
