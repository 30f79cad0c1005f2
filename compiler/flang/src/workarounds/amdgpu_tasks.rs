//! For AMD's GPUs, flang 22 crashes when it outlines a task. The device runtime would run the task at
//! once, and so meet its dependences. This runs it at once without the runtime.

use crate::fir;
use crate::mlir::{Builder, Operation};
use crate::openmp;
use crate::openmp::task::{DETACH, FINAL, IN_REDUCTION, PRIVATE};

pub fn inline_tasks(module: Operation) {
    let symbols = fir::list_symbols(module);
    for task in module.find_all("omp.task") {
        let segments = task.segments();
        let needs_runtime = [FINAL, IN_REDUCTION, DETACH]
            .iter()
            .any(|&it| !segments[it].is_empty());
        if needs_runtime || !task.find_all("omp.target").is_empty() {
            continue;
        }
        let privates = segments[PRIVATE].iter().zip(task.body().arguments());
        for ((&variable, argument), name) in
            privates.zip(task.get_array_attribute(openmp::PRIVATE_RECIPES))
        {
            let copy = openmp::build_private_copy(
                Builder::before(task),
                Builder::after(task),
                openmp::find_recipe(&symbols, name),
                variable,
            );
            let is_reference = copy.get_type() == argument.get_type();
            argument.replace_uses_with(if is_reference {
                copy
            } else {
                Builder::before(task).build_load(copy)
            });
            task.body().erase_argument(argument);
        }
        Builder::before(task).build_inline_region(task);
        task.erase();
    }
}
