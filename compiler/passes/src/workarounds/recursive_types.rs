//! flang's table of a recursive derived type leads back to itself, and LLVM 22's NVPTX back end
//! crashes when it cannot put variables in order.

use std::collections::HashSet;

use ompdevice_ir::{Module, Variable};

pub fn declare_recursive_type_tables(module: Module) {
    let mut tables = module.variables();
    tables.retain(|&it| it.name().contains("XdtX") && is_self_referential(it));
    tables
        .into_iter()
        .for_each(|table| declare_ahead(module, table));
}

fn is_self_referential(variable: Variable) -> bool {
    let (mut pending, mut seen) = (variable.operands(), HashSet::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            pending.extend(value.operands());
        }
    }
    seen.contains(&variable.as_value())
}

/// Declares `table` at the top of the PTX, and hides its uses from LLVM. They go to a declaration
/// that has the same symbol and is never printed: LLVM would print it as bytes, and ptxas wants the
/// `.u64` of the definition.
fn declare_ahead(module: Module, table: Variable) {
    let name = table.name();
    module.append_assembly(&format!(".extern .global .align 8 .u64 {name}[];"));
    table.set_linkage(ompdevice_ir::Linkage::LLVMExternalLinkage);
    let address_space = table
        .get_type()
        .address_space()
        .expect("a variable is a pointer");
    // LLVM drops this first byte from a symbol.
    let declaration =
        module.declare_variable(&format!("\x01{name}"), table.value_type(), address_space);
    declaration.set_section(c"llvm.metadata");
    table.replace_uses_with(declaration.as_value());
}
