//! Self-checking programs, and the directives in their comments.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ompdevice::process::ProcessOutput;
use ompdevice::{Arch, Language, Program, Vendor};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::build::get_checkout_root;

/// The values that may follow `-O`.
pub const OPTIMISATION_LEVELS: [&str; 6] = ["0", "1", "2", "3", "s", "z"];

/// A program that exits with 0 on success, unless its directives specify otherwise.
#[derive(Clone, Debug, Default)]
pub struct TestProgram {
    /// Its path relative to the checkout or the suite.
    pub name: String,
    /// The files named by `with:`, then the program's own.
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub env: Vec<(String, String)>,
    pub only_vendor: Option<Vendor>,
    /// The optimisation levels of a default run, for a program that is slow to compile at others.
    pub levels: Vec<String>,
    pub expectation: Expectation,
    pub llvm_failure: Option<KnownFailure>,
    /// Whether it fails under LLVM's own pipeline, whatever the runtime.
    pub needs_passes: bool,
}

/// The expected exit status and output of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Expectation {
    /// Strings that the output must contain.
    output: Vec<String>,
    /// More such strings. If there are any, the exit status must not be 0.
    failure_output: Vec<String>,
}

/// How and why a program fails with LLVM's runtime.
#[derive(Clone, Debug)]
pub struct KnownFailure {
    pub kinds: Vec<FailureKind>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailureKind {
    Wrong,
    LinkError,
    CompilerError,
    Timeout,
}

/// Where a program comes from, which determines how its comments are parsed.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Project,
    /// A third-party suite, whose comments may contain another harness's directives.
    Suite,
}

/// Whether `name` contains one of `filters`. With no filters, every name matches.
pub fn matches_filters(name: &str, filters: &[String]) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}

/// Returns the project's test programs and examples.
pub fn find_project_programs() -> Result<Vec<TestProgram>> {
    let mut programs = Vec::new();
    for directory in ["examples", "tests/programs"].map(|name| get_checkout_root().join(name)) {
        if directory.exists() {
            programs.extend(find_programs(&directory, Origin::Project)?);
        }
    }
    Ok(programs)
}

pub fn find_suite_programs(directory: &Path) -> Result<Vec<TestProgram>> {
    find_programs(directory, Origin::Suite)
}

/// Skips directories named `support`, and the project's directories that have a build system.
fn find_programs(directory: &Path, origin: Origin) -> Result<Vec<TestProgram>> {
    let base = match origin {
        Origin::Project => get_checkout_root(),
        Origin::Suite => directory,
    };
    let walk = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|entry| {
        let has_build_system =
            origin == Origin::Project && entry.path().join("CMakeLists.txt").exists();
        entry.depth() == 0 || (entry.file_name() != "support" && !has_build_system)
    });
    let mut programs = Vec::new();
    for entry in entries {
        let file = entry?.into_path();
        if file.is_file() && Language::from_path(&file).is_some() {
            let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
            let name = file.strip_prefix(base)?.display().to_string();
            programs.push(TestProgram::parse(name, &file, &text, origin)?);
        }
    }
    Ok(programs)
}

/// Splits a comment of the form `key: value`, where `key` is one word.
fn split_directive(comment: &str) -> Option<(&str, &str)> {
    let (key, value) = comment.split_once(':')?;
    let is_word = key
        .chars()
        .all(|c| c.is_ascii_alphabetic() || "-_".contains(c));
    (is_word && !key.is_empty() && !value.starts_with([':', '/'])).then_some((key, value.trim()))
}

impl TestProgram {
    fn parse(name: String, file: &Path, text: &str, origin: Origin) -> Result<Self> {
        let mut program = Self {
            name,
            sources: vec![file.to_owned()],
            ..Self::default()
        };
        let mut is_within_sentence = false;
        for (line_index, line) in text.lines().map(str::trim_start).enumerate() {
            let comment = line.strip_prefix("//").or(line.strip_prefix('!'));
            let comment = comment.unwrap_or_default().trim();
            if let Some((key, value)) = split_directive(comment) {
                let location = || format!("{}:{}", file.display(), line_index + 1);
                if program
                    .apply_directive(key, value, file)
                    .with_context(location)?
                {
                    is_within_sentence = false;
                    continue;
                }
                // In prose, a line starts in lower case only if it continues a sentence.
                let is_prose = is_within_sentence || key.starts_with(char::is_uppercase);
                let is_misspelt = key.starts_with("expect-") || key.starts_with("llvm-f");
                ensure!(
                    origin == Origin::Suite || (is_prose && !is_misspelt),
                    "{}: unknown directive `{key}:`; see docs/testing.md, or capitalise the comment",
                    location()
                );
            }
            is_within_sentence = !comment.is_empty() && !comment.ends_with('.');
        }
        Ok(program)
    }

