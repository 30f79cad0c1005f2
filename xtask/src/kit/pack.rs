//! `cargo xtask kit`.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use ompdevice::{Arch, Compiler, Dist, Vendor, files, process};

use super::archive::{Stream, write_archive};
use super::stubs::{UNUSED_LIBRARIES, write_stub};
use super::{
    CUDA_SOURCE_FILE, HOST_LIBRARY_DIRECTORY, MANIFEST_FILE, Manifest, PackedTest, Part,
    RUNNER_FILE, TIMER_DIRECTORY,
};
use crate::bench::compile::{self, CachingCompiler, Executable};
use crate::bench::{self, PerRuntime, Runtime, RuntimeOptions, cuda, suite};
use crate::build;
use crate::programs::{self, OPTIMISATION_LEVELS, TestProgram, matches_filters};

/// Pack the tests and benchmarks for a machine that has a GPU and only its driver
#[derive(clap::Args)]
#[command(after_help = "\
Executables and compressed data are cached in target/bench until their inputs change.

Examples:
  cargo xtask kit
  cargo xtask kit --quick
  cargo xtask kit --parts bench app/ flat/
  cargo xtask kit --no-llvm-tests --extra-opt 0
  tar -xf target/ompdevice-kit-sm_90.tar.xz && ompdevice-kit/run --json report.json")]
pub struct Pack {
    /// Pack only the tests and benchmarks whose name contains one of these
    filter: Vec<String>,
    /// The GPU to build for
    #[arg(long, value_name = "A", default_value = "sm_90")]
    arch: Arch,
    /// The parts to pack
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = super::ALL_PARTS
    )]
    parts: Vec<Part>,
    /// Pack only the applications' benchmarks and the tests that most depend on a real driver, and
    /// whatever the filters name
    #[arg(long)]
    quick: bool,
    /// Omit the tests built with LLVM's runtime; the benchmarks still use both runtimes
    #[arg(long)]
    no_llvm_tests: bool,
    /// Also build our runtime's tests at these optimisation levels, besides -O2
    #[arg(long, value_name = "LEVEL", value_delimiter = ',', value_parser = OPTIMISATION_LEVELS)]
    extra_opt: Vec<String>,
    #[command(flatten)]
    runtimes: RuntimeOptions,
}

const ROOT_NAME: &str = "ompdevice-kit";
const DEFAULT_LEVEL: &str = "2";
const MAX_ARCHIVE_BYTES: u64 = 52 << 20;
/// The filters of `--quick`.
const QUICK_FILTERS: [&str; 8] = [
    "app/",
    "builds/launches",
    "examples/dot",
    "hardware/",
    "heap/beyond_reserve",
    "heap/host_waits",
    "libc/printing",
    "stack/",
];
/// The libraries of glibc, which must be the target machine's own.
const GLIBC_LIBRARIES: [&str; 5] = ["libc", "libm", "libdl", "libpthread", "librt"];
/// A program that sets only these is also valid on a GPU, where they have no effect.
const OPTIONAL_SIMULATOR_VARIABLES: [&str; 2] =
    ["OMPDEVICE_SIM_DEVICES", "OMPDEVICE_SIM_ALLOCATION_WAITS"];

/// The streams that seldom change get the slower preset.
const SYSTEM_STREAM: Stream = Stream {
    name: "system",
    xz_preset: 6,
};
const TOOLS_STREAM: Stream = Stream {
    name: "tools",
    xz_preset: 3,
};
const LLVM_STREAM: Stream = Stream {
    name: "llvm",
    xz_preset: 3,
};
const OUR_STREAM: Stream = Stream {
    name: "ours",
    xz_preset: 3,
};

/// One build of a test program.
struct TestBuild<'a> {
    test: &'a TestProgram,
    runtime: Runtime,
    level: &'a str,
}

