//! A generated program's variables, and how its threads may access each.

use super::tree::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Xor,
    Max,
}

/// What keeps concurrent updates of a variable from racing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Atomic,
    Critical,
    Reduction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// No other thread accesses the variable.
    Exclusive,
    /// No thread writes it.
    ReadOnly,
    /// Only worksharing constructs access it, one at a time.
    Shared,
    /// Threads update it with one commutative operator, and none reads it.
    Accumulate(Protection, Operator),
    /// Threads set its bits atomically, and none reads it.
    Idempotent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Mapped,
    Team,
    Thread,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub id: u32,
    pub name: String,
    pub element_type: Type,
    /// The declared length, or `None` for a scalar.
    pub length: Option<u32>,
    /// The name of the first accessible index, if that is not 0.
    pub slice_offset: Option<String>,
    pub slice_length: u32,
    pub storage: Storage,
    /// Whether `name` is a pointer to the variable.
    pub is_pointer: bool,
    /// Whether `name` may appear in a data-sharing clause.
    pub allows_clauses: bool,
    pub access: Access,
    /// How many enclosing constructs repeat this code an unspecified number of times for one
    /// accumulator. It may be updated only if there are none.
    pub replication_depth: u32,
}

impl Variable {
    pub fn new(id: u32, name: String, element_type: Type, length: Option<u32>) -> Self {
        Self {
            id,
            name,
            element_type,
            length,
            slice_offset: None,
            slice_length: length.unwrap_or(1),
            storage: Storage::Thread,
            is_pointer: false,
            allows_clauses: true,
            access: Access::Exclusive,
            replication_depth: 0,
        }
    }

    pub fn is_readable(&self) -> bool {
        matches!(self.access, Access::Exclusive | Access::ReadOnly)
    }

    pub fn is_writable(&self) -> bool {
        match self.access {
            Access::Exclusive => true,
            Access::Accumulate(..) => self.replication_depth == 0,
            _ => false,
        }
    }

    pub fn is_number(&self) -> bool {
        self.length.is_none() && self.element_type != Type::Pair
    }
}
