//! A prefix that many users share: read-only, with a centre's toolkits and several LLVM releases.

use std::env;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;

use ompdevice::flags::join_flag;
use ompdevice::toolchain::LLVM_RELEASE;
use ompdevice::{Language, Vendor, files};

use super::*;

/// The user and group `nobody`.
const UNPRIVILEGED_ID: u32 = 65534;

fn install_copy(prefix: &Path) -> Dist {
    assert_success(create_cli_command("install").arg("--prefix").arg(prefix));
    Dist::new(prefix)
}

fn change_modes(mode: &str, path: &Path) {
    assert_success(Command::new("chmod").args(["-R", mode]).arg(path));
}

#[test]
fn unprivileged_user_builds_from_moved_read_only_prefix() {
    // Not in the checkout, which the other user may be unable to read.
    let directory = tempfile::tempdir().unwrap();
    let [prefix, home] = ["préfixe partagé", "home"].map(|name| directory.path().join(name));
    fs::rename(install_copy(&directory.path().join("first")).root, &prefix).unwrap();
    for name in ["dot.c", "dot.f90"] {
        files::copy(&get_checkout_path("examples").join(name), &home.join(name)).unwrap();
    }
    change_modes("a+rwX", directory.path());
    change_modes("a-w", &prefix);
    let prefix = Dist::new(prefix);

    let create_user_command = |program: PathBuf| {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&home);
        command.env("PATH", "/usr/bin:/bin").env("HOME", &home);
        command.env("OMPDEVICE_LLVM", &TOOLCHAIN.llvm);
        if rustix::process::geteuid().is_root() {
            command.uid(UNPRIVILEGED_ID).gid(UNPRIVILEGED_ID);
        }
        command
    };
    // `assert_success` would run a copy of the command, which lacks the user and `env_clear`.
    let run = |command: &mut Command| process::capture_stdout(command).unwrap();
    let [clang_config, _] = prefix.list_release_config_paths(LLVM_RELEASE);
    for (driver, config, source) in [
        ("clang", clang_config, "dot.c"),
        (
            "flang",
            prefix.get_config_path(Language::Fortran),
            "dot.f90",
        ),
    ] {
        let mut compiler = create_user_command(TOOLCHAIN.get_tool_path(driver));
        compiler.arg(join_flag("--config=", config));
        run(compiler.args([
            "-O2",
            "-fopenmp",
            "--offload-arch=sm_90,gfx90a",
            source,
            "-lm",
        ]));
        let output = run(create_user_command(prefix.get_cli_path()).args(["sim", "./a.out"]));
        assert_contains(&output, "100010000.0 (expected");
    }
    let output = run(create_user_command(prefix.get_cli_path()).args(["run", "--sim", "dot.c"]));
    assert_contains(&output, "100010000.0 (expected");
    assert!(!home.join(".cache").exists(), "nothing was downloaded");
    change_modes("u+w", directory.path());
}

#[test]
fn prefix_links_to_named_toolkit_and_reports_its_gpus() {
    let directory = create_test_directory("named toolkit");
    let (cuda, prefix) = (directory.join("cuda"), Dist::new(directory.join("prefix")));
    write_script(&cuda.join("bin/ptxas"), "[ \"$2\" != sm_70 ]");
    for path in ["bin/nvlink", "nvvm", "include"] {
        symlink(TOOLCHAIN.cuda.as_ref().unwrap().join(path), cuda.join(path)).unwrap();
    }
    // The link replaces the copy of a downloaded toolkit.
    install_copy(&prefix.root);
    let create_command = |subcommand| {
        let mut command = Command::new(prefix.get_cli_path());
        command.arg(subcommand).env_remove("CUDA_PATH");
        command
    };
    assert_success(create_command("setup").env("CUDA_PATH", &cuda));
    let link = prefix.get_toolkit_directory(Vendor::Nvidia);
    assert_eq!(link.read_link().unwrap(), cuda);

    let mut flags = create_command("flags");
    flags
        .env("OMPDEVICE_LLVM", &TOOLCHAIN.llvm)
        .env("PATH", "/bin");
    assert_contains(&assert_success(&flags), link.to_str().unwrap());
    assert_failure(flags.arg("--arch=sm_70"), "older GPUs need CUDA 12");

    assert_success(&create_command("uninstall"));
    assert_eq!(fs::read_dir(&prefix.root).unwrap().count(), 0);
    assert!(cuda.join("bin/ptxas").exists());
}

#[test]
fn linked_module_file_loads_moved_prefix() {
    if which::which("modulecmd").is_err() && env::var_os("CI").is_none() {
        eprintln!("skipped: Environment Modules is not installed");
        return;
    }
    let modules = create_test_directory("modules");
    symlink(INSTALLED.get_module_file_path(), modules.join("linked")).unwrap();
    let script = "eval \"$(modulecmd sh load linked)\" && command -v ompdevice";
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).env("MODULEPATH", modules);
    let expected = INSTALLED.get_cli_path().canonicalize().unwrap();
    assert_eq!(Path::new(assert_success(&shell).trim_end()), expected);
}

#[test]
fn second_release_is_added_beside_the_first() {
    let prefix = install_copy(&create_test_directory("two builds"));
    // As if the installation were for another release.
    fs::write(prefix.get_release_file_path(), "19\n").unwrap();
    install_copy(&prefix.root);
    let release = fs::read_to_string(prefix.get_release_file_path()).unwrap();
    assert_eq!(release, "19\n");

    let mut clang = Command::new(TOOLCHAIN.get_tool_path("clang"));
    let [config, _] = prefix.list_release_config_paths(LLVM_RELEASE);
    clang.arg(join_flag("--config=", config));
    let commands = assert_success(clang.args(["-###", "-x", "c", "/dev/null"]));
    assert_contains(&commands, &format!("/llvm-{LLVM_RELEASE}/share/ompdevice/"));

    assert_success(Command::new(prefix.get_cli_path()).arg("uninstall"));
    assert!(!prefix.root.join("lib").exists());
}

#[test]
fn command_selects_release_of_compiler_or_program() {
    let directory = create_test_directory("selection");
    let prefix = install_copy(&directory.join("prefix"));
    let (older_llvm, program) = (create_mock_llvm_19(&directory), directory.join("program"));
    let mut clang = Command::new(TOOLCHAIN.get_tool_path("clang"));
    clang.args([
        "-shared",
        "-xc",
        "/dev/null",
        "-Wl,-soname=libomptarget.so.19.1",
    ]);
    assert_success(clang.arg("-o").arg(&program));
    let create_command = |subcommand| {
        let mut command = Command::new(prefix.get_cli_path());
        command.arg(subcommand).env_remove("OMPDEVICE_LLVM");
        command
    };
    assert_failure(
        create_command("sim").arg(&program),
        "was built with LLVM 19",
    );

    write_script(&prefix.get_added_prefix("19").get_cli_path(), "echo 19 $1");
    let output = assert_success(create_command("sim").arg(&program));
    assert_eq!(output, "19 sim\n");
    let mut flags = create_command("flags");
    let search_path = [older_llvm.join("bin"), "/bin".into()];
    flags.env("PATH", env::join_paths(search_path).unwrap());
    assert_eq!(assert_success(&flags), "19 flags\n");
    let output = assert_success(flags.env("OMPDEVICE_LLVM", &TOOLCHAIN.llvm));
    assert_contains(&output, "--offload-arch=");
}
