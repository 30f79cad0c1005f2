//! Primitives that LLVM spells alike for both vendors.

use core::sync::atomic::Ordering;

use super::{Scope, annotations};

unsafe extern "unadjusted" {
    #[link_name = "llvm.readsteadycounter"]
    pub safe fn steady_counter() -> u64;
}

/// Runs `atomics` with `scope` in place of Rust's only one, the system's.
#[inline(always)]
pub fn run_with_scope<R>(scope: Scope, atomics: impl FnOnce() -> R) -> R {
    fn run_in_warp_scope<R>(atomics: impl FnOnce() -> R) -> R {
        annotations::warp_scope();
        atomics()
    }
    fn run_in_team_scope<R>(atomics: impl FnOnce() -> R) -> R {
        annotations::team_scope();
        atomics()
    }
    fn run_in_device_scope<R>(atomics: impl FnOnce() -> R) -> R {
        annotations::device_scope();
        atomics()
    }
    match scope {
        Scope::Warp => run_in_warp_scope(atomics),
        Scope::Team => run_in_team_scope(atomics),
        Scope::Device => run_in_device_scope(atomics),
        Scope::System => atomics(),
    }
}

/// OpenMPOpt deletes a fence that follows an aligned barrier, whatever its scope, unless something
/// that it cannot see through comes between them.
#[inline(always)]
pub fn fence(order: Ordering, scope: Scope) {
    annotations::opaque_effect();
    run_with_scope(scope, || core::sync::atomic::fence(order));
}

/// Runs relaxed loads and stores as LLVM's unordered ones, which it optimises like plain ones.
pub fn run_unordered<R>(atomics: impl FnOnce() -> R) -> R {
    annotations::unordered();
    atomics()
}

/// Like [`run_unordered`], for memory in which the thread need only see its own stores. The
/// optimizer can then forward those stores across a barrier.
pub fn run_thread_private<R>(accesses: impl FnOnce() -> R) -> R {
    annotations::thread_private_slot();
    accesses()
}

/// The calling team's copy of a variable in shared memory.
#[inline(always)]
pub fn get_team_address<T>(variable: *mut T) -> *mut T {
    variable
}

/// A pointer to `address`, which the code generator may take to be in global memory. An access
/// through any other must first test which kind of memory it is.
#[inline(always)]
pub fn make_global_pointer<T>(address: usize) -> *const T {
    unsafe extern "C" {
        #[link_name = "mark.global_pointer"]
        safe fn global_pointer(address: usize) -> *const u8;
    }
    global_pointer(address).cast()
}
