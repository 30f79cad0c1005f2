//! flang 22 passes no chunk size to the runtime's loops. The workaround of the same name in
//! `compiler/flang` has left the sizes in the loop's body, and this moves them to the runtime's call.

use anyhow::{Context, Result};
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Builder, Call, Module, Value};

use crate::Pass;
use crate::flang_captures::find_stores_before;

/// The argument of a loop's entry point that is passed on to its body.
const STRUCTURE: usize = 2;

pub fn pass_chunk_sizes(module: Module) -> Result<()> {
    for marker in module.find_calls(symbols::CHUNK_SIZES) {
        let body = marker.function();
        move_to_entry_point(marker).with_context(|| {
            format!("cannot apply the schedule of the loop in {}: remove its schedule and dist_schedule clauses", body.name())
        })?;
        marker.erase();
    }
    Ok(())
}

fn move_to_entry_point(marker: Call) -> Option<()> {
    let call = marker.function().users().first()?.as_call()?;
    // The arguments that take the chunk sizes of the teams and of the threads.
    let indices = match LoopEntry::parse(&call.callee_name())?.0 {
        LoopEntry::DistributeLoop => [Some(4), None],
        LoopEntry::ForLoop => [None, Some(5)],
        LoopEntry::DistributeForLoop => [Some(5), Some(6)],
        _ => return None,
    };
    for (index, size) in indices.into_iter().zip(marker.arguments()) {
        if let Some(index) = index {
            let (size, index_type) = (
                find_in_caller(call, size)?,
                call.arguments()[index].get_type(),
            );
            call.set_operand(
                index,
                Builder::before(*call).build_integer_cast(size, index_type),
            );
        }
    }
    Pass::Workarounds.emit_remark(*call, "applied the loop's schedule");
    Some(())
}

/// Returns what `value`, which is a constant or is loaded from the body's structure, is at `call`.
fn find_in_caller(call: Call, value: Value) -> Option<Value> {
    if value.is_constant() {
        return Some(value);
    }
    let get_offset = |address: Value| address.as_instruction()?.get_constant_offset();
    let offset = get_offset(value.as_load()?.address())?;
    let mut stores = find_stores_before(call, call.arguments()[STRUCTURE]).into_iter();
    Some(
        stores
            .find(|it| get_offset(it.address()) == Some(offset))?
            .stored_value(),
    )
}
