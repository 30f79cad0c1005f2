//! flang 22 rejects `local_init` when it maps `do concurrent` to OpenMP. This makes the copy at the
//! start of each iteration.

use crate::fir;
use crate::mlir::{Builder, Operation};
use crate::openmp;

/// The operand segments of `fir.do_concurrent.loop`, which has an argument for each bound and local.
const LOWER_BOUNDS: usize = 0;
const LOCALS: usize = 3;
const RECIPES: &str = "local_syms";

pub fn copy_in_each_iteration(module: Operation) {
    let option = std::env::args_os().rfind(|it| {
        it.as_encoded_bytes()
            .starts_with(b"-fdo-concurrent-to-openmp=")
    });
    if option.is_none_or(|it| it.as_encoded_bytes().ends_with(b"none")) {
        return;
    }
    let symbols = fir::list_symbols(module);
    for nest in module.find_all("fir.do_concurrent.loop") {
        let (mut variables, mut names) =
            (nest.get_segment(LOCALS), nest.get_array_attribute(RECIPES));
        let arguments = nest
            .body()
            .arguments()
            .split_off(nest.get_segment(LOWER_BOUNDS).len());
        for index in (0..variables.len()).rev() {
            let recipe = openmp::find_recipe(&symbols, names[index]);
            if recipe
                .print_attribute("locality_specifier_type")
                .contains("local_init")
            {
                // flang expects the body to begin by assigning the loop's variables.
                let first_user = nest
                    .body()
                    .operations()
                    .into_iter()
                    .find(|it| it.operands().contains(&arguments[index]));
                let start = first_user.map_or(Builder::at_start(nest.body()), Builder::before);
                let copy = openmp::build_private_copy(
                    start,
                    Builder::at_end(nest.body()),
                    recipe,
                    variables.remove(index),
                );
                arguments[index].replace_uses_with(copy);
                nest.body().erase_argument(arguments[index]);
                names.remove(index);
                nest.set_segment(LOCALS, &variables);
                nest.set_array_attribute(RECIPES, &names);
            }
        }
    }
}