    /// Returns whether `key` is a known directive.
    fn apply_directive(&mut self, key: &str, value: &str, file: &Path) -> Result<bool> {
        let split_arguments =
            || shlex::split(value).with_context(|| format!("`{key}:` has an unclosed quote"));
        match key {
            "flags" => self.flags.extend(split_arguments()?),
            "env" => {
                for assignment in split_arguments()? {
                    let (name, value) = (assignment.split_once('='))
                        .with_context(|| format!("`env:` takes NAME=VALUE, not `{assignment}`"))?;
                    self.env.push((name.to_owned(), value.to_owned()));
                }
            }
            "with" => {
                for argument in split_arguments()? {
                    let name = argument.strip_prefix("support/").unwrap_or(&argument);
                    let source = file.with_file_name("support").join(name);
                    ensure!(
                        source.is_file(),
                        "`with:` names {}, which is missing",
                        source.display()
                    );
                    // It precedes the program, which may use a Fortran module that it defines.
                    self.sources.insert(self.sources.len() - 1, source);
                }
            }
            "only" => match Vendor::ALL.into_iter().find(|v| v.target() == value) {
                None => bail!("`only:` takes nvptx or amdgpu, not `{value}`"),
                vendor => self.only_vendor = vendor,
            },
            "levels" => {
                self.levels = split_arguments()?;
                ensure!(
                    self.levels
                        .iter()
                        .all(|level| OPTIMISATION_LEVELS.contains(&level.as_str())),
                    "`levels:` takes optimisation levels such as 0 or 2, not `{value}`"
                );
            }
            "expect-output" => self.expectation.output.push(value.to_owned()),
            "expect-failure" => self.expectation.failure_output.push(value.to_owned()),
            "llvm-fails" => self.llvm_failure = Some(KnownFailure::parse(value)?),
            "needs-passes" => {
                ensure!(!value.is_empty(), "`needs-passes:` requires a reason");
                self.needs_passes = true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn runs_on(&self, arch: &Arch) -> bool {
        self.only_vendor
            .is_none_or(|vendor| vendor == arch.get_vendor())
    }

    pub fn has_fortran(&self) -> bool {
        (self.sources.iter()).any(|file| Language::from_path(file) == Some(Language::Fortran))
    }

    /// Returns the compiler's inputs for `arch`. The program's own flags override `flags`.
    pub fn create_program(&self, arch: &Arch, flags: &[String]) -> Program {
        Program {
            sources: self.sources.clone(),
            archs: vec![arch.clone()],
            flags: flags.iter().chain(&self.flags).map(Into::into).collect(),
        }
    }
}

impl Expectation {
    pub fn expects_simulator_report(&self) -> bool {
        let mut expected = self.output.iter().chain(&self.failure_output);
        expected.any(|text| text.contains("ompdevice-sim"))
    }

    /// Describes how `run` differs from the expectation. Returns `None` if it matches.
    pub fn describe_mismatch(&self, run: &ProcessOutput) -> Option<String> {
        let Some(status) = run.status else {
            return Some("timed out".to_owned());
        };
        match (status.success(), self.failure_output.is_empty()) {
            (true, false) => {
                return Some("expected a failure, but the exit status is 0".to_owned());
            }
            (false, true) => return Some(status.to_string()),
            _ => {}
        }
        let mut expected = self.output.iter().chain(&self.failure_output);
        let missing = expected.find(|text| !run.output.contains(*text))?;
        Some(format!("the output does not contain `{missing}`"))
    }
}

impl KnownFailure {
    /// A missing or incorrect runtime function causes these. The other kinds more often indicate a
    /// broken test or machine, so a directive must name them.
    const DEFAULT_KINDS: [FailureKind; 2] = [FailureKind::Wrong, FailureKind::LinkError];

    /// Parses `REASON` or `[KIND, ...] REASON`.
    fn parse(value: &str) -> Result<Self> {
        let (kinds, reason) = match value.strip_prefix('[') {
            None => (Self::DEFAULT_KINDS.to_vec(), value),
            Some(rest) => {
                let (names, reason) = rest
                    .split_once(']')
                    .context("`llvm-fails:` has an unclosed `[`")?;
                let kinds = names.split(',').map(|name| FailureKind::parse(name.trim()));
                (kinds.collect::<Result<_>>()?, reason.trim())
            }
        };
        ensure!(!reason.is_empty(), "`llvm-fails:` requires a reason");
        Ok(Self {
            kinds,
            reason: reason.to_owned(),
        })
    }
}

impl FailureKind {
    const ALL: [Self; 4] = [
        Self::Wrong,
        Self::LinkError,
        Self::CompilerError,
        Self::Timeout,
    ];

    pub fn get_name(self) -> &'static str {
        match self {
            Self::Wrong => "wrong",
            Self::LinkError => "link error",
            Self::CompilerError => "compiler error",
            Self::Timeout => "time-out",
        }
    }

    fn parse(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.get_name() == name)
            .with_context(|| {
                let names = Self::ALL.map(Self::get_name).join(", ");
                format!("unknown failure kind `{name}`: expected one of {names}")
            })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    fn parse(text: &str) -> Result<TestProgram> {
        TestProgram::parse("a.c".into(), Path::new("a.c"), text, Origin::Project)
    }

    #[test]
    fn parses_directives_in_comments() {
        let text =
            "// flags: -g '-DA=b c'\r\n  ! env: K=V=W\r\n// Note: x\n// only: amdgpu\nflags: -no";
        let program = parse(text).unwrap();
        assert_eq!(program.flags, ["-g", "-DA=b c"]);
        assert_eq!(program.env, [("K".into(), "V=W".into())]);
        assert_eq!(program.only_vendor, Some(Vendor::Amd));
    }

    #[test]
    fn rejects_invalid_directives() {
        for text in [
            "// only: intel",
            "// env: K",
            "// with: absent.c",
            "// flags: '",
            "// levels: 0,2",
            "// needs-passes:",
            "// llvm-fails:",
            "// llvm-fails: [crash] reason",
            "// llvm-fails: [wrong reason",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn rejects_unknown_directives_only_in_project_programs() {
        for text in [
            "// flag: -g",
            "! A sentence.\n! expect_output: x",
            "// flags: -g\n// level: 0",
            "// No full stop\n// expect-ouput: x",
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains("unknown directive"), "{text}: {error}");
            assert!(
                TestProgram::parse("a.c".into(), Path::new("a.c"), text, Origin::Suite).is_ok()
            );
        }
    }

    #[test]
    fn accepts_prose_with_colons() {
        for text in [
            "// Note: x",
            "// This sentence has two\n// lines: the second starts in lower case.",
            "// https://example.org",
            "// std::vector grows.",
            "!$omp target map(to: x)",
        ] {
            assert!(parse(text).is_ok(), "{text}");
        }
    }

    #[test]
    fn accepts_every_project_program() {
        assert!(!find_project_programs().unwrap().is_empty());
    }

    #[test]
    fn parses_known_failure_kinds() {
        let parse_kinds = |text| parse(text).unwrap().llvm_failure.unwrap().kinds;
        assert_eq!(
            parse_kinds("// llvm-fails: it has no [x]"),
            KnownFailure::DEFAULT_KINDS
        );
        assert_eq!(
            parse_kinds("// llvm-fails: [time-out, compiler error] it hangs"),
            [FailureKind::Timeout, FailureKind::CompilerError]
        );
    }

    #[test]
    fn checks_both_exit_status_and_output() {
        for (text, code, output, should_pass) in [
            ("", 0, "", true),
            ("", 1, "", false),
            ("// expect-output: hi", 0, "oh hi", true),
            ("// expect-output: hi", 0, "", false),
            ("// expect-failure: race", 1, "a race", true),
            ("// expect-failure: race", 0, "a race", false),
            ("// expect-failure: race", 1, "bounds", false),
        ] {
            let run = ProcessOutput {
                status: Some(ExitStatus::from_raw(code << 8)),
                output: output.to_owned(),
            };
            let mismatch = parse(text).unwrap().expectation.describe_mismatch(&run);
            assert_eq!(mismatch.is_none(), should_pass, "{text} {code} {output}");
        }
    }
}
