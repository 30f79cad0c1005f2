//! clang 22 accepts the `iterator` modifier of `map`, `to` and `from`, and then emits no loop for it:
//! it maps one item, whose index is a variable that nothing writes. The range is not in the IR, so
//! this stops the build.
//!
//! A program's own static variable can look the same, so the directive must be in the source too.

use std::collections::HashSet;

use anyhow::{Result, bail};
use ompdevice_abi::symbols;
use ompdevice_ir::{Module, Opcode, Value};

use super::directives::{Directive, read_directives};

pub fn reject_map_iterators(module: Module) -> Result<()> {
    let offloads = module
        .functions()
        .iter()
        .any(|it| it.name().starts_with("__tgt_"));
    if !offloads || !has_unwritten_index(module) {
        return Ok(());
    }
    if let Some(Directive { line, .. }) = read_directives(module).into_iter().find(has_modifier) {
        bail!(
            "{}:{line}: clang 22 ignores the range of an `iterator` modifier in a map, to or from clause: \
             write a loop around `target enter data`, `target exit data` or `target update` instead",
            module.get_source_path().display()
        );
    }
    Ok(())
}

fn has_unwritten_index(module: Module) -> bool {
    let mut globals = module.variables();
    globals.retain(|it| it.is_declaration() || it.is_local() && !it.is_read_only());
    let entry_blocks = module
        .defined_functions()
        .into_iter()
        .map(|it| it.entry_block());
    let locals = entry_blocks
        .flat_map(|it| it.instructions())
        .filter_map(|it| it.as_alloca());
    let variables = globals
        .iter()
        .map(|it| it.as_value())
        .chain(locals.map(|it| it.as_value()));
    variables.map(Value::users).any(|mut users| {
        users.retain(|it| {
            !it.as_call()
                .is_some_and(|it| symbols::is_optimizer_hint(&it.callee_name()))
        });
        users.iter().all(|it| it.as_load().is_some())
            && users
                .into_iter()
                .any(|load| reaches_map(load, &mut HashSet::new()))
    })
}

/// Whether `value` goes into the computation of an entry in a list of maps.
fn reaches_map(value: Value, visited: &mut HashSet<Value>) -> bool {
    visited.insert(value)
        && value
            .user_instructions()
            .into_iter()
            .any(|user| match user.opcode() {
                // The lists are arrays on the stack.
                Opcode::LLVMStore => {
                    let array = user.operands()[1].get_underlying_object().as_alloca();
                    user.operands()[0] == value
                        && array.is_some_and(|it| it.allocated_type().element_type().is_some())
                }
                Opcode::LLVMCall => user
                    .as_call()
                    .is_some_and(|it| it.callee_name() == "__tgt_push_mapper_component"),
                _ => reaches_map(user.as_value(), visited),
            })
}

fn has_modifier(directive: &Directive) -> bool {
    let mut modifiers = directive.text.match_indices("iterator(");
    modifiers.any(|(index, _)| is_in_data_clause(&directive.text[..index]))
}

/// `depend` and `affinity` take the modifier too, and clang implements it for them.
fn is_in_data_clause(prefix: &str) -> bool {
    let mut depth = 0;
    let clause_start = prefix.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth < 0
    });
    clause_start.is_some_and(|index| {
        ["map", "to", "from"]
            .iter()
            .any(|it| prefix[..index].ends_with(it))
    })
}
