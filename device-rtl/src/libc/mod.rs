//! The parts of the C library that kernels use, other than the heap and console output.

pub mod arguments;
pub mod complex;
pub mod ctype;
pub mod format;
pub mod integer;
pub mod locked;
pub mod math;
mod output;
pub mod random;
pub mod string;