impl Pack {
    pub fn run(mut self) -> Result<()> {
        if self.quick {
            self.filter.extend(QUICK_FILTERS.map(String::from));
        }
        let mut tests = programs::find_project_programs()?;
        tests.retain(|test| {
            test.runs_on(&self.arch)
                && !requires_simulator(test)
                && !self.list_builds(test).is_empty()
                && matches_filters(&test.name, &self.filter)
        });
        let mut cases = suite::list_cases(&self.arch);
        cases.retain(|case| {
            self.parts.contains(&Part::Bench)
                && case.build.arch == self.arch
                && matches_filters(&case.get_name(), &self.filter)
        });
        ensure!(
            !(tests.is_empty() && cases.is_empty()),
            "no test or benchmark has `{}` in its name",
            self.filter.join("` or `")
        );
        let compilers = self.runtimes.prepare_compilers()?;
        let compiler = &compilers.ours.compiler;
        compiler.toolchain.check_arch(&self.arch)?;

        let temporary_directory = tempfile::tempdir()?;
        let staging = Staging {
            directory: temporary_directory.path(),
            compiler,
        };
        let mut benchmarks = BTreeMap::new();
        for pair in bench::compile_pairs(&compilers, &cases)? {
            let executables =
                PerRuntime::try_from_fn(|runtime| match pair.executables.get(runtime).clone() {
                    Err(error) => Ok(Err(error)),
                    Ok(executable) => {
                        let name = format!("bench/{}", pair.case.build);
                        let path = staging.add_program(&executable.path, runtime, &name)?;
                        Ok(Ok(Executable { path, ..executable }))
                    }
                })?;
            benchmarks.insert(pair.case.get_name(), executables);
        }
        let builds = tests
            .iter()
            .flat_map(|test| self.list_builds(test))
            .collect_vec();
        let manifest = Manifest {
            arch: self.arch.to_string(),
            tests: bench::map_in_parallel("compiling tests", &builds, |build| {
                staging.add_test(build, &self.arch, compilers.get(build.runtime))
            })?,
            benchmarks,
        };
        warn_of_build_failures(&manifest);
        staging.add_tools(self.arch.get_vendor())?;
        staging.add_host_libraries()?;
        bench::write_json(
            &staging.get_root(&OUR_STREAM).join(MANIFEST_FILE),
            &manifest,
        )?;
        staging.write_archive(&self.arch)
    }

    fn list_builds<'a>(&'a self, test: &'a TestProgram) -> Vec<TestBuild<'a>> {
        // `levels:` excludes the levels at which the program is slow to compile.
        let is_allowed =
            |level: &&str| test.levels.is_empty() || test.levels.iter().any(|l| l == level);
        let base_level = Some(DEFAULT_LEVEL)
            .filter(is_allowed)
            .unwrap_or_else(|| &test.levels[0]);
        let has_fixed_level = test.flags.iter().any(|flag| flag.starts_with("-O"));
        let extra_levels = self.extra_opt.iter().map(String::as_str);
        let extra_levels = extra_levels.filter(|level| !has_fixed_level && is_allowed(level));
        let ours = [base_level].into_iter().chain(extra_levels).unique();
        let ours = ours.filter(|_| self.parts.contains(&Part::Tests));
        let ours = ours.map(|level| (Runtime::Ours, level));
        let has_llvm_tests =
            self.parts.contains(&Part::LlvmTests) && !self.no_llvm_tests && !self.quick;
        let llvm = has_llvm_tests.then_some((Runtime::Llvm, base_level));
        Vec::from_iter(ours.chain(llvm).map(|(runtime, level)| TestBuild {
            test,
            runtime,
            level,
        }))
    }
}

/// Whether `test` depends on a simulator setting, or expects a simulator report.
fn requires_simulator(test: &TestProgram) -> bool {
    let mut variables = test.env.iter().map(|(name, _)| name.as_str());
    variables.any(|name| {
        name.starts_with("OMPDEVICE_SIM") && !OPTIONAL_SIMULATOR_VARIABLES.contains(&name)
    }) || test.expectation.expects_simulator_report()
}

fn get_stem(library_name: &str) -> &str {
    library_name
        .split_once('.')
        .map_or(library_name, |(stem, _)| stem)
}

