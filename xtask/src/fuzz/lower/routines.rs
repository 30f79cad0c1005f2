//! Lowers kernels' host functions, device routines and calls.

use std::mem;

use itertools::Itertools;

use super::Lowering;
use super::statements::format_level;
use super::writer::Writer;
use crate::fuzz::scope::Scope;
use crate::fuzz::tree::{Context, Kind, Language, Modifier, Node, Type};
use crate::fuzz::variable::{Access, Storage, Variable};

/// The length of the array that a `Routine` takes.
const ARGUMENT_LENGTH: u32 = 16;
const MAX_RECURSION_DEPTH: u32 = 2;

impl<'a> Lowering<'a> {
    /// Lowers the children of `node` as the body of a new procedure.
    fn lower_procedure_body(&mut self, node: &'a Node, scope: &Scope<'a>) -> Writer {
        let caller = mem::replace(&mut self.writer, Writer::new(self.language));
        self.lower_children(node, scope);
        mem::replace(&mut self.writer, caller)
    }

    pub(super) fn lower_kernel(&mut self, node: &'a Node) {
        let body = self
            .lower_procedure_body(node, &Scope::new(Context::Host, Storage::Mapped))
            .into_text();
        let name = format!("run_kernel{}", node.id);
        self.main_unit.kernels.push(self.language.select(
            format!("static unsigned {name}(unsigned hash, int zero) {{\n  unsigned checksum = 0;\n{body}\n  return checksum;\n}}\n"),
            format!("subroutine {name}(hash, zero, checksum)\n  integer :: hash, zero, checksum\n{body}\nend subroutine\n"),
        ));
    }

    /// Adds the routine of `node`, which takes `integers` by value and `variables` by reference.
    fn define_routine(
        &mut self,
        node: &Node,
        is_external: bool,
        integers: &[String],
        variables: &[Variable],
        body: Writer,
    ) {
        let (language, body) = (self.language, body.into_text());
        let name = format!("routine{}", node.id);
        let unit = if is_external {
            &mut self.external_unit
        } else {
            &mut self.main_unit
        };
        if language == Language::C {
            let integers = integers.iter().map(|name| {
                let is_signed = matches!(name.as_str(), "zero" | "level" | "depth");
                format!("{} {name}", if is_signed { "int" } else { "unsigned" })
            });
            let pointers = (variables.iter())
                .map(|v| format!("{} *{}", language.get_type_name(v.element_type), v.name));
            let linkage = if is_external { "" } else { "static " };
            let attribute = if node.has(Modifier::NoInline) {
                "__attribute__((noinline)) "
            } else {
                ""
            };
            let signature = format!(
                "{attribute}{linkage}void {name}({})",
                integers.chain(pointers).join(", ")
            );
            unit.declarations.push(format!("{signature};"));
            unit.routines.push(format!("{signature} {{\n{body}\n}}\n"));
            return;
        }
        let parameters = integers
            .iter()
            .chain(variables.iter().map(|v| &v.name))
            .join(", ");
        let mut text =
            format!("recursive subroutine {name}({parameters})\n  !$omp declare target\n");
        text += &format!("  integer, intent(in) :: {}\n", integers.join(", "));
        for variable in variables {
            let shape = match variable.length {
                None => String::new(),
                Some(_) if node.has(Modifier::Alternative) => "(0:)".to_owned(),
                Some(length) => format!("(0:{})", length - 1),
            };
            text += &format!(
                "  {} :: {}{shape}\n",
                language.get_type_name(variable.element_type),
                variable.name
            );
        }
        unit.routines
            .push(format!("{text}{body}\nend subroutine\n"));
    }

    fn write_call(&mut self, call: &Node, routine: &Node, arguments: &[String]) {
        let mut callee = format!("routine{}", routine.id);
        if self.language == Language::C && call.has(Modifier::FunctionPointer) {
            let pointer = format!("callee{}", call.id);
            self.writer.write_statement(format!(
                "__typeof__(&{callee}) volatile {pointer} = {callee}"
            ));
            callee = pointer;
        }
        let keyword = self.language.select("", "call ");
        self.writer
            .write_statement(format!("{keyword}{callee}({})", arguments.join(", ")));
    }

