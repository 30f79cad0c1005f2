//! Cooperative allocation by the lanes of a warp.
//!
//! Every branch around a warp-wide operation is taken by all of the lanes or by none.
//!
//! The deepest call chain determines a kernel's register count, however rarely it runs. So the slow
//! path is one function with almost no live values, which calls small steps on a [`SlowPathState`]
//! in memory. At `-O0`, each field that it accesses costs two registers.

use core::num::NonZero;

use super::Heap;
use super::active_slab::SlabReservation;
use super::request::Request;
use super::search_state::{Search, SearchResult};
use super::size_class::SizeClass;
use super::upstream::UpstreamAllocator;
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Target, annotations, out_of_line};

/// The lanes that request one class reserve as a *group*. If a reclaimed slab has too few blocks,
/// they split into groups that request this many bytes: twice the minimum that reclaiming yields.
const BYTES_PER_GROUP: u32 = 8 << 10;

/// The next step of a lane's request. Until `Done`, the lane's value is a reservation whose count
/// is the index of the lane's own block. At `Done` it is the block's address, or null.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
#[repr(u32)]
enum Step {
    Reserve,
    /// The group's leader has found a slab, or is about to.
    Refilled,
    /// Another group is refilling the active slab.
    Wait,
    /// This lane must refill the active slab for its group, or find its large block.
    Search,
    /// This lane reclaims blocks for its group, while another group refills the active slab.
    Fallback,
    /// This lane has reserved a freed block, and must claim one.
    Claim,
    Done,
}

impl Step {
    /// Returns the value and step that follow `Reserve` or `Refilled`, given the group's
    /// `reservation`.
    #[inline(always)]
    fn compute_next(
        self,
        reservation: SlabReservation,
        peers: Lanes,
        class: SizeClass,
    ) -> (u64, Self) {
        // Blocks are assigned in descending order, so the count is also the number that remain. The
        // last lanes get theirs first, so the leader does not change.
        let offset_from_end = (peers.count() - peers.rank()) as i32;
        let own = reservation
            .with_available_count(reservation.available_count().max(0) - offset_from_end);
        if own.available_count() >= 0 && !own.is_reclaimed() {
            return (
                own.get_block_address(class, own.available_count() as u32) as u64,
                Self::Done,
            );
        }
        let has_underflowed = reservation.available_count() < 0;
        let next = match self {
            _ if own.available_count() >= 0 => Self::Claim,
            _ if reservation == SlabReservation::OUT_OF_MEMORY => return (0, Self::Done),
            Self::Refilled if has_underflowed => Self::Wait,
            Self::Refilled => Self::Reserve,
            _ if has_underflowed && !reservation.allows_fallback() => Self::Wait,
            _ if !peers.is_led_by_caller() => Self::Refilled,
            _ if has_underflowed => Self::Fallback,
            _ => Self::Search,
        };
        (own.0, next)
    }
}

/// The search comes first, so that one pointer serves for both.
#[repr(C)]
struct SlowPathState {
    search: Search,
    lanes: Lanes,
    group: u32,
    step: Step,
    value: u64,
}

impl<S: UpstreamAllocator> Heap<S> {
    /// Collective: returns the address of each lane's block, or zero.
    #[inline(always)]
    pub(super) fn allocate_for_lanes(&self, lanes: Lanes, request: Request) -> usize {
        let (class, mut value) = (request.class_or_placeholder(), 0);
        let mut step = request.class().map_or(Step::Search, |_| Step::Reserve);
        let (reservation, peers) = self.share_reservation(lanes, class, 0, step, value);
        if step == Step::Reserve {
            (value, step) = step.compute_next(reservation, peers, class);
        }
        if lanes.any(step != Step::Done) {
            core::hint::cold_path();
            return self.allocate_slow_path(lanes, request, step, value);
        }
        value as usize
    }

