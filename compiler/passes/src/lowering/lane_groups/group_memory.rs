//! Gives each lane group of a block its own copy of the team's shared variables.

use anyhow::Result;
use ompdevice_abi::kernel::ConfigurationField;
use ompdevice_abi::{BLOCK_SIZE_SHIFT, MAX_THREADS, symbols};
use ompdevice_ir::{Builder, Function, Variable};

use crate::kernel::Kernel;
use crate::lowering::build_runtime_call;
use crate::lowering::constructs::find_shared_variables;

/// More would lower the occupancy of a block of the default size.
const MAX_BLOCK_BYTES: u64 = 6 << 10;

/// No warp has fewer than 32 lanes.
const MAX_GROUP_SHIFT: u32 = 5;

/// The kernel had none of its own, so these are the ones that guarding it has added.
fn find_team_variables(kernel: Function) -> Vec<Variable> {
    let mut variables = Vec::new();
    for variable in kernel
        .instructions()
        .into_iter()
        .flat_map(|it| it.operands())
        .flat_map(find_shared_variables)
    {
        if !variables.contains(&variable) {
            variables.push(variable);
        }
    }
    variables
}

fn get_padded_size(variable: Variable) -> u64 {
    variable
        .module()
        .get_size(variable.value_type())
        .next_multiple_of(variable.alignment().into())
}

fn count_groups(kernel: Kernel, size_shift: u32) -> u64 {
    let max_threads = u64::try_from(kernel.get_field(ConfigurationField::MaxThreads))
        .ok()
        .filter(|&it| it != 0);
    max_threads
        .unwrap_or(MAX_THREADS as u64)
        .div_ceil(1 << size_shift)
}

/// The base-2 logarithm of the smallest group that `kernel` can have.
pub fn get_min_size_shift(kernel: Kernel) -> u32 {
    // These serve one main thread for each block.
    const BLOCK_ENTRIES: [&str; 3] = [
        symbols::ALLOC_SHARED,
        symbols::REALLOCATE_TEAM_VARIABLE,
        symbols::TEAMS_REDUCE,
    ];
    let needs_block = kernel
        .function
        .calls()
        .iter()
        .any(|it| BLOCK_ENTRIES.contains(&&it.callee_name()[..]));
    let bytes: u64 = find_team_variables(kernel.function)
        .into_iter()
        .map(get_padded_size)
        .sum();
    let fits =
        |&shift: &u32| !needs_block && bytes * count_groups(kernel, shift) <= MAX_BLOCK_BYTES;
    (0..=MAX_GROUP_SHIFT).find(fits).unwrap_or(BLOCK_SIZE_SHIFT)
}

/// `builder` is at the kernel's entry, where the groups' size is already set.
pub fn replicate_variables(kernel: Kernel, builder: &Builder, min_shift: u32) -> Result<()> {
    if min_shift == BLOCK_SIZE_SHIFT {
        return Ok(());
    }
    let module = builder.module();
    let variables = find_team_variables(kernel.function);
    let group_index = build_runtime_call(builder, symbols::GET_GROUP_INDEX, &[])?.as_value();
    for variable in variables {
        let copy_type = module.bytes_type(get_padded_size(variable));
        let copies = module.add_shared_variable(
            &variable.name(),
            copy_type.array_of(count_groups(kernel, min_shift)),
            variable.alignment(),
        );
        let copy = builder.build_element_address(copy_type, copies.as_value(), &[group_index]);
        variable.expand_constant_users();
        for user in variable.user_instructions() {
            user.replace_operand(variable.as_value(), copy);
        }
    }
    Ok(())
}
