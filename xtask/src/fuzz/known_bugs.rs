//! The bugs of clang 22 and flang 22 that generated programs avoid.
//!
//! The generator has no node for the other constructs that the manual's pages of compiler bugs
//! list: `loop`, `scan`, `untied`, `copyprivate`, `allocate`, `omp_in_final`, memory-order clauses,
//! combiners with by-value arguments, and `target update`. In Fortran, lowering also puts no `private`
//! clause on a separate `target`, and no pointer or allocatable in a `private` clause.

use super::tree::{Language, LoopDirective, Type};
use super::variable::Variable;

/// flang crashes on `taskloop` in device code for AMD.
pub fn allows_tasks(language: Language) -> bool {
    language == Language::C
}

/// flang does not implement `lastprivate` on `distribute`.
pub fn allows_lastprivate(language: Language, directive: LoopDirective) -> bool {
    language == Language::C || !directive.has_distribute()
}

/// clang gives a globalized variable's `private` copy the same address, unless the loop is outlined.
pub fn allows_private_on_loop(language: Language, forks: bool) -> bool {
    language != Language::C || forks
}

/// Returns whether a construct's body may update a private reduction copy of `variable`.
pub fn allows_reduction(language: Language, variable: &Variable) -> bool {
    // flang does not implement `declare reduction` for a derived type on the device.
    variable.element_type != Type::Pair || language == Language::C
}
