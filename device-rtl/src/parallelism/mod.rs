//! Kernels, parallel regions and tasks.

pub mod kernel;
pub mod query;
pub mod region;
pub mod state_machine;
pub mod task;
