//! Installs into a temporary prefix, moves it, and uses it as a user would.

mod cmake;
mod command;
mod prefix;
mod shared;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use ompdevice::process::{self, ProcessOutput};
use ompdevice::{Dist, Toolchain};

const TIMEOUT: Duration = Duration::from_secs(900);
const MIXED_PROJECT: &str = "xtask/tests/install/mixed";

static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| Toolchain::find().unwrap());

/// The installation that the tests share, moved to a path that needs quoting.
static INSTALLED: LazyLock<Dist> = LazyLock::new(|| {
    let directory = create_test_directory("installed");
    let (first, moved) = (directory.join("first"), directory.join("déjà moved"));
    assert_success(
        create_xtask_command()
            .args(["install", "--prefix"])
            .arg(&first),
    );
    fs::rename(first, &moved).unwrap();
    Dist::new(moved)
});

/// Creates an empty directory, which remains after the test for debugging.
fn create_test_directory(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("install")
        .join(name);
    if directory.exists() {
        fs::remove_dir_all(&directory).unwrap();
    }
    fs::create_dir_all(&directory).unwrap();
    directory
}

fn get_checkout_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

fn create_xtask_command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_xtask"))
}

fn create_cli_command(subcommand: &str) -> Command {
    let mut command = Command::new(INSTALLED.get_cli_path());
    command.arg(subcommand);
    command
}

fn run_command(command: &Command) -> ProcessOutput {
    process::run_with_timeout(command, TIMEOUT).unwrap()
}

/// Returns the output of a command that must succeed.
#[track_caller]
fn assert_success(command: &Command) -> String {
    let result = run_command(command);
    assert!(
        result.succeeded(),
        "{}\n{}",
        process::format_command(command),
        result.output
    );
    result.output
}

/// Runs a command that must fail and print `expected_message`.
#[track_caller]
fn assert_failure(command: &Command, expected_message: &str) {
    let result = run_command(command);
    assert!(!result.succeeded(), "{}", result.output);
    // CMake wraps its messages.
    assert_contains(
        &Vec::from_iter(result.output.split_whitespace()).join(" "),
        expected_message,
    );
}

#[track_caller]
fn assert_contains(output: &str, text: &str) {
    assert!(output.contains(text), "no `{text}` in:\n{output}");
}

#[track_caller]
fn simulate(program: impl AsRef<OsStr>, arch: &str) -> String {
    assert_success(
        create_cli_command("sim")
            .args(["--check", "--arch", arch, "--"])
            .arg(program),
    )
}

/// Writes a mock clang that reports release 19, and returns its prefix.
fn create_mock_llvm_19(directory: &Path) -> PathBuf {
    let real = process::quote_arguments([TOOLCHAIN.get_tool_path("clang")]);
    let script = format!(
        "case $1 in\n--version) echo clang version 19.1.7;;\n-dumpversion) echo 19.1.7;;\n\
         *) exec {real} \"$@\"\nesac"
    );
    write_script(&directory.join("older/bin/clang"), &script);
    directory.join("older")
}

fn write_script(file: &Path, commands: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, format!("#!/bin/sh\n{commands}\n")).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}
