//! Modules: their symbols and types, and reading, linking, optimizing and writing them.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMGetModuleDataLayout};

use crate::{
    Function, GENERIC_SPACE, Module, SHARED_SPACE, TargetMachine, Type, UNNAMED, Value, Variable,
};
use crate::{collect_list, shim, take_message};

/// Types and constants.
impl Module {
    pub(crate) fn context(self) -> LLVMContextRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleContext(self.0) }
    }

    pub fn void_type(self) -> Type {
        // SAFETY: the context is live.
        Type(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    pub fn integer_type(self, bits: u32) -> Type {
        // SAFETY: the context is live.
        Type(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    /// In the generic address space.
    pub fn pointer_type(self) -> Type {
        // SAFETY: the context is live.
        Type(unsafe { LLVMPointerTypeInContext(self.context(), GENERIC_SPACE) })
    }

    pub fn bytes_type(self, size: u64) -> Type {
        self.integer_type(8).array_of(size)
    }

    pub fn const_bool(self, value: bool) -> Value {
        self.integer_type(1).const_integer(-i64::from(value))
    }

    pub fn const_i32(self, value: i32) -> Value {
        self.integer_type(32).const_integer(value.into())
    }

    pub fn const_i64(self, value: i64) -> Value {
        self.integer_type(64).const_integer(value)
    }

    pub fn const_bytes(self, bytes: &[u8]) -> Value {
        // SAFETY: the context is live, and LLVM copies the bytes.
        Value::wrap(unsafe {
            LLVMConstStringInContext2(self.context(), bytes.as_ptr().cast(), bytes.len(), 1)
        })
    }

    /// In bytes, with padding.
    pub fn get_size(self, object: Type) -> u64 {
        // SAFETY: the module and the type are live.
        unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), object.0) }
    }

    pub fn get_alignment(self, object: Type) -> u32 {
        // SAFETY: the module and the type are live.
        unsafe { LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.0), object.0) }
    }
}

/// Symbols.
impl Module {
    pub fn functions(self) -> Vec<Function> {
        // SAFETY: the module is live.
        unsafe {
            collect_list(
                LLVMGetFirstFunction(self.0),
                LLVMGetNextFunction,
                Function::wrap,
            )
        }
    }

    pub fn defined_functions(self) -> Vec<Function> {
        self.functions()
            .into_iter()
            .filter(|it| !it.is_declaration())
            .collect()
    }

    pub fn variables(self) -> Vec<Variable> {
        // SAFETY: the module is live.
        unsafe {
            collect_list(
                LLVMGetFirstGlobal(self.0),
                LLVMGetNextGlobal,
                Variable::wrap,
            )
        }
    }

    pub fn find_function(self, name: &str) -> Option<Function> {
        // SAFETY: the module is live, and the name is passed with its length.
        let raw =
            unsafe { LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len()) };
        (!raw.is_null()).then(|| Function::wrap(raw))
    }

    pub fn find_variable(self, name: &str) -> Option<Variable> {
        // SAFETY: the module is live, and the name is passed with its length.
        let raw = unsafe { LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len()) };
        (!raw.is_null()).then(|| Variable::wrap(raw))
    }

    /// The direct calls of the function `name`.
    pub fn find_calls(self, name: &str) -> Vec<crate::Call> {
        self.find_function(name)
            .map_or(Vec::new(), Function::call_sites)
    }

    /// Adds an external declaration. LLVM adds a suffix if the name is taken.
    pub fn add_function(self, name: &str, signature: Type) -> Function {
        let name = CString::new(name).expect("a symbol's name has no NUL");
        // SAFETY: the module and the type are live, and LLVM copies the name.
        Function::wrap(unsafe { LLVMAddFunction(self.0, name.as_ptr(), signature.0) })
    }

    pub fn get_or_declare_function(self, name: &str, signature: Type) -> Function {
        self.find_function(name)
            .unwrap_or_else(|| self.add_function(name, signature))
    }

    /// Adds an external declaration. LLVM adds a suffix if the name is taken.
    pub fn declare_variable(self, name: &str, value_type: Type, address_space: u32) -> Variable {
        // SAFETY: the module and the type are live.
        let raw =
            unsafe { LLVMAddGlobalInAddressSpace(self.0, value_type.0, UNNAMED, address_space) };
        let variable = Variable::wrap(raw);
        variable.set_name(name);
        variable
    }

    /// Adds an internal definition.
    pub fn add_variable(self, name: &str, initializer: Value, address_space: u32) -> Variable {
        let variable = self.declare_variable(name, initializer.get_type(), address_space);
        variable.set_initializer(initializer);
        variable.make_internal();
        variable
    }

    /// Adds an internal variable in each team's shared memory, which cannot be initialized.
    pub fn add_shared_variable(self, name: &str, value_type: Type, alignment: u32) -> Variable {
        let variable = self.add_variable(name, value_type.const_undef(), SHARED_SPACE);
        variable.set_alignment(alignment);
        variable
    }
}

