//! `MapLoopIterations`: chooses how the iterations of a loop map to teams and threads.

mod combined;
mod cyclic;
mod distribute;
mod hoisting;
mod launch_bounds;
mod simd;
mod unit_chunks;

use ompdevice_abi::attributes;
use ompdevice_abi::symbols::LoopEntry;
use ompdevice_ir::Module;

use crate::clang_loops::SCHEDULE_ARGUMENT;

pub use combined::annotate_combined_loops;
pub use distribute::{allow_cyclic_distribution, choose_cyclic_distribution};
pub use hoisting::limit_machine_hoisting;
pub use launch_bounds::remove_launch_bounds;
pub use simd::add_threaded_versions;
pub use unit_chunks::flatten_unit_chunk_loops;

/// Gives each loop the schedule that was chosen for it, now that the runtime is known to be ours.
pub fn apply_chosen_schedules(module: Module) {
    let entries = module
        .functions()
        .into_iter()
        .filter(|it| LoopEntry::parse(&it.name()).is_some());
    for call in entries.flat_map(|entry| entry.call_sites()) {
        if let Some(schedule) = call
            .get_attribute(attributes::SCHEDULE)
            .and_then(|it| it.parse().ok())
        {
            call.set_operand(SCHEDULE_ARGUMENT, module.const_i32(schedule));
        }
    }
}
