//! Builds the install prefix in `target/dist`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::Result;
use ompdevice::files::{self, Content};
use ompdevice::setup::{self, LlvmComponent};
use ompdevice::{Arch, Bundle, Compiler, Dist, Toolchain, Vendor, VendorExt, config, process};
use ompdevice_abi::release::PREFIX_VARIABLE;
use walkdir::{DirEntry, WalkDir};

/// Returns the root directory of the checkout.
pub fn get_checkout_root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is in the workspace")
}

/// `cargo xtask build`.
pub fn build_all(archs: &[Arch]) -> Result<()> {
    let compiler = prepare_compiler(&[], &Vendor::ALL, None)?;
    let runtime_directory = &compiler.runtime;
    for arch in archs {
        compiler.toolchain.check_arch(arch)?;
        let name = format!(
            "libomptarget-{}-{}.bc",
            arch.get_vendor().target(),
            arch.get_model()
        );
        files::copy(
            &arch.get_vendor().get_bitcode_path(runtime_directory),
            &runtime_directory.join(name),
        )?;
    }
    eprintln!("ompdevice: built {}", Dist::from_checkout().root.display());
    Ok(())
}

/// Builds if LLVM is installed. A build error is only printed: the caller diagnoses the result.
pub fn build_if_llvm_found() -> Dist {
    if Toolchain::find().is_ok()
        && let Err(error) = prepare_compiler(&[], &[], None)
    {
        eprintln!("ompdevice: cannot build: {error:#}");
    }
    Dist::from_checkout()
}

/// Installs `components` of LLVM and `vendors`' toolkits, brings `target/dist` up to date, and returns
/// the compiler that links our runtime, or the one in the directory `runtime`.
pub fn prepare_compiler(
    components: &[LlvmComponent],
    vendors: &[Vendor],
    runtime: Option<&Path>,
) -> Result<Compiler> {
    let components = [
        components,
        &[LlvmComponent::HEADERS, LlvmComponent::MLIR_C_API],
    ]
    .concat();
    let toolchain = setup::ensure_toolchain(&components, vendors, &build_fetcher)?;
    let mut compiler = Compiler::new(toolchain, Dist::from_checkout());
    match runtime {
        Some(runtime_directory) => compiler = compiler.with_runtime(runtime_directory)?,
        None => {
            let mut build = create_bitcode_command(&compiler.toolchain, "build")?;
            build.arg("--llvm").arg(&compiler.toolchain.llvm);
            process::run_checked(build.arg("--out").arg(&compiler.runtime))?;
        }
    }
    build_host_tools(&compiler.toolchain, &compiler.dist)?;
    write_support_files(&compiler.toolchain, &compiler.dist)?;
    Ok(compiler)
}

/// Returns a cargo command that runs in the checkout and links the LLVM of `toolchain`.
pub fn create_cargo_command(toolchain: &Toolchain) -> Command {
    let mut cargo = create_base_cargo_command();
    cargo.env(PREFIX_VARIABLE, &toolchain.llvm);
    cargo
}

fn create_base_cargo_command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Standard output is reserved for the user's program.
    cargo.current_dir(get_checkout_root()).stdout(io::stderr());
    cargo
}

/// Returns the command of the tool that builds and lints the runtime for the GPU targets.
pub fn create_bitcode_command(toolchain: &Toolchain, subcommand: &str) -> Result<Command> {
    let mut tool = create_cargo_command(toolchain);
    tool.args([
        "run",
        "--quiet",
        "--package",
        "ompdevice-bitcode",
        "--",
        subcommand,
    ]);
    tool.arg("--rust-src").arg(find_rust_source()?);
    Ok(tool)
}

/// Returns the source directory of `core`: rustup's if installed, or else the cached download.
fn find_rust_source() -> Result<PathBuf> {
    let mut rustc = Command::new("rustc");
    let sysroot = process::capture_stdout(
        rustc
            .args(["--print", "sysroot"])
            .current_dir(get_checkout_root()),
    )?;
    let installed = Path::new(sysroot.trim_end()).join("lib/rustlib/src/rust/library");
    if installed.is_dir() {
        return Ok(installed);
    }
    setup::ensure_bundle(&Bundle::RUST_SOURCE, &build_fetcher)
}

