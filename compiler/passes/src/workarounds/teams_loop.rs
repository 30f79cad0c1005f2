//! In an SPMD kernel, clang 22 gives each team of a `distribute` loop chunks as long as the block,
//! and runs one iteration of the loop for each chunk. That suits `distribute parallel for`, whose
//! region runs the whole chunk. But clang also does it for some forms of `teams loop`, which then
//! skip most of their iterations. With chunks of one iteration, none is skipped.

use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::Module;

use crate::Pass;
use crate::clang_loops::{StaticInit, find_calls};

pub fn fix_skipped_iterations(module: Module) {
    let is_entry = |name: &str| {
        matches!(
            LoopEntry::parse(name),
            Some((LoopEntry::DistributeStaticInit, _))
        )
    };
    let entries = module
        .functions()
        .into_iter()
        .filter(|it| is_entry(&it.name()));
    for init in entries.flat_map(|entry| entry.call_sites()).map(StaticInit) {
        let forks = find_calls(init.0.function(), |name| name == symbols::PARALLEL);
        // With no `dist_schedule`, any length of chunk conforms.
        if init.has_default_chunks() && !forks.into_iter().any(|fork| init.passes_bounds_to(fork)) {
            let chunk_type = init.get_argument(StaticInit::CHUNK).get_type();
            init.0
                .set_operand(StaticInit::CHUNK, chunk_type.const_integer(1));
            Pass::Workarounds.emit_remark(*init.0, "gave the teams chunks of one iteration");
        }
    }
}
