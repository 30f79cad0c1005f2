//! Loading images and launching their kernels.

use std::{
    ffi::{CStr, c_char, c_void},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use super::{
    Status,
    device::{DEFAULT_SHARED_BYTES, get_current_context},
    stream::Stream,
    write_output,
};
use crate::{
    Kernel, LaunchGeometry, Program,
    driver::{
        CONFIG, OutParameter, SIMULATOR, find_kernel_or_abort, slice_from_c_array,
        trace::DriverCall, unwrap_or_abort,
    },
    image,
};

struct Module {
    program: Arc<Program>,
    device: u32,
    /// Owns what the handles of its functions point to.
    functions: Mutex<Vec<Arc<Function>>>,
}

struct Function {
    kernel: Arc<Kernel>,
    max_dynamic_shared: AtomicU32,
}

// `CUfunction_attribute`
const MAX_THREADS_PER_BLOCK: u32 = 0;
const SHARED_SIZE_BYTES: u32 = 1;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

// The keys of `cuLaunchKernel`'s `extra` list.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

/// # Safety
/// `start` is a whole cubin.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: OutParameter<Box<Module>>,
    start: *const u8,
    _option_count: u32,
    _options: *const c_void,
    _values: *const c_void,
) -> Status {
    // SAFETY: the caller guarantees this.
    let bytes = unwrap_or_abort(unsafe { image::get_elf_bytes(start) }.map_err(Into::into));
    let device = get_current_context().device;
    let program = unwrap_or_abort(SIMULATOR.load(bytes, device));
    write_output(
        module,
        Box::new(Module {
            program,
            device,
            functions: Mutex::default(),
        }),
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(_module: Box<Module>) -> Status {
    Status::SUCCESS
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    handle: OutParameter<*const Function>,
    module: &Module,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller guarantees this.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let kernel = Arc::new(find_kernel_or_abort(&module.program, &name, module.device));
    let function = Arc::new(Function {
        kernel,
        max_dynamic_shared: DEFAULT_SHARED_BYTES.into(),
    });
    module.functions.lock().push(function.clone());
    write_output(handle, Arc::as_ptr(&function))
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Option<OutParameter<u64>>,
    bytes: Option<OutParameter<u64>>,
    module: &Module,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller guarantees this.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let Some(variable) = module.program.find_variable(&name) else {
        return Status::NOT_FOUND;
    };
    for (out, value) in [
        (address, variable.start),
        (bytes, variable.end - variable.start),
    ] {
        if let Some(out) = out {
            out.write(value);
        }
    }
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(
    value: OutParameter<u32>,
    attribute: u32,
    function: &Function,
) -> Status {
    match attribute {
        MAX_THREADS_PER_BLOCK => write_output(value, function.kernel.signature.max_threads),
        SHARED_SIZE_BYTES => write_output(value, function.kernel.program.dynamic_shared as u32),
        MAX_DYNAMIC_SHARED_SIZE_BYTES => {
            write_output(value, function.max_dynamic_shared.load(Relaxed))
        }
        _ => Status::NOT_SUPPORTED,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: &Function, attribute: u32, value: u32) -> Status {
    match attribute {
        MAX_DYNAMIC_SHARED_SIZE_BYTES if value > CONFIG.gpu.get_max_shared_bytes() => {
            Status::INVALID_VALUE
        }
        MAX_DYNAMIC_SHARED_SIZE_BYTES => {
            function.max_dynamic_shared.store(value, Relaxed);
            Status::SUCCESS
        }
        _ => Status::NOT_SUPPORTED,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetParamInfo(
    function: &Function,
    index: usize,
    offset: OutParameter<u64>,
    bytes: OutParameter<u64>,
) -> Status {
    let Some(argument) = function.kernel.signature.arguments.get(index) else {
        return Status::INVALID_VALUE;
    };
    offset.write(argument.start);
    write_output(bytes, argument.end - argument.start)
}

// The simulator does no register allocation, so it cannot compute occupancy.
define_unsupported_exports! {
    Status::NOT_SUPPORTED => cuOccupancyMaxPotentialBlockSize cuOccupancyMaxActiveBlocksPerMultiprocessor
}

/// # Safety
/// `parameters` points to a pointer for each of the kernel's parameters, which points to its value.
unsafe fn pack_parameters(kernel: &Kernel, parameters: *const *const u8) -> Vec<u8> {
    let mut buffer = vec![0; kernel.signature.get_argument_bytes() as usize];
    for (index, argument) in kernel.signature.arguments.iter().enumerate() {
        let argument = &mut buffer[argument.start as usize..argument.end as usize];
        // SAFETY: the caller guarantees this.
        argument
            .copy_from_slice(unsafe { slice_from_c_array(*parameters.add(index), argument.len()) });
    }
    buffer
}

/// # Safety
/// `extra` is null, or keys and values up to `END`, as cuda.h describes them.
unsafe fn parse_extra_list(mut extra: *const usize) -> Option<Vec<u8>> {
    let (mut start, mut length) = (std::ptr::null(), 0);
    // SAFETY: the caller guarantees this.
    unsafe {
        while !extra.is_null() && *extra != END {
            match (*extra, *extra.add(1)) {
                (BUFFER_POINTER, buffer) => start = buffer as *const u8,
                (BUFFER_SIZE, size) => length = *(size as *const usize),
                _ => return None,
            }
            extra = extra.add(2);
        }
        (length == 0 || !start.is_null()).then(|| slice_from_c_array(start, length).to_vec())
    }
}

/// # Safety
/// `parameters` is null or as `pack_parameters` needs it, and `extra` is as `parse_extra_list` needs it.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: &Function,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Stream,
    parameters: *const *const u8,
    extra: *const usize,
) -> Status {
    DriverCall::Launch.record();
    let kernel = function.kernel.clone();
    // SAFETY: the caller guarantees this.
    let arguments = unsafe {
        if parameters.is_null() {
            parse_extra_list(extra)
        } else {
            Some(pack_parameters(&kernel, parameters))
        }
    };
    let Some(arguments) = arguments else {
        return Status::INVALID_VALUE;
    };
    if dynamic_shared_bytes > function.max_dynamic_shared.load(Relaxed) {
        return Status::INVALID_VALUE;
    }
    let geometry = LaunchGeometry {
        grid: [grid_x, grid_y, grid_z],
        block: [block_x, block_y, block_z],
        dynamic_shared_bytes,
        stack_bytes: Some(
            get_current_context().grow_stack_limit(kernel.signature.fixed_stack_bytes),
        ),
    };
    stream.get_queue().push(move || {
        let _running = super::memory::RUNNING_KERNELS.read();
        unwrap_or_abort(SIMULATOR.launch(&kernel, geometry, &arguments));
    });
    Status::SUCCESS
}

/// The start of `CUlaunchConfig`. Its attributes follow, which OpenMP's launches leave at their defaults.
#[repr(C)]
struct LaunchConfig<'a> {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
    stream: Stream<'a>,
}

/// # Safety
/// As for `cuLaunchKernel`.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    config: &LaunchConfig,
    function: &Function,
    parameters: *const *const u8,
    extra: *const usize,
) -> Status {
    let LaunchConfig {
        grid,
        block,
        dynamic_shared_bytes,
        stream,
    } = *config;
    // SAFETY: the caller guarantees this.
    unsafe {
        cuLaunchKernel(
            function,
            grid[0],
            grid[1],
            grid[2],
            block[0],
            block[1],
            block[2],
            dynamic_shared_bytes,
            stream,
            parameters,
            extra,
        )
    }
}
