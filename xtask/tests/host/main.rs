//! Checks the driver calls of target regions, by the trace of the simulator's emulated drivers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ompdevice::{Arch, Compiler, Device, Program, Simulator, Vendor, VendorExt, process};
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_secs(300);

/// The calls after each mark that a program has written to the trace.
type Trace = BTreeMap<String, Vec<String>>;

struct Executable {
    compiler: Compiler,
    directory: TempDir,
}

impl Executable {
    fn build(source: &str, archs: &[Arch]) -> Self {
        Self::build_with_flags(source, archs, &[])
    }

    fn build_with_flags(source: &str, archs: &[Arch], flags: &[&str]) -> Self {
        let program = Program {
            sources: vec![get_source_path(source)],
            archs: archs.to_vec(),
            flags: flags.iter().map(Into::into).collect(),
        };
        let (compiler, directory) = (Compiler::from_checkout().unwrap(), TempDir::new().unwrap());
        let built = compiler.build(&program, &directory.path().join("program"), TIMEOUT);
        built.unwrap().into_output().unwrap();
        Self {
            compiler,
            directory,
        }
    }

    fn run(&self, arch: &Arch, arguments: &[&str], environment: &[(&str, &str)]) -> Trace {
        let path = self.directory.path().join("trace");
        fs::write(&path, "").unwrap();
        let program = self.directory.path().join("program");
        let device = Device::Simulator(Simulator::new(arch));
        let mut command = device.create_command(&self.compiler.dist, program).unwrap();
        command.args(arguments).env("OMPDEVICE_SIM_CALLS", &path);
        command
            .env_remove("OMP_WAIT_POLICY")
            .envs(environment.iter().copied());
        let output = process::run_with_timeout(&command, TIMEOUT).unwrap();
        assert!(output.succeeded(), "{arch}: {}", output.output);
        let text = fs::read_to_string(path).unwrap();
        let parse_section = |section: &str| {
            let mut lines = section.lines().map(|line| line.trim().to_owned());
            Some((lines.next()?, lines.collect()))
        };
        text.split('#').skip(1).filter_map(parse_section).collect()
    }
}

fn get_source_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/host")
        .join(name)
}

fn list_archs() -> [Arch; 2] {
    Vendor::ALL.map(Vendor::get_default_arch)
}

fn count_calls(calls: &[String], suffix: &str) -> usize {
    calls.iter().filter(|call| call.ends_with(suffix)).count()
}

/// Whether a wait ends by spinning depends on the machine's load.
fn assert_only_launch_and_wait(trace: &Trace, shapes: &[&str], arch: &Arch) {
    for &shape in shapes {
        let calls = &trace[shape];
        let counts = (
            count_calls(calls, "launch"),
            count_calls(calls, "wait"),
            calls.len(),
        );
        assert_eq!(counts, (1, 1, 2), "{arch}, {shape}: {calls:?}");
    }
}

#[test]
fn cxx_regions_cost_one_launch_and_one_wait() {
    // With two images for NVIDIA, the host library must find the one that is loaded.
    let archs = [&["sm_80".parse().unwrap()][..], &list_archs()].concat();
    let executable = Executable::build("shapes.cpp", &archs);
    for arch in &archs[1..] {
        let trace = executable.run(arch, &[], &[]);
        let shapes = [
            "loop",
            "one reduction",
            "two reductions",
            "nowait reduction",
            "scalar result",
            "lambda",
            "this",
            "small array",
            "structure with pointers",
        ];
        assert_only_launch_and_wait(&trace, &shapes, arch);
        // On AMD, libomptarget polls a `nowait` region's signal without a call that waits.
        let mut calls = trace["nowait loop"].clone();
        calls.retain(|call| !call.ends_with("wait"));
        assert_eq!(calls, ["launch"], "{arch}");
        let calls = &trace["temporary"];
        let counts = ["allocate", "free", "copy"].map(|name| count_calls(calls, name));
        assert_eq!(counts, [0, 0, 1], "{arch}: {calls:?}");

        let all_calls = |trace: Trace| trace.into_values().flatten().collect::<Vec<_>>();
        assert!(count_calls(&all_calls(trace), "spin-wait") > 0, "{arch}");
        let passive_trace = executable.run(arch, &[], &[("OMP_WAIT_POLICY", "PASSIVE")]);
        for shape in shapes {
            assert_eq!(
                passive_trace[shape],
                ["launch", "sleep-wait"],
                "{arch}, {shape}"
            );
        }
    }
}

