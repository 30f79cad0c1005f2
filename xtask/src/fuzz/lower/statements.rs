//! Lowers declarations and accesses to variables.

use super::Lowering;
use super::writer::format_size;
use crate::fuzz::scope::Scope;
use crate::fuzz::tree::{Context, Language, Modifier, Node, Size, Type};
use crate::fuzz::variable::{Access, Operator, Protection, Storage, Variable};

/// Keys that make a node's selections of variables independent of each other.
const READ_KEY: u32 = 1;
const WRITE_KEY: u32 = 2;

/// A number in a variable.
pub struct Element {
    pub text: String,
    pub scalar_type: Type,
}

pub fn select_variable<'s>(
    node: &Node,
    key: u32,
    scope: &'s Scope,
    predicate: impl Fn(&Variable) -> bool,
) -> Option<&'s Variable> {
    node.select(key, scope.variables.iter().filter(|v| predicate(v)), |v| {
        v.id
    })
}

/// Returns `value` as a size that is constant unless `node` has `RunTimeSize`.
pub fn format_node_size(node: &Node, value: u32) -> String {
    format_size(if node.has(Modifier::RunTimeSize) {
        Size::RunTime(value)
    } else {
        Size::Constant(value)
    })
}

impl<'a> Lowering<'a> {
    /// Returns the numbers at `index` of `variable`: two for a `Pair`, and otherwise one.
    fn list_elements(&self, variable: &Variable, index: &str) -> Vec<Element> {
        let text = match variable.length {
            Some(_) => self.language.format_subscript(&variable.name, index),
            None if variable.is_pointer && self.language == Language::C => {
                format!("(*{})", variable.name)
            }
            None => variable.name.clone(),
        };
        if variable.element_type != Type::Pair {
            return vec![Element {
                text,
                scalar_type: variable.element_type,
            }];
        }
        let separator = self.language.select('.', '%');
        Vec::from(
            [("total", Type::Int32), ("bits", Type::Int64)].map(|(field, scalar_type)| Element {
                text: format!("{text}{separator}{field}"),
                scalar_type,
            }),
        )
    }

    /// Selects an accessible number of `variable`, at an index that is computed from `selector`.
    fn select_element(&self, node: &Node, variable: &Variable, selector: &str) -> Element {
        let remainder = self
            .language
            .format_remainder(selector, variable.slice_length);
        let index = match &variable.slice_offset {
            Some(offset) if variable.slice_length == 1 => offset.clone(),
            Some(offset) => format!("{offset} + {remainder}"),
            None => remainder,
        };
        let mut elements = self.list_elements(variable, &index);
        elements.swap_remove(node.salt as usize % elements.len())
    }

    fn format_mix(&self, hash: &str, element: &Element) -> String {
        match element.scalar_type {
            Type::Int32 => format!("mix({hash}, {})", element.text),
            _ => format!(
                "mix({hash}, {})",
                self.language.format_cast(Type::Int32, &element.text)
            ),
        }
    }

    /// Returns an expression that is less than 2^30.
    pub(super) fn format_value(&self, node: &Node, scope: &Scope) -> String {
        let hash = format!("mix({}, {})", scope.hash, node.salt % 1000);
        match select_variable(node, READ_KEY, scope, Variable::is_readable) {
            Some(variable) if node.has(Modifier::Load) && scope.context != Context::Host => {
                self.format_mix(&hash, &self.select_element(node, variable, &hash))
            }
            _ => hash,
        }
    }

