//! Reductions: within a warp, a team and the grid. Each level is built from the one below, and
//! combines in a fixed order, so a floating-point result repeats from run to run.
//!
//! The variables, their types and the operator are hidden in the compiler's callbacks.

pub mod grid;
pub mod scalar;
pub mod team;

use core::ffi::c_void;

use ompdevice_abi::kernel::LaunchEnvironment;

use crate::arch::annotations;
use crate::mapping::shared::FoldableShared;
use crate::shared;

shared! {
    /// Every thread of a kernel that reduces across teams sets it on entry.
    static LAUNCH_ENVIRONMENT: FoldableShared<*mut LaunchEnvironment>;
}

#[inline(always)]
pub fn initialize(launch: *mut LaunchEnvironment) {
    LAUNCH_ENVIRONMENT.set(launch);
}

/// # Safety
/// The kernel reduces across teams: no other has a launch environment.
#[inline(always)]
pub unsafe fn get_launch_environment() -> &'static LaunchEnvironment {
    // SAFETY: the host made one for this launch.
    unsafe { &*LAUNCH_ENVIRONMENT.get() }
}

/// Fetches the variables of the lane `offset` above the caller's, through `__kmpc_shuffle_int*`.
/// `lane` and `algorithm` only choose what it then does with them.
pub type ShuffleCallback =
    unsafe extern "C" fn(list: *mut c_void, lane: i16, offset: i16, algorithm: i16);
const COMBINE_IN_EVEN_LANES: i16 = 2;

/// Copies the variables of each warp's first lane to the thread with that warp's number. The whole
/// team calls it.
pub type InterWarpCallback = unsafe extern "C" fn(list: *mut c_void, warp_count: i32);

/// One thread's share of a reduction.
trait Reducible: Copy {
    /// Whether the shuffles of a whole warp are few enough to unroll.
    fn is_small(self) -> bool;

    /// Fetches the share of the lane `distance` above, and combines it with the caller's if
    /// `is_combined`. All the team's lanes of the warp call this.
    fn combine_with_lane(self, distance: u32, is_combined: bool);

    /// Copies the share of each warp's first lane to the thread with that warp's number.
    fn gather_warps(self, warp_count: u32);
}

/// One thread's copies of the variables of a `reduction` clause.
#[derive(Clone, Copy)]
pub struct Partial {
    list: *mut c_void,
    /// Roughly their size: the compiler gives the largest one's times their number.
    nominal_bytes: u64,
    shuffle: ShuffleCallback,
    inter_warp: InterWarpCallback,
}

impl Partial {
    /// # Safety
    /// The callbacks are the compiler's for `list`, which stays valid while the result is used.
    #[inline(always)]
    pub unsafe fn new(
        list: *mut c_void,
        nominal_bytes: u64,
        shuffle: ShuffleCallback,
        inter_warp: InterWarpCallback,
    ) -> Self {
        Self {
            list,
            nominal_bytes,
            shuffle,
            inter_warp,
        }
    }
}

impl Reducible for Partial {
    #[inline(always)]
    fn is_small(self) -> bool {
        // For more, a copy of the shuffles for each step would only lengthen the build.
        self.nominal_bytes <= 32
    }

    #[inline(always)]
    fn combine_with_lane(self, distance: u32, is_combined: bool) {
        annotations::inline_callbacks();
        // SAFETY: the caller of `new` guarantees that the callback fits the list.
        unsafe {
            (self.shuffle)(
                self.list,
                (!is_combined).into(),
                distance as i16,
                COMBINE_IN_EVEN_LANES,
            )
        }
    }

    #[inline(always)]
    fn gather_warps(self, warp_count: u32) {
        annotations::inline_callbacks();
        // SAFETY: the caller of `new` guarantees that the callback fits the list.
        unsafe { (self.inter_warp)(self.list, warp_count as i32) }
    }
}
