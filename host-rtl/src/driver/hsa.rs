//! The replacements for HSA's functions. Each has the preconditions of the function in hsa.h.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::cache::BlockCache;
use super::wait;
use crate::launch_size::Gpu;

pub type Status = u32;
pub const SUCCESS: Status = 0;

static ALLOCATE: OnceLock<unsafe extern "C" fn(usize, usize, u32, *mut usize) -> Status> =
    OnceLock::new();
static FREE: OnceLock<unsafe extern "C" fn(usize) -> Status> = OnceLock::new();
static SHUT_DOWN: OnceLock<unsafe extern "C" fn() -> Status> = OnceLock::new();
pub static WAIT: OnceLock<unsafe extern "C" fn(u64, u32, i64, u64, u32) -> i64> = OnceLock::new();

static GET_AGENT_INFO: OnceLock<unsafe extern "C" fn(u64, u32, *mut c_void) -> Status> =
    OnceLock::new();

/// The compute units and the name of each GPU that libomptarget has opened.
static GPUS: Mutex<Vec<(u32, String)>> = Mutex::new(Vec::new());

static CACHE: BlockCache = BlockCache::new(|address| {
    // SAFETY: the cache owns the block. This fails only for an invalid address.
    unsafe { FREE.wait()(address) };
});

/// # Safety
/// `F` is the type of the function `original`.
pub unsafe fn store_original<F>(function: &OnceLock<F>, original: *mut c_void) {
    // SAFETY: the caller guarantees this.
    function.get_or_init(|| unsafe { std::mem::transmute_copy(&original) });
}

/// # Safety
/// `original` is HSA's function `name`.
pub unsafe fn replace(name: &CStr, original: *mut c_void) -> Option<*const c_void> {
    // SAFETY: each variable has the type of the function of that name.
    Some(unsafe {
        match name.to_bytes() {
            b"hsa_amd_memory_pool_allocate" => {
                store_original(&ALLOCATE, original);
                allocate as _
            }
            b"hsa_amd_memory_pool_free" => {
                store_original(&FREE, original);
                free as _
            }
            b"hsa_agent_get_info" => {
                store_original(&GET_AGENT_INFO, original);
                get_agent_info as _
            }
            b"hsa_shut_down" => {
                store_original(&SHUT_DOWN, original);
                shut_down as _
            }
            b"hsa_signal_wait_scacquire" if wait::is_passive() => {
                store_original(&WAIT, original);
                wait_passively as _
            }
            _ => return None,
        }
    })
}

/// libomptarget passes no flags, so they need not match those of a cached block.
unsafe extern "C" fn allocate(
    pool: usize,
    bytes: usize,
    flags: u32,
    address: *mut usize,
) -> Status {
    let allocate_in_driver = || {
        let mut start = 0;
        // SAFETY: the caller guarantees the pool, and the result is writable.
        match unsafe { ALLOCATE.wait()(pool, bytes, flags, &mut start) } {
            SUCCESS => Ok(start),
            status => Err(status),
        }
    };
    match CACHE.allocate(pool, bytes, allocate_in_driver, || {}) {
        Ok(start) => {
            // SAFETY: the caller guarantees this.
            unsafe { address.write(start) };
            SUCCESS
        }
        Err(status) => status,
    }
}

unsafe extern "C" fn free(address: usize) -> Status {
    if CACHE.retain(address) {
        return SUCCESS;
    }
    // SAFETY: the caller guarantees this.
    unsafe { FREE.wait()(address) }
}

unsafe extern "C" fn shut_down() -> Status {
    CACHE.close(None);
    // SAFETY: the caller guarantees this.
    unsafe { SHUT_DOWN.wait()() }
}

/// By default libomptarget already asks HSA to spin, and later to sleep.
unsafe extern "C" fn wait_passively(
    signal: u64,
    condition: u32,
    value: i64,
    timeout: u64,
    _state: u32,
) -> i64 {
    const BLOCKED: u32 = 0;
    // SAFETY: the caller guarantees this.
    unsafe { WAIT.wait()(signal, condition, value, timeout, BLOCKED) }
}

/// libomptarget asks each GPU that it opens for its compute units.
unsafe extern "C" fn get_agent_info(agent: u64, attribute: u32, value: *mut c_void) -> Status {
    const NAME: u32 = 0;
    const COMPUTE_UNIT_COUNT: u32 = 0xA002;
    let mut name = [0_u8; 64];
    // SAFETY: the caller guarantees the agent and the value. A name has 64 bytes, and a count four.
    unsafe {
        let status = GET_AGENT_INFO.wait()(agent, attribute, value);
        if status == SUCCESS && attribute == COMPUTE_UNIT_COUNT {
            GET_AGENT_INFO.wait()(agent, NAME, name.as_mut_ptr().cast());
            let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
            GPUS.lock().push((
                value.cast::<u32>().read(),
                name.to_string_lossy().into_owned(),
            ));
        }
        status
    }
}

/// libomptarget does not say which agent a device is. Too many blocks cost less than too few.
pub fn get_largest_amd_gpu() -> Gpu {
    /// For a libomptarget that calls HSA directly.
    const TYPICAL_COMPUTE_UNITS: u32 = 128;
    let (multiprocessor_count, model) = GPUS
        .lock()
        .iter()
        .max()
        .cloned()
        .unwrap_or((TYPICAL_COMPUTE_UNITS, String::new()));
    Gpu {
        model,
        multiprocessor_count,
    }
}
