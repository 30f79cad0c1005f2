//! What the passes call in order to map teams and `simd` loops to threads. Any kernel may need
//! these, so they are in the kernel's archive member.

use core::num::NonZeroU64;

use crate::arch::annotations;
use crate::mapping::group::{self, LoopNest};
use crate::reduction::scalar::{self, CombineCallback};
use crate::synchronization::team::Team;

macro_rules! pass_entries {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($parameter: $kind),*) $(-> $result)? {
            annotations::inline_always();
            annotations::in_kernel_member();
            $body
        }
    )*};
}

pass_entries! {
    /// Every thread calls this first. A count of zero is unknown.
    fn __ompdevice_begin_lane_groups(outer_count: Option<NonZeroU64>, inner_count: Option<NonZeroU64>, is_inner_contiguous: bool, min_shift: u32) {
        group::initialize(LoopNest { outer_count, inner_count, is_inner_contiguous }, min_shift)
    }

    /// Every thread calls this first, and is then a team by itself.
    fn __ompdevice_begin_single_lanes() {
        group::initialize_single_lanes()
    }

    fn __ompdevice_get_group_index() -> u32 {
        group::get_index()
    }

    /// Zero in the main thread of a guarded kernel's serial code.
    fn __ompdevice_get_member_id() -> u32 {
        group::get_member_id()
    }

    /// The barrier of a guarded kernel's serial code.
    fn __ompdevice_synchronize_members() {
        Team::from_group().barrier()
    }

    fn __ompdevice_get_thread_num() -> u32 {
        Team::get_current().thread_num
    }

    fn __ompdevice_get_team_size() -> u32 {
        Team::get_current().size
    }

    fn __ompdevice_synchronize_team() {
        Team::get_current().barrier()
    }

    /// The whole team calls, and its first thread gets the total.
    fn __ompdevice_reduce_scalar(bits: u64, is_wide: bool, combine: CombineCallback) -> u64 {
        scalar::reduce(bits, is_wide, combine)
    }

    /// Stores the team's first iteration and its stride, each limited to `trip_count`.
    fn __ompdevice_begin_cyclic_loop(trip_count: u64, first: &mut u64, stride: &mut u64) {
        *first = trip_count.min(group::get_team_id().into());
        *stride = trip_count.min(group::get_team_count().into());
    }
}
