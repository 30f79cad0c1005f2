//! What users need once the runtime is built: finding the toolchain, compiling a program against
//! the runtime, and running it on a GPU or on the simulator.
//!
//! The `ompdevice` command and `cargo xtask` are both thin layers over this library.

mod arch;
mod bundle;
mod cache;
pub mod commands;
mod compile;
pub mod config;
mod device;
mod dist;
pub mod files;
pub mod flags;
pub mod image;
pub mod install;
mod language;
pub mod model;
pub mod process;
pub mod profile;
pub mod releases;
pub mod setup;
pub mod toolchain;
mod toolkits;
mod vendor;

pub use arch::Arch;
pub use bundle::Bundle;
pub use compile::{Compiler, Program};
pub use device::{Device, Simulator};
pub use dist::Dist;
pub use language::Language;
pub use ompdevice_abi::Vendor;
pub use toolchain::Toolchain;
pub use vendor::VendorExt;
