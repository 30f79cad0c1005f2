//! Follows docs/tutorial.md: saves its program, applies its edits, and checks each command's output.

use std::process::Command;
use std::{env, fs};

use ompdevice::{Dist, Toolchain};
use tempfile::TempDir;

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");

/// The lines of a diff that have no prefix or `sign`, without their prefixes.
fn select_lines(diff: &str, sign: char) -> String {
    let lines = diff.lines().filter_map(|it| it.strip_prefix([' ', sign]));
    Vec::from_iter(lines).join("\n")
}

/// `...` in `pattern` matches any text.
fn matches_line(pattern: &str, line: &str) -> bool {
    let rest = (pattern.split("...")).try_fold(line, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some()
}

/// The compiler is the one that ompdevice was built for, whatever name the tutorial gives it.
fn run_commands(block: &str, directory: &TempDir) -> String {
    let commands = block.lines().filter_map(|it| it.strip_prefix("$ "));
    let script = Vec::from_iter(commands)
        .join(" && ")
        .replace("clang-22", "clang");
    let cli = Dist::from_checkout().get_cli_path();
    let tools = [
        cli.parent().unwrap().to_owned(),
        Toolchain::find().unwrap().llvm.join("bin"),
    ];
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths(tools.into_iter().chain(env::split_paths(&inherited))).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("exec 2>&1; {script}")]);
    let output = shell.env("PATH", path).current_dir(directory).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn commands_print_documented_output() {
    let directory = TempDir::new().unwrap();
    let (mut source, mut checked_count) = (String::new(), 0);
    for block in TUTORIAL.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("c", text) => source = text.to_owned(),
            ("diff", text) => {
                let old = select_lines(text, '-');
                assert_eq!(source.matches(&old).count(), 1, "{old}");
                source = source.replace(&old, &select_lines(text, '+'));
            }
            ("console", text) => {
                fs::write(directory.path().join("heat.c"), &source).unwrap();
                let output = run_commands(text, &directory);
                let mut lines = output.lines();
                for pattern in text.lines().filter(|it| !it.starts_with("$ ")) {
                    let is_found = lines.any(|it| matches_line(pattern, it));
                    assert!(is_found, "expected `{pattern}` in:\n{output}");
                }
                checked_count += 1;
            }
            (language, _) => {
                panic!("the tutorial has a block of the unknown language `{language}`")
            }
        }
    }
    assert!(checked_count > 0, "the tutorial has no commands");
}
