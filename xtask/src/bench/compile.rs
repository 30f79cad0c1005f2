//! Compiles programs against either runtime, and reuses the executables whose inputs are unchanged.

use std::fs::{self, File};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ompdevice::flags::Lto;
use ompdevice::{Arch, Compiler, Program, process};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

use super::Runtime;
use super::cache::{get_or_compute, hash_files, hash_sources};
use super::suite::Build;
use crate::build::{get_checkout_root, list_files_recursively};

const EXECUTABLE_NAME: &str = "program";
const COMPILE_TIMEOUT: Duration = Duration::from_secs(900);

pub fn get_source_directory() -> PathBuf {
    get_checkout_root().join("tests/bench")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Executable {
    pub path: PathBuf,
    /// The CPU time of compiling and linking, if it was measured.
    pub cpu_seconds: Option<f64>,
}

/// A value, or a one-line description of how the program under test failed.
pub type ProgramResult<T> = std::result::Result<T, String>;

/// A compiler with a cache of executables.
pub struct CachingCompiler {
    pub compiler: Compiler,
    runtime: Runtime,
    /// The hash of the inputs that all programs share.
    runtime_hash: u64,
}

impl CachingCompiler {
    pub fn new(compiler: Compiler, runtime: Runtime) -> Result<Self> {
        let dist = &compiler.dist;
        let mut directories = vec![compiler.runtime.clone()];
        // LLVM's executables are the fixed baseline, so our plugin is not one of their inputs.
        if runtime == Runtime::Ours {
            directories.extend([dist.get_library_directory(), dist.get_include_directory()]);
            directories.dedup();
        }
        let mut inputs = Vec::new();
        for directory in directories {
            let files = list_files_recursively(&directory)?;
            inputs.extend(files.iter().map(|file| directory.join(file)));
        }
        let (simulator, fetcher) = (dist.get_simulator_directory(), dist.get_fetcher_path());
        inputs.retain(|file| !file.starts_with(&simulator) && *file != fetcher);
        inputs.sort();
        Ok(Self {
            runtime_hash: hash_files(inputs)?,
            compiler,
            runtime,
        })
    }

    /// Compiles one file of `tests/bench`, and measures the compiler's CPU time.
    pub fn compile_benchmark(&self, build: &Build) -> Result<ProgramResult<Executable>> {
        let flags = ["-O3"]
            .into_iter()
            .chain((build.lto == Lto::Off).then_some(Program::NO_LTO));
        let source = get_source_directory().join(build.file);
        let program = Program::new(source, &build.arch).with_flags(flags);
        self.compile(&program, &build.to_string(), |output, directory| {
            let mut commands = self
                .compiler
                .create_build_commands(&program, output, directory)?;
            let mut command = commands.pop().expect("one source takes one command");
            let log = directory.join("build.log");
            let child = command.stderr(File::create(&log)?).spawn();
            let usage = child.context("cannot start the compiler")?.wait4()?;
            if !usage.status.success() {
                return Ok(Err(describe_build_failure(&fs::read_to_string(&log)?)));
            }
            Ok(Ok(Some(
                (usage.rusage.utime + usage.rusage.stime).as_secs_f64(),
            )))
        })
    }

    /// Compiles the hand-written kernels for the simulator.
    pub fn compile_handwritten(&self, arch: &Arch) -> Result<ProgramResult<Executable>> {
        let program = Program::new(get_source_directory().join("reference.cpp"), arch)
            .with_flags(["-O3", "-fopenmp-cuda-mode"]);
        self.compile_test(&program, &format!("reference.cpp-{arch}"))
    }

    /// Compiles `program`. `cache_name` is a relative path that no other program or build uses.
    pub fn compile_test(
        &self,
        program: &Program,
        cache_name: &str,
    ) -> Result<ProgramResult<Executable>> {
        self.compile(program, cache_name, |output, _| {
            let build = self.compiler.build(program, output, COMPILE_TIMEOUT)?;
            // A timeout depends on the machine's load, so it must not be cached.
            ensure!(
                build.status.is_some(),
                "compiling {cache_name} timed out after {} s",
                COMPILE_TIMEOUT.as_secs()
            );
            Ok(match build.succeeded() {
                true => Ok(None),
                false => Err(describe_build_failure(&build.output)),
            })
        })
    }

    /// On a cache miss, calls `build` with the output path and its directory. `build` returns the
    /// compiler's CPU time.
    fn compile(
        &self,
        program: &Program,
        cache_name: &str,
        build: impl FnOnce(&Path, &Path) -> Result<ProgramResult<Option<f64>>>,
    ) -> Result<ProgramResult<Executable>> {
        let directory =
            (super::get_output_directory().join(self.runtime.get_name())).join(cache_name);
        let path = directory.join(EXECUTABLE_NAME);
        let key = self.compute_cache_key(program, &path, &directory)?;
        let result = get_or_compute(&directory.join("build.json"), key, || {
            fs::create_dir_all(&directory)?;
            build(&path, &directory)
        })?;
        Ok(result.map(|cpu_seconds| Executable { path, cpu_seconds }))
    }

    fn compute_cache_key(
        &self,
        program: &Program,
        output: &Path,
        directory: &Path,
    ) -> Result<impl Hash + use<>> {
        let checkout_root = get_checkout_root().to_string_lossy();
        let mut steps = Vec::new();
        for command in self
            .compiler
            .create_build_commands(program, output, directory)?
        {
            // Without the checkout's path, the cache remains valid in a copy of `target`.
            let command_line = process::format_command(&command).replace(&*checkout_root, "");
            let driver = fs::metadata(command.get_program()).and_then(|file| file.modified());
            steps.push((command_line, driver.ok()));
        }
        Ok((steps, hash_sources(&program.sources)?, self.runtime_hash))
    }
}

pub fn describe_build_failure(output: &str) -> String {
    format!("does not build: {}", find_error_line(output))
}

/// Returns the line of a failed command's `output` that is most likely to give the cause.
pub fn find_error_line(output: &str) -> String {
    let keywords = ["ompdevice-sim:", "wrong answer", "error", "fatal"];
    let line =
        (keywords.iter()).find_map(|keyword| output.lines().find(|line| line.contains(keyword)));
    format!(
        "{:.160}",
        line.or(output.lines().last()).unwrap_or("no message")
    )
}

#[cfg(test)]
mod tests {
    use ompdevice::files::Content;
    use ompdevice::{Dist, Toolchain, Vendor};

    use ompdevice::VendorExt;

    use super::*;

    #[test]
    fn only_our_executables_depend_on_our_plugin_and_runtime() {
        let directory = tempfile::tempdir().unwrap();
        let dist = Dist::new(directory.path().join("dist"));
        let baseline = directory.path().join("baseline");
        let get_archive = |directory: &Path| Vendor::Nvidia.get_archive_path(directory);
        let toolchain = Toolchain {
            llvm: "llvm".into(),
            cuda: None,
            rocm: None,
        };
        let ours = Compiler::new(toolchain, dist.clone());
        let cases = [
            (
                dist.get_include_directory().join("ompdevice.h"),
                [false, true],
            ),
            (
                dist.get_private_directory().join("plugin.so"),
                [false, true],
            ),
            (get_archive(&ours.runtime), [false, true]),
            (get_archive(&baseline), [true, false]),
            (dist.get_driver_path(Vendor::Nvidia), [false, false]),
        ];
        for (file, _) in &cases {
            Content::from_text("old").write(file).unwrap();
        }
        let llvm = ours.clone().with_runtime(&baseline).unwrap();
        let compute_hashes = || {
            [(&llvm, Runtime::Llvm), (&ours, Runtime::Ours)].map(|(compiler, runtime)| {
                CachingCompiler::new(compiler.clone(), runtime)
                    .unwrap()
                    .runtime_hash
            })
        };
        for (file, expected) in cases {
            let before = compute_hashes();
            Content::from_text("new").write(&file).unwrap();
            let after = compute_hashes();
            assert_eq!(
                [before[0] != after[0], before[1] != after[1]],
                expected,
                "{file:?}"
            );
        }
    }
}
