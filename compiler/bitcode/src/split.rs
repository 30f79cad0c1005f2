//! Splits a post-processed module into archive members, so that a link loads only what it reaches.
//!
//! Each export, each mutable variable, and each helper with several callers is a member, unless an
//! annotation assigns it to another. All are weak, so a library of the user's may replace any.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use ompdevice_abi::symbols;
use ompdevice_ir::{
    Linkage, Module, OwnedModule, SHARED_SPACE, Symbol, Value, Variable, Visibility,
};

use crate::annotations::MemberAssignments;
use crate::openmp_opt;

/// `<prefix>NAME` is false wherever it is read, and true in the member `NAME`, which overrides it.
const LINKED_FLAG_PREFIX: &str = "__ompdevice_links_";

/// True in the archive, where the optimizer sees every use of the runtime's state.
const WHOLE_PROGRAM: &str = "__ompdevice_whole_program";

const ENTRY_POINT_PREFIXES: [&str; 7] = [
    "__llvm_omp_indirect_",
    "__kmpc_",
    "__omp_rtl_",
    "omp_",
    "ompx_",
    "llvm_omp_",
    "__ompdevice_",
];

/// Maps each member to the names of the symbols that it defines.
type Members = BTreeMap<String, BTreeSet<String>>;

/// Writes every member to `output_directory` as `NAME.bc`.
pub fn write_members(
    module: &OwnedModule,
    assignments: &MemberAssignments,
    output_directory: &Path,
) -> Result<()> {
    let module = module.clone();
    if let Some(flag) = module.find_variable(WHOLE_PROGRAM) {
        initialize_to_true(flag);
    }
    fold_whole_program_flag(*module)?;
    openmp_opt::allow_removing_parameter_freezes(*module);
    let mut members = Members::new();
    for symbol in module
        .defined_symbols()
        .into_iter()
        .filter(|&it| needs_member(it))
    {
        make_weak(symbol);
        let (name, is_function) = (symbol.name(), symbol.as_function().is_some());
        let is_constant = !is_function && !is_mutable_variable(symbol);
        let default_member = if is_constant { "constants" } else { &name };
        let member = assignments
            .get(&name)
            .map_or(default_member, String::as_str)
            .to_owned();
        // A translation unit built without LTO may lack just one of these. An earlier member of its
        // own keeps it from linking a kernel's entry, whose tracing would start the RPC server.
        let is_kernel_entry =
            [symbols::TARGET_INIT, symbols::TARGET_DEINIT].contains(&name.as_str());
        if member == "kernel" && is_function && !is_kernel_entry {
            members
                .entry(name.clone())
                .or_default()
                .insert(name.clone());
        }
        members.entry(member).or_default().insert(name);
    }
    write_members_by_bisection(module, &Vec::from_iter(members), output_directory)
}

/// Returns the module that clang links into each translation unit without LTO. It has the compilers'
/// entry points and the OpenMP routines; the rest stays in the archive, once for the program.
pub fn create_non_lto_module<'context>(
    module: &OwnedModule<'context>,
    assignments: &MemberAssignments,
) -> Result<OwnedModule<'context>> {
    let module = module.clone();
    fold_whole_program_flag(*module)?;
    let mut used_flags = list_linked_flags(*module);
    used_flags.retain(|(flag, _)| !flag.users().is_empty());
    for symbol in module.defined_symbols() {
        let name = symbol.name();
        let is_global_state = is_mutable_variable(symbol)
            && symbol.get_type().address_space() != Some(SHARED_SPACE)
            && name != "__omp_rtl_device_environment";
        let is_entry_point = ENTRY_POINT_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix));
        let is_library = !symbol.is_local() && !is_entry_point;
        let sets_flag = used_flags
            .iter()
            .any(|(_, member)| assignments.get(&name) == Some(member));
        if is_global_state || is_library || sets_flag {
            make_available_externally(symbol);
        }
    }
    remove_unneeded_definitions(*module)?;
    // nvlink confuses a translation unit's local function with the archive member of the same name.
    for function in module.defined_functions() {
        if function.is_local() {
            function.set_name(&format!("{}_of_unit", function.name()));
        }
    }
    // Clang internalizes what `llvm.used` omits, but all translation units must share one state.
    let mut retained = module.defined_symbols();
    retained.retain(|&it| is_mutable_variable(it) || is_linked_flag(it) && !it.users().is_empty());
    retained.iter().copied().for_each(make_weak);
    // OpenMPOpt adds its calls after clang has linked this module. If absent, it could not be inlined.
    if let Some(barrier) = module.find_function(symbols::ALIGNED_BARRIER) {
        set_linkage(
            *barrier,
            Linkage::LLVMWeakODRLinkage,
            Visibility::LLVMHiddenVisibility,
        );
        retained.push(*barrier);
    }
    module.add_used_list(&retained);
    Ok(module)
}

