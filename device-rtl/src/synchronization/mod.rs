//! Barriers, mutual exclusion and broadcasts within a team.

pub mod copyprivate;
pub mod critical;
pub mod lock;
pub mod nest_lock;
pub mod team;
