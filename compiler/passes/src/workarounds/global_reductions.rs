//! Between `begin declare target` and `end declare target`, clang 22 makes a private copy for the
//! reduction of a global variable, but the loop's body still names the global, so the threads race
//! on it. This has the body use the copy of a scalar.

use ompdevice_abi::symbols;
use ompdevice_ir::{Call, Instruction, Module, Value};

use crate::Pass;
use crate::clang_loops::find_stores_within;

const LIST_ARGUMENT: usize = 2;

pub fn use_private_copies(module: Module) {
    for reduction in module.find_calls(symbols::PARALLEL_REDUCE) {
        for entry in find_stores_within(reduction.arguments()[LIST_ARGUMENT]) {
            redirect_body(reduction, entry.stored_value());
        }
    }
}

fn redirect_body(reduction: Call, copy: Value) -> Option<()> {
    // The combination loads the original, and then the copy.
    let find_original = |user: Instruction| {
        let original = user.as_load()?.previous()?.as_load()?.address();
        original.is_constant().then_some(original)
    };
    let users = copy.user_instructions();
    users.iter().find_map(|&it| find_original(it))?;
    let code = reduction.function().instructions();
    let (before, after) = code.split_at(code.iter().position(|&it| it == *reduction)?);
    let original = find_original(
        *after
            .iter()
            .find(|it| users.contains(it) && it.as_load().is_some())?,
    )?;
    let initialization = before
        .iter()
        .position(|it| users.contains(it) && it.as_store().is_some())?;
    for &user in &before[initialization..] {
        if user.operands().contains(&original) {
            Pass::Workarounds
                .emit_remark(user, "this uses the private copy of a global's reduction");
            user.replace_operand(original, copy);
        }
    }
    Some(())
}
