//! The entry points of libomptarget that this library replaces.
//!
//! Each has the symbol version `OMPDEVICE_1`. So code that was linked with this library calls it
//! whatever the order in which the libraries are loaded, and all other code calls libomptarget.

use std::ffi::{c_int, c_void};

use ompdevice_abi::kernel::Ident;

use crate::corrections::mappers;
use crate::launch::Launch;
use crate::omptarget::{
    self, BinaryDescriptor, DataFunction, DataKind, KernelArguments, MapArrays,
};
use crate::profiled_call::{Call, Construct};
use crate::{data, interop, registry, unified_memory};

macro_rules! jump_instruction {
    () => {
        cfg_select! {
            target_arch = "x86_64" => "jmp",
            target_arch = "aarch64" => "b",
        }
    };
}

/// rustc lists each exported name in a version script of its own, which would leave it without a
/// version, so these are exported from assembly.
macro_rules! export_with_version {
    ($($name:literal => $function:path,)*) => {$(
        std::arch::global_asm!(
            ".balign 4",
            concat!(".globl versioned", $name),
            concat!(".type versioned", $name, ", @function"),
            concat!("versioned", $name, ": ", jump_instruction!(), " {}"),
            concat!(".symver versioned", $name, ", ", $name, "@@OMPDEVICE_1"),
            sym $function,
        );
    )*};
}

export_with_version! {
    "__tgt_register_lib" => register_library,
    "__tgt_unregister_lib" => unregister_library,
    "__tgt_target_kernel" => launch_kernel,
    "__tgt_target_data_begin_mapper" => begin_data,
    "__tgt_target_data_begin_nowait_mapper" => begin_data_nowait,
    "__tgt_target_data_end_mapper" => end_data,
    "__tgt_target_data_end_nowait_mapper" => end_data_nowait,
    "__tgt_target_data_update_mapper" => update_data,
    "__tgt_target_data_update_nowait_mapper" => update_data_nowait,
    "__tgt_mapper_num_components" => count_mapper_components,
    "omp_target_associate_ptr" => associate_pointer,
    "omp_target_alloc" => allocate_memory,
    "omp_target_free" => free_memory,
    "__tgt_interop_init" => interop::initialize,
    "__tgt_interop_use" => interop::synchronize,
    "__tgt_interop_destroy" => interop::destroy,
}

unsafe extern "C" fn register_library(descriptor: &'static BinaryDescriptor) {
    omptarget::check_release();
    // SAFETY: the linker wrapper has generated the descriptor, and unregisters it before unloading.
    unsafe { registry::register_library(descriptor) }
}

extern "C" fn unregister_library(descriptor: &BinaryDescriptor) {
    registry::unregister_library(descriptor)
}

unsafe extern "C" fn launch_kernel(
    location: *const Ident,
    device: i64,
    team_count: i32,
    thread_limit: i32,
    region: usize,
    arguments: &KernelArguments,
) -> c_int {
    let launch = Launch {
        location,
        requested_device: device,
        team_count,
        thread_limit,
        region,
        arguments: *arguments,
    };
    let call = Call {
        construct: Construct::Target { region },
        location,
        requested_device: device,
        maps: arguments.maps,
        map_count: arguments.count,
    };
    // SAFETY: the compiler has generated the arguments for this region.
    unsafe { call.run(|| launch.run()) }
}

macro_rules! define_data_functions {
    ($($name:ident = $kind:ident, $is_nowait:literal;)*) => {$(
        unsafe extern "C" fn $name(
            location: *const Ident,
            device: i64,
            count: u32,
            bases: *mut usize,
            begins: *mut usize,
            sizes: *mut usize,
            types: *mut usize,
            names: *mut usize,
            mappers: *mut usize,
        ) {
            let function = DataFunction { kind: DataKind::$kind, is_nowait: $is_nowait };
            let arrays = MapArrays { bases, begins, sizes, types, names, mappers };
            let construct = Construct::Data(function.kind);
            let call = Call { construct, location, requested_device: device, maps: arrays, map_count: count };
            // SAFETY: the compiler has generated the arguments for this function.
            unsafe {
                call.run(|| data::run_construct(function, location, device, count, arrays))
            }
        }
    )*};
}

define_data_functions! {
    begin_data = Begin, false;
    begin_data_nowait = Begin, true;
    end_data = End, false;
    end_data_nowait = End, true;
    update_data = Update, false;
    update_data_nowait = Update, true;
}

unsafe extern "C" fn count_mapper_components(handle: *mut c_void) -> i64 {
    // SAFETY: a mapper passes on the handle that libomptarget has given it.
    mappers::limit_component_count(unsafe { omptarget::__tgt_mapper_num_components(handle) })
}

unsafe extern "C" fn associate_pointer(
    host: usize,
    device_address: usize,
    size: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    // SAFETY: the program passes the arguments that OpenMP requires.
    unsafe { data::associate_pointer(host, device_address, size, offset, device) }
}

extern "C" fn allocate_memory(bytes: usize, device: c_int) -> *mut c_void {
    unified_memory::allocate(bytes, device)
}

unsafe extern "C" fn free_memory(block: *mut c_void, device: c_int) {
    // SAFETY: the program passes the arguments that OpenMP requires.
    unsafe { unified_memory::free(block, device) }
}
