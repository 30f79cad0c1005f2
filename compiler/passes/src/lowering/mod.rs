//! The lowering of kernels, which runs once the runtime is in the module.

mod atomics;
mod constructs;
mod deglobalize;
mod flang_loops;
mod indirect_calls;
mod kernel_info;
mod lane_groups;
mod lane_waits;
mod launch_hints;
mod pointer_uses;
mod reduction_arrays;
mod reductions;
mod regions;
mod serial_code;
mod services;
mod shared_layout;
mod shared_usage;
mod specialize;
mod stack;

use anyhow::{Context, Result, ensure};
use ompdevice_abi::context::{Features, KernelFlags, KnownContext, RegionState};
use ompdevice_abi::kernel::{ConfigurationField, ExecutionMode};
use ompdevice_abi::launch::{KernelTraits, TeamMapping};
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::{Vendor, attributes, symbols};
use ompdevice_ir::{Builder, Call, Function, Module, Value};

pub use deglobalize::deglobalize_private_variables;
pub use kernel_info::Scope;
pub use pointer_uses::{PointerUseAnalysis, PointerUses, is_memory_copy};
pub use reductions::annotate_reduction_layouts;
pub use services::remove_unused_services;
pub use shared_layout::split_shared_variables;
pub use shared_usage::note_shared_memory;
pub use stack::size_stacks;

use self::constructs::ConstructAnalysis;
use self::kernel_info::{KernelInfo, KernelInfoAnalysis};
use self::lane_groups::KernelMapping;
use self::regions::Region;
use self::specialize::Specializer;
use crate::kernel::Kernel;
use crate::{Options, Pass, loops, placeholders, runtime_reference};

/// If not, all kernels were compiled without the plugin, and are best left to OpenMPOpt.
pub fn has_unlowered_kernels(module: Module) -> bool {
    module
        .functions()
        .iter()
        .any(|it| it.has_attribute(attributes::UNLOWERED_KERNEL))
}

/// Removes what only other pipelines need, and deglobalizes the variables that no other thread can reach.
pub fn prepare_module(module: Module, options: &Options) -> Result<()> {
    if let Some(init) = module.find_function(symbols::TARGET_INIT) {
        ensure!(
            init.has_attribute(attributes::RUNTIME),
            "the device runtime in this link is not ompdevice's: remove the -L option or the \
             libompdevice.a that comes before ompdevice's, or build without ompdevice's flags"
        );
    }
    runtime_reference::remove_reference(module);
    remove_openmp_opt_workarounds(module);
    inline_kernel_entries(module);
    loops::apply_chosen_schedules(module);
    options.run(Pass::Deglobalize, module, || {
        deglobalize_private_variables(module);
        Ok(())
    })
}

