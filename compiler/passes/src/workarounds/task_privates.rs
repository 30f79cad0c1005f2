//! For AMD, clang 23 passes addresses in the stack's own address space to the function that finds a
//! task's private variables, which takes generic ones. This converts them.

use ompdevice_ir::{Builder, Call, Function, Module, STACK_SPACE};

pub fn generalize_arguments(module: Module) {
    let mut maps = module.defined_functions();
    maps.retain(|it| it.name().contains("omp_task_privates_map"));
    for map in maps {
        // The task's entry passes it to the outlined body, which calls it first of all.
        let entries = map.users().into_iter().filter_map(|it| it.as_call());
        for body in entries.filter_map(Call::callee) {
            let is_mismatched = |call: &Call| {
                let space = call
                    .arguments()
                    .get(1)
                    .and_then(|it| it.get_type().address_space());
                call.is_indirect() && space == Some(STACK_SPACE)
            };
            if let Some(call) = body.calls().into_iter().find(is_mismatched) {
                call_directly(call, map);
            }
        }
    }
}

fn call_directly(call: Call, map: Function) {
    let builder = Builder::before(*call);
    let arguments = call.arguments().into_iter();
    builder.build_call(
        map,
        &Vec::from_iter(arguments.map(|it| builder.build_generic_address(it))),
    );
    call.erase();
}
