//! Which passes run in each step of a test's build.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use ompdevice::{Compiler, Language, Program};

const DISABLE_VARIABLE: &str = "OMPDEVICE_DISABLE_PASSES";
const VERIFY_VARIABLE: &str = "OMPDEVICE_VERIFY_PASSES";

/// The passes that are optimizations, so that every program must also be correct without them.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Pass {
    MapLoopIterations,
    LowerReductions,
    Deglobalize,
    LowerParallelRegions,
    SpecializeRuntimeCalls,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Pipeline {
    #[value(skip)]
    Default,
    #[value(skip)]
    Without(Pass),
    /// No pass runs, as when stock clang is given only the runtime
    Stock,
    /// The link does not load the plugin
    StockLink,
    /// Only the link loads the plugin
    StockObjects,
    /// The files that `with:` names are compiled without the plugin
    MixedObjects,
}

#[derive(Clone, Copy, PartialEq)]
enum Plugin {
    Loaded,
    Omitted,
}

impl Pipeline {
    pub fn runs_openmp_opt(self) -> bool {
        !matches!(self, Self::Default | Self::Without(_))
    }

    /// Returns the option of `cargo xtask test` that selects this pipeline, unless it is the default.
    pub fn format_option(self) -> Option<String> {
        match self {
            Self::Without(pass) => Some(format!("--disable-pass {}", get_value_name(pass)?)),
            _ => Some(format!("--pipeline {}", get_value_name(self)?)),
        }
    }

    /// Returns the commands that build `program` as `output`, with the IR verifier after each pass.
    pub fn create_build_commands(
        self,
        compiler: &Compiler,
        program: &Program,
        output: &Path,
        temporary_directory: &Path,
    ) -> Result<Vec<Command>> {
        use Plugin::{Loaded, Omitted};
        let separate_steps = |support, main, link| {
            SeparateSteps {
                support,
                main,
                link,
            }
            .create_commands(compiler, program, output, temporary_directory)
        };
        let mut commands = match self {
            Self::StockLink => separate_steps(Loaded, Loaded, Omitted),
            Self::StockObjects => separate_steps(Omitted, Omitted, Loaded),
            Self::MixedObjects => separate_steps(Omitted, Loaded, Loaded),
            _ => compiler.create_build_commands(program, output, temporary_directory),
        }?;
        let disabled_pass = match self {
            Self::Without(pass) => get_value_name(pass),
            Self::Stock => Some("all".to_owned()),
            _ => None,
        };
        for command in &mut commands {
            command.env(VERIFY_VARIABLE, "1");
            command.envs(disabled_pass.iter().map(|name| (DISABLE_VARIABLE, name)));
        }
        Ok(commands)
    }
}

fn get_value_name(value: impl ValueEnum) -> Option<String> {
    Some(value.to_possible_value()?.get_name().to_owned())
}

/// Whether each step of a C or C++ build loads the plugin.
struct SeparateSteps {
    /// The compilation of each source but the last.
    support: Plugin,
    main: Plugin,
    link: Plugin,
}

impl SeparateSteps {
    fn create_commands(
        &self,
        compiler: &Compiler,
        program: &Program,
        output: &Path,
        temporary_directory: &Path,
    ) -> Result<Vec<Command>> {
        let create_command = |language: Language, plugin| {
            let mut arguments =
                compiler.get_flags(language, &program.archs, program.get_lto_mode());
            if plugin == Plugin::Omitted {
                remove_plugin_flags(compiler, &mut arguments);
            }
            let mut command =
                Command::new(compiler.toolchain.get_tool_path(language.get_driver_name()));
            command
                .args(arguments)
                .arg("-Qunused-arguments")
                .args(&program.flags);
            command.env("TMPDIR", temporary_directory);
            command
        };
        let (mut commands, mut objects, mut link_language) = (Vec::new(), Vec::new(), Language::C);
        for (index, source) in program.sources.iter().enumerate() {
            let language = Language::from_path(source)
                .with_context(|| format!("{} is not a C or C++ source", source.display()))?;
            let is_main = index + 1 == program.sources.len();
            let object = temporary_directory.join(format!("unit{index}.o"));
            let mut compile =
                create_command(language, if is_main { self.main } else { self.support });
            compile.arg("-c").arg(source).arg("-o").arg(&object);
            commands.push(compile);
            objects.push(object);
            link_language = link_language.max(language);
        }
        let mut link = create_command(link_language, self.link);
        link.args(objects).args(["-lm", "-o"]).arg(output);
        commands.push(link);
        Ok(commands)
    }
}

fn remove_plugin_flags(compiler: &Compiler, arguments: &mut Vec<OsString>) {
    let plugin_path = compiler.dist.get_plugin_path().display().to_string();
    let names_plugin = |argument: &OsString| argument.to_string_lossy().ends_with(&plugin_path);
    while let Some(index) = arguments.iter().position(names_plugin) {
        // A linker's option follows the flag that forwards it.
        let is_forwarded = (arguments[..index].last())
            .is_some_and(|flag| flag.to_string_lossy().starts_with("-Xoffload-linker"));
        arguments.drain(index - usize::from(is_forwarded)..=index);
    }
}

#[cfg(test)]
mod tests {
    use ompdevice::{Vendor, VendorExt};

    use super::*;

    #[test]
    fn loads_plugin_only_in_selected_steps() {
        let compiler = Compiler::from_checkout().unwrap();
        let program = Program {
            sources: vec!["support.c".into(), "main.c".into()],
            archs: Vendor::ALL.map(Vendor::get_default_arch).to_vec(),
            flags: Vec::new(),
        };
        let plugin_path = compiler.dist.get_plugin_path().display().to_string();
        for (pipeline, expected) in [
            (Pipeline::StockLink, [true, true, false]),
            (Pipeline::StockObjects, [false, false, true]),
            (Pipeline::MixedObjects, [false, true, true]),
        ] {
            let commands = pipeline
                .create_build_commands(&compiler, &program, Path::new("program"), Path::new("."))
                .unwrap();
            let loads_plugin = |command: &Command| {
                command
                    .get_args()
                    .any(|it| it.to_string_lossy().contains(&plugin_path))
            };
            assert_eq!(
                Vec::from_iter(commands.iter().map(loads_plugin)),
                expected,
                "{pipeline:?}"
            );
        }
    }
}
