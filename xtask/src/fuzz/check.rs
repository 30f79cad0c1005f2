//! Builds and runs one program, and classifies a failure.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use ompdevice::process::{self, ProcessOutput};
use ompdevice::{Arch, Compiler, Device, Program, Simulator, flags};

use super::lower::{Sources, lower_tree};
use super::tree::{Language, Tree};

/// One way to compile a program.
#[derive(Clone, Debug)]
pub struct Build {
    /// `None` for the host's OpenMP runtime.
    pub arch: Option<Arch>,
    pub level: String,
    pub has_lto: bool,
}

impl Build {
    pub fn list_flags(&self) -> Vec<String> {
        let lto_flag = (!self.has_lto).then(|| Program::NO_LTO.to_owned());
        [format!("-O{}", self.level)]
            .into_iter()
            .chain(lto_flag)
            .collect()
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.arch.as_ref().map_or("host", Arch::name);
        write!(f, "{target} {}", self.list_flags().join(" "))
    }
}

/// What the reducer preserves of a failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    BuildFailure,
    BuildTimeout,
    WrongAnswer,
    /// The simulator's report of this kind.
    Report(String),
    Crash,
    Timeout,
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuildFailure => write!(f, "build failure"),
            Self::BuildTimeout => write!(f, "build timeout"),
            Self::WrongAnswer => write!(f, "wrong answer"),
            Self::Report(kind) => write!(f, "simulator report `{kind}`"),
            Self::Crash => write!(f, "crash"),
            Self::Timeout => write!(f, "timeout"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub symptom: Symptom,
    /// The first kernel that failed, if the program ran.
    pub kernel_id: Option<u32>,
    pub simulator_seed: u64,
    pub output: String,
}

/// One odd and one even seed, because the simulator reconverges lanes differently under each.
const SIMULATOR_SEEDS: [u64; 2] = [1, 2];

pub struct Checker<'a> {
    pub compiler: &'a Compiler,
    /// Additional flags for offload builds.
    pub flags: &'a [String],
    /// The timeout of each compilation and each run.
    pub timeout: Duration,
}

impl Checker<'_> {
    /// Returns the sources of `tree`, with the checksums that a build without OpenMP computes.
    pub fn create_self_checking_sources(&self, tree: &Tree) -> Result<Sources> {
        let directory = tempfile::tempdir()?;
        let files = write_sources(
            &lower_tree(tree, &[]),
            tree.language,
            directory.path(),
            "program",
        )?;
        let executable = directory.path().join("program");
        let command = self.create_host_command(tree.language, &files, &executable);
        (process::run_with_timeout(&command, self.timeout)?.into_output())
            .context("the serial build failed")?;
        let run = process::run_with_timeout(&Command::new(&executable), self.timeout)?;
        let checksums = parse_checksums(&run.into_output().context("the serial run failed")?);
        let kernel_count = tree.list_kernels().count();
        ensure!(
            checksums.len() == kernel_count,
            "the serial run printed {} checksums for {kernel_count} kernels",
            checksums.len()
        );
        Ok(lower_tree(tree, &checksums))
    }

    fn create_host_command(
        &self,
        language: Language,
        files: &[PathBuf],
        executable: &Path,
    ) -> Command {
        let directory = executable
            .parent()
            .expect("the executable is in a directory");
        let mut command = Command::new(
            self.compiler
                .toolchain
                .get_tool_path(language.select("clang", "flang")),
        );
        command.arg("-w").args(files).arg("-o").arg(executable);
        // flang writes its module files to the working directory.
        command.current_dir(directory).env("TMPDIR", directory);
        command
    }

    /// Builds and runs `sources`, which are those of `tree`, and returns the failure if there is one.
    pub fn find_failure(
        &self,
        tree: &Tree,
        sources: &Sources,
        build: &Build,
    ) -> Result<Option<Failure>> {
        let directory = tempfile::tempdir()?;
        let files = write_sources(sources, tree.language, directory.path(), "program")?;
        let executable = directory.path().join("program");
        let compilation = if let Some(arch) = &build.arch {
            let program = Program {
                sources: files,
                archs: vec![arch.clone()],
                flags: Vec::new(),
            };
            let program = program
                .with_flags(build.list_flags())
                .with_flags(self.flags);
            self.compiler.build(&program, &executable, self.timeout)?
        } else {
            let mut command = self.create_host_command(tree.language, &files, &executable);
            command
                .args(["-fopenmp", "-fopenmp-version=52"])
                .args(build.list_flags());
            command.args(flags::get_host_runtime_flags(&self.compiler.toolchain));
            process::run_with_timeout(&command, self.timeout)?
        };
        if !compilation.succeeded() {
            let symptom = compilation
                .status
                .map_or(Symptom::BuildTimeout, |_| Symptom::BuildFailure);
            return Ok(Some(Failure {
                symptom,
                kernel_id: None,
                simulator_seed: 0,
                output: compilation.output,
            }));
        }
        for simulator_seed in SIMULATOR_SEEDS {
            let command = match &build.arch {
                Some(arch) => {
                    let simulator = Simulator {
                        check: true,
                        seed: Some(simulator_seed),
                        ..Simulator::new(arch)
                    };
                    Device::Simulator(simulator).create_command(&self.compiler.dist, &executable)?
                }
                None => {
                    let mut command = Command::new(&executable);
                    // libomp fails assertions when it reuses a team for a region nested in `teams`.
                    command.env("KMP_HOT_TEAMS_MAX_LEVEL", "0");
                    command
                }
            };
            let run = process::run_with_timeout(&command, self.timeout)?;
            if !run.succeeded() {
                let (symptom, kernel_index) = classify_run(&run);
                let kernel_id = tree
                    .list_kernels()
                    .nth(kernel_index)
                    .map(|kernel| kernel.id);
                return Ok(Some(Failure {
                    symptom,
                    kernel_id,
                    simulator_seed,
                    output: run.output,
                }));
            }
        }
        Ok(None)
    }
}

