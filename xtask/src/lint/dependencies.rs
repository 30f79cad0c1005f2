//! The rules for dependencies between the workspace's crates.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use ompdevice::process;
use serde::Deserialize;

use super::source::CrateSource;
use super::{Location, Violation};
use crate::build::get_checkout_root;

/// Paths relative to the checkout. Each covers everything under it.
const SIMULATOR: &str = "simulator";
const DEVICE_RUNTIME: &str = "device-rtl";
const RUNTIME_AND_COMPILER: [&str; 4] = [DEVICE_RUNTIME, "fortran-rtl", "abi", "compiler"];
const LLVM_SYS_USERS: [&str; 2] = ["compiler/ir", SIMULATOR];
/// The code that models GPUs, and so must be impartial between OpenMP runtimes.
const SIMULATOR_AND_COST_MODEL: [&str; 2] = [SIMULATOR, "cli/src/model"];

const RUNTIME_SYMBOL_PREFIX: &str = "__kmpc";

pub struct Package {
    name: String,
    /// Relative to the checkout.
    pub directory: PathBuf,
    /// The package names of its direct dependencies, of any kind.
    dependencies: Vec<String>,
}

pub fn read_workspace() -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        workspace_root: PathBuf,
        packages: Vec<PackageMetadata>,
    }
    #[derive(Deserialize)]
    struct PackageMetadata {
        name: String,
        manifest_path: PathBuf,
        dependencies: Vec<DependencyMetadata>,
    }
    #[derive(Deserialize)]
    struct DependencyMetadata {
        name: String,
    }

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Metadata = serde_json::from_str(&process::capture_stdout(
        cargo.current_dir(get_checkout_root()),
    )?)?;
    let mut packages = Vec::new();
    for mut package in metadata.packages {
        package.manifest_path.pop();
        packages.push(Package {
            name: package.name,
            directory: package
                .manifest_path
                .strip_prefix(&metadata.workspace_root)?
                .to_owned(),
            dependencies: package.dependencies.into_iter().map(|d| d.name).collect(),
        });
    }
    Ok(packages)
}

fn is_under(path: &Path, directories: &[&str]) -> bool {
    directories
        .iter()
        .any(|directory| path.starts_with(directory))
}

pub fn check_manifests(packages: &[Package]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for package in packages {
        let location = Location {
            file: package.directory.join("Cargo.toml"),
            line: None,
        };
        if package.dependencies.iter().any(|name| name == "llvm-sys")
            && !is_under(&package.directory, &LLVM_SYS_USERS)
        {
            violations.push(location.report(format!(
                "only {} may depend on llvm-sys",
                LLVM_SYS_USERS.join(" and ")
            )));
        }
        let forbidden: &[&str] = match &package.directory {
            directory if directory.starts_with(SIMULATOR) => &RUNTIME_AND_COMPILER,
            directory if directory.starts_with(DEVICE_RUNTIME) => &[SIMULATOR],
            _ => continue,
        };
        for dependency in list_transitive_dependencies(package, packages) {
            if is_under(&dependency.directory, forbidden) {
                violations.push(location.report(format!(
                    "{} must not depend on {}, even indirectly",
                    package.name, dependency.name
                )));
            }
        }
    }
    violations
}

fn list_transitive_dependencies<'a>(
    package: &'a Package,
    packages: &'a [Package],
) -> Vec<&'a Package> {
    let (mut names, mut pending) = (BTreeSet::new(), vec![package]);
    while let Some(package) = pending.pop() {
        let direct = packages
            .iter()
            .filter(|other| package.dependencies.contains(&other.name));
        pending.extend(direct.filter(|other| names.insert(&other.name)));
    }
    Vec::from_iter(packages.iter().filter(|other| names.contains(&other.name)))
}

/// Checks that the simulator and the cost model name no runtime symbol and no runtime or compiler
/// crate. The cost model is part of the command, whose manifest cannot show this.
pub fn check_runtime_independence(source: &CrateSource, packages: &[Package]) -> Vec<Violation> {
    let is_checked = |file: &Path| is_under(file, &SIMULATOR_AND_COST_MODEL);
    let mut violations = Vec::new();
    // A text search, because the rule covers strings and comments too.
    for (file, text) in source.files.iter().filter(|(file, _)| is_checked(file)) {
        for (line, _) in (1..)
            .zip(text.lines())
            .filter(|(_, text)| text.contains(RUNTIME_SYMBOL_PREFIX))
        {
            let location = Location {
                file: file.clone(),
                line: Some(line),
            };
            violations.push(location.report(format!(
                "the simulator and the cost model must not name `{RUNTIME_SYMBOL_PREFIX}`"
            )));
        }
    }
    for package in packages
        .iter()
        .filter(|package| is_under(&package.directory, &RUNTIME_AND_COMPILER))
    {
        let crate_name = package.name.replace('-', "_");
        for reference in &source.references {
            if reference.segments[0] == crate_name && is_checked(&reference.location.file) {
                violations.push(reference.location.report(format!(
                    "the simulator and the cost model must not use {crate_name}"
                )));
            }
        }
    }
    violations
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lint::list_locations;

    /// Returns a workspace with the given dependencies. Each package is named after its directory.
    fn create_workspace(edges: &[(&str, &str)]) -> Vec<Package> {
        let directories = [
            "cli",
            "compiler/ir",
            "compiler/plugin",
            "device-rtl",
            "simulator",
            "simulator/counts",
        ];
        Vec::from(directories.map(|directory| {
            Package {
                name: directory.to_owned(),
                directory: directory.into(),
                dependencies: (edges.iter().filter(|(from, _)| *from == directory))
                    .map(|(_, to)| to.to_string())
                    .collect(),
            }
        }))
    }

    fn check(edges: &[(&str, &str)]) -> Vec<String> {
        list_locations(check_manifests(&create_workspace(edges)))
    }

    #[test]
    fn simulator_must_not_depend_on_runtime_or_compiler() {
        assert_eq!(
            check(&[("simulator/counts", "compiler/ir")]),
            ["simulator/counts/Cargo.toml"]
        );
        assert_eq!(
            check(&[("simulator", "cli"), ("cli", "device-rtl")]),
            ["simulator/Cargo.toml"]
        );
        assert!(check(&[("simulator", "simulator/counts"), ("simulator", "cli")]).is_empty());
    }

    #[test]
    fn device_runtime_must_not_depend_on_simulator() {
        assert_eq!(
            check(&[("device-rtl", "simulator")]),
            ["device-rtl/Cargo.toml"]
        );
    }

    #[test]
    fn only_ir_crate_and_simulator_may_depend_on_llvm_sys() {
        let edges = ["compiler/ir", "compiler/plugin", "simulator"].map(|name| (name, "llvm-sys"));
        assert_eq!(check(&edges), ["compiler/plugin/Cargo.toml"]);
    }

    #[test]
    fn simulator_and_cost_model_must_not_name_the_runtime() {
        let check_files = |directory, files: &[_]| {
            let source = CrateSource::from_files(directory, files);
            list_locations(check_runtime_independence(&source, &create_workspace(&[])))
        };
        let text = "use device_rtl::icv;\nconst NAME: &str = \"__kmpc_barrier\";";
        assert_eq!(
            check_files("simulator", &[("lib.rs", text)]),
            ["simulator/src/lib.rs:1", "simulator/src/lib.rs:2"]
        );
        assert_eq!(
            check_files("cli", &[("model/mod.rs", text), ("flags.rs", text)]),
            ["cli/src/model/mod.rs:1", "cli/src/model/mod.rs:2"]
        );
    }
}
