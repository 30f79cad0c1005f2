//! Reductions. The names say `nvptx` on AMD too.

use core::ffi::c_void;
use core::num::NonZeroU32;

use ompdevice_abi::kernel::Ident;

use crate::arch::annotations;
use crate::reduction::grid::{GridReduction, MAX_POLLS, RecordCallback, Records};
use crate::reduction::{self, InterWarpCallback, Partial, ShuffleCallback, team};
use crate::rpc::report;

/// Returns 1 in a thread whose `list` holds a total to add to the original variables.
///
/// # Safety
/// The whole team calls, with the compiler's callbacks for `list`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_nvptx_parallel_reduce_nowait_v2(
    _loc: *const Ident,
    bytes: u64,
    list: *mut c_void,
    shuffle: ShuffleCallback,
    inter_warp: InterWarpCallback,
) -> i32 {
    annotations::inline_always();
    annotations::in_reduction_member();
    // SAFETY: the caller guarantees the same preconditions.
    team::reduce(unsafe { Partial::new(list, bytes, shuffle, inter_warp) }).into()
}

macro_rules! teams_reduction {
    ($(#[$doc:meta])* $name:ident = $method:ident) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// Every team calls, with the compiler's callbacks for `list` and the launch's buffer.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            _loc: *const Ident,
            buffer: *mut c_void,
            record_count: u32,
            bytes: u64,
            list: *mut c_void,
            shuffle: ShuffleCallback,
            inter_warp: InterWarpCallback,
            store: RecordCallback,
            add_to_record: RecordCallback,
            load: RecordCallback,
            add_to_list: RecordCallback,
        ) -> i32 {
            annotations::inline_always();
            annotations::in_reduction_member();
            let Some(count) = NonZeroU32::new(record_count) else {
                report::abort(c"a reduction across teams has no records: give -fopenmp-cuda-teams-reduction-recs-num a positive value");
            };
            // SAFETY: the kernel reduces across teams, and the caller guarantees the other preconditions.
            let reduction = unsafe {
                let launch = reduction::get_launch_environment();
                let (finished_count, first_record_state) = ((&launch.finished_count).into(), (&launch.first_record_state).into());
                let add_to_record = Some(add_to_record);
                let records = Records { buffer, count, finished_count, first_record_state, max_polls: MAX_POLLS, store, add_to_record, load, add_to_list };
                GridReduction::new(Partial::new(list, bytes, shuffle, inter_warp), records)
            };
            reduction.$method().into()
        }
    };
}

teams_reduction! {
    /// Returns 1 in the one thread of the grid whose `list` holds the total.
    __kmpc_nvptx_teams_reduce_nowait_v2 = reduce
}

teams_reduction! {
    /// For the passes: all threads of the block call with a list of their own, and that of a
    /// team's main thread holds the team's total.
    __ompdevice_reduce_team_totals = reduce_group_totals
}

/// LLVM 23's form of [`__kmpc_nvptx_teams_reduce_nowait_v2`].
///
/// # Safety
/// Every team calls, with the compiler's callbacks for `list`.
#[cfg(llvm_release = "23")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_gpu_xteam_reduce_nowait(
    _loc: *const Ident,
    list: *mut c_void,
    shuffle: ShuffleCallback,
    inter_warp: InterWarpCallback,
    store: RecordCallback,
    load: RecordCallback,
    add_to_list: RecordCallback,
) -> i32 {
    use ompdevice_abi::kernel::DEFAULT_RECORD_COUNT;
    /// The call gives no size, and most reductions are of one scalar.
    const NOMINAL_BYTES: u64 = 8;
    annotations::inline_always();
    annotations::in_reduction_member();
    // SAFETY: the kernel reduces across teams, and the caller guarantees the other preconditions.
    let reduction = unsafe {
        let launch = reduction::get_launch_environment();
        let records = Records {
            buffer: launch.reduction_buffer,
            count: const { NonZeroU32::new(DEFAULT_RECORD_COUNT).unwrap() },
            finished_count: (&launch.finished_count).into(),
            first_record_state: (&launch.first_record_state).into(),
            max_polls: MAX_POLLS,
            store,
            add_to_record: None,
            load,
            add_to_list,
        };
        GridReduction::new(
            Partial::new(list, NOMINAL_BYTES, shuffle, inter_warp),
            records,
        )
    };
    reduction.reduce().into()
}

/// For the passes' inter-warp callbacks, whose variables are in a record of `bytes`.
///
/// # Safety
/// The whole team calls, each thread with its own record, and all with the same scratch memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ompdevice_gather_warp_partials(
    record: *mut c_void,
    bytes: usize,
    scratch: *mut c_void,
    warp_count: u32,
) {
    annotations::inline_always();
    annotations::in_reduction_member();
    // SAFETY: the passes have sized the scratch memory for the record.
    unsafe {
        team::gather_warp_partials(
            record.cast(),
            bytes / size_of::<team::Word>(),
            scratch.cast(),
            warp_count,
        )
    }
}

/// This must not write memory, or OpenMPOpt leaves a kernel that reduces across teams generic.
///
/// # Safety
/// The kernel reduces across teams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_reduction_get_fixed_buffer() -> *mut c_void {
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { reduction::get_launch_environment().reduction_buffer }
}

/// Only a reduction's shuffle callback calls this.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_shuffle_int32(element: i32, distance: i16, _width: i16) -> i32 {
    annotations::inline_always();
    team::shuffle_down(element as u32, distance as u32) as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_shuffle_int64(element: i64, distance: i16, _width: i16) -> i64 {
    annotations::inline_always();
    team::shuffle_down(element as u64, distance as u32) as i64
}