    pub(super) fn lower_outline(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let mut inner = Scope {
            is_external: scope.is_external || node.has(Modifier::External),
            allows_jump: false,
            allows_distribute: false,
            ..scope.clone()
        };
        for variable in &mut inner.variables {
            variable.name = format!("a{}", variable.id);
            (variable.is_pointer, variable.allows_clauses) = (true, false);
        }
        let body = self.lower_procedure_body(node, &inner);
        let identifiers = body.collect_identifiers(0);
        let offsets = scope
            .variables
            .iter()
            .filter_map(|variable| variable.slice_offset.clone());
        let optional = offsets.chain(["level".to_owned(), "depth".to_owned()]);
        let mut integers = vec![scope.hash.clone(), "zero".to_owned()];
        integers.extend(optional.filter(|name| identifiers.contains(name)));
        let (addresses, parameters): (Vec<_>, Vec<_>) =
            (scope.variables.iter().zip(inner.variables))
                .filter(|(_, parameter)| identifiers.contains(&parameter.name))
                .map(|(argument, parameter)| (self.format_argument(argument), parameter))
                .unzip();
        self.define_routine(node, inner.is_external, &integers, &parameters, body);
        self.write_call(node, node, &[integers, addresses].concat());
    }

    pub(super) fn lower_invoke(&mut self, node: &'a Node, scope: &Scope<'a>) {
        // Only kernels call a `Routine`, except for itself, which bounds the run time. The second
        // file does not call into the first, because Fortran's modules cannot be circular.
        let routines = self.tree.roots.iter().filter(|root| {
            root.kind == Kind::Routine
                && scope.routine.is_none()
                && (root.has(Modifier::External) || !scope.is_external)
        });
        if let Some(routine) = node.select(0, routines, |routine| routine.id) {
            self.lower_routine(routine);
            self.write_routine_call(node, scope, routine, &MAX_RECURSION_DEPTH.to_string());
        }
    }

    pub(super) fn lower_recurse(&mut self, node: &'a Node, scope: &Scope<'a>) {
        if let Some(routine) = scope
            .routine
            .filter(|routine| routine.has(Modifier::External) == scope.is_external)
        {
            self.writer.open_if("depth > 0");
            self.write_routine_call(node, scope, routine, "depth - 1");
            self.writer.close_block("end if");
        }
    }

    /// Defines `routine`, if it is not yet defined. An uncalled routine is not in the program.
    fn lower_routine(&mut self, routine: &'a Node) {
        if !self.lowered_routines.insert(routine.id) {
            return;
        }
        let (context, access) = if routine.has(Modifier::Orphaned) {
            (Context::Region, Access::Shared)
        } else {
            (Context::Serial, Access::Exclusive)
        };
        let parameter = Variable {
            access,
            allows_clauses: false,
            ..Variable::new(
                routine.id,
                "values".to_owned(),
                Type::Int32,
                Some(ARGUMENT_LENGTH),
            )
        };
        let scope = Scope {
            variables: vec![parameter],
            routine: Some(routine),
            is_external: routine.has(Modifier::External),
            ..Scope::new(context, Storage::Thread)
        };
        let body = self.lower_procedure_body(routine, &scope);
        let integers = ["hash", "zero", "level", "depth"].map(str::to_owned);
        self.define_routine(
            routine,
            scope.is_external,
            &integers,
            &scope.variables,
            body,
        );
    }

    /// Calls `routine` with a new array, and observes the array afterwards.
    fn write_routine_call(&mut self, node: &Node, scope: &Scope, routine: &Node, depth: &str) {
        // A worksharing construct outside every region binds to the initial thread.
        let is_called_directly =
            scope.context == Context::Target && node.has(Modifier::Alternative);
        let needs_region = routine.has(Modifier::Orphaned) && !is_called_directly;
        let array = self.define_variable(node, scope, Type::Int32, Some(ARGUMENT_LENGTH));
        let level = format_level(&Scope {
            level: scope.level + u32::from(needs_region),
            ..scope.clone()
        });
        if needs_region {
            self.writer.write_directive("parallel");
            self.writer.open_block("", "");
        }
        let arguments = [&scope.hash, "zero", &level, depth, &array.name].map(str::to_owned);
        self.write_call(node, routine, &arguments);
        if needs_region {
            self.writer.close_block("!$omp end parallel");
        }
        self.observe_variable(node, scope, &array);
    }
}