#[test]
fn fortran_regions_cost_one_launch_and_one_wait() {
    let executable = Executable::build("shapes.f90", &list_archs());
    for arch in &list_archs() {
        let trace = executable.run(arch, &[], &[]);
        let shapes = [
            "allocatables",
            "declare target allocatable",
            "assumed shape",
            "assumed-shape reduction",
            "derived types",
        ];
        assert_only_launch_and_wait(&trace, &shapes, arch);
        // The array, and three for its descriptor.
        assert_eq!(
            count_calls(&trace["map of derived types"], "copy"),
            4,
            "{arch}"
        );
    }
}

#[test]
fn memory_stays_bounded() {
    let executable = Executable::build("memory.c", &list_archs());
    for arch in &list_archs() {
        let calls = &executable.run(arch, &["launches", "100000"], &[])["launches"];
        let counts = ["launch", "allocate", "free"].map(|name| count_calls(calls, name));
        assert_eq!(counts, [100_000, 0, 0], "{arch}");
        // This is libomptarget's threshold on AMD's large GPUs.
        for threshold in ["8192", "3221225472"] {
            let environment = [
                ("OMPDEVICE_SIM_MEMORY", "64"),
                ("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", threshold),
            ];
            executable.run(arch, &["temporaries"], &environment);
        }
    }
}

#[test]
fn program_without_openmp_loads_library_twice() {
    let executable =
        Executable::build_with_flags("library.c", &list_archs(), &["-shared", "-fPIC"]);
    let [program, library] =
        ["program", "library.so"].map(|it| executable.directory.path().join(it));
    fs::rename(&program, &library).unwrap();
    let mut clang = Command::new(executable.compiler.toolchain.get_tool_path("clang"));
    clang.arg("-DLOADER").arg(get_source_path("library.c"));
    process::run_checked(clang.arg("-o").arg(program)).unwrap();
    for arch in &list_archs() {
        executable.run(arch, &[library.to_str().unwrap()], &[]);
    }
}

#[test]
fn warns_of_driver_that_is_too_old() {
    let executable = Executable::build("old_driver.c", &[Vendor::Nvidia.get_default_arch()]);
    let directory = executable.directory.path();
    let mut clang = Command::new(executable.compiler.toolchain.get_tool_path("clang"));
    clang.args(["-DDRIVER", "-shared", "-fPIC"]);
    clang.arg(get_source_path("old_driver.c"));
    process::run_checked(clang.arg("-o").arg(directory.join("libcuda.so.1"))).unwrap();
    fs::hard_link(directory.join("libcuda.so.1"), directory.join("libcuda.so")).unwrap();
    let mut command = Command::new(directory.join("program"));
    command.env("LD_LIBRARY_PATH", directory);
    command.env_remove("OMP_TARGET_OFFLOAD");
    let run = process::run_with_timeout(&command, TIMEOUT).unwrap();
    assert!(
        run.succeeded() && run.output.contains("install the driver of CUDA 12.4"),
        "{}",
        run.output
    );
}

#[test]
fn rejects_libomptarget_of_another_release() {
    let [arch, _] = list_archs();
    let executable = Executable::build("memory.c", std::slice::from_ref(&arch));
    let directory = executable.directory.path();
    // The loader reports a library by the name under which it was loaded.
    let renamed = directory.join("libomptarget.so.21.1");
    let libraries =
        ompdevice::toolchain::list_library_directories(&executable.compiler.toolchain.llvm);
    let library = libraries
        .iter()
        .map(|it| it.join("libomptarget.so"))
        .find(|it| it.exists());
    std::os::unix::fs::symlink(library.unwrap(), &renamed).unwrap();
    let mut command = Command::new(directory.join("program"));
    let run = process::run_with_timeout(command.env("LD_PRELOAD", renamed), TIMEOUT).unwrap();
    let expected =
        "the program uses LLVM 21, but it has loaded ompdevice's host library for LLVM 2";
    assert!(
        !run.succeeded() && run.output.contains(expected),
        "{}",
        run.output
    );
}
