//! The profiler: runs a program, sums the host library's records, and presents the result.

mod collector;
mod findings;
pub mod html;
mod names;
mod session;
mod sites;
mod sources;
mod summary;
pub mod text;
mod timeline;
mod trace;
mod transfers;
mod units;

pub use session::profile_command;
pub use summary::Profile;
pub use trace::TraceWriter;
