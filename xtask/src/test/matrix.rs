//! The build matrix of the test programs.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use ompdevice::{Arch, Program, Vendor};

use super::pipeline::{Pass, Pipeline};
use crate::programs::TestProgram;

/// One build configuration of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Build {
    pub arch: Arch,
    pub flags: Vec<String>,
    pub pipeline: Pipeline,
    pub final_step: FinalStep,
}

impl Build {
    pub fn applies_to(&self, test: &TestProgram) -> bool {
        let is_excluded =
            self.pipeline.runs_openmp_opt() && (test.needs_passes || test.has_fortran());
        test.runs_on(&self.arch) && !is_excluded
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FinalStep {
    Link,
    Run,
}

/// Every program runs on each of these GPUs, and under `--full` at each of these levels.
pub const ARCHS: [&str; 3] = ["sm_90", "gfx90a", "gfx1100"];
pub const LEVELS: [&str; 2] = ["0", "2"];

const NO_LTO: &str = Program::NO_LTO;

/// A default run gives each program only one build of these and of [`PIPELINE_BUILDS`].
const EXTRA_BUILDS: [(&str, &[&str], FinalStep); 12] = [
    ("sm_90", &["-O0", NO_LTO], FinalStep::Run),
    ("sm_90", &["-O2", NO_LTO], FinalStep::Run),
    ("sm_90", &["-O3", NO_LTO], FinalStep::Run),
    ("sm_90", &["-O1"], FinalStep::Run),
    ("sm_90", &["-O3"], FinalStep::Run),
    ("sm_90", &["-O0", "-g"], FinalStep::Run),
    ("gfx90a", &["-O3"], FinalStep::Run),
    ("gfx90a", &["-O2", "-g"], FinalStep::Run),
    ("gfx1100", &["-O1"], FinalStep::Run),
    ("sm_70", &["-O2", NO_LTO], FinalStep::Link),
    ("sm_120", &["-O3"], FinalStep::Link),
    ("gfx942", &["-O3"], FinalStep::Link),
];

const PIPELINE_BUILDS: [(&str, &[&str], Pipeline); 10] = [
    (
        "sm_90",
        &["-O2"],
        Pipeline::Without(Pass::MapLoopIterations),
    ),
    ("gfx90a", &["-O2"], Pipeline::Without(Pass::LowerReductions)),
    ("sm_90", &["-O2"], Pipeline::Without(Pass::Deglobalize)),
    (
        "gfx90a",
        &["-O2"],
        Pipeline::Without(Pass::LowerParallelRegions),
    ),
    (
        "sm_90",
        &["-O2"],
        Pipeline::Without(Pass::LowerParallelRegions),
    ),
    (
        "gfx1100",
        &["-O2"],
        Pipeline::Without(Pass::SpecializeRuntimeCalls),
    ),
    ("sm_90", &["-O2"], Pipeline::Stock),
    ("sm_90", &["-O2", NO_LTO], Pipeline::Stock),
    ("gfx90a", &["-O2"], Pipeline::Stock),
    ("gfx1100", &["-O2", NO_LTO], Pipeline::Stock),
];

pub fn parse_arch(name: &str) -> Arch {
    name.parse().expect("the matrix names real GPUs")
}

/// Returns the builds of `--full`.
pub fn list_all_builds() -> impl Iterator<Item = Build> {
    let main_builds = itertools::iproduct!(ARCHS, LEVELS).map(|(name, level)| Build {
        arch: parse_arch(name),
        flags: vec![format!("-O{level}")],
        pipeline: Pipeline::Default,
        final_step: FinalStep::Run,
    });
    main_builds.chain(list_extra_builds())
}

pub fn list_extra_builds() -> impl Iterator<Item = Build> {
    EXTRA_BUILDS
        .into_iter()
        .map(|(name, flags, final_step)| create_build(name, flags, Pipeline::Default, final_step))
}

/// Returns the builds that disable one pass or all of them.
pub fn list_pipeline_builds() -> impl Iterator<Item = Build> {
    PIPELINE_BUILDS
        .into_iter()
        .map(|(name, flags, pipeline)| create_build(name, flags, pipeline, FinalStep::Run))
}

/// Returns the builds in which only some steps load the plugin, or no step sees both units.
pub fn list_partial_plugin_builds() -> impl Iterator<Item = Build> {
    let pipelines = [
        Pipeline::StockLink,
        Pipeline::StockObjects,
        Pipeline::MixedObjects,
    ];
    let separate = create_build("sm_90", &["-O2", NO_LTO], Pipeline::Default, FinalStep::Run);
    itertools::iproduct!(["sm_90", "gfx90a"], pipelines)
        .map(|(name, pipeline)| create_build(name, &["-O2"], pipeline, FinalStep::Run))
        .chain([separate])
}

fn create_build(arch: &str, flags: &[&str], pipeline: Pipeline, final_step: FinalStep) -> Build {
    Build {
        arch: parse_arch(arch),
        flags: flags.iter().map(|&flag| flag.to_owned()).collect(),
        pipeline,
        final_step,
    }
}

/// Sampling depends only on the name, so adding a program does not change the builds of others.
fn hash_program_name(program: &str) -> usize {
    let mut hasher = DefaultHasher::new();
    program.hash(&mut hasher);
    hasher.finish() as usize
}

pub fn sample_build(program: &str, mut builds: Vec<Build>) -> Build {
    builds.swap_remove(hash_program_name(program) % builds.len())
}

/// Keeps one level for each GPU: the lowest for one of them, and the highest for the others.
pub fn keep_one_level_per_arch(program: &str, builds: &mut Vec<Build>) {
    let unoptimised_index = hash_program_name(program) / EXTRA_BUILDS.len() % ARCHS.len();
    let builds_by_gpu = builds.chunks(LEVELS.len()).enumerate();
    let selected = builds_by_gpu.map(|(gpu, levels)| {
        levels[if gpu == unoptimised_index {
            0
        } else {
            LEVELS.len() - 1
        }]
        .clone()
    });
    *builds = selected.collect();
}

/// Keeps the builds for only one of the AMD GPUs, which share most of the runtime's code.
pub fn keep_one_amd_arch(program: &str, builds: &mut Vec<Build>) {
    let is_amd = |build: &Build| build.arch.get_vendor() == Vendor::Amd;
    let amd_builds = Vec::from_iter(builds.iter().filter(|it| is_amd(it)).cloned());
    if !amd_builds.is_empty() {
        let arch = sample_build(&format!("{program} on AMD"), amd_builds).arch;
        builds.retain(|build| !is_amd(build) || build.arch == arch);
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.arch, self.flags.join(" "))?;
        if let Some(option) = self.pipeline.format_option() {
            write!(f, " {option}")?;
        }
        if self.final_step == FinalStep::Link {
            write!(f, ", link only")?;
        }
        Ok(())
    }
}
