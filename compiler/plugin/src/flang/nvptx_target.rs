//! Two corrections to what flang 22 derives from its target machine for NVPTX.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_uint, c_void};

use anyhow::Result;
use ompdevice_ir::{TargetMachine, pipeline};

use super::imports::{find_function, redirect_import};

const NVPTX_TRIPLE: &CStr = c"nvptx64-nvidia-cuda";
const AMDGPU_TRIPLE: &CStr = c"amdgcn-amd-amdhsa";

/// `static unsigned llvm::Triple::getArchPointerBitWidth(ArchType)`, which is flang's last query when
/// it chooses the kinds of a target.
const GET_POINTER_WIDTH: &CStr = c"_ZN4llvm6Triple22getArchPointerBitWidthENS0_8ArchTypeE";

thread_local! {
    static WILL_CHOOSE_KINDS: Cell<bool> = const { Cell::new(false) };
    static MACHINE_TO_RESTORE: Cell<Option<TargetMachine>> = const { Cell::new(None) };
}

pub fn intercept_target_machine(is_source: bool) -> Result<()> {
    WILL_CHOOSE_KINDS.set(is_source);
    // SAFETY: flang has started no thread, and the replacement has the import's signature.
    unsafe {
        pipeline::intercept_target_machines(NVPTX_TRIPLE, is_feature_kept, enable_host_kinds);
        if is_source {
            redirect_import(GET_POINTER_WIDTH, restore_triple as *const c_void)?;
        }
    }
    Ok(())
}

/// A flang that finds no `ptxas` on `PATH` asks for PTX 4.2, which no supported GPU has. Without
/// that feature, LLVM chooses the oldest version that the GPU allows.
///
/// # Safety
/// `feature` has `length` bytes.
unsafe extern "C" fn is_feature_kept(feature: *const u8, length: usize) -> bool {
    // SAFETY: the caller guarantees the same precondition.
    length == 0 || unsafe { std::slice::from_raw_parts(feature, length) } != b"+ptx42"
}

/// The device's compilation reads the host's code too, and `ieee_arithmetic`, which has `real(10)`.
/// flang allows that kind for AMD's GPUs, so the machine reports their triple while flang chooses.
extern "C" fn enable_host_kinds(machine: TargetMachine) {
    if WILL_CHOOSE_KINDS.take() {
        MACHINE_TO_RESTORE.set(Some(machine));
        // SAFETY: flang calls `restore_triple` before it reads the source.
        unsafe { machine.set_reported_triple(AMDGPU_TRIPLE) }
    }
}

extern "C" fn restore_triple(architecture: c_int) -> c_uint {
    // SAFETY: that is the machine's own triple, and the function has this one's signature.
    unsafe {
        if let Some(machine) = MACHINE_TO_RESTORE.take() {
            machine.set_reported_triple(NVPTX_TRIPLE);
        }
        let original =
            find_function::<extern "C" fn(c_int) -> c_uint>(libc::RTLD_DEFAULT, GET_POINTER_WIDTH);
        original.expect("flang imports it")(architecture)
    }
}
