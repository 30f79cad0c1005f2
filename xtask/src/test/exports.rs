//! Checks that some test program calls each function that the runtime exports.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use ompdevice::flags::Lto;
use ompdevice::{Arch, Compiler, Language, VendorExt, process};
use rayon::prelude::*;

use super::matrix;
use crate::programs::{self, TestProgram};

const TIMEOUT: Duration = Duration::from_secs(120);

/// Only the generic-mode state machine calls these, in every generic kernel with a region.
const CALLED_BY_WORKERS: [&str; 3] = [
    "__kmpc_barrier_simple_generic",
    "__kmpc_kernel_end_parallel",
    "__kmpc_kernel_parallel",
];

const VARIABLES: [&str; 2] = ["__dso_handle", "__llvm_rpc_client"];

/// The runtime's own symbols, and flang's runtime, which has an export for each type and kind.
const OTHER_PREFIXES: [&str; 5] = [
    "__ompdevice_",
    "__kmpc_invoke",
    "__omp_rtl_",
    "_Fortran",
    "_QM",
];

fn list_symbols(
    compiler: &Compiler,
    file: &Path,
    selection_flag: &str,
) -> Result<BTreeSet<String>> {
    let mut list = Command::new(compiler.toolchain.get_tool_path("llvm-nm"));
    list.args(["--format=just-symbols", "--extern-only", selection_flag]);
    let output = process::run_with_timeout(list.arg(file), TIMEOUT)?.into_output()?;
    let is_symbol = |line: &&str| !line.is_empty() && !line.ends_with(':');
    Ok(output.lines().filter(is_symbol).map(From::from).collect())
}

/// Returns the symbols that the front end's device code references before optimisation.
fn list_references(
    compiler: &Compiler,
    test: &TestProgram,
    arch: &Arch,
) -> Result<BTreeSet<String>> {
    let directory = tempfile::tempdir()?;
    let bitcode = directory.path().join("unit.bc");
    let mut all = BTreeSet::new();
    for source in &test.sources {
        let language = Language::from_path(source).expect("programs are found by their language");
        let mut compile =
            Command::new(compiler.toolchain.get_tool_path(language.get_driver_name()));
        compile
            .current_dir(&directory)
            .args(compiler.get_flags(language, std::slice::from_ref(arch), Lto::On))
            .args(&test.flags)
            .args(["-O0", "--offload-device-only", "-emit-llvm", "-c", "-o"])
            .args([&bitcode, source]);
        process::run_with_timeout(&compile, TIMEOUT)?.into_output()?;
        all.extend(list_symbols(compiler, &bitcode, "--undefined-only")?);
    }
    Ok(all)
}

#[test]
fn some_program_calls_each_export() -> Result<()> {
    // NVIDIA's driver supplies some of what the runtime has to on AMD.
    let arch = matrix::parse_arch("gfx90a");
    let compiler = Compiler::from_checkout()?;
    let mut tests = programs::find_project_programs()?;
    tests.retain(|test| test.runs_on(&arch));
    let called: Vec<_> = (tests.par_iter())
        .map(|test| list_references(&compiler, test, &arch))
        .collect::<Result<_>>()?;

    let archive = arch.get_vendor().get_archive_path(&compiler.runtime);
    let mut uncalled = list_symbols(&compiler, &archive, "--defined-only")?;
    assert!(uncalled.contains("__kmpc_target_init"), "{uncalled:?}");
    let is_exempt = |name: &str| {
        CALLED_BY_WORKERS.contains(&name)
            || VARIABLES.contains(&name)
            // One macro makes Fortran's spellings of the C routines.
            || name.starts_with("omp_") && name.ends_with('_')
            || OTHER_PREFIXES.iter().any(|&start| name.starts_with(start))
    };
    uncalled.retain(|name| !is_exempt(name) && !called.iter().any(|names| names.contains(name)));
    assert!(uncalled.is_empty(), "no test program calls {uncalled:?}");
    Ok(())
}
