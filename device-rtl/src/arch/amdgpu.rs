//! AMD, for waves of 32 and 64. Unoptimised code keeps both arms of a test of the wave size, so
//! everything here must compile for every GPU.

use core::arch::amdgpu;
use core::sync::atomic::Ordering::{self, Acquire, Release};
use core::sync::atomic::fence;

use super::{Axis, Backend, Scope, gpu, run_with_scope};

unsafe extern "unadjusted" {
    // `core`'s `ballot` has a 32-bit arm, which crashes the code generator for gfx90a.
    #[link_name = "llvm.amdgcn.ballot.i64"]
    safe fn ballot(vote: bool) -> u64;
    #[link_name = "llvm.amdgcn.readlane.i32"]
    safe fn read_lane(value: u32, source: u32) -> u32;
    #[link_name = "llvm.amdgcn.s.sendmsg"]
    safe fn send_message(message: u32, payload: u32);
    #[link_name = "llvm.amdgcn.is.private"]
    safe fn is_private(address: *const u8) -> bool;
    #[link_name = "llvm.amdgcn.is.shared"]
    safe fn is_shared(address: *const u8) -> bool;
}

unsafe extern "C" {
    // The intrinsic's own result is in an address space that Rust cannot name.
    #[link_name = "mark.generic_result.llvm.amdgcn.implicitarg.ptr"]
    safe fn implicit_arguments() -> *const ImplicitArguments;
    #[link_name = "mark.opaque_copy.v"]
    safe fn opaque_in_lane(value: u32) -> u32;
}

/// The start of the hidden kernel arguments, from code object version 5.
#[repr(C)]
struct ImplicitArguments {
    grid_size: [u32; 3],
    block_size: [u16; 3],
}
static_assertions::const_assert_eq!(core::mem::offset_of!(ImplicitArguments, block_size), 12);

pub struct Amdgpu;

/// Runs `barrier` between the fences that make it order memory within `scope`.
#[inline(always)]
fn run_fenced(scope: Scope, barrier: fn()) {
    run_with_scope(scope, || fence(Release));
    barrier();
    run_with_scope(scope, || fence(Acquire));
}

impl Backend for Amdgpu {
    const PACKS_VARIADIC_ARGUMENTS: bool = true;
    const LOCK_STEP: bool = true;
    const ORDERS_READ_MODIFY_WRITE: bool = true;
    const DEFAULT_TEAM_SIZE: usize = 256;
    const THREAD_STACK_BYTES: usize = 43;
    const MAIN_THREAD_STACK_BYTES: usize = 640;

    fn interrupt_host(event_id: u32) {
        const INTERRUPT: u32 = 1;
        send_message(INTERRUPT, event_id);
    }

    fn thread_id(axis: Axis) -> u32 {
        match axis {
            Axis::X => amdgpu::workitem_id_x(),
            Axis::Y => amdgpu::workitem_id_y(),
            Axis::Z => amdgpu::workitem_id_z(),
        }
    }

    fn block_size(axis: Axis) -> u32 {
        // SAFETY: the host fills these fields for every launch.
        unsafe { (*implicit_arguments()).block_size[axis as usize].into() }
    }

    fn block_id(axis: Axis) -> u32 {
        match axis {
            Axis::X => amdgpu::workgroup_id_x(),
            Axis::Y => amdgpu::workgroup_id_y(),
            Axis::Z => amdgpu::workgroup_id_z(),
        }
    }

    fn grid_size(axis: Axis) -> u32 {
        // SAFETY: the host fills these fields for every launch.
        unsafe { (*implicit_arguments()).grid_size[axis as usize] }
    }

    fn warp_size() -> u32 {
        amdgpu::wavefrontsize()
    }

    fn lane_id() -> u32 {
        amdgpu::mbcnt_hi(u32::MAX, amdgpu::mbcnt_lo(u32::MAX, 0))
    }

    fn launch_id() -> u32 {
        // Each launch in flight has its own arguments. Multiplying mixes their address's bits.
        (implicit_arguments().addr().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as u32
    }

    fn active_lanes() -> u64 {
        ballot(true)
    }

    fn ballot(lanes: u64, vote: bool) -> u64 {
        ballot(vote) & lanes
    }

    fn shuffle(_lanes: u64, value: u32, source: u32) -> u32 {
        // SAFETY: the source wraps around the wave, and an inactive one gives zero.
        unsafe { amdgpu::ds_bpermute(source << 2, value) }
    }

    fn broadcast(_lanes: u64, value: u32, source: u32) -> u32 {
        read_lane(value, source)
    }

    fn shuffle_down(lanes: u64, value: u32, distance: u32) -> u32 {
        // Otherwise each step's source lane would stay in a register for the whole kernel.
        Self::shuffle(lanes, value, opaque_in_lane(Self::lane_id()) + distance)
    }

    fn sync_lanes(_lanes: u64) {
        run_fenced(Scope::Warp, amdgpu::wave_barrier);
    }

    fn aligned_block_barrier() {
        Self::block_barrier();
    }

    fn block_barrier() {
        run_fenced(Scope::Team, amdgpu::s_barrier);
    }

    fn try_leading_warps_barrier(_threads: u32) -> bool {
        false
    }

    fn fence(order: Ordering, scope: Scope) {
        gpu::fence(order, scope);
    }

    fn pause(nanoseconds: u32) {
        // The unit is 64 cycles, and the count must be a constant.
        match nanoseconds {
            ..256 => amdgpu::s_sleep::<1>(),
            256..2048 => amdgpu::s_sleep::<8>(),
            _ => amdgpu::s_sleep::<64>(),
        }
    }

    fn clock() -> u64 {
        gpu::steady_counter()
    }

    fn trap() -> ! {
        core::intrinsics::abort()
    }

    fn opaque(value: u32) -> u32 {
        opaque_in_lane(value)
    }

    fn is_private(address: *const u8) -> bool {
        is_private(address)
    }

    fn is_shared(address: *const u8) -> bool {
        is_shared(address)
    }
}
