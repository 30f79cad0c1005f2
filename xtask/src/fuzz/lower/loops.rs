//! Lowers loops whose iterations may run concurrently.

use itertools::Itertools;

use super::Lowering;
use super::constructs::Construct;
use crate::fuzz::known_bugs;
use crate::fuzz::scope::{Entry, Role, Scope};
use crate::fuzz::tree::{
    Context, Dimension, IndexType, Language, LoopDirective, Modifier, Node, Type,
};
use crate::fuzz::variable::Storage;

impl<'a> Lowering<'a> {
    pub(super) fn allows_loop(&self, directive: LoopDirective, scope: &Scope) -> bool {
        match directive {
            _ if directive.has_teams() => scope.is_whole_target,
            _ if directive.has_distribute() => {
                scope.context == Context::Teams && scope.allows_distribute
            }
            LoopDirective::For | LoopDirective::Manual => scope.context == Context::Region,
            LoopDirective::ParallelFor => scope.context != Context::Simd,
            LoopDirective::Taskloop | LoopDirective::Tasks
                if !known_bugs::allows_tasks(self.language) =>
            {
                false
            }
            _ => !matches!(scope.context, Context::Teams | Context::Simd),
        }
    }

    fn describe_loop(
        &mut self,
        node: &Node,
        scope: &Scope,
        directive: LoopDirective,
        trip_count: u32,
    ) -> Entry {
        use LoopDirective::{Distribute, DistributeParallelFor, For, Manual, Simd, Tasks};
        let binds = matches!(directive, Distribute | DistributeParallelFor | For | Manual);
        let owns_shared = if directive.has_distribute() {
            // Teams cannot synchronize, so only one `distribute` may access the shared variables.
            !std::mem::replace(&mut self.has_distribute, true) && !scope.is_repeated
        } else {
            binds && !node.has(Modifier::Nowait)
        };
        Entry {
            forks: !matches!(directive, Distribute | For | Manual),
            binds,
            owns_shared,
            trip_count: Some(trip_count),
            directive: Some(directive),
            spans_teams: directive.has_distribute(),
            is_simd: directive == Simd || node.has(Modifier::Simd),
            allows_reduction: !matches!(directive, Distribute | Manual | Tasks),
            allows_firstprivate: !matches!(directive, Manual | Simd),
            allows_private: !binds,
        }
    }

    pub(super) fn lower_loop(
        &mut self,
        node: &'a Node,
        scope: &Scope<'a>,
        directive: LoopDirective,
        dimensions: &[Dimension],
    ) {
        let trip_count = dimensions
            .iter()
            .map(|dimension| dimension.trip_count)
            .product();
        let entry = self.describe_loop(node, scope, directive, trip_count);
        let name = [
            (directive.has_teams(), "teams"),
            (directive.has_distribute(), "distribute"),
            (directive.has_parallel(), "parallel"),
            (directive.has_for(), self.language.select("for", "do")),
            (directive == LoopDirective::Taskloop, "taskloop"),
            (directive == LoopDirective::Tasks, "task"),
            (entry.is_simd, "simd"),
        ];
        let name = name
            .iter()
            .filter(|(is_present, _)| *is_present)
            .map(|(_, word)| word)
            .join(" ");
        let context = if entry.is_simd {
            Context::Simd
        } else {
            Context::Serial
        };
        let mut construct = self.prepare_construct(node, scope, &name, context, entry);
        construct.scope.level += u32::from(directive.has_parallel());
        if directive.has_parallel() || !directive.has_distribute() || context == Context::Simd {
            construct.scope.storage = Storage::Thread;
        }
        if matches!(directive, LoopDirective::Taskloop | LoopDirective::Tasks) {
            construct.clauses += " default(shared)";
        }
        match directive {
            LoopDirective::Manual => self.write_manual_loop(node, &construct, trip_count),
            LoopDirective::Tasks => self.write_task_loop(node, &construct, trip_count),
            _ => self.write_loop_nest(node, &construct, directive, dimensions),
        }
        self.restore_private_variables(node, &construct);
    }

    fn write_loop_nest(
        &mut self,
        node: &'a Node,
        construct: &Construct<'a>,
        directive: LoopDirective,
        dimensions: &[Dimension],
    ) {
        let mut text = format!("{}{}", construct.name, construct.clauses);
        if dimensions.len() > 1 {
            text += &format!(" collapse({})", dimensions.len());
        }
        let is_nowait = directive == LoopDirective::For && node.has(Modifier::Nowait);
        let nowait = if is_nowait { " nowait" } else { "" };
        let line_index = self
            .writer
            .write_directive(text + self.language.select(nowait, ""));
        self.writer.open_private_scope();
        let mut iteration = String::new();
        for (position, dimension) in dimensions.iter().enumerate() {
            let offset =
                self.open_canonical_loop(node, &format!("i{}_{position}", node.id), dimension);
            iteration = match position {
                0 => offset,
                _ => format!("({iteration}) * {} + {offset}", dimension.trip_count),
            };
        }
        let name = format!("iteration{}", node.id);
        self.writer.define_scalar(Type::Int32, &name, iteration);
        let inner = self.enter_iteration(node, construct, &name);
        self.lower_children(node, &inner);
        for _ in dimensions {
            self.writer.close_block("end do");
        }
        if self.language == Language::Fortran {
            self.writer
                .write_directive(format!("end {}{nowait}", construct.name));
        }
        self.writer.close_private_scope(line_index);
    }

