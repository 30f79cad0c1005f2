//! Lowers OpenMP constructs other than loops, and the clauses of all constructs.

use super::Lowering;
use super::writer::format_size;
use crate::fuzz::scope::{Entry, Role, Scope};
use crate::fuzz::tree::{Context, Kind, LoopDirective, Modifier, Node, Type};
use crate::fuzz::variable::{Access, Operator, Protection, Storage, Variable};

/// A construct whose directive is yet to be written.
pub struct Construct<'a> {
    /// The directive's name, with `target` if it is combined.
    pub name: String,
    pub clauses: String,
    /// The scope of the body.
    pub scope: Scope<'a>,
    /// The variables that the construct gives a role.
    pub roles: Vec<(Variable, Role)>,
    pub trip_count: Option<u32>,
}

impl<'a> Lowering<'a> {
    pub(super) fn lower_target(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let inner = Scope {
            context: Context::Target,
            storage: Storage::Team,
            is_whole_target: node.children.len() == 1,
            ..scope.clone()
        };
        let is_combined = node.has(Modifier::Combined)
            && inner.is_whole_target
            && match node.children[0].kind {
                Kind::Teams | Kind::Parallel => true,
                Kind::Loop(directive, _) => {
                    directive.has_teams() || directive == LoopDirective::ParallelFor
                }
                _ => false,
            };
        self.has_distribute = false;
        let line_index = self.writer.get_line_count();
        if is_combined {
            self.pending_target = Some("target ");
            self.lower_node(&node.children[0], &inner);
        } else {
            self.writer.write_directive("target");
            self.writer.open_private_scope();
            self.writer.open_block("", "");
            for child in &node.children {
                self.lower_node(child, &inner);
            }
            self.writer.close_block("!$omp end target");
            // flang rejects `private` here. The implicit rules give the initial thread its own copies.
            self.writer.discard_private_scope();
        }
        let identifiers = self.writer.collect_identifiers(line_index);
        let names = scope.variables.iter().map(|variable| variable.name.clone());
        let names = Vec::from_iter(names.filter(|name| identifiers.contains(name)));
        // A `declare target` global is already present, so only `always` copies it.
        self.writer
            .append_clause(line_index, "map(always, tofrom: ", &names);
    }

