//! The `ordered` blocks of a loop whose chunks are assigned round-robin.
//!
//! The team's threads pass a turn around in the order of their numbers. A thread waits for it at
//! its `ordered` block, or at the end of an iteration that has none, so the code before the block
//! runs in parallel. With chunks of one iteration, the code after it does too.

use core::sync::atomic::Ordering::{Acquire, Release};

use crate::arch::atomic::{AtomicU32, Scope, spin_until};
use crate::mapping::shared::{PerThread, Shared};
use crate::mapping::state::{self, ThreadContext};
use crate::shared;
use crate::synchronization::team::Team;

/// When a thread passes the turn on.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Handoff {
    /// One thread runs the whole loop.
    Never,
    AfterChunk,
    AfterBlock,
    /// As `AfterBlock`, and the current iteration has had its turn.
    Done,
}

shared! {
    /// Only a thread in a team of several uses its element, so a nested loop leaves it unchanged.
    static HANDOFF: PerThread<Handoff>;
    /// The number of the thread whose turn it is.
    static TURN: Shared<AtomicU32>;
}

/// flang's loops have `ordered` blocks without a call of [`begin`].
#[inline(always)]
pub fn initialize() {
    if state::may_reach_ordered() {
        HANDOFF.set(Handoff::Never);
    }
}

/// Every thread of the team calls this, between two barriers unless `handoff` is `Never`.
#[inline(always)]
pub fn begin(team: Team, handoff: Handoff) {
    if team.size > 1 {
        HANDOFF.set(handoff);
    }
    if handoff != Handoff::Never && team.is_leader() {
        TURN.as_ref().initialize(0);
    }
}

#[inline(always)]
fn get_handoff(team: Team) -> Handoff {
    if team.size > 1 {
        HANDOFF.get()
    } else {
        Handoff::Never
    }
}

/// Whether the caller may enter its `ordered` block, or end its iteration.
#[inline(always)]
pub fn poll_turn(context: ThreadContext) -> bool {
    let team = Team::from_context(context);
    matches!(get_handoff(team), Handoff::Never | Handoff::Done)
        || TURN.as_ref().load(Acquire, Scope::Team) == team.thread_num
}

/// Lanes in lock step have polled until their turn before they call this.
#[inline(always)]
pub fn wait_for_turn(context: ThreadContext) {
    spin_until(|| poll_turn(context));
}

#[inline(always)]
pub fn pass_turn(team: Team) {
    let next = team.thread_num + 1;
    let next = if next == team.size { 0 } else { next };
    TURN.as_ref().store(next, Release, Scope::Team);
}

#[inline(always)]
pub fn leave_block(context: ThreadContext) {
    let team = Team::from_context(context);
    if get_handoff(team) == Handoff::AfterBlock {
        pass_turn(team);
        HANDOFF.set(Handoff::Done);
    }
}

#[inline(always)]
pub fn end_iteration(context: ThreadContext) {
    wait_for_turn(context);
    leave_block(context);
    if get_handoff(Team::from_context(context)) == Handoff::Done {
        HANDOFF.set(Handoff::AfterBlock);
    }
}
