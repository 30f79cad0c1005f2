//! The memory that stands in for a launch's allocations and copies.

mod constants;
mod reductions;
mod results;

pub use constants::{Constant, ConstantCache};
pub use reductions::ReductionPool;
pub use results::{ResultPool, ResultSlot};