    /// Declares the variable of `node`, and initialises it.
    pub(super) fn define_variable(
        &mut self,
        node: &Node,
        scope: &Scope,
        element_type: Type,
        length: Option<u32>,
    ) -> Variable {
        let name = format!("v{}", node.id);
        let mut variable = Variable::new(node.id, name.clone(), element_type, length);
        variable.storage = scope.storage;
        let is_on_host = scope.context == Context::Host;
        let is_dynamic = length.is_some() && node.has(Modifier::RunTimeSize);
        let size = length.map(|length| format_node_size(node, length));
        let type_name = self.language.get_type_name(element_type);
        if self.language == Language::C {
            let shape = size.map_or(String::new(), |size| format!("[{size}]"));
            let declaration = format!("{type_name} {name}{shape}");
            variable.allows_clauses = !is_dynamic;
            if is_on_host && node.has(Modifier::Global) && !is_dynamic {
                self.main_unit.declarations.push(format!("{declaration};"));
                variable.allows_clauses = false;
            } else {
                self.writer.write_statement(declaration);
            }
        } else if let Some(size) = size.filter(|_| self.is_allocatable(node, length)) {
            self.writer
                .declare_private(&format!("{type_name}, allocatable"), &name, "(:)");
            self.writer
                .write_statement(format!("allocate({name}(0:{size} - 1))"));
            variable.allows_clauses = false;
        } else {
            let shape = length.map_or(String::new(), |length| format!("(0:{})", length - 1));
            let attribute = if is_fortran_target(&variable) {
                ", target"
            } else {
                ""
            };
            self.writer
                .declare_private(&format!("{type_name}{attribute}"), &name, &shape);
        }

        let value = self.format_value(node, scope);
        let index = format!("j{}", node.id);
        let value = match length {
            _ if node.has(Modifier::Idempotent) => "0".to_owned(),
            Some(_) => format!("mix({value}, {index})"),
            None => value,
        };
        self.write_for_each_element(&variable, &index, |_, element| {
            (element.text.clone(), value.clone())
        });
        variable
    }

    /// Only a procedure's own arrays are allocatable, so that none is in a `private` clause.
    fn is_allocatable(&self, node: &Node, length: Option<u32>) -> bool {
        self.language == Language::Fortran
            && length.is_some()
            && node.has(Modifier::RunTimeSize)
            && !self.writer.is_in_construct()
    }

    /// Writes the assignment that `get_assignment` returns for each number in `variable`.
    fn write_for_each_element(
        &mut self,
        variable: &Variable,
        index: &str,
        get_assignment: impl Fn(&Self, &Element) -> (String, String),
    ) {
        if let Some(length) = variable.length {
            self.writer.open_loop(index, "0", length, "1");
        }
        for element in self.list_elements(variable, index) {
            let (target, value) = get_assignment(self, &element);
            self.writer.write_assignment(&target, value);
        }
        if variable.length.is_some() {
            self.writer.close_block("end do");
        }
    }

    /// Makes the kernel's checksum depend on the value of `variable`, whose lifetime ends.
    pub(super) fn observe_variable(&mut self, node: &Node, scope: &Scope, variable: &Variable) {
        let is_on_host = scope.context == Context::Host;
        let digest = if is_on_host {
            "checksum".to_owned()
        } else {
            format!("digest{}", node.id)
        };
        if !is_on_host {
            self.writer.define_scalar(Type::Int32, &digest, &scope.hash);
        }
        self.write_for_each_element(variable, &format!("k{}", node.id), |lowering, element| {
            (digest.clone(), lowering.format_mix(&digest, element))
        });
        if self.is_allocatable(node, variable.length) {
            self.writer
                .write_statement(format!("deallocate({})", variable.name));
        }
        if !is_on_host {
            self.write_update(node, scope, &digest);
        }
    }

    pub(super) fn lower_declare(
        &mut self,
        node: &'a Node,
        scope: &Scope<'a>,
        element_type: Type,
        length: Option<u32>,
    ) {
        let mut variable = self.define_variable(node, scope, element_type, length);
        if node.has(Modifier::Idempotent) {
            variable.access = Access::Idempotent;
        } else if node.has(Modifier::Atomic) {
            variable.access = Access::Accumulate(Protection::Atomic, Operator::Add);
        }
        let mut inner = scope.clone();
        // A jump would skip the deallocation.
        inner.allows_jump &= !self.is_allocatable(node, length);
        inner.variables.push(variable.clone());
        self.lower_children(node, &inner);
        self.observe_variable(node, scope, &variable);
    }

    pub(super) fn lower_update(&mut self, node: &Node, scope: &Scope) {
        let name = format!("value{}", node.id);
        self.writer
            .define_scalar(Type::Int32, &name, self.format_value(node, scope));
        self.write_update(node, scope, &name);
    }