/// Runs after [`prepare_module`].
pub fn lower_kernels(
    module: Module,
    vendor: Vendor,
    scope: Scope,
    options: &Options,
) -> Result<()> {
    options.run(Pass::LowerReductions, module, || {
        reduction_arrays::expand_variable_indices(module);
        reductions::replace_inter_warp_callbacks(module)
    })?;
    regions::make_direct_calls(module)?;
    if vendor.is_lock_step() {
        options.run(Pass::YieldLaneWaits, module, || {
            lane_waits::yield_in_waits(module)
        })?;
    }

    let mut kernels = Kernel::find_all(module);
    kernels.retain(|kernel| kernel.function.has_attribute(attributes::UNLOWERED_KERNEL));
    let mut mappings = map_teams(&kernels, vendor, options)?;
    placeholders::resolve_remaining(module)?;
    options.verify_after(Pass::MapLoopIterations, module)?;
    options.run(Pass::CombineAtomics, module, || {
        let mut analysis = ConstructAnalysis::default();
        for (&kernel, mapping) in kernels.iter().zip(&mut mappings) {
            if atomics::combine_updates(kernel, mapping.teams, &mut analysis)? {
                mapping.flags |= KernelTraits::COSTLY_BLOCKS;
            }
        }
        Ok(())
    })?;
    options.run(Pass::LowerParallelRegions, module, || {
        indirect_calls::promote_calls(module, scope)
    })?;

    for (&kernel, mapping) in kernels.iter().zip(&mappings) {
        launch_hints::describe_kernel(kernel, vendor, mapping.teams, mapping.flags);
    }

    let analysis = KernelInfoAnalysis::new(module, scope);
    let mut pointer_uses = PointerUseAnalysis::default();
    for (&kernel, mapping) in kernels.iter().zip(&mut mappings) {
        let info = analysis.get_kernel_info(kernel.function);
        if mapping.teams == TeamMapping::Threads {
            lane_groups::lower_for_single_lanes(kernel)?;
        } else if !mapping.teams.has_lane_groups() && needs_state_machine(kernel, &info, options) {
            deglobalize::move_team_variables_to_shared_memory(
                kernel,
                vendor,
                info.features,
                options,
            );
        } else {
            serial_code::guard(
                kernel,
                vendor,
                mapping.teams,
                &analysis,
                &mut pointer_uses,
                options,
            )?;
            lane_groups::begin_lane_groups(kernel, mapping)?;
        }
    }
    options.verify_after(Pass::LowerParallelRegions, module)?;

    let analysis = KernelInfoAnalysis::new(module, scope);
    let mut specializer = Specializer::new(module, vendor, &analysis, options);
    let mut contexts = Vec::new();
    for (&kernel, mapping) in kernels.iter().zip(&mappings) {
        let mut context = choose_context(kernel, vendor, &analysis, options);
        context
            .kernel_flags
            .set(KernelFlags::LANE_GROUPS, mapping.teams.has_lane_groups());
        contexts.push(specializer.specialize_kernel(kernel, context)?);
    }
    regions::expand_remaining(module)?;
    options.run(Pass::Deglobalize, module, || {
        deglobalize_private_variables(module);
        Ok(())
    })?;
    deglobalize::note_heap_variables(module);
    // Only now is it known which kernels still need the data-sharing stack.
    let analysis = KernelInfoAnalysis::new(module, scope);
    for (&kernel, mut context) in kernels.iter().zip(contexts) {
        if context.kernel_flags.contains(KernelFlags::GUARDED)
            && !context.features.contains(Features::STATE_IN_MEMORY)
            && !analysis
                .get_kernel_info(kernel.function)
                .features
                .contains(Features::DATA_SHARING_STACK)
        {
            context.features.remove(Features::DATA_SHARING_STACK);
        }
        specializer.specialize_entry(kernel, context)?;
    }
    let grouped = kernels
        .iter()
        .zip(&mappings)
        .filter(|it| it.1.teams.has_lane_groups());
    lane_groups::forward_group_sizes(module, &Vec::from_iter(grouped.map(|it| *it.0)))?;
    module
        .functions()
        .into_iter()
        .for_each(|it| it.remove_attribute(attributes::UNLOWERED_KERNEL));
    options.run(Pass::SizeStacks, module, || {
        stack::place_dynamic_variables(module, scope)
    })?;
    if scope == Scope::WholeProgram {
        services::bypass_llvm_rpc_server(module);
    }
    module.run_passes("globaldce", None)?;
    options.verify_after(Pass::SpecializeRuntimeCalls, module)
}

/// Lane groups rely on all the passes that follow.
fn map_teams(kernels: &[Kernel], vendor: Vendor, options: &Options) -> Result<Vec<KernelMapping>> {
    use Pass::*;
    let passes = [
        MapLoopIterations,
        LowerReductions,
        Deglobalize,
        LowerParallelRegions,
        SpecializeRuntimeCalls,
    ];
    let mut analysis = ConstructAnalysis::default();
    let map = |&kernel: &Kernel| match passes.iter().all(|&it| options.is_enabled(it)) {
        true => lane_groups::choose_mapping(kernel, vendor, &mut analysis),
        false => Ok(KernelMapping::new(TeamMapping::Blocks)),
    };
    kernels.iter().map(map).collect()
}

