//! The rules for the source code of the two runtime crates.

use std::path::Path;

use itertools::Itertools;

use super::imports::build_import_graph;
use super::source::{CrateSource, Reference, Syntax};
use super::{Location, Violation};

const ARCH_DIRECTORY: &str = "device-rtl/src/arch";
const SHARED_MEMORY_FILE: &str = "device-rtl/src/mapping/shared.rs";
const EXPORTS_DIRECTORY: &str = "device-rtl/src/exports";
/// Its documentation lists the layers, lowest first.
const LAYER_LIST_FILE: &str = "device-rtl/src/lib.rs";

/// Returns no violations for a crate that is not a runtime.
pub fn check_runtime_crate(source: &CrateSource) -> Vec<Violation> {
    let mut violations = match source.directory.to_str() {
        Some("device-rtl") => check_layers(source),
        Some("fortran-rtl") => Vec::new(),
        _ => return Vec::new(),
    };
    violations.extend(source.references.iter().filter_map(check_target_arch));
    violations.extend(source.references.iter().filter_map(check_atomic));
    let loops = source
        .loops
        .iter()
        .filter(|location| location.file.starts_with(EXPORTS_DIRECTORY));
    violations.extend(
        loops.map(|location| {
            location.report("loop in an export: exports only convert and delegate")
        }),
    );
    violations
}

fn check_layers(source: &CrateSource) -> Vec<Violation> {
    let text = source
        .files
        .get(Path::new(LAYER_LIST_FILE))
        .map_or("", String::as_str);
    let documentation = text
        .lines()
        .filter_map(|line| line.strip_prefix("//!"))
        .join(" ");
    let list = documentation
        .split_once("layers")
        .map_or("", |(_, list)| list);
    let layers = list.split('`').skip(1).step_by(2).collect_vec();
    let find_layer = |module: &[String]| layers.iter().position(|layer| module == [*layer]);

    let mut violations = Vec::new();
    for module in source.modules.iter().filter(|module| module.len() == 1) {
        if find_layer(module).is_none() {
            let location = Location {
                file: LAYER_LIST_FILE.into(),
                line: None,
            };
            violations.push(location.report(format!(
                "the crate's documentation does not list `{}` after the word \"layers\"",
                module[0]
            )));
        }
    }
    for (importer, edges) in build_import_graph(source) {
        for (imported, location) in edges {
            if find_layer(&importer)
                .zip(find_layer(&imported))
                .is_some_and(|(from, to)| from < to)
            {
                violations.push(location.report(format!(
                    "layer `{}` uses the higher layer `{}`",
                    importer[0], imported[0]
                )));
            }
        }
    }
    violations
}

fn check_target_arch(reference: &Reference) -> Option<Violation> {
    let is_feature_gate = reference.module.is_empty() && reference.syntax == Syntax::InnerAttribute;
    let is_allowed = is_feature_gate || reference.location.file.starts_with(ARCH_DIRECTORY);
    (reference.segments == ["target_arch"] && !is_allowed).then(|| {
        reference
            .location
            .report(format!("`target_arch` outside {ARCH_DIRECTORY}"))
    })
}

/// The atomics of `core` have no scope, and the NVPTX back end drops some of their orderings.
fn check_atomic(reference: &Reference) -> Option<Violation> {
    let Reference {
        segments, location, ..
    } = reference;
    let index = segments
        .windows(2)
        .position(|pair| pair == ["sync", "atomic"])?;
    let is_allowed = segments
        .get(index + 2)
        .is_some_and(|item| item == "Ordering")
        || location.file.starts_with(ARCH_DIRECTORY)
        || location.file == Path::new(SHARED_MEMORY_FILE);
    (!is_allowed).then(|| {
        location.report(format!(
            "`{}` outside {ARCH_DIRECTORY} and {SHARED_MEMORY_FILE}",
            segments.join("::")
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lint::list_locations;

    const LIB: (&str, &str) = (
        "lib.rs",
        "//! The layers: [`arch`],\n//! [`mapping`] and `exports`.",
    );

    fn check(directory: &str, files: &[(&str, &str)]) -> Vec<String> {
        list_locations(check_runtime_crate(&CrateSource::from_files(
            directory, files,
        )))
    }

    #[test]
    fn rejects_use_of_higher_layer_and_unlisted_module() {
        let files = [
            LIB,
            ("arch/mod.rs", "use crate::mapping::Grid;"),
            ("mapping.rs", ""),
            ("exports.rs", "use crate::{arch, mapping};"),
            ("unlisted.rs", ""),
        ];
        assert_eq!(
            check("device-rtl", &files),
            ["device-rtl/src/arch/mod.rs:1", "device-rtl/src/lib.rs"]
        );
    }

    #[test]
    fn allows_target_arch_only_in_arch_and_feature_gates() {
        let item = "#[cfg(target_arch = \"amdgpu\")] fn f() {}";
        let expression = "const IS_AMD: bool = cfg!(target_arch = \"amdgpu\");";
        let files = [LIB, ("arch/mod.rs", item), ("mapping.rs", expression)];
        assert_eq!(check("device-rtl", &files), ["device-rtl/src/mapping.rs:1"]);
        let lib = format!("#![cfg_attr(target_arch = \"amdgpu\", feature(f))]\n{item}");
        assert_eq!(
            check("fortran-rtl", &[("lib.rs", &lib)]),
            ["fortran-rtl/src/lib.rs:2"]
        );
        assert!(check("cli", &[("lib.rs", item)]).is_empty());
    }

    #[test]
    fn allows_core_atomics_only_in_arch_and_shared_memory() {
        let text = "use core::sync::atomic::{Ordering::Relaxed,\nAtomicU32};";
        let files = [
            LIB,
            ("arch/atomic.rs", text),
            ("mapping/shared.rs", text),
            ("mapping/state.rs", text),
        ];
        assert_eq!(
            check("device-rtl", &files),
            ["device-rtl/src/mapping/state.rs:2"]
        );
        let files = [("arch/mod.rs", "use core::sync::atomic;")];
        assert_eq!(
            check("fortran-rtl", &files),
            ["fortran-rtl/src/arch/mod.rs:1"]
        );
    }

    #[test]
    fn rejects_loops_in_exports() {
        let text = "impl T for S { fn f(_: impl for<'a> Fn(&'a u8)) {} } // for i in x
            fn f() { for S { a } in x {} }
            fn g() { while x {} }
            macro_rules! m { () => { loop {} } }";
        let actual = check(
            "device-rtl",
            &[LIB, ("exports/c.rs", text), ("mapping.rs", text)],
        );
        assert_eq!(
            actual,
            [2, 3, 4].map(|line| format!("device-rtl/src/exports/c.rs:{line}"))
        );
    }
}
