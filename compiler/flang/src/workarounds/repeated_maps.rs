//! A variable may be in several `map` clauses of a construct. flang 22 passes them on one by one, and
//! libomptarget copies the variable to the device only if the first of them says so.

use crate::fir;
use crate::mlir::{Operation, Value};
use crate::openmp::{self, data_directive, target, target_data};

pub fn merge_map_types(module: Operation) {
    for (name, segment) in [
        ("omp.target", target::MAP),
        ("omp.target_data", target_data::MAP),
        ("omp.target_enter_data", data_directive::MAP),
    ] {
        for construct in module.find_all(name) {
            let items = Vec::from_iter(
                construct
                    .get_segment(segment)
                    .into_iter()
                    .map(Value::get_owner),
            );
            let keys = Vec::from_iter(items.iter().map(|it| {
                (
                    fir::get_variable(it.operands()[0]),
                    it.get_name_attribute("name"),
                )
            }));
            for (&item, key) in items.iter().zip(&keys) {
                let first = items[keys
                    .iter()
                    .position(|it| it == key)
                    .expect("it is in the list")];
                if first != item
                    && openmp::has_map_flag(item, "to")
                    && !openmp::has_map_flag(first, "to")
                    && !openmp::is_by_copy(first)
                {
                    let flags = openmp::list_map_flags(first)
                        .into_iter()
                        .filter(|it| it != "storage");
                    openmp::set_map_kind(
                        first,
                        &Vec::from_iter(flags.chain(["to".into()])).join("|"),
                        "ByRef",
                    );
                }
            }
        }
    }
}
