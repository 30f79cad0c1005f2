//! Atomics that take a scope, and that keep their ordering on every back end.

use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

pub use crate::arch::Scope;
use crate::arch::{Backend, Target, run_unordered, run_with_scope};

/// Runs a read-modify-write with `order`, by fences where the code generator would drop it.
#[inline(always)]
fn run_ordered<R>(order: Ordering, scope: Scope, update: impl FnOnce(Ordering) -> R) -> R {
    if Target::ORDERS_READ_MODIFY_WRITE {
        return run_with_scope(scope, || update(order));
    }
    if matches!(order, Release | AcqRel | SeqCst) {
        Target::fence(if order == SeqCst { SeqCst } else { Release }, scope);
    }
    let previous = run_with_scope(scope, || update(Relaxed));
    if matches!(order, Acquire | AcqRel | SeqCst) {
        Target::fence(Acquire, scope);
    }
    previous
}

macro_rules! scoped_atomic {
    ($name:ident, $word:ty) => {
        #[repr(transparent)]
        #[derive(Default)]
        pub struct $name(core::sync::atomic::$name);

        impl $name {
            pub const fn new(value: $word) -> Self {
                Self(core::sync::atomic::$name::new(value))
            }

            /// A plain store, for when no other thread can be using this.
            #[inline(always)]
            pub fn initialize(&self, value: $word) {
                // SAFETY: the word is valid, and the caller orders this before any other access.
                unsafe { self.0.as_ptr().write(value) }
            }

            /// A non-atomic load.
            ///
            /// # Safety
            /// Every store to `self` happens before or after this call, and none concurrently.
            /// Other threads may load concurrently.
            #[inline(always)]
            pub unsafe fn read_exclusive(&self) -> $word {
                // SAFETY: the word is valid, and the caller excludes concurrent stores.
                unsafe { self.0.as_ptr().read() }
            }

            #[inline(always)]
            pub fn load(&self, order: Ordering, scope: Scope) -> $word {
                run_with_scope(scope, || self.0.load(order))
            }

            /// A load that the optimizer may merge with an earlier one.
            #[inline(always)]
            pub fn load_unordered(&self) -> $word {
                run_unordered(|| self.0.load(Relaxed))
            }

            #[inline(always)]
            pub fn store(&self, value: $word, order: Ordering, scope: Scope) {
                run_with_scope(scope, || self.0.store(value, order));
            }

            /// Returns the earlier value, as an error if that was not `expected`. A failure
            /// orders nothing.
            #[inline(always)]
            pub fn compare_exchange(&self, expected: $word, new: $word, order: Ordering, scope: Scope) -> Result<$word, $word> {
                run_with_scope(scope, || self.0.compare_exchange(expected, new, order, Relaxed))
            }

            scoped_atomic!(@update $word, swap fetch_add fetch_sub fetch_and fetch_or fetch_max fetch_min);
        }
    };
    (@update $word:ty, $($operation:ident)*) => {$(
        #[inline(always)]
        pub fn $operation(&self, value: $word, order: Ordering, scope: Scope) -> $word {
            run_ordered(order, scope, |order| self.0.$operation(value, order))
        }
    )*};
}

scoped_atomic!(AtomicU32, u32);
scoped_atomic!(AtomicU64, u64);

impl<'a> From<&'a core::sync::atomic::AtomicU32> for &'a AtomicU32 {
    #[inline(always)]
    fn from(word: &'a core::sync::atomic::AtomicU32) -> Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &*core::ptr::from_ref(word).cast() }
    }
}

/// Polls until `is_ready`, backing off so that the thread it waits for gets the memory system.
#[inline(always)]
pub fn spin_until(mut is_ready: impl FnMut() -> bool) {
    const MAX_PAUSE_NS: u32 = 256;
    let mut pause_ns = 16;
    while !is_ready() {
        Target::pause(pause_ns);
        pause_ns = (2 * pause_ns).min(MAX_PAUSE_NS);
    }
}
