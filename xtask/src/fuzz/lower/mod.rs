//! Translates a tree to C or Fortran sources.

mod constructs;
mod control_flow;
mod loops;
mod routines;
mod sources;
mod statements;
mod writer;

use std::collections::BTreeSet;

use super::scope::Scope;
use super::tree::{Context, Kind, Language, Node, Tree};
pub use sources::Sources;
use sources::Unit;
use writer::Writer;

/// Returns the sources of `tree`. The program compares each kernel's checksum
/// with the corresponding one of `expected_checksums`, if there is one.
pub fn lower_tree(tree: &Tree, expected_checksums: &[u32]) -> Sources {
    let mut lowering = Lowering {
        tree,
        language: tree.language,
        writer: Writer::new(tree.language),
        main_unit: Unit::default(),
        external_unit: Unit::default(),
        lowered_routines: BTreeSet::new(),
        pending_target: None,
        has_distribute: false,
    };
    for kernel in tree.list_kernels() {
        lowering.lower_kernel(kernel);
    }
    sources::assemble_sources(
        tree,
        &lowering.main_unit,
        &lowering.external_unit,
        expected_checksums,
    )
}

impl Tree {
    pub fn list_kernels(&self) -> impl Iterator<Item = &Node> {
        self.roots.iter().filter(|root| root.kind == Kind::Kernel)
    }
}

struct Lowering<'a> {
    tree: &'a Tree,
    language: Language,
    /// The procedure that is being written.
    writer: Writer,
    main_unit: Unit,
    external_unit: Unit,
    lowered_routines: BTreeSet<u32>,
    /// The prefix of the next directive, if that is combined with `target`.
    pending_target: Option<&'static str>,
    /// Whether the current kernel already has a `distribute` construct.
    has_distribute: bool,
}

impl<'a> Lowering<'a> {
    fn lower_children(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let scope = Scope {
            is_whole_target: false,
            ..scope.clone()
        };
        for child in &node.children {
            self.lower_node(child, &scope);
        }
    }

    fn lower_node(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let is_in_region = scope.context == Context::Region;
        // Only `distribute` and `parallel` may be strictly nested in `teams`.
        let allows_openmp = !matches!(scope.context, Context::Teams | Context::Simd);
        match &node.kind {
            Kind::Declare(element_type, length) => {
                self.lower_declare(node, scope, *element_type, *length)
            }
            Kind::Target if scope.context == Context::Host => self.lower_target(node, scope),
            _ if scope.context == Context::Host => {}
            Kind::Teams if scope.is_whole_target => self.lower_teams(node, scope),
            Kind::Parallel if scope.context != Context::Simd => self.lower_parallel(node, scope),
            Kind::Loop(directive, dimensions) if self.allows_loop(*directive, scope) => {
                self.lower_loop(node, scope, *directive, dimensions);
            }
            Kind::Sections if is_in_region => self.lower_sections(node, scope),
            Kind::Single | Kind::Master if is_in_region => self.lower_single(node, scope),
            Kind::Barrier if is_in_region => _ = self.writer.write_directive("barrier"),
            Kind::ReadShared if is_in_region => self.lower_read_shared(node, scope),
            Kind::Query if allows_openmp => self.lower_query(node, scope),
            Kind::Invoke if allows_openmp => self.lower_invoke(node, scope),
            Kind::Recurse if allows_openmp => self.lower_recurse(node, scope),
            Kind::Outline => self.lower_outline(node, scope),
            Kind::Update => self.lower_update(node, scope),
            Kind::Fetch => self.lower_fetch(node, scope),
            Kind::Alias => self.lower_alias(node, scope),
            Kind::Branch => self.lower_branch(node, scope),
            Kind::Repeat(trip_count) => self.lower_repeat(node, scope, *trip_count),
            Kind::Jump if scope.allows_jump => self.lower_jump(node, scope),
            _ => self.lower_children(node, scope),
        }
    }
}
