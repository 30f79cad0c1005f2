//! With the staging option for `firstprivate`, flang 22 can also make a host-associated scalar
//! implicitly `firstprivate` on a `target` that maps it. The region's assignments to it are then lost.
//!
//! A program may not name a variable in both clauses, so this has the region use the mapped one.

use crate::mlir::Operation;
use crate::openmp;

pub fn use_mapped_variables(module: Operation) {
    for construct in module.find_all("omp.target") {
        let mut maps = openmp::list_target_maps(construct);
        maps.retain(|&(item, _)| !openmp::has_map_flag(item, "implicit"));
        for (variable, copy) in openmp::list_target_privates(construct) {
            let declaration = variable.get_definition_if("hlfir.declare");
            let original = maps.iter().find(|(item, argument)| {
                declaration == Some(item.operands()[0].get_owner())
                    && argument.get_type() == copy.get_type()
            });
            if let Some(&(_, argument)) = original {
                copy.replace_uses_with(argument);
            }
        }
    }
}
