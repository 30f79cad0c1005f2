//! `target exit data map(from: a)` also copies the descriptor of `a` back in flang 22. That undoes an
//! exchange of arrays, by pointer assignment or `move_alloc`, that the host has made since the last kernel.
//!
//! A kernel may not change a mapped descriptor, so this only releases it.

use crate::fir;
use crate::mlir::Operation;
use crate::openmp::{self, data_directive, map};

pub fn keep_host_descriptors(module: Operation) {
    for directive in module.find_all("omp.target_exit_data") {
        for item in directive.get_segment(data_directive::MAP) {
            let item = item.get_owner();
            let is_descriptor = fir::get_described_type(&item.print_attribute(map::TYPE)).is_some()
                && item.get_segment(map::BASE_ADDRESS).is_empty();
            if is_descriptor && openmp::has_map_flag(item, "from") {
                let flags = openmp::list_map_flags(item)
                    .join("|")
                    .replace("from", "storage");
                openmp::set_map_kind(item, &flags, "ByRef");
            }
        }
    }
}
