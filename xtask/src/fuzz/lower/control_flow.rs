//! Lowers sequential branches, loops and jumps.

use super::Lowering;
use super::statements::format_node_size;
use crate::fuzz::scope::Scope;
use crate::fuzz::tree::{Language, Modifier, Node, Type};
use crate::fuzz::variable::{Access, Variable};

impl<'a> Lowering<'a> {
    pub(super) fn lower_branch(&mut self, node: &'a Node, scope: &Scope<'a>) {
        let selector = format!("selector{}", node.id);
        let case_count = node.children.len().max(2) as u32;
        let value = self
            .language
            .format_remainder(&self.format_value(node, scope), case_count);
        self.writer.define_scalar(Type::Int32, &selector, value);
        let mut inner = Scope {
            is_whole_target: false,
            ..scope.clone()
        };
        let is_switch = node.has(Modifier::Alternative);
        if is_switch {
            // C's `break` would leave the switch.
            inner.allows_jump = false;
            self.writer.open_block(
                format!("switch ({selector})"),
                format!("select case ({selector})"),
            );
        }
        for (index, child) in node.children.iter().enumerate() {
            if is_switch {
                self.writer
                    .open_block(format!("case {index}:"), format!("case ({index})"));
            } else {
                self.writer.open_if(&format!("{selector} == {index}"));
            }
            self.lower_node(child, &inner);
            if is_switch && self.language == Language::C {
                self.writer.write_statement("break");
            }
            self.writer
                .close_block(if is_switch { "" } else { "end if" });
        }
        if is_switch {
            self.writer.close_block("end select");
        }
    }

    pub(super) fn lower_repeat(&mut self, node: &'a Node, scope: &Scope<'a>, trip_count: u32) {
        let counter = format!("step{}", node.id);
        let end = format_node_size(node, trip_count);
        if node.has(Modifier::Alternative) {
            let remainder = self
                .language
                .format_remainder(&self.format_value(node, scope), 8);
            let and = self.language.select("&&", ".and.");
            let condition = format!("{counter} < {end} {and} {remainder} > 0");
            self.writer.define_scalar(Type::Int32, &counter, 0);
            self.writer.open_block(
                format!("while ({condition})"),
                format!("do while ({condition})"),
            );
            self.writer
                .write_assignment(&counter, format!("{counter} + 1"));
        } else {
            self.writer.open_loop(&counter, "0", end, "1");
        }
        let mut inner = self.define_hash(node, scope, &format!("mix({}, {counter})", scope.hash));
        (inner.allows_jump, inner.is_repeated) = (true, true);
        inner.variables.push(Variable {
            access: Access::ReadOnly,
            allows_clauses: false,
            ..Variable::new(node.id, counter, Type::Int32, None)
        });
        self.lower_children(node, &inner);
        self.writer.close_block("end do");
    }

    pub(super) fn lower_jump(&mut self, node: &Node, scope: &Scope) {
        let remainder = self
            .language
            .format_remainder(&self.format_value(node, scope), 3);
        let keyword = if node.has(Modifier::Alternative) {
            self.language.select("continue", "cycle")
        } else {
            self.language.select("break", "exit")
        };
        self.writer
            .write_statement(format!("if ({remainder} == 0) {keyword}"));
    }
}