/// Builds the downloader, which most runs never need. It is not optimized, because that takes over
/// six minutes of processor time.
pub fn build_fetcher() -> Result<Command> {
    let program = get_artifact_directory("debug")?.join("ompdevice-fetch");
    let mut build = create_base_cargo_command();
    build.args(["build", "--package=ompdevice-fetch"]);
    process::run_checked(build.args(get_quiet_flag_if_built(&program)))?;
    Ok(Command::new(program))
}

/// Only a first build is long enough to need its progress shown.
fn get_quiet_flag_if_built(output: &Path) -> Option<&'static str> {
    output.exists().then_some("--quiet")
}

fn build_host_tools(toolchain: &Toolchain, dist: &Dist) -> Result<()> {
    let packages = [
        "--package=ompdevice-sim",
        "--package=ompdevice-plugin",
        "--package=ompdevice-flang",
        "--package=ompdevice-host",
        "--package=ompdevice",
    ];
    let mut build = create_cargo_command(toolchain);
    build.args(["build", "--release"]).args(packages);
    process::run_checked(build.args(get_quiet_flag_if_built(&dist.get_plugin_path())))?;
    let release = get_artifact_directory("release")?;
    let simulator = release.join("libompdevice_sim.so");
    for vendor in Vendor::ALL {
        if simulator.exists() {
            files::copy(&simulator, &dist.get_driver_path(vendor))?;
        }
    }
    files::copy(
        &release.join("libompdevice_plugin.so"),
        &dist.get_plugin_path(),
    )?;
    files::copy(
        &release.join("libompdevice_flang.so"),
        &dist.get_flang_library_path(),
    )?;
    files::copy(
        &release.join("libompdevice_host.so"),
        &dist.get_host_library_path(),
    )?;
    let deferring_ptxas = get_checkout_root().join("compiler/plugin/ptxas.sh");
    files::copy(
        &deferring_ptxas,
        &dist.get_flang_tools_directory().join("ptxas"),
    )?;

    files::copy(&release.join("ompdevice"), &dist.get_cli_path())
}

/// Returns cargo's output directory for `profile`, which is a sibling of this executable's.
pub fn get_artifact_directory(profile: &str) -> Result<PathBuf> {
    let mut directory = env::current_exe()?;
    directory.pop();
    Ok(directory.with_file_name(profile))
}

/// Copies the header, the CMake package and the licence, and writes the configuration files.
fn write_support_files(toolchain: &Toolchain, dist: &Dist) -> Result<()> {
    let headers = get_checkout_root().join("include");
    if headers.exists() {
        for path in list_files_recursively(&headers)? {
            files::copy(
                &headers.join(&path),
                &dist.get_include_directory().join(&path),
            )?;
        }
    }
    let modules = get_checkout_root().join("cmake");
    for path in list_files_recursively(&modules)? {
        let text = fs::read_to_string(modules.join(&path))?
            .replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        Content::from_text(text).write(&dist.get_library_directory().join("cmake").join(&path))?;
    }
    files::copy(
        &get_checkout_root().join("LICENSE"),
        &dist.get_share_directory().join("LICENSE"),
    )?;
    files::copy(
        &get_checkout_root().join("modulefiles/ompdevice"),
        &dist.get_module_file_path(),
    )?;
    config::write_relocatable_configs(dist)?;
    config::write_toolkit_configs(dist, Some(toolchain))
}

/// Returns the paths of the non-hidden files under `directory`, relative to it.
pub fn list_files_recursively(directory: &Path) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut paths = Vec::new();
    for entry in WalkDir::new(directory)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_visible)
    {
        let path = entry?.into_path();
        if path.is_file() {
            paths.push(path.strip_prefix(directory)?.to_owned());
        }
    }
    Ok(paths)
}
