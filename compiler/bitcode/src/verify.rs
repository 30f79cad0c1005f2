//! Checks on a post-processed module. Each detects a bug that a user's link would hide.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ompdevice_abi::release::LLVM_RELEASE;
use ompdevice_abi::{Vendor, symbols};
use ompdevice_ir::Module;

use crate::normalize::{DYNAMIC_SHARED, is_rust_symbol};
use crate::target;

/// The functions that OpenMPOpt knows, with the IR type that each must have to be recognised.
pub struct KnownFunctions(HashMap<String, String>);

impl KnownFunctions {
    pub fn read(llvm: &Path) -> Result<Self> {
        let path = llvm.join("include/llvm/Frontend/OpenMP/OMPKinds.def");
        let text = std::fs::read_to_string(&path);
        let text = text.with_context(|| {
            format!(
                "cannot read {} (from llvm-{LLVM_RELEASE}-dev)",
                path.display()
            )
        })?;
        let known = Self::parse(&text);
        ensure!(
            known.contains(symbols::PARALLEL),
            "{} is not LLVM {LLVM_RELEASE}'s",
            path.display()
        );
        Ok(known)
    }

    /// Reads lines of the form `__OMP_RTL(name, is_variadic, Result, Parameter...)`.
    fn parse(text: &str) -> Self {
        let entries = text.split("\n__OMP_RTL(").skip(1).filter_map(|entry| {
            let fields = entry.split_once(')')?.0.split(',');
            let strip_comment =
                |field: &'_ str| field.rsplit("*/").next().unwrap_or("").trim().to_owned();
            let fields: Vec<_> = fields
                .map(strip_comment)
                .filter(|field| !field.is_empty())
                .collect();
            let [name, _, result, parameters @ ..] = &fields[..] else {
                return None;
            };
            let parameters: Vec<_> = parameters.iter().map(|kind| get_ir_type(kind)).collect();
            Some((
                name.clone(),
                format!("{} ({})", get_ir_type(result), parameters.join(", ")),
            ))
        });
        Self(entries.collect())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn describe_mismatch(&self, name: &str, actual: &str) -> Option<String> {
        let expected = self.0.get(name).filter(|&expected| expected != actual)?;
        Some(format!(
            "{name} has the type `{actual}`, but OMPKinds.def says `{expected}`"
        ))
    }
}

fn get_ir_type(name: &str) -> &'static str {
    match name {
        "Void" => "void",
        "Int1" => "i1",
        "Int8" => "i8",
        "Int16" => "i16",
        "Int32" => "i32",
        "Int64" | "SizeTy" => "i64",
        "Double" => "double",
        _ => "ptr",
    }
}

/// Checks the names and types of a crate's symbols. The crates before it define `earlier_exports`.
pub fn verify_symbols(
    module: Module,
    vendor: Vendor,
    known_functions: &KnownFunctions,
    earlier_exports: &BTreeSet<String>,
) -> Result<()> {
    let mut errors = Vec::new();
    for symbol in module.symbols() {
        let name = symbol.name();
        let may_be_undefined = name.starts_with("llvm.")
            || name == DYNAMIC_SHARED
            || target::get_driver_symbols(vendor).contains(&name.as_str())
            || earlier_exports.contains(&name);
        if is_rust_symbol(&name) {
            errors.push(format!(
                "the Rust symbol {:#} leaks",
                rustc_demangle::demangle(&name)
            ));
        } else if symbol.is_declaration() && !may_be_undefined {
            errors.push(format!("{name} is undefined"));
        } else if !symbol.is_declaration() && !symbol.is_local() && earlier_exports.contains(&name)
        {
            errors.push(format!("{name} is defined twice"));
        }
        errors.extend(known_functions.describe_mismatch(&name, &symbol.value_type().to_string()));
    }
    report_errors(vendor, &errors)
}

/// Checks that the OpenMP runtime defines the symbols that the passes refer to by name. The name of
/// `STACK_ARENA` derives from a Rust path, so moving that item changes it.
pub fn verify_pass_interface(module: Module, vendor: Vendor) -> Result<()> {
    let defined_names = BTreeSet::from_iter(module.defined_symbols().iter().map(|it| it.name()));
    let required_names = symbols::ADDED_BY_PASSES
        .into_iter()
        .chain([symbols::KNOWN_CONTEXT, symbols::STACK_ARENA]);
    let errors = required_names
        .filter(|&name| !defined_names.contains(name))
        .map(|name| format!("{name} is undefined, but the passes refer to it"));
    report_errors(vendor, &Vec::from_iter(errors))
}

fn report_errors(vendor: Vendor, errors: &[String]) -> Result<()> {
    ensure!(
        errors.is_empty(),
        "the {} runtime is invalid:\n  {}",
        vendor.target(),
        errors.join("\n  ")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{assert_contains, transform};

    const DEFINITIONS: &str = "#define __OMP_RTL(Name, IsVarArg, ReturnType, ...)
__OMP_RTL(__kmpc_get_warp_size, false, Int32, )
__OMP_RTL(__kmpc_alloc, false, VoidPtr, /* Int */ Int32, SizeTy,
          VoidPtr)";

    #[test]
    fn accepts_matching_type() {
        let known = KnownFunctions::parse(DEFINITIONS);
        assert!(known.contains("__kmpc_get_warp_size") && known.contains("__kmpc_alloc"));
        assert_eq!(
            known.describe_mismatch("__kmpc_get_warp_size", "i32 ()"),
            None
        );
        assert_eq!(
            known.describe_mismatch("__kmpc_alloc", "ptr (i32, i64, ptr)"),
            None
        );
    }

    #[test]
    fn reports_expected_type() {
        let error = KnownFunctions::parse(DEFINITIONS)
            .describe_mismatch("__kmpc_alloc", "ptr (i32, i64, i64)");
        assert!(error.is_some_and(|error| error.contains("`ptr (i32, i64, ptr)`")));
    }

    #[test]
    fn requires_definition_of_each_symbol_that_passes_use() {
        let functions =
            symbols::ADDED_BY_PASSES.map(|name| format!("define void @{name}() {{ ret void }}\n"));
        let text = format!(
            "{}@{} = constant i64 0\n@{} = external global i8",
            functions.concat(),
            symbols::KNOWN_CONTEXT,
            symbols::STACK_ARENA
        );
        transform(&text, |module| {
            let error = verify_pass_interface(module, Vendor::Amd)
                .unwrap_err()
                .to_string();
            assert_contains(&error, symbols::STACK_ARENA);
            assert_eq!(error.matches("undefined").count(), 1);
        });
    }
}
