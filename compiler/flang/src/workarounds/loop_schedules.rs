//! flang 22 drops `schedule` and `dist_schedule` from device code, where the iterations then go to the
//! threads and teams one by one. This marks the loop's body with the chunk sizes, and the workaround
//! of the same name in `compiler/passes` passes them to the runtime.
//!
//! Chunks keep a warp's accesses from coalescing. So a target region that cannot tell which thread
//! runs an iteration is left as it is.

use std::collections::HashMap;

use ompdevice_abi::{schedule, symbols};

use crate::fir;
use crate::mlir::{Builder, Operation};
use crate::openmp;

/// The operand segments of `omp.wsloop` and `omp.distribute`.
const THREAD_CHUNK: usize = 6;
const TEAM_CHUNK: usize = 2;

pub fn mark_chunk_sizes(module: Operation) {
    let symbols = fir::list_symbols(module);
    let mut marks = Vec::new();
    for nest in module.find_all("omp.loop_nest") {
        let wrappers = nest
            .ancestors()
            .take_while(|it| it.is_any(&["omp.simd", "omp.wsloop", "omp.distribute"]));
        let wrappers = Vec::from_iter(wrappers);
        let find_wrapper = |name| wrappers.iter().copied().find(|it| it.is(name));
        let clauses = [
            find_wrapper("omp.distribute").map(|it| {
                (
                    it.get_segment(TEAM_CHUNK).pop(),
                    it.has_attribute("dist_schedule_static"),
                )
            }),
            find_wrapper("omp.wsloop").map(|it| {
                (
                    it.get_segment(THREAD_CHUNK).pop(),
                    it.print_attribute("schedule_kind").contains("static"),
                )
            }),
        ];
        let clauses = clauses.map(Option::unwrap_or_default);
        let construct = nest.ancestors().find(|it| it.is("omp.target"));
        if clauses == [(None, false); 2]
            || construct.is_some_and(|it| !can_observe_schedule(it, &symbols))
        {
            continue;
        }
        let outside = Builder::before(*wrappers.last().expect("a wrapper has the clause"));
        let chunks = clauses.map(|(chunk, is_static)| match chunk {
            Some(chunk) => outside.build_convert(chunk, "i64"),
            None => outside.build_integer(
                if is_static {
                    schedule::ONE_CHUNK_EACH
                } else {
                    0
                },
                "i64",
            ),
        });
        marks.push((nest, chunks));
    }
    for (nest, chunks) in marks {
        Builder::at_start(nest.body()).build_call(module, symbols::CHUNK_SIZES, &chunks, &[]);
    }
}

/// A thread can tell by asking for its number, or by state that it carries between iterations.
fn can_observe_schedule(construct: Operation, symbols: &HashMap<String, Operation>) -> bool {
    let has_firstprivate = |operation: &Operation| {
        let mut names = operation
            .get_array_attribute(openmp::PRIVATE_RECIPES)
            .into_iter();
        names.any(|it| openmp::is_firstprivate(openmp::find_recipe(symbols, it)))
    };
    let operations = construct.descendants();
    operations
        .iter()
        .any(|it| it.name().starts_with("omp.") && has_firstprivate(it))
        || operations.iter().any(|&it| has_statements_beside_loop(it))
        || fir::may_reach(construct, symbols, |_| false)
}

/// Such statements could initialize or read a thread's or a team's own variables.
fn has_statements_beside_loop(construct: Operation) -> bool {
    if !construct.is_any(&["omp.teams", "omp.parallel"]) {
        return false;
    }
    let operations = construct
        .get_blocks(0)
        .into_iter()
        .flat_map(|it| it.operations());
    let is_statement = |it: &Operation| {
        (it.name().starts_with("omp.") && !it.is("omp.terminator"))
            || it.is_any(&[
                "hlfir.assign",
                "fir.call",
                "fir.if",
                "fir.do_loop",
                "cf.cond_br",
            ])
    };
    operations.filter(is_statement).count() > 1
}