/// `source_name` replaces rustc's name for the module, which has a hash of the build directory.
pub fn write_module(module: Module, source_name: &str, path: &Path) -> Result<()> {
    module.set_source_name(source_name);
    std::fs::write(path, module.write_bitcode())
        .with_context(|| format!("cannot write {}", path.display()))
}

fn fold_whole_program_flag(module: Module) -> Result<()> {
    let Some(flag) = module.find_variable(WHOLE_PROGRAM) else {
        return Ok(());
    };
    flag.make_internal();
    module.run_portable_passes("function(instsimplify,simplifycfg),globaldce")
}

fn initialize_to_true(flag: Variable) {
    flag.set_initializer(flag.module().const_bytes(&[1]));
}

fn is_mutable_variable(symbol: Symbol) -> bool {
    symbol.as_variable().is_some_and(|it| !it.is_read_only())
}

/// Whether one member defines `symbol`, as opposed to each user having a copy.
fn needs_member(symbol: Symbol) -> bool {
    if !symbol.is_local() {
        return !is_linked_flag(symbol);
    }
    let count_other_users = || {
        let users = find_referring_symbols(symbol.as_value());
        users.into_iter().filter(|&user| user != symbol).count()
    };
    is_mutable_variable(symbol) || symbol.as_function().is_some() && count_other_users() > 1
}

/// Returns the symbols whose definitions refer to `value`, directly or through constants.
fn find_referring_symbols(value: Value) -> HashSet<Symbol> {
    let find_owners = |user: Value| match (user.as_instruction(), user.as_symbol()) {
        (Some(instruction), _) => HashSet::from([*instruction.function()]),
        (_, Some(symbol)) => HashSet::from([symbol]),
        _ => find_referring_symbols(user),
    };
    value.users().into_iter().flat_map(find_owners).collect()
}

fn set_linkage(symbol: Symbol, linkage: Linkage, visibility: Visibility) {
    symbol.set_linkage(linkage);
    symbol.set_visibility(visibility);
}

fn make_weak(symbol: Symbol) {
    // Exported variables are already weak, with the visibility that the host needs.
    if symbol.as_function().is_some() || symbol.is_local() {
        set_linkage(
            symbol,
            Linkage::LLVMWeakAnyLinkage,
            Visibility::LLVMHiddenVisibility,
        );
    }
}

/// Cloning the whole module for each member would take quadratic time.
fn write_members_by_bisection(
    module: OwnedModule,
    members: &[(String, BTreeSet<String>)],
    output_directory: &Path,
) -> Result<()> {
    for symbol in module.defined_symbols() {
        let name = symbol.name();
        let is_needed = members.iter().any(|(_, symbols)| symbols.contains(&name));
        if !symbol.is_local() && !is_needed && !is_linked_flag(symbol) {
            make_available_externally(symbol);
        }
    }
    remove_unneeded_definitions(*module)?;
    match members {
        [] => Ok(()),
        [(member, _)] => write_member(*module, member, output_directory),
        _ => {
            let (first, second) = members.split_at(members.len() / 2);
            write_members_by_bisection(module.clone(), first, output_directory)?;
            write_members_by_bisection(module, second, output_directory)
        }
    }
}

fn write_member(module: Module, member: &str, output_directory: &Path) -> Result<()> {
    for (flag, owner) in list_linked_flags(module) {
        if owner == member {
            initialize_to_true(flag);
            set_linkage(
                *flag,
                Linkage::LLVMExternalLinkage,
                Visibility::LLVMHiddenVisibility,
            );
        } else if find_referring_symbols(flag.as_value()).is_empty() {
            make_available_externally(*flag);
        }
    }
    remove_unneeded_definitions(module)?;
    write_module(
        module,
        member,
        &output_directory.join(format!("{member}.bc")),
    )
}

fn is_linked_flag(symbol: Symbol) -> bool {
    symbol.name().starts_with(LINKED_FLAG_PREFIX)
}

/// Returns each flag, with the name of the member that sets it.
fn list_linked_flags(module: Module) -> Vec<(Variable, String)> {
    let pair_with_member = |flag: Variable| {
        let member = flag.name().strip_prefix(LINKED_FLAG_PREFIX)?.to_owned();
        Some((flag, member))
    };
    module
        .variables()
        .into_iter()
        .filter_map(pair_with_member)
        .collect()
}

/// [`remove_unneeded_definitions`] then turns the definition into a declaration.
fn make_available_externally(symbol: Symbol) {
    set_linkage(
        symbol,
        Linkage::LLVMAvailableExternallyLinkage,
        Visibility::LLVMDefaultVisibility,
    );
}

fn remove_unneeded_definitions(module: Module) -> Result<()> {
    module.run_portable_passes("elim-avail-extern,globaldce,strip-dead-prototypes")
}
