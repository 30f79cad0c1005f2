//! The switches of the passes. They are environment variables, because flang and the linkers
//! parse their options before they load a plugin.

use std::env;
use std::ffi::CStr;

use anyhow::{Context, Result};
use ompdevice_ir::{Instruction, Module};

const DISABLE_VARIABLE: &str = "OMPDEVICE_DISABLE_PASSES";
const VERIFY_VARIABLE: &str = "OMPDEVICE_VERIFY_PASSES";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Stands for all the others: without it, the pipeline is LLVM's own, with OpenMPOpt.
    All,
    Workarounds,
    MapLoopIterations,
    LowerReductions,
    CombineAtomics,
    Deglobalize,
    LowerParallelRegions,
    SpecializeRuntimeCalls,
    SizeStacks,
    LowerKernelArguments,
    RemoveFlatMappers,
    YieldLaneWaits,
}

/// The name of each pass in remarks. Its switch is the part after the prefix.
const PREFIX: &str = "ompdevice-";
const NAMES: [(Pass, &CStr); 12] = [
    (Pass::All, c"ompdevice-all"),
    (Pass::Workarounds, c"ompdevice-workarounds"),
    (Pass::MapLoopIterations, c"ompdevice-map-loop-iterations"),
    (Pass::LowerReductions, c"ompdevice-lower-reductions"),
    (Pass::CombineAtomics, c"ompdevice-combine-atomics"),
    (Pass::Deglobalize, c"ompdevice-deglobalize"),
    (
        Pass::LowerParallelRegions,
        c"ompdevice-lower-parallel-regions",
    ),
    (
        Pass::SpecializeRuntimeCalls,
        c"ompdevice-specialize-runtime-calls",
    ),
    (Pass::SizeStacks, c"ompdevice-size-stacks"),
    (
        Pass::LowerKernelArguments,
        c"ompdevice-lower-kernel-arguments",
    ),
    (Pass::RemoveFlatMappers, c"ompdevice-remove-flat-mappers"),
    (Pass::YieldLaneWaits, c"ompdevice-yield-lane-waits"),
];

impl Pass {
    fn switch_name(self) -> &'static str {
        &NAMES[self as usize]
            .1
            .to_str()
            .expect("the names are ASCII")[PREFIX.len()..]
    }

    fn parse(name: &str) -> Result<Self> {
        let passes = NAMES.map(|(pass, _)| pass);
        (passes.into_iter().find(|pass| pass.switch_name() == name)).with_context(|| {
            let known = passes.map(Self::switch_name).join(", ");
            format!("{DISABLE_VARIABLE} names the unknown pass `{name}`: expected some of {known}")
        })
    }

    pub(crate) fn emit_remark(self, instruction: Instruction, text: &str) {
        instruction.emit_remark(NAMES[self as usize].1, text);
    }
}

pub struct Options {
    disabled_passes: Vec<Pass>,
    verifies_each_pass: bool,
}

impl Options {
    pub fn read_environment() -> Result<Self> {
        let list = env::var_os(DISABLE_VARIABLE).unwrap_or_default();
        let list = list.to_string_lossy();
        let names = list
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        Ok(Self {
            disabled_passes: names.map(Pass::parse).collect::<Result<_>>()?,
            verifies_each_pass: env::var_os(VERIFY_VARIABLE).is_some_and(|value| value == "1"),
        })
    }

    pub fn is_enabled(&self, pass: Pass) -> bool {
        !self.disabled_passes.contains(&pass)
    }

    /// Runs `transform` unless `pass` is disabled.
    pub(crate) fn run(
        &self,
        pass: Pass,
        module: Module,
        transform: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.is_enabled(pass) {
            transform()?;
            self.verify_after(pass, module)?;
        }
        Ok(())
    }

    pub(crate) fn verify_after(&self, pass: Pass, module: Module) -> Result<()> {
        if self.verifies_each_pass {
            module
                .verify()
                .with_context(|| format!("after the pass {}", pass.switch_name()))?;
        }
        Ok(())
    }
}
