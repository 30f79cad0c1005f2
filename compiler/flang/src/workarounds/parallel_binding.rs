//! flang 22 makes no parallel region for a `loop bind(parallel)` in a team's serial code, so one thread
//! runs it. Its iterations may run concurrently, and this gives it a region.
//!
//! As long as one thread runs the loop, a temporary that is private to the team is private to each
//! iteration too. So a loop is left as it is unless each iteration assigns only its own variables and
//! array elements, and passes no other variable of the team to a procedure.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};

pub fn add_parallel_regions(module: Operation) {
    for construct in module.find_all("omp.loop") {
        let outer = Vec::from_iter(
            construct
                .ancestors()
                .filter(|it| it.name().starts_with("omp."))
                .map(Operation::name),
        );
        let is_in_serial_code = matches!(
            outer[..],
            [
                "omp.loop_nest",
                "omp.loop" | "omp.distribute",
                "omp.teams",
                "omp.target",
                ..
            ]
        );
        if is_in_serial_code
            && construct.print_attribute("bind_kind").contains("parallel")
            && has_own_destinations(construct)
        {
            let region =
                Builder::before(construct).build_segmented("omp.parallel", &[&[][..]; 6], &[], 1);
            let builder = Builder::at_end(region.append_block(0, &[]));
            builder.move_operation(construct);
            builder.build("omp.terminator", &[], &[]);
        }
    }
}

fn has_own_destinations(construct: Operation) -> bool {
    let nest = construct.body().operations()[0];
    let variables = list_loop_variables(nest);
    let outer_variables = construct
        .ancestors()
        .find(|it| it.is("omp.loop_nest"))
        .map_or(Vec::new(), list_loop_variables);
    let is_own = |address| is_own_address(address, construct, &variables);
    nest.descendants()
        .into_iter()
        .all(|operation| match operation.name() {
            "hlfir.assign" | "fir.store" => is_own(operation.operands()[1]),
            "fir.call" => operation.operands().into_iter().all(|it| {
                fir::is_trivial_type(&it.get_type().to_string())
                    || is_own(it)
                    || outer_variables.contains(&it)
                    || is_shared_by_teams(it)
            }),
            "fir.dispatch" | "fir.copy" | "hlfir.region_assign" => false,
            name => !name.starts_with("omp.") || name == "omp.yield",
        })
}

/// The body begins by assigning each index to its variable.
fn list_loop_variables(nest: Operation) -> Vec<Value> {
    let stores = nest
        .find_all("hlfir.assign")
        .into_iter()
        .take(nest.body().arguments().len());
    stores.map(|it| it.operands()[1]).collect()
}

/// The outer loop's iterations run concurrently, so they cannot use such a variable as a temporary.
fn is_shared_by_teams(address: Value) -> bool {
    let owner = address.get_owner();
    match owner.name() {
        "omp.target" | "fir.address_of" | "fir.absent" => true,
        "hlfir.declare" | "hlfir.designate" | "fir.convert" | "fir.load" | "fir.box_addr"
        | "fir.embox" | "fir.rebox" => is_shared_by_teams(owner.operands()[0]),
        _ => false,
    }
}

fn is_own_address(address: Value, construct: Operation, variables: &[Value]) -> bool {
    let owner = address.get_owner();
    match owner.name() {
        _ if owner == construct => true,
        _ if !owner.is_inside(construct) => false,
        "fir.alloca" | "hlfir.associate" => true,
        "hlfir.designate"
            if variables.iter().all(|&variable| {
                owner.operands()[1..]
                    .iter()
                    .any(|&it| is_offset_of(it, variable))
            }) =>
        {
            true
        }
        "hlfir.declare" | "hlfir.designate" | "fir.convert" => {
            is_own_address(owner.operands()[0], construct, variables)
        }
        _ => false,
    }
}

/// Whether `subscript` is the value of `variable` plus a constant.
fn is_offset_of(subscript: Value, variable: Value) -> bool {
    subscript
        .get_definition()
        .is_some_and(|it| match (it.name(), &it.operands()[..]) {
            ("fir.load", &[address]) => address == variable,
            ("fir.convert" | "hlfir.no_reassoc", &[value]) => is_offset_of(value, variable),
            ("arith.addi" | "arith.subi", &[value, offset]) => {
                is_offset_of(value, variable) && fir::as_constant_integer(offset).is_some()
            }
            _ => false,
        })
}
