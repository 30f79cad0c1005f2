//! The access rules that keep a program race-free and independent of team and thread counts.

use super::known_bugs;
use super::tree::{Context, Language, LoopDirective, Node, Type};
use super::variable::{Access, Operator, Protection, Storage, Variable};

#[derive(Clone)]
pub struct Scope<'a> {
    pub context: Context,
    pub variables: Vec<Variable>,
    /// The name of an immutable hash of the path to this point, from which values are computed.
    pub hash: String,
    /// The number of enclosing `parallel` constructs in this kernel or `Routine`.
    pub level: u32,
    /// The storage of the variables that are declared here.
    pub storage: Storage,
    /// The enclosing `Routine`.
    pub routine: Option<&'a Node>,
    pub is_external: bool,
    pub allows_jump: bool,
    pub allows_distribute: bool,
    /// Whether a sequential loop encloses this point.
    pub is_repeated: bool,
    /// Whether the node is the only child of `target`, and so may be or contain `teams`.
    pub is_whole_target: bool,
}

impl Scope<'_> {
    pub fn new(context: Context, storage: Storage) -> Self {
        Self {
            context,
            storage,
            variables: Vec::new(),
            hash: "hash".to_owned(),
            level: 0,
            routine: None,
            is_external: false,
            allows_jump: false,
            allows_distribute: false,
            is_repeated: false,
            is_whole_target: false,
        }
    }
}

/// The properties of a construct that determine how its body may access variables.
#[derive(Default)]
pub struct Entry {
    /// It creates teams, threads, tasks or SIMD lanes.
    pub forks: bool,
    /// It divides work among the teams or threads of an enclosing construct.
    pub binds: bool,
    /// No other construct accesses the `Shared` variables at the same time.
    pub owns_shared: bool,
    /// The number of iterations or sections, or `None` if every team or thread runs the body.
    pub trip_count: Option<u32>,
    pub directive: Option<LoopDirective>,
    pub spans_teams: bool,
    pub is_simd: bool,
    pub allows_reduction: bool,
    pub allows_firstprivate: bool,
    pub allows_private: bool,
}

/// How a construct's body accesses a variable that no other construct accesses meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    ReadOnly,
    Shared,
    Firstprivate,
    /// The body overwrites a private copy.
    Private,
    Lastprivate,
    /// Each iteration has exclusive access to a slice.
    Partitioned,
    Accumulate(Protection, Operator),
}

impl Entry {
    /// Returns the variable as the construct's body sees it, with the role that the construct must
    /// implement, or `None` if the body may not access it.
    pub fn enter(
        &self,
        language: Language,
        node: &Node,
        outer: &Variable,
    ) -> Option<(Variable, Option<Role>)> {
        let mut inner = outer.clone();
        let mut role = None;
        match outer.access {
            Access::ReadOnly | Access::Idempotent => {}
            Access::Exclusive if self.binds => inner.access = Access::ReadOnly,
            Access::Shared if !self.owns_shared => return None,
            Access::Exclusive | Access::Shared => {
                let new_role = self.choose_role(language, node, outer);
                inner.replication_depth = 0;
                inner.access = match new_role {
                    Role::ReadOnly | Role::Firstprivate => Access::ReadOnly,
                    Role::Shared => Access::Shared,
                    Role::Private | Role::Lastprivate | Role::Partitioned => Access::Exclusive,
                    Role::Accumulate(protection, operator) => {
                        Access::Accumulate(protection, operator)
                    }
                };
                if matches!(new_role, Role::Private | Role::Lastprivate) {
                    inner.storage = Storage::Thread;
                }
                role = Some(new_role);
            }
            Access::Accumulate(protection, operator) => {
                inner.replication_depth -= u32::from(self.binds);
                match protection {
                    Protection::Critical if self.is_simd => return None,
                    Protection::Atomic | Protection::Critical => {}
                    Protection::Reduction if !known_bugs::allows_reduction(language, outer) => {
                        return None;
                    }
                    Protection::Reduction if self.forks => {
                        if inner.replication_depth > 0 || !self.may_reduce(outer) {
                            return None;
                        }
                        role = Some(Role::Accumulate(protection, operator));
                    }
                    Protection::Reduction if self.is_simd => return None,
                    Protection::Reduction => {}
                }
            }
        }
        inner.replication_depth += u32::from(self.trip_count.is_none());
        Some((inner, role))
    }

    fn may_reduce(&self, variable: &Variable) -> bool {
        let is_taskloop = self.directive == Some(LoopDirective::Taskloop);
        self.allows_reduction
            && variable.allows_clauses
            && variable.slice_length <= 8
            && (variable.is_number() || !is_taskloop)
    }

    fn choose_role(&self, language: Language, node: &Node, variable: &Variable) -> Role {
        let random = node.hash_with(variable.id);
        let operators: &[_] = match variable.element_type {
            Type::Double => &[Operator::Add, Operator::Max],
            _ => &[Operator::Add, Operator::Add, Operator::Xor, Operator::Max],
        };
        let operator = operators[(random >> 16) as usize % operators.len()];
        let atomic_operator = if operator == Operator::Max {
            Operator::Add
        } else {
            operator
        };
        let is_small = variable.slice_length <= 8 && variable.allows_clauses;
        let is_number = variable.is_number() && variable.allows_clauses;
        // A reduction on `distribute parallel for` would combine only within each team.
        let may_reduce = self.may_reduce(variable)
            && !(self.spans_teams && self.binds)
            && known_bugs::allows_reduction(language, variable);
        let may_copy_out = self.trip_count.is_some_and(|count| count > 0)
            && self.directive.is_some_and(|directive| {
                !matches!(directive, LoopDirective::Manual | LoopDirective::Tasks)
                    && known_bugs::allows_lastprivate(language, directive)
            });
        let may_privatize = self.allows_private
            && (self.directive.is_none()
                || known_bugs::allows_private_on_loop(language, self.forks));
        let may_partition = variable.length.is_some()
            && self
                .trip_count
                .is_some_and(|count| (1..=variable.slice_length).contains(&count));
        let choices = [
            (true, 2, Role::ReadOnly),
            (
                self.trip_count.is_none(),
                if is_small { 6 } else { 30 },
                Role::Shared,
            ),
            (is_small && self.allows_firstprivate, 1, Role::Firstprivate),
            (is_number && may_privatize, 1, Role::Private),
            (is_number && may_copy_out, 2, Role::Lastprivate),
            (
                may_partition,
                if is_small { 8 } else { 30 },
                Role::Partitioned,
            ),
            (
                may_reduce,
                7,
                Role::Accumulate(Protection::Reduction, operator),
            ),
            (
                true,
                2,
                Role::Accumulate(Protection::Atomic, atomic_operator),
            ),
            // `critical` excludes only the threads of one team.
            (
                !self.spans_teams && !self.is_simd,
                1,
                Role::Accumulate(Protection::Critical, operator),
            ),
        ];
        let weighted = (choices.into_iter().filter(|(is_allowed, ..)| *is_allowed))
            .flat_map(|(_, weight, role)| std::iter::repeat_n(role, weight));
        let roles = Vec::from_iter(weighted);
        roles[(random & 0xffff) as usize % roles.len()]
    }
}
