//! Reads from the source file what flang has dropped from a directive.

mod directive;
mod expression;

pub use directive::Directive;
pub use expression::build_expression;