fn warn_of_build_failures(manifest: &Manifest) {
    for test in manifest
        .tests
        .iter()
        .filter(|test| test.runtime == Runtime::Ours)
    {
        if let Err(error) = &test.executable {
            eprintln!("warning: {} at -O{} {error}", test.name, test.level);
        }
    }
    for (name, executables) in &manifest.benchmarks {
        if let Err(error) = &executables.ours {
            eprintln!("warning: {name} {error}");
        }
    }
}

/// The kit's files before compression, in one subdirectory for each stream.
struct Staging<'a> {
    directory: &'a Path,
    compiler: &'a Compiler,
}

impl Staging<'_> {
    fn get_root(&self, stream: &Stream) -> PathBuf {
        self.directory.join(stream.name).join(ROOT_NAME)
    }

    fn copy_stripped(&self, source: &Path, destination: &Path) -> Result<()> {
        files::copy(source, destination)?;
        let mut strip = Command::new(self.compiler.toolchain.get_tool_path("llvm-strip"));
        process::run_checked(strip.arg(destination))
    }

    /// Adds `executable` unless `name` is already staged, and returns its path within the kit.
    fn add_program(&self, executable: &Path, runtime: Runtime, name: &str) -> Result<PathBuf> {
        let path = PathBuf::from(format!("{name}.{}", runtime.get_name()));
        let stream = match runtime {
            Runtime::Llvm => &LLVM_STREAM,
            Runtime::Ours => &OUR_STREAM,
        };
        let destination = self.get_root(stream).join(&path);
        if !destination.exists() {
            self.copy_stripped(executable, &destination)?;
        }
        Ok(path)
    }

    fn add_test(
        &self,
        build: &TestBuild,
        arch: &Arch,
        compiler: &CachingCompiler,
    ) -> Result<PackedTest> {
        let &TestBuild {
            test,
            runtime,
            level,
        } = build;
        let program = test.create_program(arch, &[format!("-O{level}")]);
        let name = format!("{}-O{level}", test.name);
        let executable = match compiler.compile_test(&program, &format!("{name}-{arch}"))? {
            Ok(executable) => Ok(self.add_program(&executable.path, runtime, &name)?),
            Err(error) => Err(error),
        };
        let known_failure = test
            .llvm_failure
            .as_ref()
            .filter(|_| runtime == Runtime::Llvm);
        Ok(PackedTest {
            name: test.name.clone(),
            runtime,
            level: level.to_owned(),
            env: test.env.clone(),
            expectation: test.expectation.clone(),
            known_failure: known_failure.map(|failure| failure.reason.clone()),
            executable,
        })
    }

    fn add_tools(&self, vendor: Vendor) -> Result<()> {
        let Compiler {
            toolchain, dist, ..
        } = self.compiler;
        let root = self.get_root(&TOOLS_STREAM);
        self.copy_stripped(&env::current_exe()?, &root.join(RUNNER_FILE))?;
        let simulator = Dist::new(&root).get_driver_path(vendor);
        files::copy(&dist.get_driver_path(vendor), &simulator)?;
        if vendor == Vendor::Nvidia {
            symlink("libcuda.so", simulator.with_extension("so.1"))?;
            cuda::build_timer(toolchain, &root.join(TIMER_DIRECTORY))?;
            cuda::write_driver_alias(toolchain, &root.join(HOST_LIBRARY_DIRECTORY), &[])?;
            for name in cuda::REFERENCE_FILES {
                let destination = root.join(CUDA_SOURCE_FILE).with_file_name(name);
                files::copy(&compile::get_source_directory().join(name), &destination)?;
            }
        }
        Ok(())
    }

    /// Returns the name and path of each shared library that the staged files load from outside the
    /// kit, except glibc.
    fn list_missing_libraries(&self) -> Result<BTreeMap<String, PathBuf>> {
        let mut ldd = Command::new("ldd");
        ldd.args(build::list_files_recursively(self.directory)?);
        let stub_directory = self.get_root(&SYSTEM_STREAM).join(HOST_LIBRARY_DIRECTORY);
        // The exit status is ignored, because ldd fails if any file is not a dynamic executable.
        let output = ldd
            .env("LD_LIBRARY_PATH", &stub_directory)
            .current_dir(self.directory)
            .output()
            .context("cannot start ldd")?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let libraries = listing.lines().filter_map(|line| {
            let (name, location) = line.trim().split_once(" => ")?;
            let (stem, path) = (get_stem(name), Path::new(location.rsplit_once(" (")?.0));
            // `add_tools` provides these two, and a name with a slash is the dynamic loader.
            let is_provided = ["libcuda", "libompdevice_timer"].contains(&stem)
                || GLIBC_LIBRARIES.contains(&stem)
                || name.contains('/')
                || path.starts_with(&stub_directory);
            (!is_provided).then(|| (name.to_owned(), path.to_owned()))
        });
        Ok(libraries.collect())
    }

    fn add_host_libraries(&self) -> Result<()> {
        let stub_directory = self.get_root(&SYSTEM_STREAM).join(HOST_LIBRARY_DIRECTORY);
        fs::create_dir_all(&stub_directory)?;
        for (name, path) in self.list_missing_libraries()? {
            if UNUSED_LIBRARIES.contains(&get_stem(&name)) {
                write_stub(&self.compiler.toolchain, &path, &stub_directory.join(name))?;
            }
        }
        for (name, path) in &self.list_missing_libraries()? {
            let stream = match path.starts_with(&self.compiler.dist.root) {
                true => &OUR_STREAM,
                false => &SYSTEM_STREAM,
            };
            let directory = self.get_root(stream).join(HOST_LIBRARY_DIRECTORY);
            files::copy(path, &directory.join(name))?;
            // libomptarget also opens it by this name. If that loaded the target machine's copy,
            // the duplicate runtime would abort the program.
            if get_stem(name) == "libomp" && name != "libomp.so" {
                symlink(name, directory.join("libomp.so"))?;
            }
        }
        Ok(())
    }

    fn write_archive(&self, arch: &Arch) -> Result<()> {
        let archive = build::get_checkout_root().join(format!("target/{ROOT_NAME}-{arch}.tar.xz"));
        let cache_directory = bench::get_output_directory().join(format!("kit-{arch}"));
        let streams = [SYSTEM_STREAM, TOOLS_STREAM, LLVM_STREAM, OUR_STREAM];
        write_archive(
            self.directory,
            ROOT_NAME,
            &streams,
            &cache_directory,
            &archive,
        )?;
        let byte_count = fs::metadata(&archive)?.len();
        let size = format!("{:.1} MiB", byte_count as f64 / f64::from(1 << 20));
        ensure!(
            byte_count < MAX_ARCHIVE_BYTES,
            "{} is {size}, over the limit of {} MiB: pass a filter or --no-llvm-tests",
            archive.display(),
            MAX_ARCHIVE_BYTES >> 20
        );
        println!("{} ({size})", archive.display());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        pack: Pack,
    }

    #[test]
    fn selects_builds_from_options_and_directives() {
        for (command_line, levels, flags, expected) in [
            ("kit", "", "", "ours 2, llvm 2"),
            ("kit --extra-opt 0,2", "", "", "ours 2, ours 0, llvm 2"),
            ("kit --extra-opt 0 --no-llvm-tests", "2", "", "ours 2"),
            ("kit --quick", "", "", "ours 2"),
            ("kit --parts llvm-tests", "", "", "llvm 2"),
            ("kit --parts bench", "", "", ""),
            ("kit --extra-opt 0", "0", "", "ours 0, llvm 0"),
            ("kit --extra-opt 0", "", "-O3", "ours 2, llvm 2"),
        ] {
            let split = |text: &str| text.split_whitespace().map(String::from).collect();
            let test = TestProgram {
                levels: split(levels),
                flags: split(flags),
                ..TestProgram::default()
            };
            let pack = CommandLine::parse_from(command_line.split(' ')).pack;
            let builds = pack.list_builds(&test);
            let mut actual = builds
                .iter()
                .map(|b| format!("{} {}", b.runtime.get_name(), b.level));
            assert_eq!(actual.join(", "), expected, "{command_line}");
        }
    }
}
