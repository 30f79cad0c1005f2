//! `SpecializeRuntimeCalls`: clones each function that depends on the context, for each context.
//!
//! In the runtime's clones the context is a constant, so the state, the barriers and the code that a
//! kernel does not need fold away. All kernels with the same flags and features share their clones.

use std::collections::HashMap;

use anyhow::Result;
use ompdevice_abi::context::{Features, KernelFlags, KnownContext, RegionState};
use ompdevice_abi::{Vendor, attributes, symbols};
use ompdevice_ir::{Call, Function, Module, Variable};

use super::find_entry_call;
use super::kernel_info::{CLONE_SUFFIX, KernelInfoAnalysis, has_known_body};
use super::reductions;
use super::regions::{ExpandedRegion, Expansion, Region};
use crate::kernel::Kernel;
use crate::{Options, Pass};

/// Later kernels get all the features that only cost state. So a function has a bounded number of
/// clones, however many kernels call it.
const MAX_FEATURE_SETS: usize = 24;

pub struct Specializer<'a> {
    module: Module,
    vendor: Vendor,
    analysis: &'a KernelInfoAnalysis,
    options: &'a Options,
    /// These two are by the encoded context.
    clones: HashMap<(Function, u64), Function>,
    substitutions: HashMap<u64, Vec<[Variable; 2]>>,
    task_arena: Option<[Variable; 2]>,
    feature_sets: Vec<Features>,
    /// Clones whose calls still go to the originals.
    pending: Vec<(Function, KnownContext)>,
}

