//! Race detection: the happens-before relation and the shadow memory of recent accesses.

mod clock;
mod ordering;
mod shadow;

pub use ordering::{LaunchOrder, ReleaseClocks, TeamOrder};
pub use shadow::{AccessKind, AccessRecord, ShadowMemory};
