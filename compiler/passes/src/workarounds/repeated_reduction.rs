//! If only one `distribute` of `teams` uses the reduction's variables, flang 22 reduces across the teams
//! at the end of every `distribute`, even of one in a serial loop. A launch has one set of records, so
//! those reductions would race. This has each team add its own total to the original variables, in a
//! critical section.

use std::collections::{HashMap, HashSet};

use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, GLOBAL_SPACE, Instruction, Module, Value};

use crate::Pass;
use crate::natural_loop::Loop;

const LOCK_NAME: &str = "repeated_reduction_lock";

pub fn serialize_repeated_reductions(module: Module) {
    let calls = module.find_calls(symbols::TEAMS_REDUCE);
    let mut call_counts = HashMap::new();
    for &call in &calls {
        *call_counts.entry(get_kernel_name(call)).or_insert(0) += 1;
    }
    for call in calls {
        if call_counts[&get_kernel_name(call)] > 1 || may_repeat(*call, &mut HashSet::new()) {
            serialize(module, call);
        }
    }
}

/// The name of an outlined function is its kernel's, followed by a period.
fn get_kernel_name(call: Call) -> String {
    let name = call.function().name();
    name.split('.').next().unwrap_or_default().to_owned()
}

/// Whether `instruction` is in a loop, or in a function that is called or forked from one.
fn may_repeat(instruction: Instruction, visited: &mut HashSet<Instruction>) -> bool {
    let function = instruction.function();
    visited.insert(instruction)
        && (Loop::find_outermost(function)
            .iter()
            .any(|it| it.contains(instruction.block()))
            || function
                .user_instructions()
                .into_iter()
                .any(|it| may_repeat(it, visited)))
}

fn serialize(module: Module, call: Call) -> Option<()> {
    let [location, _, _, bytes, list, shuffle, inter_warp, ..] = call.arguments()[..] else {
        return None;
    };
    let test = *call.user_instructions().first()?;
    let combiner = test.user_instructions().first()?.block().successors()[0];
    let after = test.block().successors()[1];
    let builder = Builder::before(*call);
    let result_type = call.get_type();
    let reduction = builder.build_call_by_name(
        result_type,
        symbols::PARALLEL_REDUCE,
        &[location, bytes, list, shuffle, inter_warp],
    );
    reduction.add_attribute("convergent");
    Pass::Workarounds.emit_remark(
        *call,
        "each team adds its total by itself, because the launch has several such reductions",
    );

    // Two reductions of a launch may add to the same variable, so all have one lock.
    let lock = module.find_variable(LOCK_NAME).unwrap_or_else(|| {
        let zeros = module.integer_type(32).array_of(8).const_zero();
        let lock = module.add_variable(LOCK_NAME, zeros, GLOBAL_SPACE);
        lock.make_internal();
        lock.set_alignment(8);
        lock
    });
    let builder = Builder::before(combiner.first_instruction());
    let context = builder
        .build_call_by_name(result_type, "__kmpc_global_thread_num", &[location])
        .as_value();
    let arguments: [Value; 3] = [location, context, lock.get_generic_address()];
    builder.build_call_by_name(module.void_type(), symbols::CRITICAL[0], &arguments);
    let end = after
        .predecessors()
        .into_iter()
        .find(|&it| it != test.block())
        .expect("the combiner rejoins");
    Builder::before(end.terminator()).build_call_by_name(
        module.void_type(),
        symbols::END_CRITICAL,
        &arguments,
    );
    call.replace_with(reduction.as_value());
    Some(())
}
