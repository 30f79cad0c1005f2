//! Reduces a failing tree by greedy edits. Every tree is a valid program, so any edit is allowed.

use std::ops::ControlFlow;

use super::tree::{Dimension, Kind, Node, Tree, Type};

/// Returns the smallest tree found for which `is_failing` returns `Continue(true)`. It stops when
/// no single edit keeps the failure, or when `is_failing` returns `Break`.
pub fn reduce_tree(
    mut tree: Tree,
    mut is_failing: impl FnMut(&Tree) -> ControlFlow<(), bool>,
) -> Tree {
    loop {
        let previous = tree.clone();
        // Deletions come first, because they make every later build faster.
        for list_edits in [list_deletions, list_simplifications] {
            if apply_edits(&mut tree, list_edits, &mut is_failing).is_break() {
                return tree;
            }
        }
        if tree == previous {
            return tree;
        }
    }
}

/// Tries each of a node's edits, which are the lists of nodes that may replace it, in preorder.
fn apply_edits(
    tree: &mut Tree,
    list_edits: fn(&Node) -> Vec<Vec<Node>>,
    is_failing: &mut impl FnMut(&Tree) -> ControlFlow<(), bool>,
) -> ControlFlow<()> {
    let mut ids = Vec::new();
    collect_ids(&tree.roots, &mut ids);
    for id in ids {
        'node: while let Some((siblings, index)) = find_node(&mut tree.roots, id) {
            for replacement in list_edits(&siblings[index]) {
                let mut candidate = tree.clone();
                let (siblings, index) =
                    find_node(&mut candidate.roots, id).expect("the copy has the node");
                siblings.splice(index..=index, replacement);
                if is_failing(&candidate)? {
                    *tree = candidate;
                    continue 'node;
                }
            }
            break;
        }
    }
    ControlFlow::Continue(())
}

fn collect_ids(nodes: &[Node], ids: &mut Vec<u32>) {
    for node in nodes {
        ids.push(node.id);
        collect_ids(&node.children, ids);
    }
}

/// Returns the list that contains the node `id`, and the node's index in it.
fn find_node(nodes: &mut Vec<Node>, id: u32) -> Option<(&mut Vec<Node>, usize)> {
    match nodes.iter().position(|node| node.id == id) {
        Some(index) => Some((nodes, index)),
        None => nodes
            .iter_mut()
            .find_map(|node| find_node(&mut node.children, id)),
    }
}

fn list_deletions(node: &Node) -> Vec<Vec<Node>> {
    fn contains_target(node: &Node) -> bool {
        node.kind == Kind::Target || node.children.iter().any(contains_target)
    }
    match node.kind {
        Kind::Kernel | Kind::Routine => vec![Vec::new()],
        Kind::Target => Vec::new(),
        _ if contains_target(node) => vec![node.children.clone()],
        _ if node.children.is_empty() => vec![Vec::new()],
        _ => vec![Vec::new(), node.children.clone()],
    }
}

fn list_simplifications(node: &Node) -> Vec<Vec<Node>> {
    let without_modifiers = (0..node.modifiers.len()).map(|index| {
        let mut simpler = node.clone();
        simpler.modifiers.remove(index);
        simpler
    });
    let kinds = list_simpler_kinds(&node.kind)
        .into_iter()
        .filter(|kind| *kind != node.kind);
    let with_kinds = kinds.map(|kind| Node {
        kind,
        ..node.clone()
    });
    without_modifiers
        .chain(with_kinds)
        .map(|simpler| vec![simpler])
        .collect()
}

fn list_simpler_kinds(kind: &Kind) -> Vec<Kind> {
    match kind {
        Kind::Declare(element_type, length) => vec![
            Kind::Declare(Type::Int32, *length),
            Kind::Declare(*element_type, length.map(|length| length.min(16))),
        ],
        Kind::Repeat(trip_count) => vec![Kind::Repeat(2.min(*trip_count))],
        Kind::Loop(directive, dimensions) => {
            let trip_count: u32 = dimensions
                .iter()
                .map(|dimension| dimension.trip_count)
                .product();
            let halved = dimensions.iter().map(|dimension| Dimension {
                trip_count: dimension.trip_count.div_ceil(2),
                ..*dimension
            });
            [
                vec![Dimension::new(trip_count.min(2))],
                vec![Dimension::new(trip_count)],
                halved.collect(),
            ]
            .map(|dimensions| Kind::Loop(*directive, dimensions))
            .into()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::generate::generate_tree;
    use super::super::lower::lower_tree;
    use super::super::tree::Language;
    use super::*;

    fn contains_barrier(tree: &Tree) -> bool {
        lower_tree(tree, &[]).main.contains("omp barrier")
    }

    #[test]
    fn reduces_to_the_nodes_that_the_failure_needs() {
        for language in [Language::C, Language::Fortran] {
            let trees = (0..).map(|seed| generate_tree(language, seed, 4, &[]));
            for tree in trees.filter(contains_barrier).take(2) {
                let reduced =
                    reduce_tree(tree, |tree| ControlFlow::Continue(contains_barrier(tree)));
                assert!(contains_barrier(&reduced));
                let mut ids = Vec::new();
                collect_ids(&reduced.roots, &mut ids);
                // A kernel, its target, a region or a call and its routine, and a barrier's cause.
                assert!(ids.len() <= 6, "{reduced:#?}");
            }
        }
    }

    #[test]
    fn returns_the_last_failing_tree_when_stopped() {
        let tree = generate_tree(Language::C, 1, 4, &[]);
        let mut results = [true, false].into_iter();
        let reduced = reduce_tree(tree.clone(), |_| {
            results
                .next()
                .map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        let mut expected = tree;
        expected.roots.remove(0);
        assert_eq!(reduced, expected);
    }
}
