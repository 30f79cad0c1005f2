//! When flang 22 offloads `do concurrent`, it passes every scalar by value. So the result of a reduction
//! or an assignment never reaches the host, and all iterations share each scalar temporary.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp;

pub fn fix_assigned_scalars(module: Operation) {
    for construct in module.find_all("omp.target") {
        for (item, argument) in openmp::list_target_maps(construct) {
            // The map of a directive has the name from the source, and not the mangled one.
            if !openmp::is_by_copy(item) || !item.get_name_attribute("name").starts_with("_Q") {
                continue;
            }
            let declarations = argument
                .users()
                .into_iter()
                .filter(|it| it.is("hlfir.declare"));
            let addresses = Vec::from_iter(declarations.flat_map(Operation::results));
            let users = Vec::from_iter(addresses.iter().flat_map(|it| it.users()));
            let is_reduced = users.iter().any(|it| it.is("omp.teams"));
            if is_reduced || privatize(construct, item, &addresses) {
                openmp::set_map_kind(item, "to|from|implicit", "ByRef");
            }
        }
    }
}

/// Gives each iteration a copy of a scalar that the loop may assign. If only one iteration assigns it,
/// it keeps that value after the loop. Returns whether such assignments also go to the original.
fn privatize(construct: Operation, item: Operation, addresses: &[Value]) -> bool {
    let Some(&nest) = construct.find_all("omp.loop_nest").first() else {
        return false;
    };
    let users = addresses.iter().flat_map(|it| it.users());
    let users = Vec::from_iter(users.filter(|it| it.is_inside(nest)));
    if users.iter().all(|it| it.is("fir.load"))
        || !fir::is_trivial_type(&item.print_attribute(openmp::map::TYPE))
    {
        return false;
    }
    let stores = users.iter().filter(|it| {
        it.is_any(&["hlfir.assign", "fir.store"]) && addresses.contains(&it.operands()[1])
    });
    let stores = Vec::from_iter(stores.copied());
    let is_conditional = |store: &Operation| store.block() != nest.body();
    let is_kept = !stores.is_empty()
        && stores.iter().all(is_conditional)
        && may_be_read_on_host(item.operands()[0]);

    let builder = Builder::at_start(nest.body());
    let copy = builder.build_alloca(fir::get_pointee_type(addresses[0]));
    for user in users {
        addresses
            .iter()
            .for_each(|&address| user.replace_operand(address, copy));
    }
    // An iteration may read the value from before the loop only if no other assigns it.
    let initial = builder.build_alloca(fir::get_pointee_type(copy));
    match is_kept {
        true => {
            let read = builder.build("omp.atomic.read", &[addresses[0], initial], &[]);
            read.set_attribute("element_type", fir::get_pointee_type(copy).to_attribute());
        }
        false => builder.build_store(builder.build_load(addresses[0]), initial),
    }
    builder.build_store(builder.build_load(initial), copy);
    for store in stores.into_iter().filter(|_| is_kept) {
        let builder = Builder::after(store);
        builder.build(
            "omp.atomic.write",
            &[addresses[0], builder.build_load(copy)],
            &[],
        );
    }
    is_kept
}

fn may_be_read_on_host(address: Value) -> bool {
    let Some(declaration) = address.get_definition_if("hlfir.declare") else {
        return true;
    };
    let is_local = declaration.operands()[0]
        .get_definition_if("fir.alloca")
        .is_some();
    let mut users = declaration.results().into_iter().flat_map(Value::users);
    !is_local || users.any(|it| !it.is("omp.map.info") || !openmp::is_by_copy(it))
}
