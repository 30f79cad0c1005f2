//! Contexts and modules that Rust owns, for a tool that does not run inside a compiler.

use std::ffi::OsStr;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use anyhow::{Context as _, Result, bail, ensure};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Module, UNNAMED, take_message};

pub struct Context(LLVMContextRef);

impl Default for Context {
    fn default() -> Self {
        // SAFETY: creating a context has no precondition.
        Self(unsafe { LLVMContextCreate() })
    }
}

impl Context {
    /// Drops the names of local values from now on. IR text can then no longer be parsed.
    pub fn discard_value_names(&self) {
        // SAFETY: the context is live.
        unsafe { LLVMContextSetDiscardValueNames(self.0, 1) }
    }

    pub fn read_bitcode(&self, path: &Path) -> Result<OwnedModule<'_>> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut module = null_mut();
        // SAFETY: the buffer borrows `bytes`, and the eager parser keeps no reference to it.
        let status = unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(
                bytes.as_ptr().cast(),
                bytes.len(),
                UNNAMED,
                0,
            );
            let status =
                llvm_sys::bit_reader::LLVMParseBitcodeInContext2(self.0, buffer, &mut module);
            LLVMDisposeMemoryBuffer(buffer);
            status
        };
        ensure!(
            status == 0,
            "{} is not bitcode for this release of LLVM",
            path.display()
        );
        Ok(OwnedModule(Module(module), PhantomData))
    }

    /// Reads the symbols of a module, and not the code of its functions.
    pub fn read_declarations(&self, path: &Path) -> Result<OwnedModule<'_>> {
        let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
        let (mut buffer, mut message, mut module) = (null_mut(), null_mut(), null_mut());
        // SAFETY: `name` ends in NUL, a failure to read sets `message`, and the module owns the buffer.
        unsafe {
            if LLVMCreateMemoryBufferWithContentsOfFile(name.as_ptr(), &mut buffer, &mut message)
                != 0
            {
                bail!("cannot read {}: {}", path.display(), take_message(message));
            }
            ensure!(
                llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(self.0, buffer, &mut module)
                    == 0,
                "{} is not bitcode for this release of LLVM",
                path.display()
            );
        }
        Ok(OwnedModule(Module(module), PhantomData))
    }

    pub fn parse_text(&self, text: &str) -> Result<OwnedModule<'_>> {
        let (mut module, mut message) = (null_mut(), null_mut());
        // SAFETY: LLVM copies the text into a buffer that is freed once, and a failure sets `message`.
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                text.as_ptr().cast(),
                text.len(),
                UNNAMED,
            );
            let status = llvm_sys::ir_reader::LLVMParseIRInContext2(
                self.0,
                buffer,
                &mut module,
                &mut message,
            );
            LLVMDisposeMemoryBuffer(buffer);
            if status != 0 {
                bail!("cannot parse the IR: {}", take_message(message));
            }
        }
        Ok(OwnedModule(Module(module), PhantomData))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: its modules borrow it, so they have been dropped.
        unsafe { LLVMContextDispose(self.0) }
    }
}

/// Dropping it erases the module, and so invalidates all handles into it.
pub struct OwnedModule<'context>(Module, PhantomData<&'context Context>);

impl OwnedModule<'_> {
    /// Moves all the definitions of `other` into this module.
    pub fn link(&self, other: Self) -> Result<()> {
        assert!(self.context() == other.context(), "the contexts differ");
        let other = ManuallyDrop::new(other);
        // SAFETY: both modules are live, and LLVM takes ownership of `other`.
        let status = unsafe { llvm_sys::linker::LLVMLinkModules2(self.0.0, other.0.0) };
        ensure!(status == 0, "cannot link the modules");
        Ok(())
    }
}

impl std::ops::Deref for OwnedModule<'_> {
    type Target = Module;
    fn deref(&self) -> &Module {
        &self.0
    }
}

impl Clone for OwnedModule<'_> {
    fn clone(&self) -> Self {
        // SAFETY: the module is live.
        Self(Module(unsafe { LLVMCloneModule(self.0.0) }), PhantomData)
    }
}

impl Drop for OwnedModule<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the module's one owner.
        unsafe { LLVMDisposeModule(self.0.0) }
    }
}

impl Module {
    pub fn get_source_path(self) -> PathBuf {
        let mut length = 0;
        // SAFETY: the module is live, and LLVM returns a string of that length.
        let bytes = unsafe {
            let start = LLVMGetSourceFileName(self.0, &mut length);
            std::slice::from_raw_parts(start.cast(), length)
        };
        OsStr::from_bytes(bytes).into()
    }

    pub fn set_source_name(self, name: &str) {
        // SAFETY: the module is live, and LLVM copies the name.
        unsafe { LLVMSetSourceFileName(self.0, name.as_ptr().cast(), name.len()) }
    }
}

/// As IR text.
impl std::fmt::Display for Module {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // SAFETY: the module is live, and the string is the caller's to free.
        formatter.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.0)) })
    }
}
