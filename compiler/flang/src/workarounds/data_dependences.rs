//! flang 22 rejects `depend` on `target update`, `target enter data` and `target exit data`.
//!
//! An empty undeferred task with the same dependences waits for the predecessors. The directive then
//! runs synchronously, which `nowait` permits, and so it is complete before any successor exists.

use crate::mlir::{Builder, Operation};
use crate::openmp::{data_directive, task};

const KINDS: &str = "depend_kinds";

pub fn wait_in_tasks(module: Operation) {
    for directive in module.find_any(&data_directive::NAMES) {
        let Some(kinds) = directive.get_attribute(KINDS) else {
            continue;
        };
        let builder = Builder::before(directive);
        let variables = directive.get_segment(data_directive::DEPEND);
        let is_deferred = [builder.build_integer(0, "i1")];
        let mut segments = [&[][..]; task::SEGMENT_COUNT];
        (segments[task::DEPEND], segments[task::IF]) = (&variables, &is_deferred);
        let task = builder
            .build_segmented("omp.task", &segments, &[], 1)
            .set_attribute(KINDS, kinds);
        Builder::at_end(task.append_block(0, &[])).build("omp.terminator", &[], &[]);
        directive.set_segment(data_directive::DEPEND, &[]);
        directive.remove_attribute(KINDS);
        directive.remove_attribute("nowait");
    }
}
