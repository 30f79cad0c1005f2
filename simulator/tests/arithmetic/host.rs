//! Compiles IR for this machine, with LLVM's JIT.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::execution_engine::*;
use llvm_sys::ir_reader::LLVMParseIRInContext2;
use llvm_sys::target::{LLVM_InitializeNativeAsmPrinter, LLVM_InitializeNativeTarget};

/// Takes three operands of 16 bytes each, and the result buffer.
pub type Function = unsafe extern "C" fn(*const [u128; 3], *mut [u128; 2]);

/// Compiled code, which lasts as long as the process.
pub struct JitModule(LLVMExecutionEngineRef);

impl JitModule {
    pub fn new(text: &str) -> JitModule {
        static START: std::sync::Once = std::sync::Once::new();
        // SAFETY: this is LLVM's own set-up, done once. The libraries supply the routines that
        // compiled code calls, for mathematics and for long integers.
        START.call_once(|| unsafe {
            LLVMLinkInMCJIT();
            LLVM_InitializeNativeTarget();
            LLVM_InitializeNativeAsmPrinter();
            for library in [c"libm.so.6", c"libgcc_s.so.1"] {
                assert_eq!(
                    llvm_sys::support::LLVMLoadLibraryPermanently(library.as_ptr()),
                    0
                );
            }
        });
        let (mut module, mut engine, mut message) = (null_mut(), null_mut(), null_mut());
        // SAFETY: the text is passed with its length, and `message` is read only after a failure.
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                text.as_ptr().cast(),
                text.len(),
                c"".as_ptr(),
            );
            let failed =
                LLVMParseIRInContext2(LLVMContextCreate(), buffer, &mut module, &mut message) != 0
                    || LLVMCreateJITCompilerForModule(&mut engine, module, 0, &mut message) != 0;
            assert!(!failed, "{:?}", CStr::from_ptr(message));
            LLVMDisposeMemoryBuffer(buffer);
        }
        JitModule(engine)
    }

    /// # Safety
    /// The function of this name has the type [`Function`].
    pub unsafe fn get_function(&self, name: &str) -> Function {
        let name = CString::new(name).unwrap();
        // SAFETY: the engine is live, and the caller guarantees the type.
        unsafe {
            let address = LLVMGetFunctionAddress(self.0, name.as_ptr());
            std::mem::transmute::<u64, Option<Function>>(address).expect("a compiled function")
        }
    }
}