    /// Opens the loop over `dimension`, and returns the expression for its logical iteration.
    fn open_canonical_loop(&mut self, node: &Node, index: &str, dimension: &Dimension) -> String {
        let Dimension {
            trip_count,
            index_type,
            minimum,
            step,
        } = *dimension;
        let span = (i64::from(trip_count) - 1) * step;
        let first = if step > 0 { minimum } else { minimum - span };
        let (c_type, fortran_kind) = match index_type {
            IndexType::Short => ("short", 2),
            IndexType::Int => ("int", 4),
            IndexType::Unsigned => ("unsigned", 8),
            IndexType::Long => ("long", 8),
            IndexType::UnsignedLong => ("unsigned long", 8),
        };
        let suffix = self.language.select(
            if index_type == IndexType::Unsigned {
                "u"
            } else {
                ""
            },
            if fortran_kind == 8 { "_8" } else { "" },
        );
        let zero = if node.has(Modifier::RunTimeSize) {
            " + zero"
        } else {
            ""
        };
        let (comparison, bound) = match (step > 0, node.salt.is_multiple_of(2)) {
            (true, true) => ("<", first + span + 1),
            (true, false) => ("<=", first + span),
            (false, true) => (">", first + span - 1),
            (false, false) => (">=", first + span),
        };
        let increment = if step > 0 { "+=" } else { "-=" };
        self.writer
            .declare_fortran(format!("integer({fortran_kind}) :: {index}"));
        self.writer.open_block(
            format!("for ({c_type} {index} = {first}{suffix}; {index} {comparison} {bound}{suffix}{zero}; {index} {increment} {})", step.abs()),
            format!("do {index} = {first}{suffix}, {}{suffix}{zero}, {step}", first + span),
        );
        if (first, step, index_type) == (0, 1, IndexType::Int) {
            return index.to_owned();
        }
        self.language.select(
            format!("((long){index} - {first}) / {step}"),
            format!("int(({index} - ({first}{suffix})) / ({step}))"),
        )
    }

    /// Starts the iteration or section whose number is `iteration`, and returns its scope.
    pub(super) fn enter_iteration(
        &mut self,
        node: &Node,
        construct: &Construct<'a>,
        iteration: &str,
    ) -> Scope<'a> {
        let mut inner = self.define_hash(
            node,
            &construct.scope,
            &format!("mix({}, {iteration})", construct.scope.hash),
        );
        for (outer, role) in &construct.roles {
            match role {
                Role::Private | Role::Lastprivate => {
                    self.writer.write_assignment(&outer.name, &inner.hash)
                }
                Role::Partitioned => {
                    let variable = (inner
                        .variables
                        .iter_mut()
                        .find(|variable| variable.id == outer.id))
                    .expect("a variable with a role is in scope");
                    variable.slice_length /=
                        construct.trip_count.expect("only iterations have slices");
                    variable.allows_clauses = false;
                    let name = format!("offset{}_{}", node.id, variable.id);
                    let base = variable.slice_offset.replace(name.clone());
                    let base = base.map_or(String::new(), |base| format!("{base} + "));
                    self.writer.define_scalar(
                        Type::Int32,
                        &name,
                        format!("{base}{iteration} * {}", variable.slice_length),
                    );
                }
                _ => {}
            }
        }
        inner
    }

    fn write_manual_loop(&mut self, node: &'a Node, construct: &Construct<'a>, trip_count: u32) {
        let index = format!("i{}", node.id);
        self.writer.open_loop(
            &index,
            "OPENMP_OR(omp_get_thread_num(), 0)",
            trip_count,
            "OPENMP_OR(omp_get_num_threads(), 1)",
        );
        let inner = self.enter_iteration(node, construct, &index);
        self.lower_children(node, &inner);
        self.writer.close_block("end do");
        if !node.has(Modifier::Nowait) {
            self.writer.write_directive("barrier");
        }
    }

    fn write_task_loop(&mut self, node: &'a Node, construct: &Construct<'a>, trip_count: u32) {
        let index = format!("i{}", node.id);
        let has_taskgroup = node.has(Modifier::Alternative);
        if has_taskgroup {
            self.writer.write_directive("taskgroup");
        }
        self.writer.open_loop(&index, "0", trip_count, "1");
        let line_index = self
            .writer
            .write_directive(format!("task firstprivate({index}){}", construct.clauses));
        self.writer.open_private_scope();
        self.writer.open_block("", "");
        let inner = self.enter_iteration(node, construct, &index);
        self.lower_children(node, &inner);
        self.writer.close_block("!$omp end task");
        self.writer.close_private_scope(line_index);
        self.writer.close_block("end do");
        if !has_taskgroup {
            self.writer.write_directive("taskwait");
        } else if self.language == Language::Fortran {
            self.writer.write_directive("end taskgroup");
        }
    }
}
