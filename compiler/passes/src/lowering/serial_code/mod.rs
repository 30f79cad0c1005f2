//! Lets all threads of a team run a kernel's serial code, so that its regions need no state machine.
//!
//! All threads follow the control flow to the regions, and compute the regions' arguments. Only the
//! main thread, thread 0, runs anything else: it does each store and call under a guard, and
//! broadcasts the results that the others need. Barriers separate what the main thread does from what
//! the team does, so all threads read the same values, and take the same branches.
//!
//! The front end's claim that a kernel is SPMD is not used: such a kernel just has little to guard.

mod barriers;
mod guards;
mod plan;
mod variables;

pub use variables::convert_globalized_variables;

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::Vendor;
use ompdevice_abi::kernel::{ConfigurationField, ExecutionMode};
use ompdevice_abi::launch::TeamMapping;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Block, Builder, Call, Function, Instruction, Opcode};

use self::plan::Plan;
use self::variables::StorageMap;
use super::deglobalize::{SharedMemoryBudget, move_team_variables_to_shared_memory};
use super::kernel_info::KernelInfoAnalysis;
use super::pointer_uses::PointerUseAnalysis;
use super::regions::Region;
use super::{find_entry_call, reductions};
use crate::kernel::Kernel;
use crate::outlining::extract_function;
use crate::{Options, Pass, relocate};

pub const SIMPLIFICATION: &str = "sroa,instsimplify,sccp,simplifycfg,adce";

pub fn guard(
    kernel: Kernel,
    vendor: Vendor,
    teams: TeamMapping,
    analysis: &KernelInfoAnalysis,
    pointer_uses: &mut PointerUseAnalysis,
    options: &Options,
) -> Result<()> {
    let function = kernel.function;
    let module = function.module();
    // All threads now return from the entry as the main thread did.
    find_entry_call(kernel).replace_uses_with(module.const_i32(-1));
    let has_distribute_loop = inline_paths_to_regions(function, analysis)?;
    let regions: Vec<_> = function
        .calls()
        .into_iter()
        .filter_map(Region::from_call)
        .collect();
    let uses_team = !regions.is_empty() || teams.has_lane_groups();
    for call in function.calls() {
        let name = call.callee_name();
        // These would be wrong, or in the way, once variables and values belong to one thread.
        if name == symbols::TARGET_DEINIT
            || name == "llvm.assume"
            || name.starts_with("llvm.lifetime.")
        {
            call.erase();
        } else if name == symbols::TEAMS_REDUCE && uses_team {
            reductions::make_collective(call)?;
        }
    }
    if has_distribute_loop {
        // For an SPMD kernel the host would launch a team for each block of iterations.
        kernel.set_mode(kernel.get_mode() | ExecutionMode::GENERIC);
    }
    let features = analysis.get_kernel_info(function).features;
    let storage = if !uses_team {
        // The other threads return at once.
        move_team_variables_to_shared_memory(kernel, vendor, features, options);
        variables::hoist_constant_allocas(function);
        StorageMap::default()
    } else {
        regions
            .iter()
            .for_each(|region| region.mark_as_team_region());
        variables::convert_globalized_variables(function);
        function.run_passes(SIMPLIFICATION)?;
        replace_unreachable_with_return(function);
        relocate::generalize_addresses(function);
        outline_serial_loops(function);
        let get_budget = || SharedMemoryBudget::new(function, vendor, features, options);
        variables::assign_storage(kernel, pointer_uses, get_budget)?
    };
    let entry = find_entry_call(kernel);
    let plan = Plan::new(function, entry, &storage);
    let barriers = barriers::place_barriers(&plan);
    let remark = format!(
        "all threads run the serial code, with {} parallel regions, {} guarded segments and {} barriers",
        regions.len(),
        plan.count_guards(),
        barriers.len() + plan.count_broadcasts(),
    );
    Pass::LowerParallelRegions.emit_remark(*entry, &remark);
    guards::emit(&plan, entry, &barriers)?;
    kernel.set_mode(kernel.get_mode() | ExecutionMode::SPMD);
    kernel.set_field(ConfigurationField::UseGenericStateMachine, 0);
    Ok(())
}

/// Whether all threads of the team must make this call.
fn is_team_call(call: Call) -> bool {
    Region::from_call(call).is_some() || reductions::is_collective(call)
}

/// Returns whether one of flang's `distribute` loops was on the way.
fn inline_paths_to_regions(kernel: Function, analysis: &KernelInfoAnalysis) -> Result<bool> {
    let mut has_distribute_loop = false;
    loop {
        // This also makes the call of a loop's body direct.
        kernel.run_passes(SIMPLIFICATION)?;
        let mut has_inlined = false;
        for call in kernel.calls() {
            let is_distribute_loop = matches!(
                LoopEntry::parse(&call.callee_name()),
                Some((LoopEntry::DistributeLoop, _))
            );
            if analysis.should_inline(call) && call.inline_callee() {
                has_inlined = true;
                has_distribute_loop |= is_distribute_loop;
            }
        }
        if !has_inlined {
            return Ok(has_distribute_loop);
        }
    }
}

/// The other threads skip the call that does not return.
fn replace_unreachable_with_return(kernel: Function) {
    let terminators = kernel.blocks().into_iter().map(Block::terminator);
    for terminator in terminators.filter(|it| it.opcode() == Opcode::LLVMUnreachable) {
        Builder::before(terminator).build_return_void();
        terminator.erase();
    }
}

/// The blocks from which a thread can reach a region or a collective call.
fn find_team_blocks(kernel: Function) -> HashSet<Block> {
    let calls = kernel
        .calls()
        .into_iter()
        .filter(|&call| is_team_call(call));
    let mut pending: Vec<_> = calls.map(|call| call.block()).collect();
    let mut blocks = HashSet::new();
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    blocks
}

/// Makes each loop without a region one call, which takes one guard and not one for each iteration.
fn outline_serial_loops(kernel: Function) {
    let team_blocks = find_team_blocks(kernel);
    let mut outlined_blocks = HashSet::new();
    let mut loops = kernel.find_loops();
    loops.retain(|blocks| {
        let instructions: Vec<_> = blocks
            .iter()
            .flat_map(|block| block.instructions())
            .collect();
        let is_outlined = team_blocks.contains(&blocks[0])
            && !outlined_blocks.contains(&blocks[0])
            && !instructions
                .iter()
                .any(|it| it.as_call().is_some_and(is_team_call))
            && instructions
                .iter()
                .any(|&it: &Instruction| it.may_read_memory() || it.may_write_memory());
        if is_outlined {
            outlined_blocks.extend(blocks.iter().copied());
        }
        is_outlined
    });
    for function in loops.iter().filter_map(|blocks| extract_function(blocks)) {
        function.add_attribute("alwaysinline");
    }
    (kernel
        .calls()
        .into_iter()
        .filter(|call| call.callee_name().starts_with("llvm.lifetime.")))
    .for_each(|call| call.erase());
}
