//! The CMake packages, under real CMake and Ninja.

use std::env;

use ompdevice::flags::join_flag;

use super::*;

fn create_configure_command(project: &str, build: &Path) -> Command {
    let mut cmake = Command::new("cmake");
    cmake.args(["-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release"]);
    cmake
        .arg("-S")
        .arg(get_checkout_path(project))
        .arg("-B")
        .arg(build);
    cmake.arg(join_flag("-DCMAKE_PREFIX_PATH=", &INSTALLED.root));
    for (variable, driver) in [("CC", "clang"), ("CXX", "clang++"), ("FC", "flang")] {
        cmake.env(variable, TOOLCHAIN.get_tool_path(driver));
    }
    cmake
}

fn build_project(directory: &Path) {
    assert_success(Command::new("cmake").arg("--build").arg(directory));
}

#[test]
fn builds_three_languages_for_both_vendors() {
    let directory = create_test_directory("mixed");
    let mut cmake = create_configure_command(MIXED_PROJECT, &directory);
    assert_success(cmake.args([
        "-DOmpDevice_NVPTX_ARCH=sm_90",
        "-DOmpDevice_AMDGPU_ARCH=gfx90a",
    ]));
    // Reconfiguring applies the new value.
    assert_success(cmake.arg("-DOmpDevice_AMDGPU_ARCH=gfx942;gfx1100"));
    build_project(&directory);
    for program in ["from_cxx", "from_fortran"] {
        for arch in ["sm_90", "gfx942", "gfx1100"] {
            simulate(directory.join(program), arch);
        }
    }
    assert_failure(
        cmake.arg("-DOmpDevice_NVPTX_ARCH=gfx90a"),
        "OmpDevice_NVPTX_ARCH contains `gfx90a`",
    );
}

#[test]
fn builds_unmodified_find_openmptarget_project() {
    let directory = create_test_directory("legacy");
    let mut cmake = create_configure_command("xtask/tests/install/legacy", &directory);
    assert_success(cmake.arg("-DOpenMPTarget_NVPTX_ARCH=sm_80"));
    // That found the package through CMAKE_PREFIX_PATH, and this finds the module.
    let log = assert_success(cmake.arg(join_flag("-DOPENMP_PREFIX=", &INSTALLED.root)));
    assert_contains(&log, "found=TRUE arch=sm_80.");
    build_project(&directory);
    for program in ["by_target", "by_variables"] {
        simulate(directory.join(program), "sm_80");
    }
    assert_failure(
        cmake.arg(join_flag("-DCUDA_PATH=", &directory)),
        "has no bin/ptxas",
    );
}

#[test]
fn reports_unsupported_compiler() {
    let directory = create_test_directory("compilers");
    let mut cmake =
        create_configure_command("xtask/tests/install/legacy", &directory.join("build"));
    assert_failure(
        cmake.env("CC", create_mock_llvm_19(&directory).join("bin/clang")),
        "clang version 19.1.7",
    );
}

#[test]
fn two_mpi_ranks_use_two_devices() {
    if !run_command(Command::new("mpicc").arg("--version")).succeeded()
        && env::var_os("CI").is_none()
    {
        eprintln!("skipped: Open MPI is not installed");
        return;
    }
    let directory = create_test_directory("mpi");
    assert_success(
        create_configure_command("examples/mpi", &directory).arg("-DOmpDevice_NVPTX_ARCH=sm_90"),
    );
    build_project(&directory);
    let mut mpirun = Command::new("mpirun");
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "-n", "2"]);
    // Both ranks are on this machine, so they need neither a network nor a remote shell.
    mpirun.args([
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,vader",
        "--mca",
        "plm",
        "isolated",
    ]);
    mpirun
        .arg(INSTALLED.get_cli_path())
        .args(["sim", "--check", "--devices", "2"]);
    let output = assert_success(mpirun.arg(directory.join("ranks")));
    for line in [
        "rank 0 ran on device 0",
        "rank 1 ran on device 1",
        "pi is 3.14159265",
    ] {
        assert_contains(&output, line);
    }
}
