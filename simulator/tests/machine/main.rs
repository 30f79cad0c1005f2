//! Runs small kernels, written in LLVM IR, on the simulator.

mod counts;
mod deadlocks;
mod kernel;
mod launches;
mod memory;
mod races;
mod speed;
mod warps;
mod workers;
