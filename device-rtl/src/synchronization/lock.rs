//! A ticket lock: one atomic to join the queue, then only loads until the caller's ticket is
//! served.
//!
//! A thread that holds a ticket is running, so the queue always makes progress. Lanes in lock step
//! must not queue together: the lane that acquires the lock could not leave the loop before the
//! others. So the passes have them request a ticket and poll it in a loop of the program's own.

use core::ffi::CStr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::arch::atomic::{AtomicU32, Scope};
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Target};
use crate::rpc::debug;
use crate::rpc::report;

/// Unlocked when zeroed.
#[repr(C)]
#[derive(Default)]
pub struct TicketLock {
    next: AtomicU32,
    serving: AtomicU32,
}
static_assertions::assert_eq_size!(TicketLock, [u8; 8]);

impl TicketLock {
    #[inline(always)]
    pub fn acquire(&self, scope: Scope) {
        // Less than the fastest handoff, so that a thread is not sleeping when its ticket is
        // served.
        let pause_per_waiter_ns = if scope == Scope::Device { 256 } else { 16 };
        let ticket = self.next.fetch_add(1, Relaxed, scope);
        loop {
            match ticket.wrapping_sub(self.serving.load(Relaxed, scope)) {
                // An acquiring load would invalidate the multiprocessor's L1 cache at each poll.
                0 => return Target::fence(Acquire, scope),
                waiter_count => {
                    Target::pause((waiter_count - 1).min(1024) * pause_per_waiter_ns + 16)
                }
            }
        }
    }

    /// Returns true, having acquired the lock, if `ticket` is served.
    #[inline(always)]
    fn poll(&self, ticket: u32, scope: Scope) -> bool {
        /// A wave that is further back in every queue leaves the memory system to the others.
        const NEAR_WAITER_COUNT: u32 = 128;
        const LONG_PAUSE_NS: u32 = 4096;
        let waiter_count = ticket.wrapping_sub(self.serving.load(Relaxed, scope));
        if !Lanes::active().any(waiter_count < NEAR_WAITER_COUNT) {
            Target::pause(LONG_PAUSE_NS);
        }
        if waiter_count == 0 {
            Target::fence(Acquire, scope);
        }
        waiter_count == 0
    }

    #[inline(always)]
    pub fn try_acquire(&self, scope: Scope) -> bool {
        let ticket = self.serving.load(Acquire, scope);
        self.next
            .compare_exchange(ticket, ticket.wrapping_add(1), Relaxed, scope)
            .is_ok()
    }

    /// The caller holds the lock.
    #[inline(always)]
    pub fn release(&self, scope: Scope) {
        // SAFETY: only the holder, which is the caller, stores to `serving`, and acquiring the lock
        // ordered the previous holder's store before this load.
        let ticket = unsafe { self.serving.read_exclusive() };
        self.serving.store(ticket.wrapping_add(1), Release, scope);
    }
}

/// Whether several lanes in lock step request a lock at once, which would deadlock.
#[inline(always)]
pub fn has_lock_step_contention() -> bool {
    Target::LOCK_STEP && Lanes::active().count() > 1
}

/// Where lanes are in lock step, a region that may wait here has one thread, so only a bare kernel
/// gets here with more.
#[inline(always)]
pub(super) fn reject_lock_step_contention() {
    const MESSAGE: &CStr = c"several lanes of one wave wait for an OpenMP lock, which they cannot take in turn: let one lane of each wave use locks, or use atomics";
    if has_lock_step_contention() {
        report::abort(MESSAGE);
    }
}

/// Runs `shared` with the narrowest scope that covers all threads that can access `lock`. Runs
/// `private` instead if `lock` is on the caller's stack, where atomics do not work and no other
/// thread has access.
#[inline(always)]
pub(super) fn dispatch_by_address_space<T, R>(
    lock: &T,
    private: impl FnOnce() -> R,
    shared: impl Fn(Scope) -> R,
) -> R {
    let address = core::ptr::from_ref(lock).cast();
    if Target::is_private(address) {
        private()
    } else if Target::is_shared(address) {
        shared(Scope::Team)
    } else {
        shared(Scope::Device)
    }
}

/// `omp_lock_t`
#[repr(transparent)]
#[derive(Default)]
pub struct SimpleLock(TicketLock);

impl SimpleLock {
    #[inline(always)]
    pub fn initialize(&self) {
        self.0.next.initialize(0);
        self.0.serving.initialize(0);
    }

    #[inline(always)]
    pub fn set(&self) {
        reject_lock_step_contention();
        dispatch_by_address_space(
            self,
            || self.0.next.initialize(1),
            |scope| self.0.acquire(scope),
        );
    }

    /// Joins the lock's queue. The caller must then poll the ticket until it has the lock.
    #[inline(always)]
    pub fn request(&self) -> u32 {
        let private = || {
            self.0.next.initialize(1);
            0
        };
        dispatch_by_address_space(self, private, |scope| {
            self.0.next.fetch_add(1, Relaxed, scope)
        })
    }

    #[inline(always)]
    pub fn poll(&self, ticket: u32) -> bool {
        dispatch_by_address_space(self, || true, |scope| self.0.poll(ticket, scope))
    }

    #[inline(always)]
    pub fn test(&self) -> bool {
        let private = || {
            let was_free = !self.is_held();
            self.0.next.initialize(1);
            was_free
        };
        dispatch_by_address_space(self, private, |scope| self.0.try_acquire(scope))
    }

    #[inline(always)]
    pub fn unset(&self) {
        debug::assert(
            || self.is_held(),
            c"omp_unset_lock was given a lock that is not set",
        );
        dispatch_by_address_space(
            self,
            || self.0.next.initialize(0),
            |scope| self.0.release(scope),
        );
    }

    #[inline(always)]
    pub fn destroy(&self) {
        debug::assert(
            || !self.is_held(),
            c"omp_destroy_lock was given a lock that is set",
        );
    }

    #[inline(always)]
    fn is_held(&self) -> bool {
        dispatch_by_address_space(
            self,
            // SAFETY: this closure runs only for a lock in the caller's thread-private memory.
            || unsafe { self.0.next.read_exclusive() } != 0,
            |scope| self.0.next.load(Relaxed, scope) != self.0.serving.load(Relaxed, scope),
        )
    }
}
