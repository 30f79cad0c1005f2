//! flang 22 removes from device code each function that it has not seen called there, together with
//! the operations that name it. It overlooks those that a clause names, directly or through a recipe:
//! so `single copyprivate` vanishes, and a `private` derived type is not initialized.

use std::collections::HashSet;

use crate::fir;
use crate::mlir::{Attribute, Operation};

const DECLARE_TARGET: &str = "omp.declare_target";

pub fn declare_callees_for_device(module: Operation) {
    let symbols = fir::list_symbols(module);
    let mut pending = module.find_all("omp.target");
    pending.extend(
        symbols
            .values()
            .filter(|it| it.is("func.func") && is_declared_for_device(**it)),
    );
    let mut visited = HashSet::<Operation>::from_iter(pending.iter().copied());
    while let Some(scope) = pending.pop() {
        let operations = scope.descendants().into_iter().chain([scope]);
        for name in operations
            .flat_map(list_references)
            .filter_map(Attribute::as_name)
        {
            let Some(&symbol) = symbols.get(&name).filter(|&&it| visited.insert(it)) else {
                continue;
            };
            // flang marks a called function itself, but only this pass sees all paths to it.
            if symbol.is("func.func") && !symbol.has_attribute(DECLARE_TARGET) {
                let clauses = "device_type = (nohost), capture_clause = (to), automap = false";
                symbol.set_parsed_attribute(
                    DECLARE_TARGET,
                    &format!("#omp.declaretarget<{clauses}>"),
                );
            }
            pending.push(symbol);
        }
    }
}

fn is_declared_for_device(function: Operation) -> bool {
    function.has_attribute(DECLARE_TARGET)
        && !function.print_attribute(DECLARE_TARGET).contains("(host)")
}

fn list_references(operation: Operation) -> Vec<Attribute> {
    match operation.name() {
        "fir.call" => Vec::from_iter(operation.get_attribute("callee")),
        name if name.starts_with("omp.") => ["private_syms", "copyprivate_syms", "reduction_syms"]
            .iter()
            .flat_map(|clause| operation.get_array_attribute(clause))
            .collect(),
        _ => Vec::new(),
    }
}
