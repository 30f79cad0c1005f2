//! Runs the `; RUN:` lines of each file in `tests/ir`. docs/testing.md describes them.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, ensure};
use ompdevice::{Compiler, Vendor, process};
use rayon::prelude::*;
use walkdir::WalkDir;

const TIMEOUT: Duration = Duration::from_secs(120);

/// Selects the files whose path contains its value.
const FILTER_VARIABLE: &str = "IR_TEST";

#[test]
fn passes_produce_expected_ir() -> Result<()> {
    let compiler = Compiler::from_checkout()?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests/ir");
    let support_directory = root.join("support");
    let filter = env::var(FILTER_VARIABLE).unwrap_or_default();
    let mut files = Vec::new();
    let walk = WalkDir::new(&root).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.path() != support_directory) {
        let path = entry?.into_path();
        if path.is_file()
            && path
                .strip_prefix(&root)?
                .to_string_lossy()
                .contains(&filter)
        {
            files.push(path);
        }
    }
    ensure!(
        !files.is_empty(),
        "no path in {} contains `{filter}`",
        root.display()
    );

    let find_failure = |file: &Path| {
        let error = run_file(&compiler, file, &support_directory).err()?;
        Some(format!("{}: {error:#}", file.display()))
    };
    let failures: Vec<_> = files
        .par_iter()
        .filter_map(|file| find_failure(file))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn run_file(compiler: &Compiler, file: &Path, support_directory: &Path) -> Result<()> {
    let text = fs::read_to_string(file)?;
    let scripts = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("; RUN:")));
    ensure!(!scripts.is_empty(), "the file has no `; RUN:` line");
    let directory = tempfile::tempdir()?;
    for script in scripts {
        let mut command = Command::new("bash");
        command
            .args(["-euo", "pipefail", "-c"])
            .arg(format!(
                "source \"$SUPPORT_DIRECTORY/commands.sh\"; {script}"
            ))
            .current_dir(&directory)
            .env("TEST_FILE", file)
            .env("SUPPORT_DIRECTORY", support_directory)
            .env("LLVM_PREFIX", &compiler.toolchain.llvm)
            .env(
                "CUDA_PATH",
                compiler.toolchain.require_toolkit(Vendor::Nvidia)?,
            )
            .env("PLUGIN", compiler.dist.get_plugin_path())
            .env("RUNTIME_DIRECTORY", &compiler.runtime)
            .env("OMPDEVICE_VERIFY_PASSES", "1")
            .env_remove("OMPDEVICE_DISABLE_PASSES");
        let run = process::run_with_timeout(&command, TIMEOUT)?;
        ensure!(run.succeeded(), "RUN:{script}\n{}", run.output);
    }
    Ok(())
}