/// The module as a whole.
impl Module {
    pub fn triple(self) -> String {
        // SAFETY: the module is live, and owns the string.
        unsafe { CStr::from_ptr(LLVMGetTarget(self.0)) }
            .to_string_lossy()
            .into()
    }

    pub fn has_flag(self, key: &str) -> bool {
        // SAFETY: the module is live, and the key is passed with its length.
        unsafe { !LLVMGetModuleFlag(self.0, key.as_ptr().cast(), key.len()).is_null() }
    }

    /// The first entry of `llvm.ident`, which names the compiler.
    pub fn get_producer(self) -> Option<String> {
        let name = c"llvm.ident".as_ptr();
        let mut length = 0;
        // SAFETY: the module is live, the list has room for all entries, and each is a node that
        // holds one string.
        unsafe {
            let mut entries =
                vec![null_mut(); LLVMGetNamedMetadataNumOperands(self.0, name) as usize];
            LLVMGetNamedMetadataOperands(self.0, name, entries.as_mut_ptr());
            let start = LLVMGetMDString(LLVMGetOperand(*entries.first()?, 0), &mut length);
            Some(crate::copy_string(start, length as usize))
        }
    }

    /// Whether the module has the named metadata `name`.
    pub fn has_marker(self, name: &str) -> bool {
        // SAFETY: the module is live, and the name is passed with its length.
        unsafe { !LLVMGetNamedMetadata(self.0, name.as_ptr().cast(), name.len()).is_null() }
    }

    /// Adds empty named metadata.
    pub fn add_marker(self, name: &str) {
        // SAFETY: the module is live, and LLVM copies the name.
        unsafe { LLVMGetOrInsertNamedMetadata(self.0, name.as_ptr().cast(), name.len()) };
    }

    pub fn append_assembly(self, text: &str) {
        // SAFETY: the module is live, and LLVM copies the text.
        unsafe { LLVMAppendModuleInlineAsm(self.0, text.as_ptr().cast(), text.len()) }
    }

    /// Reduces the debug information to `.file` and `.loc` directives.
    pub fn keep_only_line_directives(self) {
        // SAFETY: the module is live.
        unsafe { shim::ompdevice_keep_only_line_directives(self.0) }
    }

    pub fn verify(self) -> Result<()> {
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let mut message = null_mut();
        // SAFETY: the module is live, and LLVM always sets the message.
        let (status, message) = unsafe {
            (
                LLVMVerifyModule(self.0, action, &mut message),
                take_message(message),
            )
        };
        ensure!(status == 0, "the IR is invalid:\n{message}");
        Ok(())
    }

    pub fn write_bitcode(self) -> Vec<u8> {
        // SAFETY: the module is live, and the buffer is copied before it is freed.
        unsafe {
            let buffer = llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0);
            let start = LLVMGetBufferStart(buffer).cast();
            let bytes = std::slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        }
    }

    /// Runs a module pipeline in `opt`'s syntax, less any OpenMPOpt in it.
    pub fn run_passes(self, pipeline: &str, machine: Option<TargetMachine>) -> Result<()> {
        crate::pipeline::run_passes(self, None, pipeline, machine)
    }

    /// Copies in, from the bitcode at `path`, the definitions that this module refers to. They
    /// become internal, unless the library lists them in `llvm.used`.
    pub fn link_needed_from(self, path: &Path) -> Result<()> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut library = null_mut();
        // SAFETY: LLVM copies the bytes into a buffer, which the library owns. Linking consumes it.
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                bytes.as_ptr().cast(),
                bytes.len(),
                UNNAMED,
            );
            let status = llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(
                self.context(),
                buffer,
                &mut library,
            );
            ensure!(
                status == 0,
                "{} is not bitcode for this release of LLVM",
                path.display()
            );
            LLVMSetTarget(library, LLVMGetTarget(self.0));
            LLVMSetDataLayout(library, LLVMGetDataLayoutStr(self.0));
            ensure!(
                shim::ompdevice_link_needed(self.0, library),
                "cannot link {}",
                path.display()
            );
        }
        Ok(())
    }
}

impl Module {
    /// Adds a variable that the host can find in the image by its name.
    pub fn add_exported_variable(self, name: &str, bytes: &[u8]) {
        let variable = self.add_variable(name, self.const_bytes(bytes), crate::GLOBAL_SPACE);
        variable.set_linkage(crate::Linkage::LLVMWeakODRLinkage);
        variable.set_visibility(crate::Visibility::LLVMProtectedVisibility);
    }
}