    /// Combines the variable named `value` into one of the variables in `scope`.
    fn write_update(&mut self, node: &Node, scope: &Scope, value: &str) {
        let Some(variable) = select_variable(node, WRITE_KEY, scope, Variable::is_writable) else {
            return self.write_idempotent_update(node, scope, value);
        };
        let element = self.select_element(node, variable, value);
        let (protection, operator) = match variable.access {
            Access::Accumulate(protection, operator) => (protection, operator),
            _ if is_atomic(node, scope, variable) => (Protection::Atomic, Operator::Add),
            _ => {
                return self
                    .writer
                    .write_assignment(&element.text, self.format_mix(value, &element));
            }
        };
        let operator = match (variable.element_type, element.scalar_type) {
            (Type::Pair, Type::Int32) => Operator::Add,
            (Type::Pair, _) => Operator::Xor,
            _ => operator,
        };
        // Small addends keep a sum from overflowing, which Fortran does not allow.
        let operand = match operator {
            Operator::Add => self.language.format_remainder(value, 1021),
            _ => value.to_owned(),
        };
        let operand = self.language.format_cast(element.scalar_type, &operand);
        let target = &element.text;
        let result = match (operator, self.language) {
            (Operator::Add, _) => format!("{target} + {operand}"),
            (Operator::Xor, Language::C) => format!("{target} ^ {operand}"),
            (Operator::Xor, Language::Fortran) => format!("ieor({target}, {operand})"),
            (Operator::Max, Language::C) => format!("{target} > {operand} ? {target} : {operand}"),
            (Operator::Max, Language::Fortran) => format!("max({target}, {operand})"),
        };
        let critical =
            ["critical", "critical (first)", "critical (second)"][variable.id as usize % 3];
        match protection {
            Protection::Atomic => _ = self.writer.write_directive("atomic"),
            Protection::Critical => _ = self.writer.write_directive(critical),
            Protection::Reduction => {}
        }
        self.writer.write_assignment(target, result);
        if protection == Protection::Critical && self.language == Language::Fortran {
            self.writer.write_directive(format!("end {critical}"));
        }
    }

    fn write_idempotent_update(&mut self, node: &Node, scope: &Scope, value: &str) {
        let variable = select_variable(node, WRITE_KEY, scope, |v| v.access == Access::Idempotent);
        // `atomic` may not be strictly nested in `teams`. Half of these updates are omitted, so that
        // some kernels have no region outside `distribute`.
        let needs_region = scope.context == Context::Teams;
        let Some(variable) = variable.filter(|_| !needs_region || node.salt.is_multiple_of(2))
        else {
            return;
        };
        let target = self.select_element(node, variable, value).text;
        let bit = self.language.format_remainder(value, 29);
        if needs_region {
            self.writer.write_directive("parallel");
            self.writer.open_block("", "");
        }
        self.writer.write_directive("atomic");
        let result = self.language.select(
            format!("{target} | 1u << {bit}"),
            format!("ior({target}, ishft(1, {bit}))"),
        );
        self.writer.write_assignment(&target, result);
        if needs_region {
            self.writer.close_block("!$omp end parallel");
        }
    }

    pub(super) fn lower_fetch(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let Some(variable) =
            select_variable(node, WRITE_KEY, scope, |v| v.access == Access::Exclusive)
        else {
            return self.lower_children(node, scope);
        };
        let Element { text, scalar_type } = self.select_element(node, variable, &scope.hash);
        let old = format!("old{}", node.id);
        let is_atomic = is_atomic(node, scope, variable);
        if is_atomic {
            self.writer.define_scalar(scalar_type, &old, 0);
            self.writer.write_directive("atomic capture");
            self.writer.open_block("", "");
            self.writer.write_assignment(&old, &text);
        } else {
            self.writer.define_scalar(scalar_type, &old, &text);
        }
        self.writer.write_assignment(&text, format!("{text} + 1"));
        if is_atomic {
            self.writer.close_block("!$omp end atomic");
        }
        let hash = self.format_mix(
            &scope.hash,
            &Element {
                text: old,
                scalar_type,
            },
        );
        let inner = self.define_hash(node, scope, &hash);
        self.lower_children(node, &inner);
    }

