//! Which shared variables each kernel uses, and what for.

use std::collections::{BTreeMap, HashSet};

use ompdevice_abi::notes::NoteKind;
use ompdevice_ir::{Function, Module, SHARED_SPACE, Variable};

use crate::notes::{add_kernel_note, list_kernels};

/// By the start of a variable's name, of which the first match counts. The runtime's variables are
/// named after their modules.
const PURPOSES: [(&str, &str); 16] = [
    ("team_variable", "variables that a team shares"),
    ("broadcast", "results of serial code"),
    ("histogram", "combined atomic updates"),
    ("task_arena", "tasks"),
    ("warp_partials", "reductions"),
    ("__openmp_nvptx_data_transfer", "reductions"),
    ("__ompdevice_stack_origin", "stack checks"),
    ("__ompdevice_rs_allocator", "data-sharing stack"),
    ("__ompdevice_rs_icv", "internal control variables"),
    ("__ompdevice_rs_mapping", "state of parallel regions"),
    ("__ompdevice_rs_parallelism_task", "tasks"),
    ("__ompdevice_rs_parallelism", "state of parallel regions"),
    ("__ompdevice_rs_reduction", "reductions"),
    ("__ompdevice_rs_synchronization", "barriers and locks"),
    ("__ompdevice_rs_workshare", "loop schedules"),
    ("__ompdevice_", "other runtime state"),
];

/// Runs on optimized code. A variable of the program's own is listed by its name.
pub fn note_shared_memory(module: Module) {
    for kernel in list_kernels(module) {
        let mut totals = BTreeMap::new();
        for variable in find_reachable_shared_variables(kernel, |_| true) {
            let name = variable.name();
            let purpose = PURPOSES.iter().find(|(prefix, _)| name.starts_with(prefix));
            let purpose = purpose.map_or(name, |&(_, purpose)| purpose.to_owned());
            *totals.entry(purpose).or_insert(0) += module.get_size(variable.value_type());
        }
        for (purpose, bytes) in totals.into_iter().filter(|it| it.1 > 0) {
            add_kernel_note(
                kernel,
                NoteKind::SharedMemory,
                &format!("{bytes} {purpose}"),
            );
        }
    }
}

/// Searches `kernel` and the functions that it reaches, as far as `is_searched` accepts them.
pub fn find_reachable_shared_variables(
    kernel: Function,
    is_searched: impl Fn(Function) -> bool,
) -> Vec<Variable> {
    let (mut pending, mut seen) = (vec![kernel.as_value()], HashSet::new());
    let mut variables = Vec::new();
    while let Some(constant) = pending.pop() {
        if !seen.insert(constant) {
            continue;
        }
        if let Some(function) = constant.as_function() {
            if is_searched(function) {
                let instructions = function.instructions().into_iter();
                pending.extend(
                    instructions
                        .flat_map(|it| it.operands())
                        .filter(|it| it.is_constant()),
                );
            }
        } else if let Some(variable) = constant.as_variable() {
            variables.extend((variable.address_space() == SHARED_SPACE).then_some(variable));
        } else {
            pending.extend(constant.operands());
        }
    }
    variables
}
