//! This library's state for each OpenMP device.

use std::ffi::{CStr, c_int};
use std::ptr;

use cudarc::driver::sys::{self as cuda, CUcontext, CUpointer_attribute};
use ompdevice_abi::maps::MapType;
use parking_lot::{Mutex, RwLock};

use crate::claims::Claims;
use crate::cuda_context::CudaContext;
use crate::driver;
use crate::launch_size::Gpu;
use crate::mappings::Mappings;
use crate::memory::{ConstantCache, ReductionPool, ResultPool};
use crate::omptarget::{self, DataFunction, MapEntry};

/// By device number. A library that is loaded later can add devices.
static DEVICES: RwLock<Vec<Option<&'static Device>>> = RwLock::new(Vec::new());

pub struct Device {
    pub number: c_int,
    /// The context that libomptarget uses, or `None` if the device is not NVIDIA's.
    pub cuda_context: Option<CudaContext>,
    /// Whether a map gives a kernel the host's own variable, as under unified shared memory.
    pub shares_host_memory: bool,
    pub gpu: Gpu,
    pub claims: Claims,
    pub mappings: Mappings,
    pub reductions: ReductionPool,
    pub results: ResultPool,
    pub constants: ConstantCache,
    pub unused_interop_objects: Mutex<Vec<usize>>,
}

impl Device {
    /// Takes a construct's device number. Returns `None` for the host, and for an invalid number.
    pub fn find(requested_number: i64) -> Option<&'static Self> {
        let number = match requested_number {
            -1 => omptarget::omp_get_default_device(),
            number => number.try_into().ok()?,
        };
        let index = usize::try_from(number).ok()?;
        if let Some(&Some(device)) = DEVICES.read().get(index) {
            return Some(device);
        }
        if number >= omptarget::omp_get_num_devices() {
            return None;
        }
        let mut devices = DEVICES.write();
        let length = devices.len().max(index + 1);
        devices.resize(length, None);
        Some(devices[index].get_or_insert_with(|| Box::leak(Box::new(Self::new(number)))))
    }

    fn new(number: c_int) -> Self {
        // SAFETY: the identifier of a valid device is a C string, which starts with its plugin's name.
        let identifier = unsafe { CStr::from_ptr(omptarget::omp_get_uid_from_device(number)) };
        let is_nvidia = identifier.to_bytes().starts_with(b"CUDA");
        let cuda_context = is_nvidia.then(|| find_cuda_context(number));
        Self {
            number,
            cuda_context,
            gpu: cuda_context.map_or_else(driver::get_largest_amd_gpu, query_nvidia_gpu),
            shares_host_memory: !maps_to_device_memory(number),
            claims: Claims::default(),
            mappings: Mappings::new(number),
            reductions: ReductionPool::default(),
            results: ResultPool::default(),
            constants: ConstantCache::default(),
            unused_interop_objects: Mutex::default(),
        }
    }

    /// libomptarget may close the devices, which frees the pools' memory, and open them again later.
    pub fn forget_all() {
        DEVICES.write().clear();
    }
}

/// libomptarget does not say whether it has chosen zero-copy maps, as it does on an APU.
fn maps_to_device_memory(device: c_int) -> bool {
    static PROBE: u8 = 0;
    let address = ptr::from_ref(&PROBE).addr();
    let mut entries = [MapEntry::new(address, address, 1, MapType::empty())];
    // SAFETY: the entry is a variable, and copies nothing.
    unsafe {
        omptarget::map_entries(DataFunction::BEGIN, &mut entries, device);
        let is_present = omptarget::find_device_address(address, device).is_some();
        omptarget::map_entries(DataFunction::END, &mut entries, device);
        is_present
    }
}

/// libomptarget numbers only the GPUs that an image fits, so CUDA's ordinal may differ.
fn find_cuda_context(device: c_int) -> CudaContext {
    let allocation = omptarget::omp_target_alloc(1, device);
    let mut context: CUcontext = ptr::null_mut();
    // SAFETY: the attribute's type is `CUcontext`, and nothing else has the allocation.
    let status = unsafe {
        let status = cuda::cuPointerGetAttribute(
            (&raw mut context).cast(),
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT,
            allocation.addr() as u64,
        );
        omptarget::omp_target_free(allocation, device);
        status
    };
    assert!(
        status.result().is_ok(),
        "cannot allocate memory on device {device}: {status:?}"
    );
    CudaContext(context)
}

fn query_nvidia_gpu(context: CudaContext) -> Gpu {
    use cuda::CUdevice_attribute::*;
    let (mut device, mut values) = (0, [0; 3]);
    let attributes = [
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    ];
    // SAFETY: the context is valid, and each result is writable. libomptarget has just made the same
    // context current.
    unsafe {
        cuda::cuCtxSetCurrent(context.0);
        cuda::cuCtxGetDevice(&mut device);
        for (value, attribute) in values.iter_mut().zip(attributes) {
            cuda::cuDeviceGetAttribute(value, attribute, device);
        }
    }
    let [major, minor, multiprocessor_count] = values;
    Gpu {
        model: format!("sm_{major}{minor}"),
        multiprocessor_count: multiprocessor_count.max(1) as u32,
    }
}
