//! A binding to the part of MLIR's C API that the workarounds use.
//!
//! As in `compiler/ir`, a handle must not be used once its object is erased. The C API knows no
//! dialect, so operations are named, and types and attributes are written as MLIR prints them.

mod builder;
mod ffi;
mod operation;
mod value;

pub use builder::Builder;
pub use ffi::{Attribute, Diagnostic, Location, Operation, Type, Value};
