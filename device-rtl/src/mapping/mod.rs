//! A thread's position in the grid and in the parallel regions, and the state that records it.

mod grid;
pub mod group;
pub mod shared;
pub mod state;

pub use grid::*;
