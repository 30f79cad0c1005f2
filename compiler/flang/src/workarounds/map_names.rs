//! At run time, a map's name and position come from its location. flang 22 names only the first part
//! of an explicit map, and gives the position of the declaration, which may be in a `.mod` file. A
//! directive's own location never has its file. So the profiler could not say what is copied where.

use crate::mlir::Operation;

pub fn name_locations(module: Operation) {
    for name in [
        "omp.target",
        "omp.target_data",
        "omp.target_enter_data",
        "omp.target_exit_data",
        "omp.target_update",
    ] {
        for directive in module.find_all(name) {
            name_maps(directive, directive, "");
        }
    }
}

/// A member that has no name, such as a descriptor's data, gets that of its parent.
fn name_maps(user: Operation, directive: Operation, parent_name: &str) {
    let operands = user.operands().into_iter().map(|it| it.get_owner());
    for map in operands.filter(|it| it.is("omp.map.info")) {
        let own_name = map.get_name_attribute("name");
        let name = if own_name.is_empty() {
            parent_name
        } else {
            &own_name
        };
        if !name.is_empty() {
            map.set_named_location(name, directive);
        }
        name_maps(map, directive, name);
    }
}