fn remove_openmp_opt_workarounds(module: Module) {
    for function in module.defined_functions() {
        if !function.has_attribute(attributes::RUNTIME) {
            continue;
        }
        if function.has_attribute(attributes::OPENMP_OPT_WORKAROUND) {
            function.remove_attribute("noinline");
        }
        (function.calls().into_iter())
            .filter(|call| call.has_attribute(attributes::OPENMP_OPT_WORKAROUND))
            .for_each(|call| call.erase());
    }
}

/// With `-g`, a kernel only calls the function that holds its code.
fn inline_kernel_entries(module: Module) {
    for function in module
        .find_calls(symbols::TARGET_INIT)
        .into_iter()
        .map(|it| it.function())
    {
        if let [call] = function.call_sites()[..]
            && call.function().has_attribute(attributes::UNLOWERED_KERNEL)
            && call.inline_callee()
        {
            function.delete_body();
        }
    }
}

/// A guarded kernel runs a region on one thread if it cannot inline the way to it. The state
/// machine has no such limit, but it needs the wrappers that only clang emits.
fn needs_state_machine(kernel: Kernel, info: &KernelInfo, options: &Options) -> bool {
    let needs_it = info.has_hidden_regions || !options.is_enabled(Pass::LowerParallelRegions);
    let can_have_it = !kernel.get_mode().contains(ExecutionMode::SPMD) && !kernel.is_fortran();
    if info.has_hidden_regions {
        let consequence = if can_have_it {
            "the kernel keeps its state machine"
        } else {
            "such a region has one thread"
        };
        Pass::LowerParallelRegions.emit_note(
            NoteKind::SerialCode,
            *find_entry_call(kernel),
            &format!("serial code may reach a parallel region through recursion, a task, a function pointer or another module, so {consequence}"),
        );
    }
    needs_it && can_have_it
}

fn choose_context(
    kernel: Kernel,
    vendor: Vendor,
    analysis: &KernelInfoAnalysis,
    options: &Options,
) -> KnownContext {
    let mode = kernel.get_mode();
    let mut kernel_flags = KernelFlags::new(
        mode,
        kernel.get_field(ConfigurationField::MaxThreads),
        kernel.get_field(ConfigurationField::ReductionRecordSize),
    );
    let mut features = analysis.get_kernel_info(kernel.function).features;
    if !options.is_enabled(Pass::SpecializeRuntimeCalls) {
        features |= Features::ALL_STATE;
    }
    if mode.contains(ExecutionMode::SPMD) {
        kernel_flags.remove(KernelFlags::SPMD_AS_WRITTEN);
        kernel_flags.insert(KernelFlags::GUARDED);
        let mut regions = kernel
            .function
            .calls()
            .into_iter()
            .filter_map(Region::from_call);
        if regions
            .any(|region| region.get_team_state(kernel, vendor, features) != RegionState::FULL_TEAM)
        {
            features |= Features::PARTIAL_TEAMS;
        }
    } else {
        // Many captures overflow onto the main thread's stack.
        features |= Features::PARTIAL_TEAMS | Features::DATA_SHARING_STACK;
    }
    KnownContext {
        kernel_flags,
        region_state: RegionState::OUTSIDE,
        features,
    }
}

fn find_entry_call(kernel: Kernel) -> Call {
    let mut calls = kernel.function.calls().into_iter();
    calls
        .find(|call| call.callee_name() == symbols::TARGET_INIT)
        .expect("a kernel initializes the runtime")
}

fn find_runtime_function(module: Module, name: &str) -> Result<Function> {
    (module.find_function(name).filter(|it| !it.is_declaration())).with_context(|| {
        format!("the device runtime lacks {name}: use the runtime and the plugin of one ompdevice installation")
    })
}

fn build_runtime_call(builder: &Builder, name: &str, arguments: &[Value]) -> Result<Call> {
    Ok(builder.build_call(find_runtime_function(builder.module(), name)?, arguments))
}
