//! flang 22 gives each dummy argument of a procedure an access type of its own, which aliases nothing
//! else. That holds within one call, but inlining copies the types unchanged. After `call step(a, b)`
//! and `call step(b, a)`, the optimizer then believes that the second cannot read what the first wrote.
//!
//! This states the same facts as alias scopes, of which each inlined call gets its own.

use std::collections::BTreeSet;

use ompdevice_ir::{Builder, Function, Instruction, Module};

use crate::{ENTRY_PREFIX, get_device_vendor};

const DUMMY_PREFIX: &str = "dummy arg data/";
const LOCAL_PREFIX: &str = "allocated data";
const OTHER_PREFIXES: [&str; 4] = [LOCAL_PREFIX, "global data", "direct data", "target data"];

pub fn scope_dummy_arguments(module: Module) {
    let is_device_module = get_device_vendor(module).is_some();
    for function in module.defined_functions() {
        // The types in a kernel belong to one call of the procedure that has the target region.
        if !(is_device_module && function.name().starts_with(ENTRY_PREFIX)) {
            replace_types_with_scopes(function);
        }
    }
}

fn replace_types_with_scopes(function: Function) {
    let accesses = function.instructions().into_iter();
    let accesses = Vec::from_iter(accesses.filter_map(Access::from_instruction));
    if accesses.iter().all(|it| it.dummy.is_none()) {
        return;
    }
    // Two reads need no scope. Nor does a local, which LLVM can tell from an argument.
    let writes = (accesses.iter()).filter(|it| it.instruction.as_load().is_none() && !it.is_local);
    let written = Vec::from_iter(BTreeSet::from_iter(writes.map(|it| &it.dummy)));

    let (module, builder) = (function.module(), Builder::at_entry(function));
    let domain = module.create_unique_node(&[]);
    let scopes = Vec::from_iter(written.iter().map(|_| module.create_unique_node(&[domain])));
    let lists = Vec::from_iter((0..scopes.len()).map(|index| {
        let own = module.create_metadata_node(&scopes[index..=index]);
        // It limits the scope to one iteration of a loop around an inlined call.
        builder.build_call_by_name(
            module.void_type(),
            "llvm.experimental.noalias.scope.decl",
            &[module.wrap_metadata(own)],
        );
        let others = [&scopes[..index], &scopes[index + 1..]].concat();
        (own, module.create_metadata_node(&others))
    }));
    let all = module.create_metadata_node(&scopes);

    for Access {
        instruction, dummy, ..
    } in &accesses
    {
        match written.binary_search(&dummy).ok() {
            Some(index) => {
                instruction.set_metadata("alias.scope", lists[index].0);
                instruction.set_metadata("noalias", lists[index].1);
            }
            None if scopes.is_empty() => {}
            None => instruction.set_metadata("noalias", all),
        }
        if dummy.is_some() {
            // To `dummy arg data`, and then to `any data access`.
            instruction.widen_access_type();
            instruction.widen_access_type();
        }
    }
}

/// An access whose type says that it is, or is not, to a dummy argument.
struct Access {
    instruction: Instruction,
    /// The name of the argument's type.
    dummy: Option<String>,
    is_local: bool,
}

impl Access {
    fn from_instruction(instruction: Instruction) -> Option<Self> {
        let name = instruction.get_access_type_name()?;
        let (is_dummy, is_local) = (
            name.starts_with(DUMMY_PREFIX),
            name.starts_with(LOCAL_PREFIX),
        );
        (is_dummy || OTHER_PREFIXES.iter().any(|it| name.starts_with(it))).then(|| Self {
            instruction,
            dummy: is_dummy.then_some(name),
            is_local,
        })
    }
}
