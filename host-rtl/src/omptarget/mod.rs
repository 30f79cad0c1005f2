//! The interface of libomptarget, which the program's link has loaded.

mod functions;
mod maps;
mod memory;
mod types;

pub use functions::*;
pub use maps::*;
pub use memory::*;
pub use types::*;