impl<'a> Specializer<'a> {
    pub fn new(
        module: Module,
        vendor: Vendor,
        analysis: &'a KernelInfoAnalysis,
        options: &'a Options,
    ) -> Self {
        Self {
            module,
            vendor,
            analysis,
            options,
            clones: HashMap::new(),
            substitutions: HashMap::new(),
            task_arena: None,
            feature_sets: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// Specializes all but the kernel's entry, and returns the context that it has used.
    pub fn specialize_kernel(
        &mut self,
        kernel: Kernel,
        mut context: KnownContext,
    ) -> Result<KnownContext> {
        // A kernel with lane groups has few features, and could not share its state with other code.
        if !self.feature_sets.contains(&context.features)
            && !context.kernel_flags.contains(KernelFlags::LANE_GROUPS)
        {
            if self.feature_sets.len() < MAX_FEATURE_SETS {
                self.feature_sets.push(context.features);
            } else {
                context.features |= Features::ALL_STATE;
            }
        }
        for call in kernel.function.calls() {
            match Region::from_call(call).filter(|region| region.is_team_region()) {
                Some(region) => self.expand_team_region(region, kernel, context)?,
                None if call.callee_name() == symbols::TARGET_INIT => {}
                // With lane groups, the runtime takes a reduction in serial code for the block's.
                None if reductions::is_collective(call)
                    && !context.kernel_flags.contains(KernelFlags::LANE_GROUPS) =>
                {
                    self.redirect(
                        call,
                        KnownContext {
                            region_state: RegionState::FULL_TEAM,
                            ..context
                        },
                    )?;
                }
                None => self.specialize_call(call, context)?,
            }
        }
        self.finish_pending()?;
        Ok(context)
    }

    pub fn specialize_entry(&mut self, kernel: Kernel, context: KnownContext) -> Result<()> {
        let entry = find_entry_call(kernel);
        let names: Vec<_> = context
            .features
            .iter_names()
            .map(|(name, _)| name.to_lowercase())
            .collect();
        let features = if names.is_empty() {
            "no runtime state".to_owned()
        } else {
            names.join(", ")
        };
        Pass::SpecializeRuntimeCalls.emit_remark(
            *entry,
            &format!("specialized {} for {features}", kernel.function.name()),
        );
        self.redirect(entry, context)?;
        self.finish_pending()
    }

    fn finish_pending(&mut self) -> Result<()> {
        while let Some((function, context)) = self.pending.pop() {
            function
                .calls()
                .into_iter()
                .try_for_each(|call| self.specialize_call(call, context))?;
        }
        Ok(())
    }

    fn expand_team_region(
        &mut self,
        region: Region,
        kernel: Kernel,
        outer: KnownContext,
    ) -> Result<()> {
        let inner = KnownContext {
            region_state: region.get_team_state(kernel, self.vendor, outer.features),
            ..outer
        };
        let expanded = region.expand(Expansion::Team)?;
        self.redirect(expanded.begin, inner)?;
        self.specialize_call(expanded.body, inner)?;
        self.redirect(expanded.end, outer)?;
        // Otherwise each thread's copy of a team variable would have to stay in memory.
        if expanded
            .body
            .callee()
            .is_some_and(|body| !body.has_attribute("noinline"))
        {
            expanded.body.add_attribute("alwaysinline");
        }
        Ok(())
    }

    fn expand_other_region(&mut self, region: Region, outer: KnownContext) -> Result<()> {
        let has_workers =
            outer.region_state.is_outside() && !outer.kernel_flags.contains(KernelFlags::SPMD);
        let expanded = region.expand(if has_workers {
            Expansion::Dynamic
        } else {
            Expansion::Serialized
        })?;
        if let Some(dispatch) = expanded.dispatch {
            self.redirect(dispatch, outer)?;
            self.specialize_callback(
                dispatch,
                ExpandedRegion::WRAPPER,
                KnownContext {
                    region_state: RegionState::VARIABLE_TEAM,
                    ..outer
                },
            )?;
        }
        self.redirect(expanded.begin, outer)?;
        self.specialize_call(
            expanded.body,
            KnownContext {
                region_state: outer.region_state.enter_serialized(),
                ..outer
            },
        )?;
        self.redirect(expanded.end, outer)
    }

    fn specialize_call(&mut self, call: Call, context: KnownContext) -> Result<()> {
        if let Some(region) = Region::from_call(call) {
            return self.expand_other_region(region, context);
        }
        let name = call.callee_name();
        // A kernel that reaches a region which the passes cannot name keeps its state in memory.
        let is_unknown_fork = [symbols::PARALLEL, symbols::PARALLEL_SPMD].contains(&&name[..]);
        let is_in_runtime = call.function().has_attribute(attributes::RUNTIME);
        if is_unknown_fork
            || !is_in_runtime && !self.options.is_enabled(Pass::SpecializeRuntimeCalls)
        {
            return Ok(());
        }
        if symbols::runs_callbacks(&name) && !context.features.contains(Features::DETACHED_TASKS) {
            (0..call.argument_count())
                .try_for_each(|index| self.specialize_callback(call, index, context))?;
        }
        self.redirect(call, context)
    }

    fn specialize_callback(
        &mut self,
        call: Call,
        index: usize,
        context: KnownContext,
    ) -> Result<()> {
        if let Some(callback) = call.arguments()[index].as_function() {
            call.set_operand(index, self.get_clone(callback, context)?.as_value());
        }
        Ok(())
    }

    fn redirect(&mut self, call: Call, context: KnownContext) -> Result<()> {
        if let Some(callee) = call.callee() {
            call.set_callee(self.get_clone(callee, context)?);
        }
        Ok(())
    }

    /// Returns `function` itself if the context makes no difference to it.
    fn get_clone(&mut self, function: Function, context: KnownContext) -> Result<Function> {
        let key = (function, context.encode());
        if !self.analysis.uses_context(function) || !has_known_body(function) {
            return Ok(function);
        }
        if let Some(&clone) = self.clones.get(&key) {
            return Ok(clone);
        }
        let clone = function.clone_with(self.get_substitutions(context));
        clone.set_name(&format!("{}{CLONE_SUFFIX}", function.name()));
        if function.has_attribute(attributes::RUNTIME) {
            clone.run_passes("instsimplify,sccp,simplifycfg,adce")?;
        }
        self.clones.insert(key, clone);
        self.pending.push((clone, context));
        Ok(clone)
    }

    /// The runtime's variables that differ by context, each with its replacement.
    fn get_substitutions(&mut self, context: KnownContext) -> &[[Variable; 2]] {
        let module = self.module;
        let replace_context = |variable: Variable| {
            let address_space = variable
                .get_type()
                .address_space()
                .expect("a variable is a pointer");
            let constant = module.add_variable(
                "known_context",
                module.const_i64(context.encode() as i64),
                address_space,
            );
            constant.make_read_only();
            constant.set_alignment(8);
            [variable, constant]
        };
        let replace_arena = |arena: Variable| {
            let larger_type = arena
                .value_type()
                .array_of(context.get_arena_scale().into());
            [
                arena,
                module.add_shared_variable("task_arena", larger_type, 16),
            ]
        };
        self.substitutions
            .entry(context.encode())
            .or_insert_with(|| {
                // All contexts of a kernel must have the same arena.
                let arena = module
                    .find_variable(symbols::STACK_ARENA)
                    .filter(|_| context.get_arena_scale() > 1);
                let arena =
                    arena.map(|it| *self.task_arena.get_or_insert_with(|| replace_arena(it)));
                module
                    .find_variable(symbols::KNOWN_CONTEXT)
                    .map(replace_context)
                    .into_iter()
                    .chain(arena)
                    .collect()
            })
    }
}
