//! Replaces the libraries that libLLVM links but that neither libomptarget nor the simulator calls.
//! With their own dependencies, they would be a third of the kit.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use ompdevice::{Toolchain, process};

/// LLVM uses these for its constraint solver, Windows manifests and interactive prompts.
pub const UNUSED_LIBRARIES: [&str; 3] = ["libz3", "libxml2", "libedit"];

/// Writes a library with the name and the versioned symbols of `original`, each of which traps.
pub fn write_stub(toolchain: &Toolchain, original: &Path, stub: &Path) -> Result<()> {
    let mut nm = Command::new(toolchain.get_tool_path("llvm-nm"));
    nm.args(["--dynamic", "--defined-only", "--format=just-symbols"]);
    let listing = process::capture_stdout(nm.arg(original))?;
    let mut versions: BTreeMap<&str, String> = BTreeMap::new();
    let mut source = String::from("static void trap(void) { __builtin_trap(); }\n");
    for symbol in listing.lines() {
        let (name, version) = symbol.split_once("@@").unwrap_or((symbol, ""));
        // A version has a symbol of its own name, which the linker defines.
        if name == version || name.contains('@') {
            continue;
        }
        source += &format!("void {name}(void) __attribute__((alias(\"trap\")));\n");
        if !version.is_empty() {
            *versions.entry(version).or_default() += &format!("{name}; ");
        }
    }

    let directory = tempfile::tempdir()?;
    let (source_file, script_file) = (directory.path().join("a.c"), directory.path().join("a.map"));
    fs::write(&source_file, source)?;
    let mut clang = Command::new(toolchain.get_tool_path("clang"));
    clang.args(["-shared", "-fPIC", "-nostdlib", "-fno-builtin", "-s"]);
    if !versions.is_empty() {
        let nodes = versions
            .iter()
            .map(|(version, names)| format!("{version} {{ {names}}};\n"));
        fs::write(&script_file, String::from_iter(nodes))?;
        clang
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .arg(script_file);
    }
    clang
        .args(["-Xlinker", "-soname", "-Xlinker"])
        .args(stub.file_name());
    process::run_checked(clang.arg(source_file).arg("-o").arg(stub))
}
