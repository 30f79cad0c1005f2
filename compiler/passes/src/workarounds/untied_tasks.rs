//! clang 22 ends an `untied` task's function at each scheduling point, and enqueues the task again
//! to resume after it. For a GPU it leaves the task's locals on the stack, so they lose their
//! values. This jumps straight to the resumption, which is one valid schedule.

use ompdevice_ir::{Builder, Call, Module, Opcode};

use crate::Pass;
use crate::clang_loops::is_task_body;

pub fn resume_in_place(module: Module) {
    for call in module.find_calls("__kmpc_omp_task") {
        replace_with_jump(call);
    }
}

/// Matches `*part_id = number; __kmpc_omp_task(self); return`, in a function that begins with
/// `switch (*part_id)` and numbers its cases from zero.
fn replace_with_jump(call: Call) -> Option<()> {
    let function = call.function();
    let dispatch = function.entry_block().terminator();
    let exit = call.next().filter(|it| it.is_branch())?;
    if dispatch.opcode() != Opcode::LLVMSwitch || !is_task_body(function) {
        return None;
    }
    let part_slot = dispatch.operands()[0]
        .as_load()?
        .address()
        .as_load()?
        .address();
    let store =
        std::iter::successors(call.previous(), |it| it.previous()).find_map(|it| it.as_store())?;
    if store.address().as_load()?.address() != part_slot {
        return None;
    }
    let part_number = usize::try_from(store.stored_value().as_integer()?).ok()?;
    let resumption = *dispatch.block().successors().get(1 + part_number)?;
    Pass::Workarounds.emit_remark(*call, "an untied task resumes without leaving its function");
    Builder::before(exit).build_jump(resumption);
    exit.erase();
    store.erase();
    call.erase();
    Some(())
}
