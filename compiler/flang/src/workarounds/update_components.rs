//! For a component in `target update`, such as `grid%tiles(t)%u`, flang 22 also lists the objects on the
//! way to it. It then rejects those that have no direction, and copies the whole of the others.
//!
//! This lists only the components that the directive names.

use crate::mlir::{Operation, Value};
use crate::openmp::{self, data_directive, map};

pub fn remove_enclosing_maps(module: Operation) {
    for update in module.find_all("omp.target_update") {
        let mut items = Vec::new();
        for item in update.get_segment(data_directive::MAP) {
            detach_members(item, &mut items);
        }
        let (named, enclosing): (Vec<_>, _) = items.into_iter().partition(|&it| is_named(it));
        update.set_segment(data_directive::MAP, &named);
        enclosing.into_iter().for_each(|it| it.get_owner().erase());
    }
}

/// Adds the map and its members to `items`, each once.
fn detach_members(value: Value, items: &mut Vec<Value>) {
    if items.contains(&value) {
        return;
    }
    items.push(value);
    let item = value.get_owner();
    let members = item.get_segment(map::MEMBERS);
    item.set_segment(map::MEMBERS, &[]);
    item.remove_attribute(map::PATHS);
    members.into_iter().for_each(|it| detach_members(it, items));
}

fn is_named(value: Value) -> bool {
    let item = value.get_owner();
    (openmp::has_map_flag(item, "to") || openmp::has_map_flag(item, "from"))
        && item.print_attribute("partial_map") != "true"
}
