//! Checks many programs, and reduces and reports those that fail.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;
use ompdevice::Vendor;
use rayon::prelude::*;

use super::Fuzz;
use super::check::{Build, Checker, Failure, write_sources};
use super::generate::generate_tree;
use super::lower::{Sources, lower_tree};
use super::reduce::reduce_tree;
use super::tree::{Kind, Language, Tree};

pub struct Campaign<'a> {
    pub options: &'a Fuzz,
    pub checker: Checker<'a>,
    pub output_directory: PathBuf,
}

impl Campaign<'_> {
    /// Returns whether every program passed.
    pub fn run(&self) -> Result<bool> {
        let options = self.options;
        let programs = (0..options.count.get()).flat_map(|index| {
            (options.languages.iter())
                .map(move |&language| (language, options.seed.wrapping_add(index)))
        });
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
        let results: Vec<bool> = pool.build()?.install(|| {
            programs
                .par_bridge()
                .map(|(language, seed)| self.check_program(language, seed))
                .collect::<Result<_>>()
        })?;
        let failure_count = results.iter().filter(|&&has_passed| !has_passed).count();
        if options.generate_only {
            println!(
                "wrote {} programs to {}",
                results.len() - failure_count,
                self.output_directory.display()
            );
        } else {
            println!("{failure_count} of {} programs failed", results.len());
        }
        Ok(failure_count == 0)
    }

    /// Returns the builds of the program with `seed`.
    fn list_builds(&self, language: Language, seed: u64) -> Vec<Build> {
        let options = self.options;
        let mut builds = Vec::new();
        for level in &options.levels {
            if options.host {
                builds.push(Build {
                    arch: None,
                    level: level.clone(),
                    has_lto: true,
                });
                continue;
            }
            for arch in &options.archs {
                let is_lto_optional =
                    language == Language::C && arch.get_vendor() == Vendor::Nvidia;
                for &has_lto in if is_lto_optional {
                    &options.lto_modes[..]
                } else {
                    &[true]
                } {
                    builds.push(Build {
                        arch: Some(arch.clone()),
                        level: level.clone(),
                        has_lto,
                    });
                }
            }
        }
        if let Some(sample_size) = options.builds {
            // One fixed permutation, so that consecutive seeds cover all the builds.
            fastrand::Rng::with_seed(0).shuffle(&mut builds);
            let build_count = builds.len();
            let sample_size = sample_size.get().min(build_count);
            builds.rotate_left((seed % build_count as u64) as usize * sample_size % build_count);
            builds.truncate(sample_size);
        }
        builds
    }

    /// Returns whether the program passed. Its first failing build ends the check.
    fn check_program(&self, language: Language, seed: u64) -> Result<bool> {
        let options = self.options;
        let name = format!("{}_{seed}", get_value_name(&language));
        let tree = generate_tree(
            language,
            seed,
            options.kernels.get().into(),
            &options.without,
        );
        let sources = match self.checker.create_self_checking_sources(&tree) {
            Ok(sources) => sources,
            Err(error) => {
                let files = write_sources(
                    &lower_tree(&tree, &[]),
                    language,
                    &self.output_directory,
                    &name,
                )?;
                println!("FAIL {name}: {error:#}\n  sources: {}", join_paths(&files));
                return Ok(false);
            }
        };
        if options.generate_only {
            write_sources(&sources, language, &self.output_directory, &name)?;
            return Ok(true);
        }
        let start = Instant::now();
        let builds = self.list_builds(language, seed);
        for build in &builds {
            let Some(failure) = self.checker.find_failure(&tree, &sources, build)? else {
                continue;
            };
            let kernel = failure
                .kernel_id
                .map_or(String::new(), |id| format!(" in kernel {id}"));
            println!(
                "FAIL {name}, {build}: {}{kernel}\n{}  regenerate: {}",
                failure.symptom,
                self.save_failure(&name, language, &sources, build, &failure)?,
                self.format_fuzz_command(language, seed, build)
            );
            if !options.no_reduce {
                let (tree, failure) = self.reduce_failure(tree, build, failure);
                let sources = self.checker.create_self_checking_sources(&tree)?;
                let report = self.save_failure(
                    &format!("{name}_reduced"),
                    language,
                    &sources,
                    build,
                    &failure,
                )?;
                print!("reduced {name}, {build}: {}\n{report}", failure.symptom);
            }
            return Ok(false);
        }
        println!(
            "ok   {name}: {} builds in {:.0?}",
            builds.len(),
            start.elapsed()
        );
        Ok(true)
    }

    /// Returns a smaller tree with the same symptom under `build`, and its failure.
    fn reduce_failure(
        &self,
        mut tree: Tree,
        build: &Build,
        mut failure: Failure,
    ) -> (Tree, Failure) {
        let start = Instant::now();
        let timeout = Duration::from_secs(self.options.reduce_timeout);
        let kernel_id = failure.kernel_id;
        // Many edits leave the sources unchanged.
        let mut cache = HashMap::from([(lower_tree(&tree, &[]), true)]);
        let mut is_failing = |candidate: &Tree| {
            if start.elapsed() >= timeout {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(*cache.entry(lower_tree(candidate, &[])).or_insert_with(|| {
                let result = (self.checker.create_self_checking_sources(candidate))
                    .and_then(|sources| self.checker.find_failure(candidate, &sources, build));
                match result {
                    Ok(Some(new_failure)) if new_failure.symptom == failure.symptom => {
                        failure = new_failure;
                        true
                    }
                    _ => false,
                }
            }))
        };
        if let Some(kernel_id) = kernel_id {
            let mut isolated = tree.clone();
            isolated
                .roots
                .retain(|root| root.kind != Kind::Kernel || root.id == kernel_id);
            if is_failing(&isolated) == ControlFlow::Continue(true) {
                tree = isolated;
            }
        }
        (reduce_tree(tree, is_failing), failure)
    }

    /// Writes the sources and the output of a failure, and returns the lines that describe it.
    fn save_failure(
        &self,
        name: &str,
        language: Language,
        sources: &Sources,
        build: &Build,
        failure: &Failure,
    ) -> Result<String> {
        let files = join_paths(&write_sources(
            sources,
            language,
            &self.output_directory,
            name,
        )?);
        let log = self.output_directory.join(format!("{name}.log"));
        fs::write(&log, &failure.output)
            .with_context(|| format!("cannot write {}", log.display()))?;
        let mut report = String::new();
        let is_informative = |line: &&str| {
            ["error", "wrong answer", "ompdevice-sim"]
                .iter()
                .any(|word| line.to_lowercase().contains(word))
        };
        if let Some(line) = failure.output.lines().find(is_informative) {
            writeln!(report, "  {line}")?;
        }
        writeln!(report, "  output: {}", log.display())?;
        let Some(arch) = &build.arch else {
            writeln!(report, "  sources: {files}")?;
            return Ok(report);
        };
        let mut words = Vec::from_iter(
            self.options
                .runtime
                .iter()
                .map(|path| format!("--runtime {}", quote_path(path))),
        );
        words.push(files);
        words.extend(
            build
                .list_flags()
                .iter()
                .chain(&self.options.flags)
                .map(|flag| quote_word(flag)),
        );
        let tool = (self.options.prefix.as_ref()).map_or("cargo xtask".to_owned(), |_| {
            quote_path(&self.checker.compiler.dist.get_cli_path())
        });
        let (arch, seed) = (arch.name(), failure.simulator_seed);
        writeln!(
            report,
            "  replay: {tool} run --arch {arch} --check --seed {seed} {}",
            words.join(" ")
        )?;
        Ok(report)
    }

    /// Returns the command that generates the program again and checks only `build`.
    fn format_fuzz_command(&self, language: Language, seed: u64, build: &Build) -> String {
        let options = self.options;
        let mut words = vec![format!(
            "cargo xtask fuzz --seed {seed} --count 1 --language {} --kernels {} -O {}",
            get_value_name(&language),
            options.kernels,
            build.level
        )];
        words.push(match &build.arch {
            Some(arch) => format!("--arch {} --lto {}", arch.name(), build.has_lto),
            None => "--host".to_owned(),
        });
        words.extend(
            options
                .without
                .iter()
                .map(|feature| format!("--without {}", get_value_name(feature))),
        );
        words.extend(
            options
                .runtime
                .iter()
                .map(|path| format!("--runtime {}", quote_path(path))),
        );
        words.extend(
            options
                .prefix
                .iter()
                .map(|path| format!("--prefix {}", quote_path(path))),
        );
        words.extend((!options.flags.is_empty()).then(|| "--".to_owned()));
        words.extend(options.flags.iter().map(|flag| quote_word(flag)));
        words.join(" ")
    }
}

fn get_value_name(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .expect("no value is skipped")
        .get_name()
        .to_owned()
}

fn quote_word(word: &str) -> String {
    shlex::try_quote(word)
        .expect("an argument contains no NUL")
        .into_owned()
}

fn quote_path(path: &Path) -> String {
    quote_word(&path.to_string_lossy())
}

fn join_paths(paths: &[PathBuf]) -> String {
    Vec::from_iter(paths.iter().map(|path| quote_path(path))).join(" ")
}
