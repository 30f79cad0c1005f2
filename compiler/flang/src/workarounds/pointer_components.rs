//! The mapper that flang 22 generates for a derived type also maps the targets of pointer components,
//! which OpenMP forbids. The extra reference keeps `map(from: x%p)` from copying anything back, and a
//! pointer that is undefined crashes the program.
//!
//! This maps only the pointer's descriptor, as plain memory.

use crate::fir;
use crate::mlir::{Operation, Value};
use crate::openmp::{self, map};

pub fn unmap_targets(module: Operation) {
    for list in module.find_all("omp.declare_mapper.info") {
        let mut entries = list.operands();
        let parent = entries[0].get_owner();
        let (mut members, mut paths) = (Vec::new(), Vec::new());
        let mut removed = Vec::new();
        let pairs = parent.get_segment(map::MEMBERS).into_iter();
        for (member, path) in pairs.zip(parent.get_array_attribute(map::PATHS)) {
            let item = member.get_owner();
            // The items of a mapper that the program declares are not implicit.
            if openmp::has_map_flag(item, "implicit") && is_pointer(item.operands()[0]) {
                if !item.get_segment(map::BASE_ADDRESS).is_empty() {
                    removed.push(member);
                    continue;
                }
                // With `always`, it would overwrite a pointer that the program has attached.
                openmp::set_map_kind(item, "to|from|implicit", "ByRef");
            }
            members.push(member);
            paths.push(path);
        }
        if removed.is_empty() {
            continue;
        }
        parent.set_segment(map::MEMBERS, &members);
        parent.set_array_attribute(map::PATHS, &paths);
        entries.retain(|it| !removed.contains(it));
        list.set_operands(&entries);
        removed.into_iter().for_each(|it| it.get_owner().erase());
    }
}

fn is_pointer(component: Value) -> bool {
    fir::get_described_type(&component.get_type().to_string())
        .is_some_and(|it| it.starts_with("!fir.ptr"))
}
