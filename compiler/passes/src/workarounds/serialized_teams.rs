//! On the host, flang 22's `distribute parallel do` fails an assertion in libomp if its `if` clause is
//! false: libomp cannot distribute a loop from a serialized region. This forks a team of one thread.

use ompdevice_ir::{Builder, Call, Module, Predicate};

/// Arguments of `__kmpc_fork_call_if`.
const LOCATION: usize = 0;
const REGION: usize = 2;
const CONDITION: usize = 3;

pub fn fork_single_threads(module: Module) {
    for fork in module.find_calls("__kmpc_fork_call_if") {
        let arguments = fork.arguments();
        let is_distributed = |call: &Call| {
            call.callee_name()
                .starts_with("__kmpc_dist_for_static_init")
        };
        if !arguments[REGION]
            .as_function()
            .is_some_and(|it| it.calls().iter().any(is_distributed))
        {
            continue;
        }
        let (builder, location, condition) = (
            Builder::before(*fork),
            arguments[LOCATION],
            arguments[CONDITION],
        );
        let thread = builder.build_call_by_name(
            module.integer_type(32),
            "__kmpc_global_thread_num",
            &[location],
        );
        // A count of zero keeps that of the `num_threads` clause.
        let is_serial = builder.build_compare(
            Predicate::LLVMIntEQ,
            condition,
            condition.get_type().const_zero(),
        );
        let count = builder.build_integer_cast(is_serial, module.integer_type(32));
        builder.build_call_by_name(
            module.void_type(),
            "__kmpc_push_num_threads",
            &[location, thread.as_value(), count],
        );
        fork.set_operand(CONDITION, condition.get_type().const_integer(1));
    }
}
