//! The compilers' configuration files, for `--config`.
//!
//! `clang.cfg` and `flang.cfg` reference no path outside the install prefix, so the prefix is
//! relocatable. Each includes a second file that names the toolkits.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files::Content;
use crate::flags::{self, FlagOptions, Lto};
use crate::toolchain::LLVM_RELEASE;
use crate::{Dist, Language, Toolchain, Vendor, process};

const LANGUAGES: [Language; 2] = [Language::C, Language::Fortran];

impl Dist {
    pub fn get_config_path(&self, language: Language) -> PathBuf {
        self.get_share_directory()
            .join(format!("{}.cfg", get_compiler_name(language)))
    }

    /// Returns the paths of the files that name an LLVM release, such as `clang-23.cfg`.
    pub fn list_release_config_paths(&self, release: &str) -> [PathBuf; 2] {
        LANGUAGES.map(|language| {
            let name = format!("{}-{release}.cfg", get_compiler_name(language));
            self.get_share_directory().join(name)
        })
    }

    fn get_toolkit_config_path(&self, language: Language) -> PathBuf {
        self.get_share_directory()
            .join(get_toolkit_config_name(language))
    }

    /// Returns the paths of the machine-specific files, which `ompdevice setup` rewrites.
    pub fn list_toolkit_config_paths(&self) -> [PathBuf; 2] {
        LANGUAGES.map(|language| self.get_toolkit_config_path(language))
    }
}

fn get_compiler_name(language: Language) -> &'static str {
    match language {
        Language::C | Language::Cxx => "clang",
        Language::Fortran => "flang",
    }
}

fn get_toolkit_config_name(language: Language) -> String {
    format!("{}-toolkits.cfg", get_compiler_name(language))
}

/// A compiler never warns that a flag from a configuration file is unused, so one file covers
/// both vendors.
fn get_flag_options(language: Language) -> FlagOptions<'static> {
    FlagOptions {
        language,
        vendors: &Vendor::ALL,
        lto: Lto::On,
    }
}

/// Returns the prefix as its own configuration files name it.
pub fn get_relocatable_prefix() -> Dist {
    Dist::new("<CFGDIR>/../..")
}

/// Writes the files of `dist` that name this build's LLVM release. They include those of
/// `release_prefix`, which is `dist` or is inside it.
pub fn write_release_configs(dist: &Dist, release_prefix: &Dist) -> Result<()> {
    let included =
        Dist::new(Path::new("../..").join(release_prefix.root.strip_prefix(&dist.root)?));
    let paths = dist.list_release_config_paths(LLVM_RELEASE);
    for (language, path) in LANGUAGES.into_iter().zip(paths) {
        let comment = format!("For {} {LLVM_RELEASE}.", get_compiler_name(language));
        let flag = flags::join_flag("@", included.get_config_path(language));
        render_config(&comment, &[flag]).write(&path)?;
    }
    Ok(())
}

/// Writes the files that are the same on every machine.
pub fn write_relocatable_configs(dist: &Dist) -> Result<()> {
    let prefix = get_relocatable_prefix();
    for language in LANGUAGES {
        let mut flags =
            get_flag_options(language).get_runtime_flags(&prefix, &prefix.get_library_directory());
        if language == Language::C {
            // Takes effect only if the user adds -fno-offload-lto.
            flags.push(flags::get_nvptx_bitcode_flag(
                &prefix.get_library_directory(),
            ));
        }
        flags.extend(flags::get_host_library_search_flags(&prefix));
        let rpath_flag = flags::get_host_library_rpath_flag(&prefix);
        flags.extend(match language {
            Language::Fortran => ["-Xlinker".into(), rpath_flag],
            // With `-Xlinker`, clang would link even to precompile a header or to print its version.
            _ => [
                "-Xarch_host".into(),
                flags::join_flag("--for-linker=", rpath_flag),
            ],
        });
        flags.push(flags::join_flag("@", get_toolkit_config_name(language)));
        let usage = format!(
            "{} --config=<this file> -fopenmp --offload-arch=<GPU>[,<GPU>] <sources>",
            get_compiler_name(language)
        );
        render_config(&usage, &flags).write(&dist.get_config_path(language))?;
    }
    write_release_configs(dist, dist)?;
    Content::from_text(format!("{LLVM_RELEASE}\n")).write(&dist.get_release_file_path())?;
    render_link_script(flags::HOST_LIBRARY_FLAG).write(&dist.get_link_script_path())
}

/// Renders the linker script for clang's default configuration. That applies to every program, so it
/// sets no search path, and the script names the library by its path in `prefix`.
pub fn render_default_link_script(prefix: &Path) -> Result<Content> {
    let library = Dist::new(std::path::absolute(prefix)?).get_host_library_path();
    Ok(render_link_script(&format!("\"{}\"", library.display())))
}

fn render_link_script(host_library: &str) -> Content {
    Content::from_text(format!(
        "/* Links ompdevice's host library before LLVM's. */\n\
         INPUT({host_library} -l:libomptarget.so.{LLVM_RELEASE}.1)\n"
    ))
}

/// Writes the toolkit paths of `toolchain`. With `None` the compilers use their default paths.
pub fn write_toolkit_configs(dist: &Dist, toolchain: Option<&Toolchain>) -> Result<()> {
    for language in LANGUAGES {
        let flags = toolchain.map_or(Vec::new(), |found| {
            get_flag_options(language).get_toolkit_flags(found)
        });
        let comment = "This machine's CUDA and ROCm. `ompdevice setup` rewrites this file.";
        render_config(comment, &flags).write(&dist.get_toolkit_config_path(language))?;
    }
    Ok(())
}

/// Renders the default configuration file, which clang loads from its own `bin`.
pub fn render_default_clang_config() -> Content {
    let prefix = Dist::new("<CFGDIR>/..");
    let toolkits = Dist::new(Path::new("..")).get_toolkit_config_path(Language::C);
    let mut flags = vec![flags::join_flag("@", toolkits)];
    flags.extend(flags::get_default_clang_flags(&prefix));
    render_config(
        "Installed by ompdevice; `ompdevice uninstall` removes it.",
        &flags,
    )
}

fn render_config(comment: &str, flags: &[OsString]) -> Content {
    let lines = flags
        .iter()
        .map(|flag| process::quote_arguments([flag]) + "\n");
    Content::from_text(format!("# {comment}\n{}", String::from_iter(lines)))
}
