//! Gives a `simd` loop a second version, which the threads of a team run together. The link chooses
//! that version wherever the loop is in a team's serial code, or can be put there.
//!
//! `simd` does not say that iterations are independent: a dependence that is lexically forward must
//! be preserved. So the threads run the body in lock step, with a barrier between any two accesses
//! that may conflict. The optimizer could reorder such accesses, so this must run before it.

mod accesses;
mod flang_privates;
mod lock_step;
mod recurrence;
mod strides;
mod threaded;

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::symbols;
use ompdevice_ir::{Block, Call, Function, Module, Value};

use self::threaded::SimdLoop;
use crate::Pass;
use crate::clang_loops::find_stores_within;
use crate::natural_loop::Loop;

/// The most unoptimized instructions to inline into one loop.
const MAX_INLINED_INSTRUCTIONS: usize = 4000;

/// None of these moves an access past a store.
const SIMPLIFICATION: &str =
    "sroa<modify-cfg>,early-cse,simplifycfg,sroa<modify-cfg>,early-cse,simplifycfg,adce";

pub fn add_threaded_versions(module: Module, is_fortran: bool) -> Result<()> {
    let has_simd_loop = |function: &Function| {
        !function.has_attribute("optnone") && function.blocks().into_iter().any(is_simd_latch)
    };
    let mut functions = module.defined_functions();
    functions.retain(has_simd_loop);
    functions.retain(|&function| {
        let mut loops = find_simd_loops(function);
        loops.retain(|it| !is_workshared(it));
        if is_fortran {
            loops.iter().for_each(flang_privates::mark_copy_out);
        }
        loops.iter().for_each(|it| inline_calls(it.header()));
        !loops.is_empty()
    });
    for function in functions {
        if is_fortran {
            flang_privates::move_into_loop_body(function)?;
        }
        function.run_passes(SIMPLIFICATION)?;
        let mut visited = HashSet::new();
        while let Some(natural) = find_simd_loops(function)
            .into_iter()
            .find(|it| visited.insert(it.header()))
        {
            let location = natural.header().terminator();
            match SimdLoop::analyze(natural, is_fortran) {
                Ok(simd) => visited.extend(simd.add_threaded_version()?),
                Err(reason) => Pass::MapLoopIterations.emit_note(
                    NoteKind::SerialCode,
                    location,
                    &format!("one thread runs this `simd` loop, because {reason}"),
                ),
            }
        }
    }
    Ok(())
}

/// The front ends omit this hint under `safelen`.
fn is_simd_latch(block: Block) -> bool {
    block
        .terminator()
        .has_loop_hint("llvm.loop.parallel_accesses")
}

fn find_simd_loops(function: Function) -> Vec<Loop> {
    let mut loops = Loop::find_all(function);
    loops.retain(|it| {
        it.find_entry_and_latch()
            .is_some_and(|(_, latch)| is_simd_latch(latch))
    });
    loops
}

/// Whether clang's index starts from a variable that the runtime sets, as in `for simd`.
fn is_workshared(natural: &Loop) -> bool {
    let is_set_by_call = |variable: Value| {
        variable
            .users()
            .into_iter()
            .filter_map(Value::as_call)
            .any(|call| !call.is_intrinsic())
    };
    natural
        .header()
        .first_instruction()
        .as_load()
        .is_some_and(|index| {
            let mut copies = find_stores_within(index.address())
                .into_iter()
                .filter_map(|it| it.stored_value().as_load());
            copies.any(|start| is_set_by_call(start.address()))
        })
}

/// The body of an `ordered simd` region is `noinline`, so its loop stays serial.
fn inline_calls(header: Block) {
    let mut budget = MAX_INLINED_INSTRUCTIONS;
    let mut try_inline = |call: Call| {
        let callee = call.get_matching_callee()?;
        let is_inlinable = !callee.is_declaration()
            && !callee.is_interposable()
            && !callee.has_attribute("noinline")
            && !symbols::is_math_function(&callee.name());
        budget = budget.checked_sub(is_inlinable.then(|| callee.instructions().len())?)?;
        call.inline_callee().then_some(())
    };
    while let Some(natural) = Loop::find_all(header.function())
        .into_iter()
        .find(|it| it.header() == header)
    {
        let calls = Vec::from_iter(
            natural
                .instructions()
                .into_iter()
                .filter_map(|it| it.as_call()),
        );
        if calls.into_iter().filter_map(&mut try_inline).count() == 0 {
            return;
        }
    }
}
