//! Brings the constructs of a kernel's serial code into the kernel's own function.

use anyhow::Result;
use ompdevice_abi::kernel::ExecutionMode;
use ompdevice_abi::launch::TeamMapping;
use ompdevice_abi::symbols::{self, LoopEntry};

use crate::kernel::Kernel;
use crate::lowering::constructs::{ConstructAnalysis, Constructs, get_program_callee};
use crate::lowering::flang_loops::{Workers, expand_distribute_loop};
use crate::lowering::regions::Region;
use crate::lowering::serial_code::SIMPLIFICATION;

/// With lane groups, inlines whatever calls the runtime. Otherwise, only the paths to `simd` loops.
pub fn inline_constructs(
    kernel: Kernel,
    teams: TeamMapping,
    analysis: &mut ConstructAnalysis,
) -> Result<()> {
    let function = kernel.function;
    let has_groups = teams.has_lane_groups();
    let exposed = if has_groups {
        Constructs::RUNTIME_CALLS
    } else {
        Constructs::SIMD
    };
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for call in function.calls() {
            let (name, region) = (call.callee_name(), Region::from_call(call));
            if has_groups
                && [symbols::GET_BLOCK_SIZE, symbols::PARALLEL_REDUCE].contains(&&name[..])
            {
                // A team's serial code has one thread, which has the total.
                call.replace_with(call.get_type().const_integer(1));
            } else if let Some(region) = region {
                if teams == TeamMapping::ThreadsAsLaneGroups {
                    has_changed |= region.serialize().inline_callee();
                }
            } else if let Some(body) = get_program_callee(call)
                && analysis.get_call_constructs(call).intersects(exposed)
            {
                has_changed |= match LoopEntry::parse(&name) {
                    None => call.inline_callee(),
                    Some((LoopEntry::ForLoop, _)) => false,
                    Some(_) => {
                        // For an SPMD kernel the host would launch a team for each block of iterations.
                        kernel.set_mode(kernel.get_mode() | ExecutionMode::GENERIC);
                        expand_distribute_loop(call, body, Workers::Teams).map(|()| true)?
                    }
                };
            }
        }
        function.run_passes(SIMPLIFICATION)?;
    }
    Ok(())
}
