//! Sizes the threads' stacks for the kernels whose need the code generator could not bound.

use std::env;
use std::ffi::CStr;
use std::sync::OnceLock;

use cudarc::driver::sys::{self as cuda, CUlimit};
use object::{Object, ObjectSymbol};
use ompdevice_abi::services;
use ompdevice_image::Elf;

use super::rpc::abort_with_message;
use crate::cuda_context::CudaContext;
use crate::device::Device;

const SIZE_VARIABLE: &str = "LIBOMPTARGET_STACK_SIZE";
/// The default for recursion and variables of run-time size, on top of the fixed frames.
const DYNAMIC_BYTES: u32 = 8 << 10;
/// libomptarget's default on AMD.
const AMD_DEFAULT_BYTES: u32 = 16 << 10;
const AMD_MAX_BYTES: u32 = (128 << 10) - 16;
/// CUDA's limit on a thread's local memory is 512 KiB, of which the driver takes a little.
const NVIDIA_MAX_BYTES: u32 = 511 << 10;

/// What libomptarget read when it opened the AMD devices. It cannot be changed afterwards.
static AMD_STACK_BYTES: OnceLock<u32> = OnceLock::new();

/// What a library's kernels need, if the drivers cannot know it.
#[derive(Default)]
pub struct StackRequirement {
    nvidia: Option<Need>,
    amd: Option<Need>,
    has_amd_image: bool,
    /// The name and fixed stack size of each AMD kernel that the configured size is too small for.
    large_amd_kernels: Vec<(String, u32)>,
}

#[derive(Clone, Copy)]
struct Need {
    fixed_bytes: u32,
    /// Whether recursion or variables of run-time size may add to that.
    is_dynamic: bool,
}

impl StackRequirement {
    pub fn add_image(&mut self, elf: &Elf) {
        let find_symbol = |name| elf.symbols().find(|it| it.name() == Ok(name));
        // Without LTO each translation unit has an estimate, and a kernel may call through them all.
        let estimate = (elf.symbols())
            .filter(|it| {
                it.name()
                    .is_ok_and(|name| name.starts_with(services::FIXED_STACK_BYTES))
            })
            .filter_map(|symbol| ompdevice_image::read_variable(elf, &symbol).ok())
            .map(u32::from_le_bytes)
            .reduce(u32::saturating_add);
        let has_guard = find_symbol(services::STACK_GUARD).is_some();
        let kernels = ompdevice_image::read_kernels(elf).unwrap_or_default();
        let unbounded = kernels.iter().filter(|(_, it)| it.stack_bytes.is_none());
        let largest_frame = unbounded.clone().map(|(_, it)| it.fixed_stack_bytes).max();
        let is_cubin = ompdevice_image::is_cubin(elf);
        if !is_cubin {
            self.has_amd_image = true;
            let configured_bytes = read_configured_size().unwrap_or(AMD_DEFAULT_BYTES);
            let sizes = unbounded.map(|(name, it)| (name.clone(), it.fixed_stack_bytes));
            self.large_amd_kernels
                .extend(sizes.filter(|it| it.1 > configured_bytes));
        }
        if has_guard || largest_frame.is_some() {
            let need = if is_cubin {
                &mut self.nvidia
            } else {
                &mut self.amd
            };
            let earlier = need.map_or((0, false), |it| (it.fixed_bytes, it.is_dynamic));
            *need = Some(Need {
                fixed_bytes: earlier.0.max(estimate.max(largest_frame).unwrap_or(0)),
                // Only an estimate of the whole program shows that nothing is recursive.
                is_dynamic: earlier.1
                    || has_guard
                    || find_symbol(services::FIXED_STACK_BYTES).is_none(),
            });
        }
    }

    /// The environment is libomptarget's only setting for AMD, and is read at the first registration.
    pub fn run_registration(&self, register: impl FnOnce()) {
        let configured_bytes = read_configured_size().unwrap_or(AMD_DEFAULT_BYTES);
        let needed_bytes = self.amd.map_or(0, |need| need.get_total(DYNAMIC_BYTES));
        let bytes = configured_bytes.max(needed_bytes.min(AMD_MAX_BYTES));
        if !self.has_amd_image || AMD_STACK_BYTES.set(bytes).is_err() || bytes == configured_bytes {
            return register();
        }
        let original = env::var_os(SIZE_VARIABLE);
        // SAFETY: registration precedes `main`, when no other thread reads the environment. A
        // program that uses `dlopen` must not read it concurrently, as docs/support.md says.
        unsafe {
            env::set_var(SIZE_VARIABLE, bytes.to_string());
            register();
            match original {
                Some(value) => env::set_var(SIZE_VARIABLE, value),
                None => env::remove_var(SIZE_VARIABLE),
            }
        }
    }

    /// Ends the program if the kernel's frames alone would overflow, which AMD's GPUs do not detect.
    pub fn check_kernel(&self, device: &Device, kernel_name: &CStr) {
        for (name, bytes) in &self.large_amd_kernels {
            if name.as_bytes() == kernel_name.to_bytes()
                && device.cuda_context.is_none()
                && AMD_STACK_BYTES
                    .get()
                    .is_some_and(|available| available < bytes)
            {
                abort_with_message(&format!(
                    "the kernel {name} needs more than {bytes} bytes of stack: set {SIZE_VARIABLE} to {}",
                    bytes + DYNAMIC_BYTES
                ));
            }
        }
    }

    /// Enlarges the stacks of `device` if necessary. Returns their size, or zero if nothing checks it.
    pub fn apply(&self, device: &Device) -> u32 {
        match (device.cuda_context, self.nvidia) {
            (Some(context), Some(need)) => enlarge_cuda_stacks(context, need),
            (Some(_), None) => 0,
            (None, _) => AMD_STACK_BYTES.get().copied().unwrap_or(0),
        }
    }
}

impl Need {
    fn get_total(self, dynamic_bytes: u32) -> u32 {
        (self.fixed_bytes).saturating_add(if self.is_dynamic { dynamic_bytes } else { 0 })
    }
}

fn read_configured_size() -> Option<u32> {
    env::var(SIZE_VARIABLE).ok()?.trim().parse().ok()
}

/// The driver allocates a stack for every thread that can be resident. If that fails, this retries
/// with less, since the kernels check their depth against whatever size results.
fn enlarge_cuda_stacks(context: CudaContext, need: Need) -> u32 {
    const LIMIT: CUlimit = CUlimit::CU_LIMIT_STACK_SIZE;
    let query_size = || {
        let mut bytes = 0;
        // SAFETY: the context is live, and the result is writable. A failure leaves zero.
        unsafe {
            cuda::cuCtxSetCurrent(context.0);
            cuda::cuCtxGetLimit(&mut bytes, LIMIT);
        }
        bytes as u32
    };
    let current_bytes = query_size();
    let dynamic_bytes = read_configured_size().unwrap_or(DYNAMIC_BYTES);
    let sizes =
        [dynamic_bytes, dynamic_bytes / 4, 0].map(|it| need.get_total(it).min(NVIDIA_MAX_BYTES));
    for bytes in sizes.into_iter().filter(|&bytes| bytes > current_bytes) {
        // SAFETY: the context is current.
        if unsafe { cuda::cuCtxSetLimit(LIMIT, bytes as usize) }
            .result()
            .is_ok()
        {
            break;
        }
    }
    query_size()
}
