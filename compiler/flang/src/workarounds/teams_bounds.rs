//! In the host's code, flang 22 crashes if `teams` has one unconditional `distribute` loop beside other
//! statements. It expects the loop's bounds from before the region, where it evaluates them only for a
//! loop that is alone. A second OpenMP operation in `teams` removes that expectation.

use crate::mlir::{Builder, Operation};

pub fn mark_loops_with_own_bounds(module: Operation) {
    for nest in module.find_all("omp.loop_nest") {
        let constructs = nest
            .ancestors()
            .take_while(|it| it.name().starts_with("omp.") && !it.is("omp.loop_nest"));
        let constructs = Vec::from_iter(constructs);
        for levels in constructs.windows(3) {
            let [child, teams, construct] = *levels else {
                unreachable!()
            };
            let has_host_bounds = nest
                .operands()
                .into_iter()
                .any(|it| it.get_owner() == construct);
            if teams.is("omp.teams") && construct.is("omp.target") && !has_host_bounds {
                Builder::before(child).build("omp.flush", &[], &[]);
            }
        }
    }
}
