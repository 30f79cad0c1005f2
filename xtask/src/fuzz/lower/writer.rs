//! Writes one procedure's statements in C or Fortran.

use std::collections::BTreeSet;
use std::fmt::Display;

use itertools::Itertools;

use crate::fuzz::tree::{Language, Size, Type};

pub struct Writer {
    language: Language,
    lines: Vec<String>,
    depth: usize,
    /// Fortran's specification part. C declares variables where they are defined.
    declarations: Vec<String>,
    /// For each open construct, the Fortran variables that its directive must make private.
    private_names: Vec<Vec<String>>,
}

impl Writer {
    pub fn new(language: Language) -> Self {
        Self {
            language,
            lines: Vec::new(),
            depth: 1,
            declarations: Vec::new(),
            private_names: Vec::new(),
        }
    }

    pub fn write_line(&mut self, text: impl Display) {
        self.lines
            .push(format!("{}{text}", "  ".repeat(self.depth)));
    }

    pub fn write_statement(&mut self, text: impl Display) {
        self.write_line(format!("{text}{}", self.language.select(";", "")));
    }

    pub fn write_assignment(&mut self, target: &str, value: impl Display) {
        self.write_statement(format!("{target} = {value}"));
    }

    /// Returns the index of the directive's line.
    pub fn write_directive(&mut self, text: impl Display) -> usize {
        self.write_line(format!(
            "{} {text}",
            self.language.select("#pragma omp", "!$omp")
        ));
        self.lines.len() - 1
    }

    /// Writes the line that opens a block.
    pub fn open_block(&mut self, c: impl Display, fortran: impl Display) {
        let text = self.language.select(format!("{c} {{"), fortran.to_string());
        if !text.is_empty() {
            self.write_line(text.trim_start());
        }
        self.depth += 1;
    }

    /// Closes a block, with `fortran` as its last line in that language.
    pub fn close_block(&mut self, fortran: &str) {
        self.depth -= 1;
        let text = self.language.select("}", fortran);
        if !text.is_empty() {
            self.write_line(text);
        }
    }

    pub fn open_if(&mut self, condition: &str) {
        self.open_block(
            format!("if ({condition})"),
            format!("if ({condition}) then"),
        );
    }

    /// Opens a sequential loop in which `index` runs from `first` to `end - 1`.
    pub fn open_loop(&mut self, index: &str, first: &str, end: impl Display, step: &str) {
        self.declare_private("integer", index, "");
        self.open_block(
            format!("for (unsigned {index} = {first}; {index} < {end}; {index} += {step})"),
            format!("do {index} = {first}, {end} - 1, {step}"),
        );
    }

    pub fn declare_fortran(&mut self, declaration: String) {
        if self.language == Language::Fortran {
            self.declarations.push(declaration);
        }
    }

    /// Declares a Fortran variable that is private to the innermost open construct.
    pub fn declare_private(&mut self, specifiers: &str, name: &str, shape: &str) {
        let declaration = format!("{specifiers} :: {name}{shape}");
        // Each `section` defines the variables of its construct's iteration again.
        if self.declarations.contains(&declaration) {
            return;
        }
        self.declare_fortran(declaration);
        if let (Language::Fortran, Some(names)) = (self.language, self.private_names.last_mut()) {
            names.push(name.to_owned());
        }
    }

    /// Declares a scalar and initialises it to `value`.
    pub fn define_scalar(&mut self, scalar_type: Type, name: &str, value: impl Display) {
        let type_name = self.language.get_type_name(scalar_type);
        self.declare_private(type_name, name, "");
        let target = self
            .language
            .select(format!("{type_name} {name}"), name.to_owned());
        self.write_assignment(&target, value);
    }

    pub fn is_in_construct(&self) -> bool {
        !self.private_names.is_empty()
    }

    pub fn open_private_scope(&mut self) {
        self.private_names.push(Vec::new());
    }

    pub fn discard_private_scope(&mut self) {
        self.private_names.pop();
    }

    /// Adds the variables declared since `open_private_scope` to the directive at `line_index`.
    pub fn close_private_scope(&mut self, line_index: usize) {
        let names = self.private_names.pop().expect("a scope is open");
        self.append_clause(line_index, "private(", &names);
    }

    /// Appends `opening`, `names` and a parenthesis to a directive, unless `names` is empty.
    pub fn append_clause(&mut self, line_index: usize, opening: &str, names: &[String]) {
        if !names.is_empty() {
            self.lines[line_index] += &format!(" {opening}{})", names.join(", "));
        }
    }

    pub fn get_line_count(&self) -> usize {
        self.lines.len()
    }

    /// Returns the identifiers in the lines from `first_line_index` on.
    pub fn collect_identifiers(&self, first_line_index: usize) -> BTreeSet<String> {
        (self.lines[first_line_index..].iter())
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
            .map(str::to_owned)
            .collect()
    }

    /// Returns the procedure's declarations and statements.
    pub fn into_text(self) -> String {
        let declarations = self.declarations.iter().map(|line| format!("  {line}"));
        declarations.chain(self.lines).join("\n")
    }
}

impl Language {
    pub(super) fn get_type_name(self, element_type: Type) -> &'static str {
        match element_type {
            Type::Byte => self.select("unsigned char", "integer"),
            Type::Int32 => self.select("unsigned", "integer"),
            Type::Int64 => self.select("unsigned long", "integer(8)"),
            Type::Double => self.select("double", "real(8)"),
            Type::Pair => self.select("struct pair", "type(pair)"),
        }
    }

    pub(super) fn format_cast(self, target_type: Type, value: &str) -> String {
        match (self, target_type) {
            (Self::C, _) => format!("({}){value}", self.get_type_name(target_type)),
            (Self::Fortran, Type::Int64) => format!("int({value}, 8)"),
            (Self::Fortran, Type::Double) => format!("real({value}, 8)"),
            (Self::Fortran, _) => format!("int({value})"),
        }
    }

    pub(super) fn format_remainder(self, value: &str, divisor: u32) -> String {
        self.select(
            format!("({value} % {divisor})"),
            format!("mod({value}, {divisor})"),
        )
    }

    pub(super) fn format_subscript(self, array: &str, index: &str) -> String {
        self.select(format!("{array}[{index}]"), format!("{array}({index})"))
    }
}

/// `zero` is a variable whose value the compiler does not know.
pub fn format_size(size: Size) -> String {
    match size {
        Size::Constant(value) => value.to_string(),
        Size::RunTime(value) => format!("{value} + zero"),
    }
}