    /// Assigns the variables their roles in the construct `name`, and computes its clauses.
    pub(super) fn prepare_construct(
        &mut self,
        node: &Node,
        scope: &Scope<'a>,
        name: &str,
        context: Context,
        mut entry: Entry,
    ) -> Construct<'a> {
        let prefix = self.pending_target.take().unwrap_or("");
        // A mapped variable cannot be privatized by the same directive, and no statement may
        // separate `target` from `teams`.
        entry.allows_firstprivate &= prefix.is_empty();
        entry.allows_private &= !scope.is_whole_target;
        let mut inner = Scope {
            context,
            variables: Vec::new(),
            allows_jump: false,
            is_whole_target: false,
            ..scope.clone()
        };
        let mut roles = Vec::new();
        for outer in &scope.variables {
            if let Some((variable, role)) = entry.enter(self.language, node, outer) {
                roles.extend(role.map(|role| (variable.clone(), role)));
                inner.variables.push(variable);
            }
        }
        let mut clauses = Vec::from_iter(
            node.modifiers
                .iter()
                .filter_map(|&modifier| self.format_clause(node, scope, modifier)),
        );
        for (variable, role) in &roles {
            clauses.extend(self.format_data_sharing_clause(variable, *role, &entry));
            if *role == Role::Private {
                self.writer.define_scalar(
                    variable.element_type,
                    &get_backup_name(node, variable),
                    &variable.name,
                );
            }
        }
        let clauses = String::from_iter(clauses.iter().map(|clause| format!(" {clause}")));
        Construct {
            name: format!("{prefix}{name}"),
            clauses,
            scope: inner,
            roles,
            trip_count: entry.trip_count,
        }
    }

    fn format_clause(&self, node: &Node, scope: &Scope, modifier: Modifier) -> Option<String> {
        let format_chunk = |chunk: Option<_>| {
            chunk.map_or(String::new(), |size| format!(", {}", format_size(size)))
        };
        Some(match modifier {
            Modifier::NumTeams(size) => format!("num_teams({})", format_size(size)),
            Modifier::ThreadLimit(size) => format!("thread_limit({})", format_size(size)),
            Modifier::NumThreads(size) => format!("num_threads({})", format_size(size)),
            Modifier::Grainsize(size) => format!("grainsize({})", format_size(size)),
            Modifier::Schedule(kind, chunk) => format!("schedule({kind}{})", format_chunk(chunk)),
            Modifier::DistSchedule(chunk) => {
                format!("dist_schedule(static{})", format_chunk(chunk))
            }
            Modifier::If => {
                let value = match node.salt % 4 {
                    0 => "0".to_owned(),
                    _ => self.language.format_remainder(&scope.hash, 2),
                };
                format!("if(parallel: {value} > 0)")
            }
            _ => return None,
        })
    }

    fn format_data_sharing_clause(
        &self,
        variable: &Variable,
        role: Role,
        entry: &Entry,
    ) -> Option<String> {
        let name = &variable.name;
        Some(match role {
            Role::Private if entry.trip_count.is_some() => format!("private({name})"),
            Role::Private | Role::Firstprivate => format!("firstprivate({name})"),
            Role::Lastprivate => format!("lastprivate({name})"),
            Role::Accumulate(Protection::Reduction, operator) => {
                let identifier = match operator {
                    _ if variable.element_type == Type::Pair => "combine",
                    Operator::Add => "+",
                    Operator::Xor => self.language.select("^", "ieor"),
                    Operator::Max => "max",
                };
                format!("reduction({identifier}: {name})")
            }
            _ => return None,
        })
    }

    /// Without OpenMP the body has overwritten the originals of its private variables.
    pub(super) fn restore_private_variables(&mut self, node: &Node, construct: &Construct) {
        for (variable, _) in construct
            .roles
            .iter()
            .filter(|(_, role)| *role == Role::Private)
        {
            let (name, backup) = (&variable.name, get_backup_name(node, variable));
            self.writer
                .write_assignment(name, format!("OPENMP_OR({name}, {backup})"));
        }
    }

    /// Writes a construct that every team or thread runs.
    fn write_replicated_construct(&mut self, node: &'a Node, construct: &Construct<'a>) {
        let line_index = self
            .writer
            .write_directive(format!("{}{}", construct.name, construct.clauses));
        self.writer.open_private_scope();
        self.writer.open_block("", "");
        self.lower_children(node, &construct.scope);
        self.writer
            .close_block(&format!("!$omp end {}", construct.name));
        self.writer.close_private_scope(line_index);
        self.restore_private_variables(node, construct);
    }

    pub(super) fn lower_teams(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let entry = Entry {
            forks: true,
            spans_teams: true,
            allows_reduction: true,
            allows_firstprivate: true,
            ..Entry::default()
        };
        let mut construct = self.prepare_construct(node, scope, "teams", Context::Teams, entry);
        construct.scope.allows_distribute = true;
        // The default, without a trip count, is thousands of teams, which is slow to simulate.
        if !has_only_distribute(node) && !construct.clauses.contains("num_teams") {
            construct.clauses += " num_teams(3)";
        }
        self.write_replicated_construct(node, &construct);
    }

    pub(super) fn lower_parallel(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let entry = Entry {
            forks: true,
            allows_reduction: true,
            allows_firstprivate: true,
            allows_private: true,
            ..Entry::default()
        };
        let mut construct = self.prepare_construct(node, scope, "parallel", Context::Region, entry);
        construct.scope.level += 1;
        construct.scope.storage = Storage::Thread;
        self.write_replicated_construct(node, &construct);
    }

    pub(super) fn lower_sections(&mut self, node: &'a Node, scope: &Scope<'a>) {
        if node.children.is_empty() {
            return self.lower_single(node, scope);
        }
        let is_nowait = node.has(Modifier::Nowait);
        let entry = Entry {
            binds: true,
            owns_shared: !is_nowait,
            trip_count: Some(node.children.len() as u32),
            allows_reduction: true,
            allows_firstprivate: true,
            ..Entry::default()
        };
        let construct = self.prepare_construct(node, scope, "sections", Context::Serial, entry);
        let nowait = if is_nowait { " nowait" } else { "" };
        self.writer.write_directive(format!(
            "sections{}{}",
            construct.clauses,
            self.language.select(nowait, "")
        ));
        self.writer.open_block("", "");
        for (index, child) in node.children.iter().enumerate() {
            self.writer.write_directive("section");
            self.writer.open_block("", "");
            let inner = self.enter_iteration(node, &construct, &index.to_string());
            self.lower_node(child, &inner);
            self.writer.close_block("");
        }
        self.writer
            .close_block(&format!("!$omp end sections{nowait}"));
    }

    pub(super) fn lower_single(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let is_nowait = node.has(Modifier::Nowait);
        let entry = Entry {
            binds: true,
            trip_count: Some(1),
            ..Entry::default()
        };
        let variables = scope
            .variables
            .iter()
            .filter_map(|outer| match outer.access {
                Access::Shared if !is_nowait => Some(Variable {
                    access: Access::Exclusive,
                    ..outer.clone()
                }),
                _ => Some(entry.enter(self.language, node, outer)?.0),
            });
        let inner = Scope {
            context: Context::Serial,
            variables: variables.collect(),
            allows_jump: false,
            ..scope.clone()
        };
        let (name, nowait) = match node.kind {
            Kind::Master => ("master", ""),
            _ => ("single", if is_nowait { " nowait" } else { "" }),
        };
        self.writer
            .write_directive(format!("{name}{}", self.language.select(nowait, "")));
        self.writer.open_block("", "");
        self.lower_children(node, &inner);
        self.writer
            .close_block(&format!("!$omp end {name}{nowait}"));
        if node.kind == Kind::Master && !is_nowait {
            self.writer.write_directive("barrier");
        }
    }
}

fn has_only_distribute(teams: &Node) -> bool {
    let [child] = &teams.children[..] else {
        return false;
    };
    matches!(child.kind, Kind::Loop(directive, _) if directive.has_distribute())
}

fn get_backup_name(node: &Node, variable: &Variable) -> String {
    format!("backup{}_{}", node.id, variable.id)
}