    /// Returns `scope` with `value` as its hash.
    pub(super) fn define_hash(&mut self, node: &Node, scope: &Scope<'a>, value: &str) -> Scope<'a> {
        let hash = format!("hash{}", node.id);
        self.writer.define_scalar(Type::Int32, &hash, value);
        Scope {
            hash,
            ..scope.clone()
        }
    }

    pub(super) fn lower_read_shared(&mut self, node: &Node, scope: &Scope) {
        if let Some(variable) =
            select_variable(node, READ_KEY, scope, |v| v.access == Access::Shared)
        {
            let name = format!("value{}", node.id);
            let element = self.select_element(node, variable, &scope.hash);
            self.writer
                .define_scalar(Type::Int32, &name, self.format_mix(&scope.hash, &element));
            self.writer.write_directive("barrier");
            self.write_update(node, scope, &name);
        }
    }

    pub(super) fn lower_query(&mut self, node: &Node, scope: &Scope) {
        let level = format_level(scope);
        let conditions = [
            "omp_get_thread_num() < omp_get_num_threads()".to_owned(),
            "omp_get_team_num() < omp_get_num_teams()".to_owned(),
            format!("omp_get_ancestor_thread_num({level}) == omp_get_thread_num()"),
            format!("omp_get_team_size({level}) == omp_get_num_threads()"),
            format!("omp_get_active_level() <= {level}"),
        ];
        let result = match conditions.get(node.salt as usize % 8) {
            Some(condition) => {
                let value = self
                    .language
                    .select(condition.clone(), format!("merge(1, 0, {condition})"));
                format!("OPENMP_OR({value}, 1)")
            }
            None => format!("OPENMP_OR(omp_get_level(), {level})"),
        };
        let name = format!("value{}", node.id);
        self.writer
            .define_scalar(Type::Int32, &name, format!("mix({}, {result})", scope.hash));
        self.write_update(node, scope, &name);
    }

    pub(super) fn lower_alias(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let mut inner = scope.clone();
        // flang would map the undefined pointer at the enclosing `target`.
        let allows_fortran_pointer = !self.writer.is_in_construct();
        let candidates = (inner.variables.iter_mut()).filter(|v| {
            self.language == Language::C
                || (allows_fortran_pointer && v.allows_clauses && is_fortran_target(v))
        });
        if let Some(variable) = node.select(READ_KEY, candidates, |v| v.id) {
            let mut pointer = format!("p{}", node.id);
            let type_name = self.language.get_type_name(variable.element_type);
            let address = self.format_argument(variable);
            if self.language == Language::Fortran {
                self.writer
                    .declare_private(&format!("{type_name}, pointer"), &pointer, "");
                self.writer
                    .write_statement(format!("{pointer} => {address}"));
            } else if node.has(Modifier::Alternative) {
                let table = format!("table{}", node.id);
                self.writer
                    .write_statement(format!("{type_name} *{table}[2] = {{{address}, 0}}"));
                pointer = format!("{table}[zero]");
            } else {
                self.writer
                    .write_statement(format!("{type_name} *{pointer} = {address}"));
            }
            (variable.name, variable.is_pointer, variable.allows_clauses) = (pointer, true, false);
        }
        self.lower_children(node, &inner);
    }

    /// Returns the expression that passes `variable` by reference.
    pub(super) fn format_argument(&self, variable: &Variable) -> String {
        let needs_address =
            self.language == Language::C && variable.length.is_none() && !variable.is_pointer;
        format!("{}{}", if needs_address { "&" } else { "" }, variable.name)
    }
}

/// Returns the expected value of `omp_get_level`. A `Routine` has its caller's in `level`.
pub fn format_level(scope: &Scope) -> String {
    match scope.routine {
        Some(_) => format!("level + {}", scope.level),
        None => scope.level.to_string(),
    }
}

/// Returns whether `node` accesses `variable`, to which it has exclusive access, atomically.
fn is_atomic(node: &Node, scope: &Scope, variable: &Variable) -> bool {
    node.has(Modifier::Atomic)
        && variable.storage == Storage::Mapped
        && scope.context != Context::Teams
}

/// Half of the scalars have the `target` attribute, which changes flang's alias information.
fn is_fortran_target(variable: &Variable) -> bool {
    variable.length.is_none() && variable.id.is_multiple_of(2)
}
