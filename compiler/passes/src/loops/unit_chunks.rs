//! For `schedule(static, 1)`, its default on a GPU, clang emits a loop over a thread's chunks around
//! a loop over one chunk's iterations. A chunk has one iteration, so one loop is enough.

use ompdevice_abi::symbols::LoopEntry;
use ompdevice_ir::{Builder, Module, Opcode, Store, Value};

use crate::Pass;
use crate::clang_loops::{StaticInit, find_stores_within};

pub fn flatten_unit_chunk_loops(module: Module) {
    for entry in module.functions() {
        if let Some((LoopEntry::ForStaticInit, _)) = LoopEntry::parse(&entry.name()) {
            for call in entry.call_sites() {
                flatten(StaticInit(call));
            }
        }
    }
}

fn flatten(init: StaticInit) -> Option<()> {
    if !init.has_unit_chunks() {
        return None;
    }
    let upper = init.get_argument(StaticInit::UPPER);
    // A combined construct has no loop over chunks, and `simd if` has two versions of the loops.
    let ([upper_update], [index_update]) = (
        &find_increments(upper)[..],
        &find_increments(init.find_index_variable()?)[..],
    ) else {
        return None;
    };
    let step = index_update.stored_value().operands()[1];
    let latch = index_update.block();
    let [header] = latch.successors()[..] else {
        return None;
    };
    let [_, exit] = header.successors()[..] else {
        return None;
    };
    if step.as_integer() != Some(1) || exit.first_instruction().as_phi().is_some() {
        return None;
    }

    // The inner loop's test would fail after its first iteration.
    latch.terminator().erase();
    Builder::at_end(latch).build_jump(exit);
    // Nothing else needs the chunk's bound, so the variable keeps the bound of the whole loop.
    upper_update.erase();
    init.preserve_upper_bound(step.get_type());
    Pass::MapLoopIterations.emit_remark(*init.0, "removed the loop over a chunk of one iteration");
    Some(())
}

/// Each `variable = variable + step`.
pub fn find_increments(variable: Value) -> Vec<Store> {
    let is_increment = |store: &Store| {
        let operands = store.stored_value().get_operands_if(Opcode::LLVMAdd);
        let load = operands.and_then(|it| it[0].as_load());
        load.is_some_and(|it| it.address() == variable)
    };
    let stores = find_stores_within(variable).into_iter();
    stores.filter(is_increment).collect()
}
