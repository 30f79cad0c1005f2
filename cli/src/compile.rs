//! Compiles a program with the stock compilers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::flags::{self, FlagOptions, Lto};
use crate::process::{self, ProcessOutput};
use crate::{Arch, Dist, Language, Toolchain, Vendor, VendorExt};

/// The inputs of one build.
#[derive(Clone, Debug)]
pub struct Program {
    pub sources: Vec<PathBuf>,
    pub archs: Vec<Arch>,
    /// Additional compiler arguments. They follow ours, and so override `-O2` and LTO.
    pub flags: Vec<OsString>,
}

impl Program {
    pub fn new(source: impl Into<PathBuf>, arch: &Arch) -> Self {
        Self {
            sources: vec![source.into()],
            archs: vec![arch.clone()],
            flags: Vec::new(),
        }
    }

    pub fn with_flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// The flag that disables LTO for NVPTX. For Fortran it is accepted and has no effect.
    pub const NO_LTO: &str = "-fno-offload-lto";

    pub fn get_lto_mode(&self) -> Lto {
        if self.flags.iter().any(|flag| flag == Self::NO_LTO) {
            Lto::Off
        } else {
            Lto::On
        }
    }
}

/// The stock compilers, configured to link one runtime.
#[derive(Clone, Debug)]
pub struct Compiler {
    pub toolchain: Toolchain,
    pub dist: Dist,
    /// The runtime directory, with the layout of `target/dist/lib`.
    pub runtime: PathBuf,
}

impl Compiler {
    /// Links the runtime of `dist`.
    pub fn new(toolchain: Toolchain, dist: Dist) -> Self {
        Self {
            runtime: dist.get_library_directory(),
            toolchain,
            dist,
        }
    }

    /// For tests, which run after `cargo xtask build`.
    pub fn from_checkout() -> Result<Self> {
        let dist = Dist::from_checkout();
        ensure!(
            dist.get_library_directory().is_dir(),
            "run `cargo xtask build` first"
        );
        Ok(Self::new(Toolchain::find()?, dist))
    }

    /// Links the runtime in `runtime_directory` instead.
    pub fn with_runtime(self, runtime_directory: &Path) -> Result<Self> {
        let runtime = std::path::absolute(runtime_directory)?;
        ensure!(
            (Vendor::ALL.iter()).any(|vendor| vendor.get_archive_path(&runtime).is_file()),
            "{} contains no runtime: expected {} or its AMD counterpart",
            runtime_directory.display(),
            Vendor::Nvidia.get_archive_path(runtime_directory).display()
        );
        Ok(Self { runtime, ..self })
    }

    fn has_own_runtime(&self) -> bool {
        self.runtime == self.dist.get_library_directory()
    }

    /// Returns all the flags that compile and link `language` for `archs`.
    pub fn get_flags(&self, language: Language, archs: &[Arch], lto: Lto) -> Vec<OsString> {
        let vendors = &Vendor::from_archs(archs);
        let options = FlagOptions {
            language,
            vendors,
            lto,
        };
        let mut all_flags = flags::get_offload_flags(archs);
        all_flags.extend(options.get_runtime_flags(&self.dist, &self.runtime));
        all_flags.extend(options.get_toolkit_flags(&self.toolchain));
        all_flags.extend(flags::get_host_runtime_flags(&self.toolchain));
        if self.has_own_runtime() {
            all_flags.extend(flags::get_host_library_search_flags(&self.dist));
            all_flags.extend([
                "-Xlinker".into(),
                flags::get_host_library_rpath_flag(&self.dist),
            ]);
            // The user's `-L` for LLVM's own libomptarget may come before that of the linker script.
            all_flags.push(flags::HOST_LIBRARY_FLAG.into());
        }
        all_flags
    }

    /// Builds `program` as `output`, with `timeout` for each step. Intermediate files go in the
    /// directory of `output`. Returns the output of the first failed step, or of the last step.
    pub fn build(
        &self,
        program: &Program,
        output: &Path,
        timeout: Duration,
    ) -> Result<ProcessOutput> {
        let temporary_directory = output.parent().with_context(|| {
            format!(
                "the output path {} has no parent directory",
                output.display()
            )
        })?;
        let mut steps = self
            .create_build_commands(program, output, temporary_directory)?
            .into_iter();
        loop {
            let step = steps.next().expect("the last step returns");
            let step_output = process::run_with_timeout(&step, timeout)?;
            if !step_output.succeeded() || steps.len() == 0 {
                return Ok(step_output);
            }
        }
    }

    /// Returns the commands that build `program` as `output`: one, unless it mixes languages.
    pub fn create_build_commands(
        &self,
        program: &Program,
        output: &Path,
        temporary_directory: &Path,
    ) -> Result<Vec<Command>> {
        let mut languages = Vec::new();
        for source in &program.sources {
            ensure!(source.is_file(), "{}: no such file", source.display());
            languages.push(Language::from_path(source).with_context(|| {
                format!("{} is not a C, C++ or Fortran source", source.display())
            })?);
        }
        let link_language = *(languages.iter().max())
            .context("no source file was given: name a C, C++ or Fortran file")?;

        let mut steps = Vec::new();
        let mut link = self.create_driver_command(link_language, program, temporary_directory)?;
        for (index, (source, &language)) in program.sources.iter().zip(&languages).enumerate() {
            if language == link_language {
                link.arg(source);
                continue;
            }
            let object = temporary_directory.join(format!("unit{index}.o"));
            let mut compile = self.create_driver_command(language, program, temporary_directory)?;
            compile.args(["-Qunused-arguments", "-c"]).arg(source);
            compile.args(filter_program_flags(language, program));
            compile.arg("-o").arg(&object);
            steps.push(compile);
            link.arg(object);
        }
        link.args(filter_program_flags(link_language, program))
            .arg("-lm");
        // GNU ld would read all of libLLVM's symbols to check libomptarget's references, which takes
        // as long as the rest of a small build.
        link.arg("-Wl,--allow-shlib-undefined");
        if link_language == Language::Fortran && languages.contains(&Language::Cxx) {
            link.arg("-lstdc++");
        }
        link.arg("-o").arg(output);
        steps.push(link);
        Ok(steps)
    }

    fn create_driver_command(
        &self,
        language: Language,
        program: &Program,
        temporary_directory: &Path,
    ) -> Result<Command> {
        let mut command = Command::new(self.toolchain.get_tool_path(language.get_driver_name()));
        command.args(self.get_flags(language, &program.archs, program.get_lto_mode()));
        // A compiler that is killed or crashes leaves its temporary files behind.
        command.arg("-O2").env("TMPDIR", temporary_directory);
        if language == Language::Fortran {
            command.arg("-module-dir").arg(temporary_directory);
        }
        if !self.has_own_runtime() {
            // The passes call entry points that only their own runtime has.
            command.env("OMPDEVICE_DISABLE_PASSES", "all");
        }
        Ok(command)
    }
}

/// Returns `program.flags` without the flags that apply only to languages other than `language`.
fn filter_program_flags(language: Language, program: &Program) -> impl Iterator<Item = &OsString> {
    let is_mixed =
        (program.sources.iter()).any(|source| Language::from_path(source) != Some(language));
    program.flags.iter().filter(move |flag| {
        let flag = flag.to_string_lossy();
        match flag.strip_prefix("-std=") {
            Some(name) if is_mixed && name.contains("++") => language == Language::Cxx,
            Some(name) if is_mixed && name.starts_with('f') => language == Language::Fortran,
            Some(_) if is_mixed => language == Language::C,
            _ => language != Language::Fortran || !flag.contains("offload-lto"),
        }
    })
}
