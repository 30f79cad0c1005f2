//! Each back end's primitives. Operations derived from them are written once, in higher layers.

use core::sync::atomic::Ordering;

pub use ompdevice_abi::{MAX_THREADS, MAX_WARPS};

pub mod annotations;
pub mod atomic;
#[cfg(gpu)]
pub(crate) mod c_abi;
pub mod environment;
pub mod warp;

cfg_select! {
    target_arch = "nvptx64" => {
        mod gpu;
        mod nvptx;
        pub use nvptx::Nvptx as Target;
    }
    target_arch = "amdgpu" => {
        mod amdgpu;
        mod gpu;
        pub use amdgpu::Amdgpu as Target;
    }
    _ => {
        pub mod host;
        pub use host::Host as Target;
    }
}
cfg_select! {
    gpu => { pub use gpu::{make_global_pointer, run_thread_private, run_with_scope, get_team_address, run_unordered}; }
    _ => { pub use host::{make_global_pointer, run_thread_private, run_with_scope, get_team_address, run_unordered}; }
}
static_assertions::assert_impl_all!(Target: Backend);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// The threads with which an atomic or a fence synchronises.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scope {
    Warp,
    Team,
    Device,
    /// The host too.
    System,
}

pub trait Backend {
    /// Whether a warp's lanes share one program counter, so that none can wait for another.
    const LOCK_STEP: bool;
    /// Whether the code generator keeps the ordering of a read-modify-write.
    const ORDERS_READ_MODIFY_WRITE: bool;
    /// The threads in a team when the program does not choose.
    const DEFAULT_TEAM_SIZE: usize;
    /// The bytes of shared memory that each thread of such a team can have for globalized variables, without
    /// lowering the number of resident teams.
    const THREAD_STACK_BYTES: usize;
    /// The same for the thread that runs the serial code. With the runtime's other arrays, a generic
    /// kernel's default teams must all still be resident.
    const MAIN_THREAD_STACK_BYTES: usize;

    /// Whether variadic arguments are aligned to four bytes, and not to their sizes.
    const PACKS_VARIADIC_ARGUMENTS: bool = false;
    /// Whether the driver's calls to allocate and free may wait for the running kernel to end.
    const HOST_CALLS_MAY_BLOCK: bool = false;
    /// The number of long pauses for which a thread waits while another reports a fatal error.
    const REPORT_TIMEOUT_PAUSES: u32 = 1 << 24;

    fn thread_id(axis: Axis) -> u32;
    fn block_size(axis: Axis) -> u32;
    fn block_id(axis: Axis) -> u32;
    fn grid_size(axis: Axis) -> u32;
    fn warp_size() -> u32;
    fn lane_id() -> u32;
    /// Differs, most of all in its low bits, between launches that run at the same time.
    fn launch_id() -> u32;

    /// Wakes the host's threads that wait for the HSA event `event_id`.
    fn interrupt_host(_event_id: u32) {}

    /// Returns lanes that are converged at this call, including the caller. It may omit some.
    fn active_lanes() -> u64;
    /// Those of `lanes` whose `vote` is true. All of `lanes` must call.
    fn ballot(lanes: u64, vote: bool) -> u64;
    /// The `value` of the lane `source`; unspecified if that is not in `lanes`, which all call.
    fn shuffle(lanes: u64, value: u32, source: u32) -> u32;
    /// [`Self::shuffle`] from a `source` that is one of `lanes`, and the same in all of them.
    fn broadcast(lanes: u64, value: u32, source: u32) -> u32 {
        Self::shuffle(lanes, value, source)
    }
    /// [`Self::shuffle`] from the lane `distance` above the caller's.
    fn shuffle_down(lanes: u64, value: u32, distance: u32) -> u32 {
        Self::shuffle(lanes, value, Self::lane_id() + distance)
    }
    /// Those of `lanes` whose `key` is the caller's. All of `lanes` must call.
    fn match_key(lanes: u64, key: u32) -> u64 {
        let (mut unmatched, mut matches) = (lanes, 0);
        while unmatched != 0 {
            let is_same = Self::broadcast(lanes, key, unmatched.trailing_zeros()) == key;
            let same = Self::ballot(lanes, is_same);
            matches = if is_same { same } else { matches };
            unmatched &= !same;
        }
        matches
    }
    /// Waits for `lanes`, and orders their memory accesses.
    fn sync_lanes(lanes: u64);

    /// A barrier that the block's threads all reach at this same instruction. It orders their
    /// memory accesses, and the optimizer deletes it where there are none to order.
    fn aligned_block_barrier();
    /// A barrier for all the block's live threads, wherever in the code they are.
    fn block_barrier();
    /// A barrier for the block's first `threads`, a whole number of warps, while the others may
    /// wait at a block barrier. Returns false, having done nothing, if the hardware has none.
    fn try_leading_warps_barrier(threads: u32) -> bool;

    /// A fence of at least `order` that the optimizer keeps.
    fn fence(order: Ordering, scope: Scope);
    /// Lets other warps run for about this long.
    fn pause(nanoseconds: u32);
    /// A counter that ticks at the device environment's clock frequency.
    fn clock() -> u64;
    fn trap() -> !;
    /// Has the driver report a failed assertion and abort the kernel. Returns if it cannot.
    ///
    /// # Safety
    /// The pointers are C strings.
    unsafe fn fail_through_driver(
        _test: *const u8,
        _file: *const u8,
        _line: u32,
        _function: *const u8,
    ) {
    }
    /// Stops the calling function's registers from adding to its callers'.
    fn hide_register_use() {}
    /// A block of the driver's own heap, or null if that is full or there is none.
    fn allocate_from_driver(_bytes: usize) -> *mut u8 {
        core::ptr::null_mut()
    }

    /// Returns `value`, hidden from the optimizer if that saves registers. Values derived from it
    /// then cannot be hoisted out of a loop and stay live across it.
    fn opaque(value: u32) -> u32 {
        value
    }
    /// The same for a loop's index, which on AMD takes fewer registers when it is not hidden.
    fn opaque_index(value: u32) -> u32 {
        value
    }
    fn opaque_u64(value: u64) -> u64 {
        value
    }

    /// Whether `address` is on the caller's stack, where no other thread can reach it.
    fn is_private(address: *const u8) -> bool;
    /// Whether `address` is in the team's shared memory.
    fn is_shared(address: *const u8) -> bool;
}

/// Opens a function that is to stay out of line, so that a chain of them needs no more registers
/// than the largest.
macro_rules! out_of_line {
    () => {
        $crate::arch::annotations::out_of_line();
        <$crate::arch::Target as $crate::arch::Backend>::hide_register_use();
    };
}
pub(crate) use out_of_line;
