//! Compiles an integer expression of literals, variables, their components, `+`, `-`, `*` and `/`.

use std::iter::once;

use crate::fir;
use crate::mlir::{Builder, Operation, Value};

/// Builds `text` before `user`, as an `index`. Returns `None` for any other kind of expression.
pub fn build_expression(user: Operation, text: &str) -> Option<Value> {
    let mut parser = Parser {
        user,
        builder: Builder::before(user),
        rest: text,
    };
    parser.parse_sum().filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    user: Operation,
    builder: Builder,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn consume(&mut self, token: char) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn parse_sum(&mut self) -> Option<Value> {
        let is_signed = self.rest.starts_with(['+', '-']);
        let mut sum = if is_signed {
            self.builder.build_index(0)
        } else {
            self.parse_product()?
        };
        while let Some((_, name)) = [('+', "arith.addi"), ('-', "arith.subi")]
            .into_iter()
            .find(|it| self.consume(it.0))
        {
            sum = self.builder.build_binary(name, sum, self.parse_product()?);
        }
        Some(sum)
    }

    fn parse_product(&mut self) -> Option<Value> {
        let mut product = self.parse_primary()?;
        while let Some((_, name)) = [('*', "arith.muli"), ('/', "arith.divsi")]
            .into_iter()
            .find(|it| self.consume(it.0))
        {
            product = self
                .builder
                .build_binary(name, product, self.parse_primary()?);
        }
        Some(product)
    }

    fn parse_word(&mut self) -> &'a str {
        let end = self
            .rest
            .find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let word;
        (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        word
    }

    fn parse_primary(&mut self) -> Option<Value> {
        if self.consume('(') {
            return self.parse_sum().filter(|_| self.consume(')'));
        }
        let word = self.parse_word();
        // A literal may end with its kind.
        if let Ok(literal) = word.split('_').next()?.parse() {
            return Some(self.builder.build_index(literal));
        }
        let mut address = find_variable(self.user, word)?;
        while self.consume('%') {
            let name = self.parse_word();
            let text = address.get_type().to_string();
            let (_, field_type) = fir::list_fields(&text)
                .into_iter()
                .find(|it| it.0 == name)?;
            address = self.builder.build_component(address, name, field_type);
        }
        let text = address.get_type().to_string();
        let is_integer = fir::unwrap_type(&text, &["ref"])?.starts_with('i');
        is_integer.then(|| {
            self.builder
                .build_convert(self.builder.build_load(address), "index")
        })
    }
}

/// Returns the address in the innermost declaration of `name` that precedes `user`.
fn find_variable(user: Operation, name: &str) -> Option<Value> {
    // A mangled name ends with `E` and the variable's name, or with `EC` and the constant's.
    let suffixes = [format!("E{name}"), format!("EC{name}")];
    let is_match = |it: &Operation| {
        it.is("hlfir.declare")
            && suffixes
                .iter()
                .any(|suffix| it.get_name_attribute("uniq_name").ends_with(suffix))
    };
    once(user).chain(user.ancestors()).find_map(|inner| {
        let mut blocks = vec![inner.block(), inner.parent()?.body()];
        blocks.dedup();
        let preceding = blocks.into_iter().rev().flat_map(|it| it.operations());
        preceding
            .take_while(|&it| it != inner)
            .filter(is_match)
            .last()
            .map(Operation::result)
    })
}
