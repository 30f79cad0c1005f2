//! The `ompdevice` command and the configuration files.

use ompdevice::flags::join_flag;
use ompdevice::{Language, image};

use super::*;

#[test]
fn config_file_links_one_binary_for_both_vendors() {
    let dot = create_test_directory("config").join("dot");
    let mut clang = Command::new(TOOLCHAIN.get_tool_path("clang"));
    clang.arg(join_flag(
        "--config=",
        INSTALLED.get_config_path(Language::C),
    ));
    clang.args([
        "-O2",
        "-Werror",
        "-fopenmp",
        "--offload-arch=sm_90,gfx90a",
        "-lm",
        "-o",
    ]);
    assert_success(clang.arg(&dot).arg(get_checkout_path("examples/dot.c")));
    for arch in ["sm_90", "gfx90a"] {
        assert_contains(&simulate(&dot, arch), "100010000.0 (expected");
    }
    assert_failure(
        create_cli_command("sim")
            .args(["--arch", "sm_80"])
            .arg(&dot),
        "built for",
    );

    let report = assert_success(create_cli_command("report").arg(&dot));
    assert_eq!(report.matches(" SPMD ").count(), 4, "{report}");
    assert_contains(&report, "main, line ");
    assert_failure(
        create_cli_command("report").arg(INSTALLED.get_cli_path()),
        "no GPU kernels",
    );
}

#[test]
fn program_and_shared_library_both_print_without_llvm_rpc_server() {
    let directory = create_test_directory("two images");
    let (library, program) = (directory.join("library.so"), directory.join("program"));
    let compile = |output: &Path, flags: &[&OsStr]| {
        let mut clang = Command::new(TOOLCHAIN.get_tool_path("clang"));
        clang.arg(join_flag(
            "--config=",
            INSTALLED.get_config_path(Language::C),
        ));
        clang.args(["-fopenmp", "--offload-arch=sm_90,gfx90a"]);
        clang.arg(get_checkout_path("xtask/tests/install/two_images.c"));
        assert_success(clang.args(flags).arg("-o").arg(output));
    };
    compile(
        &library,
        &["-O2", "-DLIBRARY", "-shared", "-fPIC"].map(OsStr::new),
    );
    compile(&program, &["-O0".as_ref(), library.as_ref()]);
    for arch in ["sm_90", "gfx90a"] {
        assert_contains(
            &simulate(&program, arch),
            "both\nprogram 1\nlibrary 1\nprogram 2\n",
        );
    }
    for file in [library, program] {
        let bytes = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(
            bytes.contains("__ompdevice_rpc_client") && !bytes.contains("__llvm_rpc_client"),
            "{file:?}"
        );
    }
}

/// The CMake test has a static library with LTO. Here each member contains its own NVIDIA code.
#[test]
fn printed_flags_link_static_library_without_lto() {
    let directory = create_test_directory("flags");
    let printed =
        assert_success(create_cli_command("flags").args(["--arch", "sm_90,gfx1100", "--no-lto"]));
    let create_tool_command = |name| {
        let mut command = Command::new(TOOLCHAIN.get_tool_path(name));
        command.current_dir(&directory);
        command
    };
    let compile = |driver, sources: &[&str], last: &str| {
        let mut clang = create_tool_command(driver);
        clang.args(shlex::split(&printed).unwrap());
        clang.args(
            sources
                .iter()
                .map(|name| get_checkout_path(MIXED_PROJECT).join(name)),
        );
        assert_success(clang.args(["-O2", "-Werror", last]));
    };
    compile("clang", &["sum.c", "twice.c"], "-c");
    assert_success(create_tool_command("llvm-ar").args(["rc", "libsum.a", "sum.o", "twice.o"]));
    compile("clang++", &["main.cpp"], "libsum.a");
    let program = directory.join("a.out");
    simulate(&program, "sm_90");
    simulate(&program, "gfx1100");
    // Without --arch, it selects a GPU that the program was built for.
    let output = assert_success(create_cli_command("sim").arg(&program));
    assert_contains(
        &output,
        image::read_images(&program).unwrap()[0].arch.name(),
    );
}