    /// Collective: returns the reservation that the group's leader makes or has in `value`, and the
    /// group.
    #[inline(always)]
    fn share_reservation(
        &self,
        lanes: Lanes,
        class: SizeClass,
        group: u32,
        step: Step,
        value: u64,
    ) -> (SlabReservation, Lanes) {
        let peers = lanes.match_key((class.to_bits() << 6 | group) << 3 | step as u32);
        let mut reservation = SlabReservation(value);
        if step == Step::Reserve && peers.is_led_by_caller() {
            reservation = self.reserve_blocks(class, peers.count());
        }
        let reservation = SlabReservation(lanes.shuffle(reservation.0, peers.leader()));
        lanes.sync();
        (reservation, peers)
    }

    /// The slow path of [`Self::allocate_for_lanes`]. A warp completes its refills before it waits.
    fn allocate_slow_path(&self, lanes: Lanes, request: Request, step: Step, value: u64) -> usize {
        out_of_line!();
        annotations::keep_loops_rolled();
        // SAFETY: zero is valid for every field.
        let state: &mut SlowPathState = &mut unsafe { core::mem::zeroed() };
        (state.search.request, state.lanes, state.step, state.value) =
            (request, lanes, step, value);
        // Otherwise OpenMPOpt tracks the state, and misses that a store reaches a later iteration.
        core::hint::black_box(&mut *state);
        while state.lanes.any(state.step < Step::Claim) {
            if matches!(state.step, Step::Search | Step::Fallback) {
                state.begin_search();
                self.find_memory(&mut state.search);
                self.apply_search_result(state);
            }
            if state.step == Step::Wait {
                self.poll_active_slab(state);
            }
            if state.step == Step::Reserve && SlabReservation(state.value).is_reclaimed() {
                state.split_group();
            }
            if state.lanes.any(state.step <= Step::Refilled) {
                state.advance(self.share_next_reservation(state));
            }
        }
        if state.step == Step::Claim {
            // SAFETY: at this step the lane has a reservation in a slab.
            let slab = unsafe { self.get_slab_page(SlabReservation(state.value)) };
            // SAFETY: the group's leader acquired this lane's reservation and then synchronized
            // with it, and the lane has not used the reservation.
            let offset = unsafe {
                slab.claim_freed_block(SlabReservation(state.value).available_count() as u32)
            };
            state.value = (SlabReservation(state.value).slab_address() + offset as usize) as u64;
        }
        state.lanes.sync();
        state.value as usize
    }

    fn apply_search_result(&self, state: &mut SlowPathState) {
        out_of_line!();
        let (result, previous) = (state.search.result, SlabReservation(state.value));
        let slab = result.map(SearchResult::to_slab);
        (state.value, state.step) = match state.search.request.class() {
            _ if state.step == Step::Fallback => (slab.unwrap_or(previous).0, Step::Refilled),
            Some(class) => (
                self.refill_active_slab(class, slab, previous).0,
                Step::Refilled,
            ),
            None => (result.map_or(0, SearchResult::to_block_address), Step::Done),
        };
    }

    fn poll_active_slab(&self, state: &mut SlowPathState) {
        out_of_line!();
        let current = self.load_active_slab(state.class());
        if current.has_failed_since(SlabReservation(state.value)) {
            (state.value, state.step) = (0, Step::Done);
        } else if current.available_count() >= 0 {
            state.step = Step::Reserve;
        } else {
            Target::pause(64);
        }
    }

    /// Collective.
    fn share_next_reservation(&self, state: &SlowPathState) -> (SlabReservation, Lanes) {
        out_of_line!();
        self.share_reservation(
            state.lanes,
            state.class(),
            state.group,
            state.step,
            state.value,
        )
    }
}

impl SlowPathState {
    fn advance(&mut self, (reservation, peers): (SlabReservation, Lanes)) {
        out_of_line!();
        if self.step <= Step::Refilled {
            (self.value, self.step) = self.step.compute_next(reservation, peers, self.class());
        }
    }

    fn begin_search(&mut self) {
        out_of_line!();
        let shortfall = SlabReservation(self.value).available_count().unsigned_abs();
        (self.search).restart(NonZero::new(shortfall).filter(|_| self.step == Step::Fallback));
    }

    fn split_group(&mut self) {
        out_of_line!();
        self.group = Target::lane_id() * self.class().size() / BYTES_PER_GROUP;
    }

    #[inline(always)]
    fn class(&self) -> SizeClass {
        self.search.request.class_or_placeholder()
    }
}
