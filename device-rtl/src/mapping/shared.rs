//! Variables in shared memory. Each team has its own copy, which is initially uninitialized.
//!
//! Each variable's comment says who writes it and which barrier orders that before its readers.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use crate::arch::{MAX_THREADS, annotations, get_team_address, run_thread_private, run_unordered};
use crate::mapping;

/// Declares statics of type [`Shared`], [`FoldableShared`], [`SingleInitShared`] or [`PerThread`].
#[macro_export]
macro_rules! shared {
    ($($(#[$doc:meta])* $visibility:vis static $name:ident: $kind:ty;)*) => {$(
        $(#[$doc])*
        #[cfg_attr(gpu, unsafe(link_section = ".shared"))]
        $visibility static $name: $kind = <$kind>::UNINITIALIZED;
    )*};
}

#[repr(transparent)]
pub struct Shared<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: only a team's own threads reach its copy, and they order their accesses by barriers.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "it only initialises statics"
    )]
    pub const UNINITIALIZED: Self = Self(UnsafeCell::new(MaybeUninit::uninit()));

    #[inline(always)]
    pub fn as_ptr(&'static self) -> *mut T {
        get_team_address(self.0.get().cast())
    }

    /// For a type that is changed through shared references, such as an atomic.
    #[inline(always)]
    #[expect(
        clippy::should_implement_trait,
        reason = "the trait cannot ask for a static"
    )]
    pub fn as_ref(&'static self) -> &'static T {
        // SAFETY: the copy lives as long as its team, and is only ever borrowed shared.
        unsafe { &*self.as_ptr() }
    }
}

impl<T: Copy> Shared<T> {
    /// # Safety
    /// A store to the variable happens before this load, and none races with it.
    #[inline(always)]
    pub unsafe fn get(&'static self) -> T {
        // SAFETY: the team's copy is valid, and the caller guarantees that it is initialized.
        unsafe { self.as_ptr().read() }
    }

    /// Several threads may store at once only if they store the same value.
    #[inline(always)]
    pub fn set(&'static self, value: T) {
        // SAFETY: the copy is valid, and the variable's protocol keeps other values from racing.
        unsafe { self.as_ptr().write(value) }
    }
}

/// A scalar that every thread sets on entry, and may then set and read with no barrier between. A
/// thread sees its own last store, or another thread's.
///
/// The optimizer folds it to a constant in a kernel that stores only one value, and so deletes the
/// code and the memory of unused constructs.
#[repr(transparent)]
pub struct FoldableShared<T, const SET_BY_ALL: bool = true>(Shared<T>);

/// A [`FoldableShared`] that one thread initializes before the kernel's first barrier, and that any
/// thread may then set. If every thread initialized it, OpenMPOpt would miss a store later in a
/// reader's loop.
pub type SingleInitShared<T> = FoldableShared<T, false>;

impl<T, const SET_BY_ALL: bool> FoldableShared<T, SET_BY_ALL> {
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "it only initialises statics"
    )]
    pub const UNINITIALIZED: Self = Self(Shared::UNINITIALIZED);

    #[inline(always)]
    fn access<R>(atomic: impl FnOnce() -> R) -> R {
        if SET_BY_ALL {
            run_thread_private(atomic)
        } else {
            run_unordered(atomic)
        }
    }
}

macro_rules! impl_foldable_shared {
    ($kind:ty as $atomic:ty $(, $parameter:ident)?) => {
        impl $(<$parameter>)? SingleInitShared<$kind> {
            #[inline(always)]
            pub fn initialize(&'static self, value: $kind) {
                if mapping::get_thread_id() == 0 {
                    self.set(value);
                }
            }
        }

        impl<$($parameter,)? const SET_BY_ALL: bool> FoldableShared<$kind, SET_BY_ALL> {
            #[inline(always)]
            fn as_atomic(&'static self) -> &'static $atomic {
                // SAFETY: the copy is valid and aligned, and is only accessed atomically.
                unsafe { <$atomic>::from_ptr(self.0.as_ptr()) }
            }

            #[inline(always)]
            pub fn get(&'static self) -> $kind {
                let atomic = self.as_atomic();
                Self::access(|| atomic.load(Relaxed))
            }

            #[inline(always)]
            pub fn set(&'static self, value: $kind) {
                let atomic = self.as_atomic();
                Self::access(|| atomic.store(value, Relaxed));
            }

            /// A [`Self::set`] by code that may stay out of line. OpenMPOpt assumes that such a
            /// store can reach any kernel's load, unless it is next to an aligned barrier.
            #[inline(always)]
            pub fn set_out_of_line(&'static self, value: $kind) {
                annotations::emit_dummy_divergence();
                self.set(value);
                annotations::emit_dummy_aligned_barrier();
                annotations::emit_dummy_divergence();
            }
        }
    };
}

impl_foldable_shared!(bool as AtomicBool);
impl_foldable_shared!(u32 as AtomicU32);
impl_foldable_shared!(u64 as AtomicU64);
impl_foldable_shared!(*mut T as AtomicPtr<T>, T);

/// A value for each thread of the team, which only that thread accesses.
///
/// The optimizer cannot fold a load from one, but drops it from a kernel that never loads it.
#[repr(transparent)]
pub struct PerThread<T>(Shared<[T; MAX_THREADS]>);

impl<T: Copy> PerThread<T> {
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "it only initialises statics"
    )]
    pub const UNINITIALIZED: Self = Self(Shared::UNINITIALIZED);

    #[inline(always)]
    fn get_element(&'static self) -> *mut T {
        // SAFETY: a thread's number is below `MAX_THREADS`.
        unsafe {
            self.0
                .as_ptr()
                .cast::<T>()
                .add(mapping::get_thread_id() as usize)
        }
    }

    #[inline(always)]
    pub fn get(&'static self) -> T {
        let element = self.get_element();
        // SAFETY: the element is this thread's, and the thread sets it before reading it.
        run_thread_private(|| unsafe { element.read() })
    }

    #[inline(always)]
    pub fn set(&'static self, value: T) {
        let element = self.get_element();
        // SAFETY: the element is this thread's.
        run_thread_private(|| unsafe { element.write(value) });
    }
}
