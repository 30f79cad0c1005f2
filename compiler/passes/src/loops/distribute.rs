//! Lets the link assign the iterations of clang's plain `distribute` loop round-robin. If teams
//! become lanes, a block of iterations for each would scatter a warp's accesses.

use ompdevice_abi::symbols::{self, IndexType, LoopEntry};
use ompdevice_abi::{attributes, schedule};
use ompdevice_ir::{Builder, Function, Module, Opcode};

use super::cyclic::LoopSteps;
use super::unit_chunks::find_increments;
use crate::clang_loops::{SCHEDULE_ARGUMENT, StaticInit, find_calls};
use crate::placeholders::Query;

pub fn allow_cyclic_distribution(module: Module) {
    for entry in module.functions() {
        if let Some((LoopEntry::DistributeStaticInit, index_type)) = LoopEntry::parse(&entry.name())
        {
            for call in entry.call_sites() {
                make_step_optional(StaticInit(call), index_type);
            }
        }
    }
}

/// Has each such loop of `kernel` step by its stride. The program must not be able to tell.
pub fn choose_cyclic_distribution(kernel: Function) {
    for call in kernel
        .calls()
        .into_iter()
        .filter(|it| it.has_attribute(attributes::OPTIONAL_CYCLIC))
    {
        call.set_operand(
            SCHEDULE_ARGUMENT,
            kernel.module().const_i32(schedule::DISTRIBUTE_CYCLIC),
        );
    }
    Query::CyclicDistribute.confirm_in(kernel);
}

fn make_step_optional(init: StaticInit, index_type: IndexType) -> Option<()> {
    let function = init.0.function();
    let forks = find_calls(function, |name| name == symbols::PARALLEL);
    if function.has_attribute("optnone")
        || forks.into_iter().any(|fork| init.passes_bounds_to(fork))
    {
        return None;
    }
    let steps = LoopSteps::recognize(init, index_type)?;
    let [increment] = steps.increments[..] else {
        return None;
    };
    if increment.operands()[1].as_integer() != Some(1) {
        return None;
    }
    if init.has_default_chunks() {
        remove_chunk_loop(init)?;
    } else if init.get_schedule()? != schedule::DISTRIBUTE {
        return None;
    }
    let (builder, integer) = (Builder::before(increment), increment.get_type());
    let stride = builder
        .build_load(integer, init.get_argument(StaticInit::STRIDE))
        .as_value();
    let is_cyclic = Query::CyclicDistribute.build(&builder, &[]);
    increment.set_operand(
        1,
        builder.build_select(is_cyclic, stride, integer.const_integer(1)),
    );
    steps.prevent_overflow();
    init.0.add_attribute(attributes::OPTIONAL_CYCLIC);
    init.0.add_attribute("nomerge");
    Some(())
}

/// With no `dist_schedule`, clang gives `distribute simd` short chunks. One for each team conforms too.
fn remove_chunk_loop(init: StaticInit) -> Option<()> {
    let [upper_update] = find_increments(init.get_argument(StaticInit::UPPER))[..] else {
        return None;
    };
    let latch = upper_update.block();
    let mut header = latch.successors()[0];
    // The header first clamps the upper bound, with branches that meet again.
    while !header.instructions().iter().any(|it| it.as_phi().is_some()) {
        header = *header.successors().first().filter(|&&it| it != latch)?;
    }
    let [_, exit] = header.successors()[..] else {
        return None;
    };
    if exit.first_instruction().opcode() == Opcode::LLVMPHI {
        return None;
    }
    latch.terminator().erase();
    Builder::at_end(latch).build_jump(exit);
    init.0.set_operand(
        SCHEDULE_ARGUMENT,
        latch.function().module().const_i32(schedule::DISTRIBUTE),
    );
    Some(())
}
