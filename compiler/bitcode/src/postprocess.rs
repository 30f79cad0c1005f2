//! Turns rustc's output for one runtime crate into an optimized module.

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::release::{LLVM_RELEASE, select_for_release};
use ompdevice_abi::{Vendor, attributes};
use ompdevice_ir::{Context, Module, OwnedModule};

use crate::annotations::{self, MemberAssignments};
use crate::compile::{CompiledCrate, FORTRAN_PACKAGE};
use crate::normalize::{self, is_rust_symbol};
use crate::verify::KnownFunctions;
use crate::{atomics, legalize, loops, openmp_opt, panics};

/// The plain O3 pipeline would drop `llvm.assume` calls and fold `llvm.is.constant`.
const SPEED_PIPELINE: &str = "lto-pre-link<O3>,function(infer-address-spaces),globaldce";
/// LLVM 23 has no `Os`.
const SIZE_PIPELINE: &str = select_for_release([
    "lto-pre-link<Os>,function(infer-address-spaces),globaldce",
    "lto-pre-link<O2>,function(infer-address-spaces),globaldce",
]);

pub fn postprocess_crate<'context>(
    context: &'context Context,
    runtime: &CompiledCrate,
    libraries: &[&CompiledCrate],
    vendor: Vendor,
    known_functions: &KnownFunctions,
) -> Result<(OwnedModule<'context>, MemberAssignments)> {
    let owner = context.read_bitcode(&runtime.bitcode)?;
    let module = *owner;
    let mut exports = normalize::list_exports(module);
    exports.retain(|name| !is_rust_symbol(name));
    for library in libraries {
        owner.link(context.read_bitcode(&library.bitcode)?)?;
    }
    normalize::internalize_except(module, &exports)?;
    if runtime.is_package(FORTRAN_PACKAGE) {
        panics::redirect_panics(module)?;
    }
    normalize::normalize_functions(module);
    normalize::normalize_variables(module);
    let deferred = annotations::apply_annotations(module, vendor)?;
    module.verify()?;

    if runtime.is_package(FORTRAN_PACKAGE) {
        optimize_for_size(module)?;
    } else {
        module.run_portable_passes(SPEED_PIPELINE)?;
    }
    openmp_opt::fold_null_tests_of_shared_variables(module)?;
    legalize::legalize_module(module, vendor)?;
    if vendor == Vendor::Amd {
        atomics::declare_device_local_atomics(module);
    }

    openmp_opt::freeze_callbacks(module);
    for function in module.defined_functions() {
        if deferred.frozen_exports.contains(&function.name()) {
            openmp_opt::freeze_pointer_parameters(function);
        }
        function.add_attribute(attributes::RUNTIME);
        function.set_attribute(attributes::RELEASE, LLVM_RELEASE);
    }
    openmp_opt::preserve_parameter_freezes(module);
    openmp_opt::prevent_spmd_conversion(module, |name| known_functions.contains(name));
    rename_local_symbols(module);
    module.verify()?;
    Ok((owner, deferred.member_assignments))
}

/// Each program that uses a library compiles it again, in a time superlinear in the size of its
/// functions. So this keeps them small, and keeps the user's link from inlining or unrolling them.
fn optimize_for_size(module: Module) -> Result<()> {
    const MAX_INLINED_INSTRUCTIONS: usize = 60;
    for function in module.defined_functions() {
        function.add_attribute("optsize");
        // Both GPU targets otherwise multiply the threshold by 11, and add more for stack arguments.
        function.set_attribute("function-inline-threshold", "200");
    }
    module.run_portable_passes(SIZE_PIPELINE)?;
    for function in module.defined_functions() {
        loops::disable_unrolling(function);
        let is_large = function.instructions().len() > MAX_INLINED_INSTRUCTIONS;
        if is_large && !function.has_attribute("alwaysinline") {
            function.add_attribute("noinline");
        }
    }
    Ok(())
}

/// Gives local symbols names that contain no hash, and that ptxas accepts.
fn rename_local_symbols(module: Module) {
    let mut used_names = HashSet::new();
    for symbol in module.defined_symbols() {
        let name = symbol.name();
        if !symbol.is_local() || name == openmp_opt::REGION_CALLER {
            continue;
        }
        let path = match rustc_demangle::try_demangle(&name) {
            Ok(path) => format!("{path:#}"),
            Err(_) => "constant".to_owned(),
        };
        let words = path.split(|c: char| !c.is_ascii_alphanumeric());
        let words = words
            .filter(|word| !["", "ompdevice", "rtl"].contains(word))
            .take(12);
        let stem = format!("__ompdevice_rs_{}", words.collect::<Vec<_>>().join("_"));
        let candidates = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}_{n}")));
        let mut candidates = candidates.filter(|name| used_names.insert(name.clone()));
        symbol.set_name(&candidates.next().expect("the candidates are unbounded"));
    }
}
