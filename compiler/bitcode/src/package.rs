//! The whole build: post-processes each crate that changed, and writes the files that clang links.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use ompdevice_abi::Vendor;
use ompdevice_ir::Context;

use crate::compile::{Cargo, CompiledCrate, OPENMP_PACKAGE, RUNTIME_PACKAGES};
use crate::postprocess::postprocess_crate;
use crate::verify::{self, KnownFunctions};
use crate::{normalize, split};

pub fn build_libraries(cargo: &Cargo, llvm: &Path, output_directory: &Path) -> Result<()> {
    let crates = cargo.build()?;
    // Serializes concurrent builds.
    let lock = fs::File::create(cargo.target_dir.join("postprocess.lock"))?;
    lock.lock()?;
    let known_functions = KnownFunctions::read(llvm)?;
    std::thread::scope(|threads| {
        let builds = Vendor::ALL.map(|vendor| {
            let build = VendorBuild {
                vendor,
                crates: crates.iter().filter(|it| it.is_for(vendor)).collect(),
                known_functions: &known_functions,
                cache_directory: cargo.target_dir.join(vendor.triple()).join("postprocessed"),
            };
            threads.spawn(move || build.run(llvm, output_directory))
        });
        builds
            .into_iter()
            .try_for_each(|build| build.join().expect("the build does not panic"))
    })
}

struct VendorBuild<'a> {
    vendor: Vendor,
    crates: Vec<&'a CompiledCrate>,
    known_functions: &'a KnownFunctions,
    cache_directory: PathBuf,
}

/// The paths of one crate's post-processed files.
struct CrateOutput {
    directory: PathBuf,
    member_directory: PathBuf,
    non_lto_bitcode: PathBuf,
    export_list: PathBuf,
    /// A digest of the inputs. It is written last, so an interrupted build starts again.
    stamp: PathBuf,
}

impl CrateOutput {
    fn new(directory: PathBuf) -> Self {
        Self {
            member_directory: directory.join("members"),
            non_lto_bitcode: directory.join("non-lto.bc"),
            export_list: directory.join("exports"),
            stamp: directory.join("stamp"),
            directory,
        }
    }
}

impl VendorBuild<'_> {
    fn run(&self, llvm: &Path, output_directory: &Path) -> Result<()> {
        let mut earlier_exports = BTreeSet::new();
        let mut outputs = Vec::new();
        for package in RUNTIME_PACKAGES {
            let output = self.postprocess_if_changed(package, &earlier_exports)?;
            let exports = fs::read_to_string(&output.export_list)?;
            earlier_exports.extend(exports.lines().map(str::to_owned));
            outputs.push(output);
        }
        let archive = output_directory
            .join(self.vendor.triple())
            .join("libompdevice.a");
        replace_if_stale(&archive, &outputs, |path| {
            write_archive(llvm, &outputs, path)
        })?;
        let bitcode = output_directory.join(format!("libomptarget-{}.bc", self.vendor.target()));
        replace_if_stale(&bitcode, &outputs[..1], |path| {
            Ok(fs::copy(&outputs[0].non_lto_bitcode, path).map(drop)?)
        })
    }

    fn postprocess_if_changed(
        &self,
        package: &str,
        earlier_exports: &BTreeSet<String>,
    ) -> Result<CrateOutput> {
        let runtime = self.crates.iter().find(|it| it.is_package(package));
        let runtime = *runtime.with_context(|| format!("cargo wrote no bitcode for {package}"))?;
        let mut libraries = self.crates.clone();
        libraries.retain(|it| it.is_library());
        libraries.sort_by_key(|it| &it.name);

        let mut digest = DefaultHasher::new();
        earlier_exports.hash(&mut digest);
        let inputs = libraries
            .iter()
            .chain([&runtime])
            .map(|it| it.bitcode.clone());
        for input in inputs.chain([std::env::current_exe()?]) {
            fs::read(input)?.hash(&mut digest);
        }
        let digest = digest.finish().to_string();
        let output = CrateOutput::new(self.cache_directory.join(package));
        if fs::read_to_string(&output.stamp).is_ok_and(|stamp| stamp == digest) {
            return Ok(output);
        }

        eprintln!("  Optimizing {package} for {}", self.vendor.triple());
        if output.directory.exists() {
            fs::remove_dir_all(&output.directory)?;
        }
        fs::create_dir_all(&output.member_directory)?;
        let context = Context::default();
        context.discard_value_names();
        let (module, assignments) = postprocess_crate(
            &context,
            runtime,
            &libraries,
            self.vendor,
            self.known_functions,
        )?;
        verify::verify_symbols(*module, self.vendor, self.known_functions, earlier_exports)?;
        if package == OPENMP_PACKAGE {
            verify::verify_pass_interface(*module, self.vendor)?;
        }
        split::write_members(&module, &assignments, &output.member_directory)?;
        let non_lto_module = split::create_non_lto_module(&module, &assignments)?;
        split::write_module(*non_lto_module, package, &output.non_lto_bitcode)?;
        fs::write(
            &output.export_list,
            normalize::list_exports(*module).join("\n"),
        )?;
        fs::write(&output.stamp, digest)?;
        Ok(output)
    }
}

/// Atomically replaces `file` with what `write` creates, if it is older than one of `inputs`.
fn replace_if_stale(
    file: &Path,
    inputs: &[CrateOutput],
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let get_modification_time = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    let file_time = get_modification_time(file);
    if inputs
        .iter()
        .all(|input| file_time >= get_modification_time(&input.stamp))
    {
        return Ok(());
    }
    let directory = file.parent().expect("a file has a parent directory");
    fs::create_dir_all(directory)
        .with_context(|| format!("cannot create {}", directory.display()))?;
    let temporary_directory = tempfile::tempdir_in(directory)?;
    let temporary_file = temporary_directory.path().join("output");
    write(&temporary_file)?;
    fs::rename(temporary_file, file).with_context(|| format!("cannot write {}", file.display()))
}

fn write_archive(llvm: &Path, inputs: &[CrateOutput], archive: &Path) -> Result<()> {
    let mut members = Vec::new();
    for input in inputs {
        for member in fs::read_dir(&input.member_directory)? {
            members.push(member?.path());
        }
    }
    members.sort();
    let archiver = llvm.join("bin/llvm-ar");
    let status = Command::new(&archiver)
        .arg("qcsD")
        .arg(archive)
        .args(members)
        .status();
    let status = status.with_context(|| format!("cannot run {}", archiver.display()))?;
    ensure!(status.success(), "{} failed", archiver.display());
    Ok(())
}
