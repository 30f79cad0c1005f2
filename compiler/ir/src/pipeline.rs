//! What a pass plugin needs from LLVM: extension points, the target and the output stream.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use std::ptr::null_mut;

use anyhow::Result;
use llvm_sys::error::LLVMErrorRef;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::target_machine::LLVMTargetMachineRef;

use crate::{Function, Module, TargetMachine};

/// `ExtensionPoint` in `shim/pipeline.cpp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum ExtensionPoint {
    PipelineStart,
    LinkEarly,
    LinkLast,
    /// Just before `LinkLast`, AMD merges each kernel's shared variables. Until then they have their
    /// names. A callback gets no level here, and may change only string attributes.
    BeforeLdsLowering,
}

/// Gets the digit of `-O`. Returns whether the rest of the pipeline is to skip OpenMPOpt.
pub type PassCallback = extern "C" fn(Module, ExtensionPoint, c_uint) -> bool;

/// Gets a feature such as `+ptx78`, as a pointer and a length.
pub type FeatureFilter = unsafe extern "C" fn(*const u8, usize) -> bool;

/// Returns whether it wrote the output, in which case LLVM generates no code.
pub type CodegenCallback = extern "C" fn(Module, TargetMachine, c_int, OutputStream) -> bool;

unsafe extern "C" {
    fn ompdevice_register_callback(builder: *mut c_void, callback: PassCallback);
    fn ompdevice_run_passes(
        module: Module,
        function: LLVMValueRef,
        pipeline: *const u8,
        length: usize,
        machine: LLVMTargetMachineRef,
    ) -> LLVMErrorRef;
    fn ompdevice_intercept_target_machines(
        triple: *const c_char,
        is_kept: FeatureFilter,
        on_created: extern "C" fn(TargetMachine),
    );
    fn ompdevice_set_machine_triple(machine: TargetMachine, triple: *const c_char);
    fn ompdevice_write_stream(stream: *mut c_void, bytes: *const u8, length: usize);
}

/// `llvm::PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register_passes: extern "C" fn(PassBuilder),
    before_codegen: CodegenCallback,
}

impl PluginInfo {
    pub fn new(
        name: &'static CStr,
        version: &'static CStr,
        register_passes: extern "C" fn(PassBuilder),
        before_codegen: CodegenCallback,
    ) -> Self {
        Self {
            api_version: 2,
            name: name.as_ptr(),
            version: version.as_ptr(),
            register_passes,
            before_codegen,
        }
    }
}

/// Only LLVM makes these two, and lends them to a callback.
#[repr(transparent)]
pub struct PassBuilder(*mut c_void);

#[repr(transparent)]
pub struct OutputStream(*mut c_void);

impl PassBuilder {
    /// Has `callback` run at every [`ExtensionPoint`].
    pub fn register_callback(self, callback: PassCallback) {
        // SAFETY: LLVM lends the builder for the duration of the registration.
        unsafe { ompdevice_register_callback(self.0, callback) }
    }
}

impl OutputStream {
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        // SAFETY: LLVM lends the stream, and the bytes are passed with their length.
        unsafe { ompdevice_write_stream(self.0, bytes.as_ptr(), bytes.len()) }
    }
}

/// Removes features from each target machine that this process creates for `triple` from now on,
/// and passes the machine to `on_created`. Does nothing if the process has not registered that target.
///
/// # Safety
/// No other thread is using LLVM's target registry.
pub unsafe fn intercept_target_machines(
    triple: &CStr,
    is_kept: FeatureFilter,
    on_created: extern "C" fn(TargetMachine),
) {
    // SAFETY: the triple ends in NUL, and the caller has the registry to itself.
    unsafe { ompdevice_intercept_target_machines(triple.as_ptr(), is_kept, on_created) }
}

impl TargetMachine {
    /// Changes only the triple that the machine reports.
    ///
    /// # Safety
    /// The machine generates no code until it has its own triple again.
    pub unsafe fn set_reported_triple(self, triple: &CStr) {
        // SAFETY: the machine is live, and LLVM copies the triple, which ends in NUL.
        unsafe { ompdevice_set_machine_triple(self, triple.as_ptr()) }
    }
}

/// Runs a function pipeline on `function`, or else a module pipeline on `module`.
pub(crate) fn run_passes(
    module: Module,
    function: Option<Function>,
    pipeline: &str,
    machine: Option<TargetMachine>,
) -> Result<()> {
    let function = function.map_or(null_mut(), |function| function.raw());
    let machine = machine.map_or(null_mut(), |machine| machine.0);
    // SAFETY: the handles are null or live.
    unsafe {
        let error =
            ompdevice_run_passes(module, function, pipeline.as_ptr(), pipeline.len(), machine);
        crate::check_pipeline_error(error, pipeline)
    }
}
