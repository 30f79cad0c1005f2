//! NVIDIA, from sm_70: lanes progress independently, and loads and stores can be ordered.

use core::arch::nvptx;
use core::sync::atomic::Ordering;

use super::{Axis, Backend, Scope, gpu};

unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.laneid"]
    safe fn lane_id() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.gridid"]
    safe fn grid_id() -> u32;
    #[link_name = "llvm.nvvm.activemask"]
    safe fn active_mask() -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn vote_ballot(lanes: u32, vote: bool) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shuffle_index(lanes: u32, value: u32, source: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    safe fn shuffle_down(lanes: u32, value: u32, distance: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.match.any.sync.i32"]
    safe fn match_any(lanes: u32, key: u32) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn warp_sync(lanes: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
    safe fn barrier_aligned(id: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    safe fn barrier(id: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.count"]
    safe fn barrier_counted(id: u32, threads: u32);
    #[link_name = "llvm.nvvm.membar.cta"]
    safe fn membar_team();
    #[link_name = "llvm.nvvm.membar.sys"]
    safe fn membar_system();
    #[link_name = "llvm.nvvm.nanosleep"]
    safe fn nanosleep(nanoseconds: u32);
    #[link_name = "llvm.nvvm.isspacep.local"]
    safe fn is_local(address: *const u8) -> bool;
    #[link_name = "llvm.nvvm.isspacep.shared"]
    safe fn is_shared(address: *const u8) -> bool;
}

unsafe extern "C" {
    #[link_name = "mark.opaque_copy.r"]
    safe fn opaque(value: u32) -> u32;
    #[link_name = "mark.opaque_copy.l"]
    safe fn opaque_u64(value: u64) -> u64;
}

unsafe extern "C" {
    fn __assertfail(test: *const u8, file: *const u8, line: u32, function: *const u8, character_size: usize);
    // The driver's heap, by the name that libcu++ uses: `malloc` is the runtime's own.
    safe fn __cuda_syscall_aligned_malloc(bytes: usize, align: usize) -> *mut u8;
}

const WARP_SIZE: u32 = 32;
const BLOCK_BARRIER: u32 = 0;
const LEADING_WARPS_BARRIER: u32 = 1;

pub struct Nvptx;

macro_rules! read_axis {
    ($axis:expr, $x:ident, $y:ident, $z:ident) => {
        // SAFETY: these read a register, and have no preconditions.
        unsafe {
            match $axis {
                Axis::X => nvptx::$x(),
                Axis::Y => nvptx::$y(),
                Axis::Z => nvptx::$z(),
            }
        }
    };
}

impl Backend for Nvptx {
    // `cuMemFree` waits for running kernels, and CUDA lets any other call do so.
    const HOST_CALLS_MAY_BLOCK: bool = true;
    const REPORT_TIMEOUT_PAUSES: u32 = 1 << 10;
    const LOCK_STEP: bool = false;
    // `atomicrmw` becomes a bare `atom`, whatever its ordering and scope.
    const ORDERS_READ_MODIFY_WRITE: bool = false;
    const DEFAULT_TEAM_SIZE: usize = 128;
    const THREAD_STACK_BYTES: usize = 56;
    const MAIN_THREAD_STACK_BYTES: usize = 1024;

    fn thread_id(axis: Axis) -> u32 {
        read_axis!(axis, _thread_idx_x, _thread_idx_y, _thread_idx_z)
    }

    fn block_size(axis: Axis) -> u32 {
        read_axis!(axis, _block_dim_x, _block_dim_y, _block_dim_z)
    }

    fn block_id(axis: Axis) -> u32 {
        read_axis!(axis, _block_idx_x, _block_idx_y, _block_idx_z)
    }

    fn grid_size(axis: Axis) -> u32 {
        read_axis!(axis, _grid_dim_x, _grid_dim_y, _grid_dim_z)
    }

    fn warp_size() -> u32 {
        WARP_SIZE
    }

    fn lane_id() -> u32 {
        lane_id()
    }

    fn launch_id() -> u32 {
        grid_id()
    }

    fn active_lanes() -> u64 {
        active_mask().into()
    }

    fn ballot(lanes: u64, vote: bool) -> u64 {
        vote_ballot(lanes as u32, vote).into()
    }

    fn shuffle(lanes: u64, value: u32, source: u32) -> u32 {
        shuffle_index(lanes as u32, value, source, WARP_SIZE - 1)
    }

    fn shuffle_down(lanes: u64, value: u32, distance: u32) -> u32 {
        shuffle_down(lanes as u32, value, distance, WARP_SIZE - 1)
    }

    fn match_key(lanes: u64, key: u32) -> u64 {
        match_any(lanes as u32, key).into()
    }

    fn sync_lanes(lanes: u64) {
        warp_sync(lanes as u32);
    }

    fn aligned_block_barrier() {
        barrier_aligned(BLOCK_BARRIER);
    }

    fn block_barrier() {
        barrier(BLOCK_BARRIER);
    }

    fn try_leading_warps_barrier(threads: u32) -> bool {
        barrier_counted(LEADING_WARPS_BARRIER, threads);
        true
    }

    // `membar` is sequentially consistent. From sm_90, an acquire alone only empties L1.
    fn fence(order: Ordering, scope: Scope) {
        match scope {
            Scope::Warp | Scope::Team => membar_team(),
            Scope::Device => gpu::fence(order, scope),
            Scope::System => membar_system(),
        }
    }

    fn pause(nanoseconds: u32) {
        nanosleep(nanoseconds);
    }

    fn clock() -> u64 {
        gpu::steady_counter()
    }

    fn trap() -> ! {
        core::intrinsics::abort()
    }

    fn opaque(value: u32) -> u32 {
        opaque(value)
    }

    fn opaque_index(value: u32) -> u32 {
        opaque(value)
    }

    fn opaque_u64(value: u64) -> u64 {
        opaque_u64(value)
    }

    unsafe fn fail_through_driver(test: *const u8, file: *const u8, line: u32, function: *const u8) {
        // SAFETY: the caller guarantees the validity of the strings.
        unsafe { __assertfail(test, file, line, function, 1) };
        Self::trap()
    }

    // ptxas allocates a caller's registers above all those of a known callee, so the counts add up
    // along a call chain, and above 64 a kernel of 1024 threads fails to link. It cannot know the
    // register use of a driver function. The call is never executed.
    #[inline(always)]
    fn hide_register_use() {
        if opaque(0) != 0 {
            let null = core::ptr::null();
            // SAFETY: this is never reached.
            unsafe { __assertfail(null, null, 0, null, 1) };
        }
    }

    fn allocate_from_driver(bytes: usize) -> *mut u8 {
        __cuda_syscall_aligned_malloc(bytes, 16)
    }

    fn is_private(address: *const u8) -> bool {
        is_local(address)
    }

    fn is_shared(address: *const u8) -> bool {
        is_shared(address)
    }
}
