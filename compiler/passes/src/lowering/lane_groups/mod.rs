//! The link's part of `MapLoopIterations`: chooses which threads run a team.
//!
//! The number and the size of teams are the implementation's to choose, unless a clause sets them.
//! So if a kernel cannot tell, each of its teams is one thread or a group of a warp's lanes, and a
//! block runs many teams. `simd` loops in a team's serial code become regions of that team.

mod group_memory;
mod serial_paths;
mod trip_counts;

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use ompdevice_abi::kernel::{ConfigurationField, ExecutionMode};
use ompdevice_abi::launch::{KernelTraits, TeamMapping};
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::{Vendor, attributes, symbols};
use ompdevice_ir::{Builder, Function, Module, Value};

use self::trip_counts::TripCounts;
use super::constructs::{ConstructAnalysis, Constructs};
use super::deglobalize::{GlobalizedVariable, clear_tail_flags};
use super::regions::Region;
use super::{build_runtime_call, find_entry_call, reductions};
use crate::Pass;
use crate::call_graph::find_using_functions;
use crate::kernel::Kernel;
use crate::loops::choose_cyclic_distribution;
use crate::placeholders::Query;

/// The largest globalized variable that each thread gets a copy of, if it is a team by itself.
const MAX_LANE_VARIABLE_BYTES: u64 = 1 << 10;

pub struct KernelMapping {
    pub teams: TeamMapping,
    pub flags: KernelTraits,
    /// Only for lane groups.
    trip_counts: Option<TripCounts>,
}

impl KernelMapping {
    pub const fn new(teams: TeamMapping) -> Self {
        Self {
            teams,
            flags: KernelTraits::empty(),
            trip_counts: None,
        }
    }
}

/// Inlines what the mapping needs into `kernel`, before its serial code is guarded.
pub fn choose_mapping(
    kernel: Kernel,
    vendor: Vendor,
    analysis: &mut ConstructAnalysis,
) -> Result<KernelMapping> {
    let function = kernel.function;
    let constructs = analysis.get_constructs(function);
    let max_threads = kernel.get_field(ConfigurationField::MaxThreads);
    let regions = constructs & Constructs::ANY_REGION;
    let mut teams = TeamMapping::Blocks;
    if constructs.contains(Constructs::DISTRIBUTE) {
        function.add_attribute(attributes::DISTRIBUTES_ITERATIONS);
        if constructs.contains(Constructs::GRID_STRIDE)
            && !constructs.contains(Constructs::OBSERVES_TEAMS)
        {
            teams = TeamMapping::CombinedLoop;
        }
    }
    if function.has_attribute("optnone") || constructs.contains(Constructs::CANNOT_BE_INLINED) {
        note_serial_teams(kernel, constructs);
        return Ok(KernelMapping::new(teams));
    }
    let is_free = constructs.contains(Constructs::DISTRIBUTE)
        && !constructs.contains(Constructs::OBSERVES_TEAMS)
        && kernel.get_field(ConfigurationField::MaxTeams) == 0;
    if is_free && (regions.is_empty() || regions == Constructs::INNER_REGION && max_threads != 1) {
        teams = TeamMapping::LaneGroups;
    } else if is_free
        && regions == Constructs::COMBINED_REGION_WITH_SIMD
        && max_threads > 0
        && max_threads % 64 == 0
    {
        teams = TeamMapping::ThreadsAsLaneGroups;
    } else if !constructs.contains(Constructs::SIMD) {
        note_serial_teams(kernel, constructs);
        return Ok(KernelMapping::new(teams));
    }
    // The front ends give a kernel with no region one thread for each team. Other threads are not
    // OpenMP's here, so an explicit `thread_limit(1)` holds too.
    let mut flags = KernelTraits::empty();
    if max_threads == 1 && regions.is_empty() {
        kernel.set_max_threads(vendor.default_block_size());
        flags |= KernelTraits::IGNORES_THREAD_LIMIT;
    }

    serial_paths::inline_constructs(kernel, teams, analysis)?;
    let has_groups = teams.has_lane_groups();
    if has_groups {
        choose_cyclic_distribution(function);
    }
    let trip_counts = has_groups
        .then(|| TripCounts::find(function, analysis))
        .transpose()?;
    Query::ThreadedSimd.confirm_in(function);
    let simd_loops = function.calls().into_iter();
    for call in simd_loops.filter(|it| {
        it.callee()
            .is_some_and(|it| it.has_attribute(attributes::SIMD_LOOP))
    }) {
        Pass::MapLoopIterations.emit_remark(*call, "the team's threads run this `simd` loop");
        Region::replace_simd_call(call);
    }
    if has_groups
        && regions.is_empty()
        && !constructs.contains(Constructs::SIMD)
        && can_use_single_lanes(function, constructs)
    {
        trip_counts.into_iter().for_each(TripCounts::discard);
        return Ok(KernelMapping {
            flags,
            ..KernelMapping::new(TeamMapping::Threads)
        });
    }
    Ok(KernelMapping {
        teams,
        flags,
        trip_counts,
    })
}

