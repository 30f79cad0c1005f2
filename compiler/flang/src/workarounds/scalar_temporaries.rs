//! A scalar that is in no clause of a combined construct is shared by a team's threads. flang 22 gives
//! each thread a copy, as other compilers do, and real programs use such scalars as temporaries. The
//! passes would move them to shared memory, where they are slow, and where those programs have a race.
//!
//! This makes them private if no thread could tell, unless the program has that race.

use std::collections::HashMap;

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp;

pub fn privatize_temporaries(module: Operation) {
    let symbols = fir::list_symbols(module);
    for construct in module.find_all("omp.target") {
        let Some((region, nest)) = match_combined_loop(construct) else {
            continue;
        };
        let by_copy = openmp::list_target_maps(construct)
            .into_iter()
            .filter(|it| openmp::is_by_copy(it.0))
            .map(|it| it.1);
        let privates = openmp::list_target_privates(construct)
            .into_iter()
            .map(|it| it.1);
        for declaration in by_copy
            .chain(privates)
            .flat_map(Value::users)
            .filter(|it| it.is("hlfir.declare"))
        {
            let addresses = declaration.results();
            let users = Vec::from_iter(addresses.iter().flat_map(|it| it.users()));
            let is_store = |it: &Operation| {
                it.is_any(&["hlfir.assign", "fir.store"]) && addresses.contains(&it.operands()[1])
            };
            let is_plain_access = |it: &Operation| {
                it.is("fir.load") || (it.is_inside(nest) && (is_store(it) || it.is("fir.call")))
            };
            if !users.iter().any(is_store)
                || !users.iter().all(is_plain_access)
                || !fir::is_trivial_type(&fir::get_pointee_type(addresses[0]).to_string())
            {
                continue;
            }
            let first_access = nest.descendants().into_iter().find(|it| users.contains(it));
            let is_assigned_first =
                first_access.is_some_and(|it| is_store(&it) && it.block() == nest.body());
            if is_assigned_first || !may_synchronize(nest, &symbols) {
                let builder = Builder::at_start(if is_assigned_first {
                    nest.body()
                } else {
                    region.body()
                });
                let copy = match is_assigned_first {
                    true => builder.build_alloca(fir::get_pointee_type(addresses[0])),
                    false => builder.build_temporary(builder.build_load(addresses[0])),
                };
                for user in users.into_iter().filter(|it| it.is_inside(nest)) {
                    addresses
                        .iter()
                        .for_each(|&address| user.replace_operand(address, copy));
                }
            }
        }
    }
}

/// Returns the parallel region and its loop, if nothing in `construct` runs after that loop.
fn match_combined_loop(construct: Operation) -> Option<(Operation, Operation)> {
    let (mut scope, mut region) = (construct, None);
    while !scope.is("omp.loop_nest") {
        let [block] = scope.get_blocks(0)[..] else {
            return None;
        };
        let mut operations = block
            .operations()
            .into_iter()
            .rev()
            .skip_while(|it| it.is("omp.terminator"));
        scope = operations.next().filter(|it| {
            it.is_any(&[
                "omp.teams",
                "omp.parallel",
                "omp.distribute",
                "omp.wsloop",
                "omp.simd",
                "omp.loop_nest",
            ])
        })?;
        region = region.or(scope.is("omp.parallel").then_some(scope));
    }
    Some((region?, scope))
}

/// Only through synchronization may a thread read what another has assigned.
fn may_synchronize(nest: Operation, symbols: &HashMap<String, Operation>) -> bool {
    fir::may_reach(nest, symbols, |operation| match operation.name() {
        "omp.yield" | "omp.terminator" | "omp.simd" | "omp.loop_nest" => false,
        name if name.starts_with("omp.atomic") => ["seq_cst", "acq", "release"]
            .iter()
            .any(|it| operation.print_attribute("memory_order").contains(it)),
        name => name.starts_with("omp."),
    })
}
