//! LLVM's targets and options, for a tool that does not run inside a compiler.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Once;

use anyhow::{Result, bail};
use llvm_sys::core::LLVMGetTarget;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use crate::{Module, take_message};

/// Sets LLVM's process-wide options, as `-mllvm` does. An unknown option ends the process.
///
/// # Safety
/// No other thread is using LLVM.
pub unsafe fn parse_options(options: &[&CStr]) {
    let arguments = [c"ompdevice"].iter().chain(options).map(|it| it.as_ptr());
    let arguments = Vec::from_iter(arguments);
    let count = arguments.len() as i32;
    // SAFETY: each argument ends in NUL, and the caller has the options to itself.
    unsafe {
        llvm_sys::support::LLVMParseCommandLineOptions(count, arguments.as_ptr(), c"".as_ptr())
    }
}

fn register_gpu_targets() {
    static REGISTRATION: Once = Once::new();
    // SAFETY: this runs once, and each lookup in this module waits for it.
    REGISTRATION.call_once(|| unsafe {
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTarget();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUAsmParser();
    });
}

impl Module {
    /// Runs a module pipeline in `opt`'s syntax for the module's triple, but for no particular
    /// processor, so it neither unrolls nor vectorizes. Unlike [`Module::run_passes`], it honours
    /// options such as `-opt-disable`.
    pub fn run_portable_passes(self, pipeline: &str) -> Result<()> {
        register_gpu_targets();
        let pipeline_text = CString::new(pipeline)?;
        let (mut target, mut message) = (null_mut(), null_mut());
        // SAFETY: the module is live, and each object that is created here is freed once.
        unsafe {
            let triple = LLVMGetTarget(self.0);
            if LLVMGetTargetFromTriple(triple, &mut target, &mut message) != 0 {
                bail!(take_message(message));
            }
            let machine = LLVMCreateTargetMachine(
                target,
                triple,
                c"".as_ptr(),
                c"".as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
                LLVMRelocMode::LLVMRelocDefault,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetSLPVectorization(options, 0);
            LLVMPassBuilderOptionsSetLoopVectorization(options, 0);
            LLVMPassBuilderOptionsSetLoopUnrolling(options, 0);
            let error = LLVMRunPasses(self.0, pipeline_text.as_ptr(), machine, options);
            LLVMDisposePassBuilderOptions(options);
            LLVMDisposeTargetMachine(machine);
            crate::check_pipeline_error(error, pipeline)
        }
    }
}
