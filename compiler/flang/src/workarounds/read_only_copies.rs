//! On a combined construct, flang 22 copies a `firstprivate` variable again for each thread, and an
//! array to the heap. If the region never assigns the variable, the threads share the construct's copy.

use crate::fir;
use crate::mlir::{Operation, Value};
use crate::openmp;

/// Each construct with the operand segment of its private variables, whose arguments come first.
const PRIVATE_SEGMENTS: [(&str, usize); 5] = [
    ("omp.teams", openmp::teams::PRIVATE),
    ("omp.parallel", 4),
    ("omp.distribute", 3),
    ("omp.wsloop", 4),
    ("omp.loop", 0),
];
const READERS: [&str; 10] = [
    "fir.box_dims",
    "fir.box_elesize",
    "fir.is_present",
    "hlfir.sum",
    "hlfir.product",
    "hlfir.minval",
    "hlfir.maxval",
    "hlfir.dot_product",
    "hlfir.matmul",
    "hlfir.cmpchar",
];

pub fn share_unassigned_variables(module: Operation) {
    let symbols = fir::list_symbols(module);
    for construct in module.find_all("omp.target") {
        for (_, argument) in openmp::list_target_privates(construct) {
            let mut copies = Vec::new();
            if !is_only_read(argument, &mut copies) {
                continue;
            }
            for (inner, segment, copy) in copies {
                let index = inner
                    .body()
                    .arguments()
                    .iter()
                    .position(|&it| it == copy)
                    .expect("it is an argument");
                let (mut variables, mut names) = (
                    inner.get_segment(segment),
                    inner.get_array_attribute(openmp::PRIVATE_RECIPES),
                );
                if openmp::is_firstprivate(openmp::find_recipe(&symbols, names.remove(index))) {
                    copy.replace_uses_with(variables.remove(index));
                    inner.body().erase_argument(copy);
                    inner.set_segment(segment, &variables);
                    inner.set_array_attribute(openmp::PRIVATE_RECIPES, &names);
                }
            }
        }
    }
}

/// Adds to `copies` each construct that privatizes the variable, with its segment and its argument.
fn is_only_read(variable: Value, copies: &mut Vec<(Operation, usize, Value)>) -> bool {
    variable.users().into_iter().all(|user| match user.name() {
        "fir.load" if fir::is_trivial_type(&user.result().get_type().to_string()) => true,
        "fir.load" | "hlfir.declare" | "hlfir.designate" | "fir.box_addr" | "fir.rebox" => user
            .results()
            .into_iter()
            .all(|it| is_only_read(it, copies)),
        "hlfir.assign" => user.operands()[1] != variable,
        name => match PRIVATE_SEGMENTS.iter().find(|it| it.0 == name) {
            Some(&(_, segment)) => user
                .get_segment(segment)
                .iter()
                .position(|&it| it == variable)
                .is_some_and(|index| {
                    let copy = user.body().arguments()[index];
                    copies.push((user, segment, copy));
                    is_only_read(copy, copies)
                }),
            None => user.is_any(&READERS),
        },
    })
}
