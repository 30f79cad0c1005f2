//! What the compiler and the host tell the runtime, in their layouts.

use core::cell::UnsafeCell;
use core::ffi::c_void;

use ompdevice_abi::services::DeviceNumbers;
use static_assertions::assert_eq_size;

/// One entry of the table that maps the host's function pointers to the device's.
#[repr(C)]
pub struct IndirectCall {
    pub host: *const c_void,
    pub device: *const c_void,
}

/// Written by the host once, after the constructors of globals have run.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DeviceEnvironment {
    pub debug_kind: u32,
    pub num_devices: u32,
    pub device_num: u32,
    pub dynamic_memory_size: u32,
    /// Ticks a second.
    pub clock_frequency: u64,
    /// Sorted by host address.
    pub indirect_calls: *const IndirectCall,
    pub indirect_call_count: u64,
    /// How many warps can be resident.
    pub hardware_parallelism: u64,
}
assert_eq_size!(DeviceEnvironment, [u8; 48]);

/// A variable that the host writes only while no kernel of the image runs.
#[repr(transparent)]
pub struct WrittenByHost<T>(UnsafeCell<T>);

// SAFETY: while kernels run, only its atomics change.
unsafe impl<T> Sync for WrittenByHost<T> {}

impl<T> WrittenByHost<T> {
    #[inline(always)]
    pub fn get(&self) -> &T {
        // SAFETY: while kernels run, only its atomics change.
        unsafe { &*self.0.get() }
    }
}

#[cfg_attr(gpu, unsafe(export_name = "__omp_rtl_device_environment"))]
// SAFETY: zero is a valid value for every field.
static DEVICE: WrittenByHost<DeviceEnvironment> = unsafe { core::mem::zeroed() };

#[inline(always)]
pub fn get_device_environment() -> &'static DeviceEnvironment {
    DEVICE.get()
}

#[cfg_attr(gpu, unsafe(export_name = "__ompdevice_device_numbers"))]
// SAFETY: zero is a valid value for every field.
static DEVICE_NUMBERS: WrittenByHost<DeviceNumbers> = unsafe { core::mem::zeroed() };

/// Returns the host library's numbers, and otherwise libomptarget's.
#[inline(always)]
pub fn get_device_numbers() -> DeviceNumbers {
    match *DEVICE_NUMBERS.get() {
        DeviceNumbers { count: 0, .. } => DeviceNumbers {
            number: DEVICE.get().device_num,
            count: DEVICE.get().num_devices,
        },
        numbers => numbers,
    }
}

/// A constant whose value is set by the compiler's flags or by the link. The value here is only the
/// default.
#[repr(transparent)]
pub struct LinkConstant<T>(T);

impl<T: Copy> LinkConstant<T> {
    pub const fn with_default(value: T) -> Self {
        Self(value)
    }

    // A load through a reference, which rustc does not replace with the default.
    #[inline(always)]
    pub fn get(&'static self) -> T {
        self.0
    }
}

/// `-fopenmp-target-debug`
#[cfg_attr(gpu, unsafe(export_name = "__omp_rtl_debug_kind"))]
pub static DEBUG_KIND: LinkConstant<u32> = LinkConstant::with_default(0);

/// `-fopenmp-assume-no-thread-state`
#[cfg_attr(gpu, unsafe(export_name = "__omp_rtl_assume_no_thread_state"))]
pub static ASSUME_NO_THREAD_STATE: LinkConstant<u32> = LinkConstant::with_default(0);

/// `-fopenmp-assume-teams-oversubscription`
#[cfg_attr(gpu, unsafe(export_name = "__omp_rtl_assume_teams_oversubscription"))]
pub static ASSUME_TEAMS_OVERSUBSCRIPTION: LinkConstant<u32> = LinkConstant::with_default(0);

/// `-fopenmp-assume-threads-oversubscription`
#[cfg_attr(gpu, unsafe(export_name = "__omp_rtl_assume_threads_oversubscription"))]
pub static ASSUME_THREADS_OVERSUBSCRIPTION: LinkConstant<u32> = LinkConstant::with_default(0);

/// True in the archive, which is linked by LTO; false in the bitcode that clang copies into a module.
#[cfg_attr(gpu, unsafe(export_name = "__ompdevice_whole_program"))]
pub static WHOLE_PROGRAM: LinkConstant<bool> = LinkConstant::with_default(false);