#[test]
fn run_forwards_arguments_and_exit_status() {
    let directory = create_test_directory("run");
    let source = "#include <stdio.h>\r\nint main(int n, char **argv) {\r\n  int status;\r\n\
        #pragma omp target map(from: status)\r\n  status = STATUS;\r\n  puts(argv[1]);\r\n  return status;\r\n}\r\n";
    fs::write(directory.join("mön prog.c"), source).unwrap();
    let mut run = create_cli_command("run");
    run.args(["mön prog.c", "-DSTATUS=7", "--sim", "--", "$HOME; x"]);
    let result = run_command(run.current_dir(&directory));
    assert_eq!(result.status.unwrap().code(), Some(7), "{}", result.output);
    assert_eq!(
        result.output,
        "ompdevice: running on the simulator (sm_90)\n$HOME; x\n"
    );
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);

    assert_failure(
        create_cli_command("run").arg(directory.join("mön prog.c")),
        "undeclared identifier 'STATUS'",
    );
}

#[test]
fn run_links_several_languages() {
    let sources = ["main.f90", "sum.c"].map(|name| get_checkout_path(MIXED_PROJECT).join(name));
    assert_success(
        create_cli_command("run")
            .args(["--arch=gfx90a", "--sim", "-std=c11"])
            .args(sources),
    );
}

#[test]
fn errors_name_the_invalid_input() {
    let dot = get_checkout_path("examples/dot.c");
    assert_failure(
        create_cli_command("run").arg("absent.c"),
        "absent.c: no such file",
    );
    for arch in ["h100", "sm_99"] {
        let expected_message = format!("unknown GPU architecture `{arch}`");
        assert_failure(
            create_cli_command("run").arg(&dot).args(["--arch", arch]),
            &expected_message,
        );
    }
    let directory = create_test_directory("invalid");
    assert_failure(
        create_cli_command("run")
            .arg(&dot)
            .arg("--runtime")
            .arg(&directory),
        "contains no runtime",
    );
    assert_failure(
        create_cli_command("flags").env("CUDA_PATH", &directory),
        "has no bin/ptxas",
    );
    assert_failure(create_cli_command("sim").arg("./absent"), "no such program");
    let older = create_mock_llvm_19(&directory);
    assert_failure(
        create_cli_command("run")
            .arg(&dot)
            .env("OMPDEVICE_LLVM", &older),
        "clang version 19.1.7",
    );
    assert_failure(
        create_cli_command("doctor").env("OMPDEVICE_LLVM", &older),
        "clang version 19.1.7",
    );
}

#[test]
fn doctor_tests_every_build_method() {
    let table = assert_success(create_cli_command("doctor").arg("--arch=sm_90,gfx90a"));
    assert_eq!(table.matches("links, and runs").count(), 13, "{table}");
}

#[test]
fn report_matches_nvlink() {
    let program = create_test_directory("report").join("matvec");
    // The two generations record the barrier count in different fields. Both reserve 1024
    // bytes of shared memory, which nvlink counts only for the first.
    for (arch, uncounted) in [("sm_90", 0), ("sm_120", 1024)] {
        let flags = shlex::split(&assert_success(
            create_cli_command("flags").args(["--arch", arch]),
        ))
        .unwrap();
        let mut clang = Command::new(TOOLCHAIN.get_tool_path("clang++"));
        clang
            .args(flags)
            .args(["-O2", "-Xoffload-linker", "-v", "-o"])
            .arg(&program);
        let log = assert_success(clang.arg(get_checkout_path("examples/matvec.cpp")));
        let [kernel] = &image::read_kernels(&program).unwrap()[..] else {
            panic!("the example has one kernel");
        };
        let image::Resources {
            registers,
            shared_bytes,
            stack_bytes,
            barriers,
            ..
        } = kernel.resources;
        let shared_bytes = shared_bytes.saturating_sub(uncounted);
        let (stack, barriers) = (stack_bytes.unwrap(), barriers.unwrap());
        let line = format!(
            "used {registers} registers, used {barriers} barriers, {stack} stack, {shared_bytes} bytes smem"
        );
        assert_contains(&log, &line);
    }
}
