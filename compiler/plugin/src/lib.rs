//! The pass plugin for stock clang, flang and both device links. It decides which passes run at
//! which stage of a build, and ends the build with a message if one fails.

mod codegen;
mod flang;
mod paths;

use std::ffi::{CStr, c_int, c_uint};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use ompdevice_abi::Vendor;
use ompdevice_abi::release::RELEASE_NUMBER;
use ompdevice_ir::pipeline::{ExtensionPoint, OutputStream, PassBuilder, PluginInfo};
use ompdevice_ir::{Module, TargetMachine};
use ompdevice_passes::{self as passes, Options, Pass, Scope, workarounds};

use crate::flang::find_function;

/// The digit of `-O`, which LLVM does not pass to [`run_before_codegen`].
static OPTIMIZATION_LEVEL: AtomicU32 = AtomicU32::new(0);

/// The entry point that LLVM looks up.
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    exit_on_error(check_process_release);
    if paths::is_flang_process() {
        run_or_exit(flang::attach);
    }
    let version = CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes());
    PluginInfo::new(
        c"ompdevice",
        version.expect("it ends in NUL"),
        register_passes,
        run_before_codegen,
    )
}

/// A compiler of another release loads this plugin without complaint, and with it a second LLVM.
fn check_process_release() -> Result<()> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: that is the function's type. The search finds the LLVM that was loaded first.
    unsafe {
        let get_version = find_function::<GetVersion>(libc::RTLD_DEFAULT, c"LLVMGetVersion")?;
        get_version(&mut major, &mut minor, &mut patch);
    }
    ensure!(
        major == RELEASE_NUMBER,
        "these flags are for LLVM {RELEASE_NUMBER}, but the compiler is of LLVM {major}: use clang or \
         flang {RELEASE_NUMBER}, or the flags of an ompdevice that was built for LLVM {major}"
    );
    Ok(())
}

extern "C" fn register_passes(builder: PassBuilder) {
    builder.register_callback(run_at_extension_point);
}

extern "C" fn run_at_extension_point(module: Module, point: ExtensionPoint, level: c_uint) -> bool {
    if point == ExtensionPoint::BeforeLdsLowering {
        passes::note_shared_memory(module);
        return false;
    }
    OPTIMIZATION_LEVEL.store(level, Ordering::Relaxed);
    if point == ExtensionPoint::PipelineStart && passes::get_device_vendor(module).is_none() {
        run_or_exit(|options| passes::prepare_host_translation_unit(module, options));
    }
    run_on_device_module(module, |vendor, options| {
        if point == ExtensionPoint::LinkEarly {
            passes::check_releases(module)?;
        } else if RELEASE_NUMBER >= 23 && vendor == Vendor::Amd && paths::is_flang_process() {
            flang::link_math_library(module)?;
        }
        let is_enabled = options.is_enabled(Pass::All);
        match point {
            ExtensionPoint::PipelineStart if is_enabled => {
                if let Some(host_path) = paths::find_host_bitcode() {
                    passes::check_against_host(module, &host_path, options)?;
                }
                let (main_file, directories) = paths::find_sources();
                passes::record_source_files(module, &main_file, &directories);
                passes::prepare_translation_unit(module, options).map(|()| true)
            }
            ExtensionPoint::LinkEarly if is_enabled && passes::has_unlowered_kernels(module) => {
                passes::lower(module, vendor, Scope::WholeProgram, options).map(|()| true)
            }
            ExtensionPoint::LinkLast => {
                if is_enabled {
                    passes::lower_kernel_arguments(module, Scope::WholeProgram, options)?;
                    passes::size_stacks(module, vendor, Scope::WholeProgram, level, options)?;
                    passes::remove_unused_services(module);
                    passes::prepare_for_codegen(module, vendor, options)?;
                }
                if vendor == Vendor::Nvidia {
                    workarounds::declare_recursive_type_tables(module);
                }
                Ok(false)
            }
            _ => Ok(false),
        }
    })
}

extern "C" fn run_before_codegen(
    module: Module,
    machine: TargetMachine,
    _file_type: c_int,
    output: OutputStream,
) -> bool {
    run_on_device_module(module, |vendor, options| match vendor {
        Vendor::Amd => Ok(false),
        Vendor::Nvidia if paths::is_flang_process() => {
            codegen::defer_to_link(module, machine, output).map(|()| true)
        }
        Vendor::Nvidia => {
            let level = OPTIMIZATION_LEVEL.load(Ordering::Relaxed);
            codegen::lower_without_lto(module, machine, level, options).map(|()| false)
        }
    })
}

/// Returns false for any other module.
fn run_on_device_module(
    module: Module,
    run: impl FnOnce(Vendor, &Options) -> Result<bool>,
) -> bool {
    passes::get_device_vendor(module)
        .is_some_and(|vendor| run_or_exit(|options| run(vendor, options)))
}

fn run_or_exit<T>(run: impl FnOnce(&Options) -> Result<T>) -> T {
    exit_on_error(|| run(&Options::read_environment()?))
}

/// A panic aborts the process too, as it cannot unwind into LLVM.
fn exit_on_error<T>(run: impl FnOnce() -> Result<T>) -> T {
    run().unwrap_or_else(|error| {
        eprintln!("error: ompdevice: {error:#}");
        std::process::exit(1)
    })
}