/// Writes the program `name` to `directory`, in the layout of `cargo xtask test --suite`, and
/// returns its files in compilation order.
pub fn write_sources(
    sources: &Sources,
    language: Language,
    directory: &Path,
    name: &str,
) -> Result<Vec<PathBuf>> {
    let extension = language.select("c", "F90");
    let mut files = Vec::new();
    let mut main = sources.main.clone();
    if let Some(external) = &sources.external {
        let path = format!("support/{name}_routines.{extension}");
        main = format!("{} with: {path}\n{main}", language.select("//", "!"));
        files.push((directory.join(path), external));
    }
    files.push((directory.join(format!("{name}.{extension}")), &main));
    for (path, text) in &files {
        fs::create_dir_all(path.parent().expect("the file is in a directory"))
            .and_then(|()| fs::write(path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn parse_checksums(output: &str) -> Vec<u32> {
    (output.lines())
        .filter_map(|line| line.split_once(": checksum ")?.1.parse().ok())
        .collect()
}

/// Returns the first symptom of a failed run, and the index of the kernel that has it.
fn classify_run(run: &ProcessOutput) -> (Symptom, usize) {
    if let Some((before, _)) = run.output.split_once(": wrong answer") {
        return (
            Symptom::WrongAnswer,
            parse_checksums(before).len().saturating_sub(1),
        );
    }
    let report_kind = (run.output.lines())
        .find_map(|line| Some(line.strip_prefix("ompdevice-sim: ")?.split_once(':')?.0));
    let symptom = match (report_kind, run.status) {
        (Some(kind), _) => Symptom::Report(kind.to_owned()),
        (None, Some(_)) => Symptom::Crash,
        (None, None) => Symptom::Timeout,
    };
    (symptom, parse_checksums(&run.output).len())
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    #[test]
    fn classifies_the_first_failing_kernel() {
        let classify = |status, tail: &str| {
            let output = format!("kernel 7: checksum 1\nkernel 9: checksum 2\n{tail}");
            classify_run(&ProcessOutput { status, output })
        };
        let failed = Some(ExitStatus::from_raw(1 << 8));
        let race = "ompdevice-sim: race: two accesses\n";
        let wrong_answer = format!("kernel 9: wrong answer, expected 3\n{race}");
        assert_eq!(classify(failed, &wrong_answer), (Symptom::WrongAnswer, 1));
        assert_eq!(
            classify(failed, race),
            (Symptom::Report("race".to_owned()), 2)
        );
        assert_eq!(classify(failed, ""), (Symptom::Crash, 2));
        assert_eq!(classify(None, ""), (Symptom::Timeout, 2));
    }
}
