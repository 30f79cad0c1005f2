//! The RPC client, and the console output and messages that use it.

pub mod c_string;
#[cfg(gpu)]
pub(crate) mod client;
#[cfg(gpu)]
pub(crate) mod console;
pub mod debug;
pub mod report;
#[cfg(gpu)]
pub(crate) mod stream;
