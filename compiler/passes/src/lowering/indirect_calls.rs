//! Turns a call through a pointer into a choice among direct calls, if its possible targets use the
//! runtime. Their regions can then be inlined, and they can be specialized.

use anyhow::Result;
use ompdevice_abi::attributes;
use ompdevice_ir::{Builder, Call, Function, Module, Predicate};

use super::kernel_info::{KernelInfoAnalysis, Scope};
use crate::Pass;

/// Each call gets a comparison and a call for each target.
const MAX_TARGETS: usize = 8;

pub fn promote_calls(module: Module, scope: Scope) -> Result<()> {
    let functions = module
        .defined_functions()
        .into_iter()
        .filter(|it| !it.has_attribute(attributes::RUNTIME));
    let calls = Vec::from_iter(
        functions
            .flat_map(Function::calls)
            .filter(|it| it.is_indirect()),
    );
    if calls.is_empty() {
        return Ok(());
    }
    let analysis = KernelInfoAnalysis::new(module, scope);
    let Some(all_targets) = analysis.get_indirect_targets() else {
        return Ok(());
    };
    for call in calls {
        // A call with another signature than its target's is undefined behavior.
        let targets = Vec::from_iter(
            all_targets
                .iter()
                .copied()
                .filter(|&it| call.has_signature_of(it)),
        );
        if targets.len() <= MAX_TARGETS && targets.iter().any(|&it| analysis.uses_context(it)) {
            promote(call, &targets);
        }
    }
    Ok(())
}

/// Any other pointer is invalid, and traps. For a call through it, the back ends would reserve the
/// registers and the shared memory of every unspecialized target.
fn promote(call: Call, targets: &[Function]) {
    Pass::LowerParallelRegions.emit_remark(
        *call,
        &format!(
            "replaced a call through a pointer with {} direct calls",
            targets.len()
        ),
    );
    let (function, first) = (call.function(), call.block());
    let after = call
        .next()
        .expect("a call is no terminator")
        .split_block_before();
    let fallback = call.split_block_before();
    let result = (!call.users().is_empty()).then(|| {
        let phi = Builder::before(after.first_instruction()).build_phi(call.get_type(), &[]);
        call.replace_uses_with(phi.as_value());
        phi
    });
    first.terminator().erase();
    let builder = Builder::before(*call);
    builder.move_to_end(first);
    for &target in targets {
        let (then, otherwise) = (function.append_block(), function.append_block());
        builder.build_branch(
            builder.build_compare(Predicate::LLVMIntEQ, call.called_value(), target.as_value()),
            then,
            otherwise,
        );
        builder.move_to_end(then);
        let direct = builder
            .build_copy(*call)
            .as_call()
            .expect("it is a copy of a call");
        direct.set_callee(target);
        builder.build_jump(after);
        result.inspect(|phi| phi.add_incoming(direct.as_value(), then));
        builder.move_to_end(otherwise);
    }
    builder.build_jump(fallback);
    fallback.terminator().erase();
    call.erase();
    builder.move_to_end(fallback);
    builder.build_call_by_name(function.module().void_type(), "llvm.trap", &[]);
    builder.build_unreachable();
}
