//! clang 22 makes a local with an `allocate` directive or clause a static variable, so that all
//! threads and all calls share it. With `omp_const_mem_alloc` it is even in constant memory, which
//! cannot be written. This puts the local back on the stack.
//!
//! A local with `omp_pteam_mem_alloc` stays in shared memory unless a parallel region declares it.

use ompdevice_ir::{Builder, GENERIC_SPACE, Module, SHARED_SPACE, Variable};

use crate::Pass;
use crate::clang_loops::is_parallel_region;

pub fn move_allocated_locals_to_stack(module: Module) {
    module.variables().into_iter().for_each(|it| {
        move_to_stack(it);
    });
}

fn move_to_stack(variable: Variable) -> Option<()> {
    let value_type = variable.value_type();
    // A static variable of the source has a value, or is `undef`.
    if !variable.is_local() || variable.initializer() != Some(value_type.const_poison()) {
        return None;
    }
    variable.remove_dead_users();
    variable.expand_constant_users();
    let users = variable.user_instructions();
    let function = users.first()?.function();
    let is_generic = variable.address_space() == GENERIC_SPACE;
    let is_team_variable =
        variable.address_space() == SHARED_SPACE && !is_parallel_region(function);
    let can_redirect = users.len() == variable.users().len()
        && (users.iter()).all(|it| {
            it.function() == function && (is_generic || it.strip_pointer_casts() == **variable)
        });
    if is_team_variable || !can_redirect {
        return None;
    }
    Pass::Workarounds.emit_remark(users[0], "moved a local with an allocator to the stack");
    let size = variable.module().get_size(value_type);
    let address = Builder::at_entry(function).build_stack_variable(size, variable.alignment());
    for user in users {
        match is_generic {
            true => user.replace_operand(variable.as_value(), address),
            false => user.replace_with(address),
        }
    }
    Some(())
}
