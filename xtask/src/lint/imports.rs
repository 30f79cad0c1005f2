//! The import graph between sibling modules, which must have no cycle.
//!
//! A module may use its descendants, and the items that its ancestors define. An item that an
//! ancestor only imports by name counts as belonging to the module that it was imported from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::Itertools;

use super::source::{CrateSource, ModulePath};
use super::{Location, Violation};

/// For each module, the siblings that it or its descendants use, each with the first such use.
pub type ImportGraph = BTreeMap<ModulePath, BTreeMap<ModulePath, Location>>;

/// Bounds the resolution of imports that refer to each other, which do not compile.
const MAX_IMPORT_DEPTH: usize = 16;

pub fn build_import_graph(source: &CrateSource) -> ImportGraph {
    let mut graph = ImportGraph::new();
    for reference in &source.references {
        if ["crate", "super"].contains(&reference.segments[0].as_str())
            && let Some(sibling) = resolve_sibling(source, &reference.module, &reference.segments)
        {
            let importer = reference.module[..sibling.len()].to_vec();
            let edges = graph.entry(importer).or_default();
            edges.entry(sibling).or_insert(reference.location.clone());
        }
    }
    graph
}

/// Resolves the path `segments` from `origin` until it enters a module that is neither `origin` nor
/// an ancestor. Returns that module, unless it is a child of `origin`.
fn resolve_sibling(
    source: &CrateSource,
    origin: &[String],
    segments: &[String],
) -> Option<ModulePath> {
    let mut current = origin.to_vec();
    let mut remaining = VecDeque::from(segments.to_vec());
    let mut import_depth = 0;
    while origin.starts_with(&current) {
        let segment = remaining.pop_front()?;
        let child = [&current[..], std::slice::from_ref(&segment)].concat();
        match segment.as_str() {
            "crate" => current.clear(),
            "super" => drop(current.pop()),
            "self" => {}
            _ if source.modules.contains(&child) => current = child,
            _ if import_depth < MAX_IMPORT_DEPTH => {
                let imported = source.imports.get(&(current.clone(), segment))?;
                remaining = imported.iter().cloned().chain(remaining).collect();
                import_depth += 1;
            }
            _ => return None,
        }
    }
    (!current.starts_with(origin)).then_some(current)
}

/// Reports a shortest cycle through each module that is on one.
pub fn check_cycles(source: &CrateSource) -> Vec<Violation> {
    let graph = build_import_graph(source);
    let (mut reported, mut violations) = (BTreeSet::new(), Vec::new());
    for start in graph.keys() {
        if let Some(cycle) = find_shortest_cycle(&graph, start)
            && !reported.contains(start)
        {
            let steps = cycle.iter().tuple_windows().map(|(&from, &to)| {
                format!(
                    "\n    {} uses {} at {}",
                    from.join("::"),
                    to.join("::"),
                    graph[from][to]
                )
            });
            let message = format!(
                "import cycle between sibling modules:{}",
                String::from_iter(steps)
            );
            violations.push(graph[start][cycle[1]].report(message));
            reported.extend(cycle);
        }
    }
    violations
}

/// Returns the modules of the cycle, beginning and ending with `start`.
fn find_shortest_cycle<'a>(
    graph: &'a ImportGraph,
    start: &'a ModulePath,
) -> Option<Vec<&'a ModulePath>> {
    let (mut queue, mut visited) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(path) = queue.pop_front() {
        for next in graph
            .get(*path.last()?)
            .into_iter()
            .flat_map(BTreeMap::keys)
        {
            let extended = [&path[..], &[next]].concat();
            if next == start {
                return Some(extended);
            }
            if visited.insert(next) {
                queue.push_back(extended);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_cycles(files: &[(&str, &str)]) -> usize {
        check_cycles(&CrateSource::from_files("c", files)).len()
    }

    #[test]
    fn reports_each_step_of_a_cycle() {
        let files = [
            ("a/inner.rs", "\nuse super::super::b::B;"),
            ("a/mod.rs", ""),
            ("b.rs", "fn f() { m!(crate::c::f()); }"),
            ("c.rs", "use crate::{a::A, d};"),
            ("d.rs", ""),
        ];
        let [violation] = &check_cycles(&CrateSource::from_files("c", &files))[..] else {
            panic!("expected one violation");
        };
        assert_eq!(
            Vec::from_iter(violation.message.lines().skip(1).map(str::trim)),
            [
                "a uses b at c/src/a/inner.rs:2",
                "b uses c at c/src/b.rs:1",
                "c uses a at c/src/c.rs:1"
            ]
        );
    }

    #[test]
    fn finds_cycles_in_nested_and_inline_modules() {
        let text = "mod a { use super::b::B; } mod b { use crate::p::a::A; }";
        assert_eq!(count_cycles(&[("p.rs", text)]), 1);
    }

    #[test]
    fn follows_reexports_but_allows_items_of_the_parent() {
        let count_with_parent = |parent| {
            count_cycles(&[
                ("lib.rs", parent),
                ("a.rs", "use crate::b::B;"),
                ("b.rs", "use super::A;"),
            ])
        };
        assert_eq!(count_with_parent("pub use a::Inner as A;"), 1);
        assert_eq!(count_with_parent("pub struct A(a::Inner, crate::b::B);"), 0);
    }

    #[test]
    fn ignores_test_code() {
        let tests = "#[cfg(test)] mod tests { use crate::a::A; }";
        assert_eq!(
            count_cycles(&[("a.rs", "use crate::b::B;"), ("b.rs", tests)]),
            0
        );
    }
}
