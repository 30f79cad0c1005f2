//! A kernel's entry and exit, and the calls that OpenMPOpt adds to it.

use core::ffi::c_void;

use crate::arch::{Backend, Target, annotations};
use crate::mapping;
use crate::mapping::state::{self, KernelFlags, ThreadContext};
use crate::parallelism::kernel::{self, Role};
use crate::parallelism::query;
use crate::parallelism::state_machine;
use ompdevice_abi::kernel::{Ident, KernelEnvironment, LaunchEnvironment};

/// Returns -1 in the threads that run the kernel's body.
///
/// # Safety
/// Every thread of the block calls this first, with the kernel's own environments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_target_init(
    kernel: *const KernelEnvironment,
    launch: *mut LaunchEnvironment,
) -> i32 {
    /// OpenMPOpt's state machine excludes a thread with a number this high.
    const INACTIVE_THREAD: i32 = i32::MAX;
    annotations::inline_always();
    annotations::in_kernel_member();
    // SAFETY: the compiler emitted it as a constant.
    let kernel = unsafe { &*kernel };
    let role = kernel::enter(kernel, launch);
    let is_worker = role == Role::Worker;
    if is_worker && (state::get_known_context().is_some() || kernel.use_generic_state_machine != 0)
    {
        // SAFETY: this is a worker, and `__kmpc_kernel_parallel` fetches the published wrapper.
        unsafe { state_machine::run_worker_loop::<WorkerExports>() };
        return INACTIVE_THREAD;
    }
    // Not a `match`, which would become a table in global memory.
    let result = if is_worker {
        ThreadContext::WORKER.into_raw()
    } else {
        INACTIVE_THREAD
    };
    result | -i32::from(role == Role::RunsKernel)
}

/// The exports that OpenMPOpt's own state machine would call. The runtime's must call them too,
/// because a module without LTO gets only the functions that it refers to before OpenMPOpt runs.
struct WorkerExports;

impl state_machine::WorkerCalls for WorkerExports {
    #[inline(always)]
    fn wait_at_barrier() {
        __kmpc_barrier_simple_generic(core::ptr::null(), 0);
    }

    #[inline(always)]
    fn fetch_work(work_function: &mut *mut c_void) -> bool {
        // SAFETY: `work_function` is writable, and only the workers' loop calls this.
        unsafe { __kmpc_kernel_parallel(work_function) }
    }

    #[inline(always)]
    fn end_work() {
        __kmpc_kernel_end_parallel();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_target_deinit() {
    annotations::inline_always();
    annotations::in_kernel_member();
    kernel::exit();
}

/// Fetches the published work function, or null at the kernel's end. Returns whether the caller
/// runs it.
///
/// # Safety
/// `work_function` is writable, and the caller is a worker between a region's two barriers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_kernel_parallel(work_function: *mut *mut c_void) -> bool {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
    // SAFETY: the caller is a worker between the barriers.
    let (published, is_member) = unsafe { state_machine::fetch_work() };
    // SAFETY: the slot is valid.
    unsafe { *work_function = published };
    is_member
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_kernel_end_parallel() {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_barrier_simple_spmd(_loc: *const Ident, _thread: i32) {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
    annotations::aligned_barrier();
    Target::aligned_block_barrier();
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_barrier_simple_generic(_loc: *const Ident, _thread: i32) {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
    Target::block_barrier();
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_get_hardware_thread_id_in_block() -> i32 {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
    mapping::get_thread_id() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_get_hardware_num_threads_in_block() -> i32 {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
    mapping::get_block_size() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_get_warp_size() -> i32 {
    annotations::inline_after_openmp_opt();
    annotations::in_kernel_member();
    mapping::get_warp_size() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_get_hardware_num_blocks() -> i32 {
    mapping::get_team_count() as i32
}

/// The generated code only hands the result back to the runtime.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_global_thread_num(_loc: *const Ident) -> ThreadContext {
    // OpenMPOpt merges calls within a function, which would be wrong across an inlined region.
    annotations::inline_always();
    state::get_thread_context()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_is_spmd_exec_mode() -> i8 {
    state::get_kernel_flags().contains(KernelFlags::SPMD).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_parallel_level(_loc: *const Ident, _gtid: ThreadContext) -> u16 {
    query::get_level() as u16
}

/// Maps a function's address on the host to its address here. Any other address is returned.
#[unsafe(no_mangle)]
pub extern "C" fn __llvm_omp_indirect_call_lookup(function: *const c_void) -> *const c_void {
    annotations::in_kernel_member();
    query::find_device_function(function)
}

/// The host reads a profile's counters from the image, so nothing needs registering.
#[unsafe(no_mangle)]
pub extern "C" fn __llvm_profile_register_function(_data: *mut c_void) {}

#[unsafe(no_mangle)]
pub extern "C" fn __llvm_profile_register_names_function(_names: *mut c_void, _bytes: u64) {}

/// The host collects no value profiles from a device.
#[unsafe(no_mangle)]
pub extern "C" fn __llvm_profile_instrument_memop(_value: i64, _data: *mut c_void, _site: i32) {}