/// For a kernel whose teams stay blocks: if it has no region, says why only one thread of each works.
fn note_serial_teams(kernel: Kernel, constructs: Constructs) {
    let reason = match () {
        _ if constructs.intersects(Constructs::ANY_REGION) => return,
        _ if !constructs.contains(Constructs::DISTRIBUTE) => "no `distribute` loop",
        _ if kernel.function.has_attribute("optnone") => "is not optimized",
        _ if kernel.get_field(ConfigurationField::MaxTeams) != 0 => "has a `num_teams` clause",
        _ if constructs.contains(Constructs::CANNOT_BE_INLINED) => {
            "is recursive or too large to inline"
        }
        _ => "can observe its teams, by a call, an allocation or an atomic read",
    };
    let text = format!(
        "one thread runs each team, because the kernel has no parallel region and {reason}"
    );
    Pass::MapLoopIterations.emit_note(NoteKind::SerialTeams, *find_entry_call(kernel), &text);
}

/// An atomic operation does not work on a thread's stack.
fn can_use_single_lanes(kernel: Function, constructs: Constructs) -> bool {
    let calls = kernel.calls();
    let allocation_count = calls
        .iter()
        .filter(|it| it.callee_name() == symbols::ALLOC_SHARED)
        .count();
    let variables = GlobalizedVariable::find_all(kernel);
    let fits_stack = |it: &GlobalizedVariable| {
        it.size <= MAX_LANE_VARIABLE_BYTES && !constructs.contains(Constructs::ATOMICS)
    };
    let mut reductions = calls
        .iter()
        .filter(|it| it.callee_name() == symbols::TEAMS_REDUCE);
    variables.len() == allocation_count
        && variables.iter().all(fits_stack)
        && reductions.all(|&it| reductions::can_be_collective(it))
}

/// Takes the place of guarding the serial code: each thread is the main thread of its own team.
pub fn lower_for_single_lanes(kernel: Kernel) -> Result<()> {
    let (function, entry) = (kernel.function, find_entry_call(kernel));
    entry.replace_uses_with(function.module().const_i32(-1));
    Pass::MapLoopIterations.emit_remark(*entry, "each thread is a team");
    clear_tail_flags(function);
    for variable in GlobalizedVariable::find_all(function) {
        variable.move_to_stack();
    }
    for call in function
        .calls()
        .into_iter()
        .filter(|it| it.callee_name() == symbols::TEAMS_REDUCE)
    {
        reductions::make_collective(call)?;
    }
    build_runtime_call(&Builder::before(*entry), symbols::BEGIN_SINGLE_LANES, &[])?;
    kernel.set_mode(ExecutionMode::SPMD);
    kernel.set_field(ConfigurationField::UseGenericStateMachine, 0);
    Ok(())
}

/// Once the serial code is guarded: has the kernel choose its groups' size, and gives each group its
/// own copy of the team's variables.
pub fn begin_lane_groups(kernel: Kernel, mapping: &mut KernelMapping) -> Result<()> {
    let Some(trip_counts) = mapping.trip_counts.take() else {
        return Ok(());
    };
    let entry = find_entry_call(kernel);
    let builder = Builder::before(*entry);
    let min_shift = group_memory::get_min_size_shift(kernel);
    let mut arguments = trip_counts.build_arguments(&builder);
    arguments.push(builder.module().const_i32(min_shift as i32));
    build_runtime_call(&builder, symbols::BEGIN_LANE_GROUPS, &arguments)?;
    group_memory::replicate_variables(kernel, &builder, min_shift)?;
    let remark = match min_shift {
        ompdevice_abi::BLOCK_SIZE_SHIFT => {
            "each team is a block, because of its variables".to_owned()
        }
        _ => format!(
            "each team is a block, or a group of at least {} lanes",
            1 << min_shift
        ),
    };
    Pass::MapLoopIterations.emit_remark(*entry, &remark);
    // The host then launches a block for each iteration, up to its limit.
    kernel.set_mode(ExecutionMode::GENERIC | ExecutionMode::SPMD);
    Ok(())
}

/// Once the kernels are specialized: inlines each use of the groups' size, and keeps that in a register.
pub fn forward_group_sizes(module: Module, kernels: &[Kernel]) -> Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }
    let variable = (module.find_variable(symbols::GROUP_SIZE_SHIFT))
        .context("the device runtime has no size of lane groups")?;
    let mut users = HashSet::new();
    let mut pending = find_using_functions(variable.as_value());
    while let Some(function) = pending.pop() {
        if users.insert(function) {
            pending.extend(find_using_functions(function.as_value()));
        }
    }
    let is_user = |value: Value| value.as_function().is_some_and(|it| users.contains(&it));
    for kernel in kernels.iter().map(|it| it.function) {
        while let calls @ [_, ..] = &Vec::from_iter(
            kernel
                .calls()
                .into_iter()
                .filter(|it| it.operands().into_iter().any(is_user)),
        )[..]
        {
            for call in calls {
                ensure!(
                    call.inline_callee(),
                    "cannot inline {} into {}",
                    call.callee_name(),
                    kernel.name()
                );
            }
        }
        let mut accesses = kernel.instructions();
        accesses.retain(|it| {
            let address = it
                .as_load()
                .map(|it| it.address())
                .or(it.as_store().map(|it| it.address()));
            address.is_some_and(|it| it.get_underlying_object() == variable.as_value())
        });
        let store = accesses
            .iter()
            .find_map(|it| it.as_store())
            .expect("the kernel sets the size");
        for load in accesses.iter().filter_map(|it| it.as_load()) {
            load.replace_with(store.stored_value());
        }
        store.erase();
    }
    Ok(())
}
