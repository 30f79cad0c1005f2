//! Runs GPU kernels' LLVM IR on the CPU, behind emulated CUDA and HSA drivers.
//!
//! The simulator models GPUs, and is independent of OpenMP and of any runtime. An image passes
//! through `image` (extracts the IR from the ELF file), `ir` (parses it), `lower` (translates it
//! once into a `program`), and `machine` (interprets one warp at a time over `memory`, with `check`
//! detecting races).

mod arithmetic;
mod check;
mod config;
mod driver;
mod error;
mod gpu;
mod image;
mod ir;
mod lanes;
mod lower;
mod machine;
mod memory;
mod program;

pub use config::Config;
pub use error::{ErrorKind, SimulationError};
pub use gpu::{Gpu, Vendor};
pub use machine::{Kernel, LaunchGeometry, Simulator};
pub use memory::MemoryLocation;
pub use program::Program;
