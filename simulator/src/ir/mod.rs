//! A thin read-only wrapper over LLVM's C API.
//!
//! Handles are raw pointers into a [`Module`]. They are used only while `lower` borrows it, and
//! each accessor is called only on the kind of value that its name implies.

mod value;

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use anyhow::{Result, bail, ensure};
use llvm_sys::{
    LLVMDiagnosticSeverity,
    core::*,
    error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage},
    ir_reader::LLVMParseIRInContext2,
    linker::LLVMLinkModules2,
    prelude::*,
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};

pub use value::{Block, Type, Value};

// The opcodes of `br` without and with a condition.
cfg_select! {
    llvm_release = "23" => {
        pub use llvm_sys::LLVMOpcode::{LLVMCondBr as BRANCH, LLVMUncondBr as JUMP};
    }
    _ => {
        pub use llvm_sys::LLVMOpcode::{LLVMBr as BRANCH, LLVMBr as JUMP};
    }
}

pub struct Module {
    context: LLVMContextRef,
    module: LLVMModuleRef,
}

impl Module {
    /// Parses each of `modules`, as bitcode or text, and links them.
    pub fn link(modules: &[&[u8]]) -> Result<Module> {
        let mut errors = String::new();
        // SAFETY: `errors` outlives the handler, which is removed before a successful return. The
        // parser does not retain `buffer`, and linking consumes `parsed`.
        unsafe {
            let context = LLVMContextCreate();
            let linked = Module {
                context,
                module: LLVMModuleCreateWithNameInContext(c"image".as_ptr(), context),
            };
            LLVMContextSetDiagnosticHandler(context, Some(collect_error), (&raw mut errors).cast());
            for bitcode in modules {
                let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                    bitcode.as_ptr().cast(),
                    bitcode.len(),
                    c"module".as_ptr(),
                );
                let (mut parsed, mut message) = (null_mut(), null_mut());
                let failed = LLVMParseIRInContext2(context, buffer, &mut parsed, &mut message) != 0;
                LLVMDisposeMemoryBuffer(buffer);
                if failed {
                    bail!("LLVM cannot read the image's IR: {}", take_message(message));
                }
                ensure!(
                    LLVMLinkModules2(linked.module, parsed) == 0,
                    "cannot link the image's IR modules: {errors}"
                );
            }
            LLVMContextSetDiagnosticHandler(context, None, null_mut());
            Ok(linked)
        }
    }

    /// Runs the AMDGPU back end's structurizer passes, which determine where the lanes of a wave
    /// reconverge.
    pub fn structurize(&mut self, processor: &str) -> Result<()> {
        const PASSES: &CStr =
            c"function(unreachableblockelim,lower-switch,amdgpu-unify-divergent-exit-nodes,\
            fix-irreducible,unify-loop-exits,structurizecfg)";
        let processor = CString::new(processor)?;
        // SAFETY: the module is live and borrowed mutably, and each object made here is disposed of once.
        unsafe {
            // The pass manager would skip these functions.
            for function in self.functions() {
                LLVMRemoveEnumAttributeAtIndex(
                    function.raw(),
                    llvm_sys::LLVMAttributeFunctionIndex,
                    get_attribute_kind("optnone"),
                );
            }
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTarget();
            LLVMInitializeAMDGPUTargetMC();
            let triple = LLVMGetTarget(self.module);
            let (mut target, mut message) = (null_mut(), null_mut());
            if LLVMGetTargetFromTriple(triple, &mut target, &mut message) != 0 {
                bail!("{}", take_message(message));
            }
            let machine = LLVMCreateTargetMachine(
                target,
                triple,
                processor.as_ptr(),
                c"".as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.module, PASSES.as_ptr(), machine, options);
            LLVMDisposePassBuilderOptions(options);
            LLVMDisposeTargetMachine(machine);
            if !error.is_null() {
                let message = LLVMGetErrorMessage(error);
                let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                LLVMDisposeErrorMessage(message);
                bail!("LLVM cannot structurize the image's IR: {text}");
            }
        }
        Ok(())
    }

    pub fn functions(&self) -> impl Iterator<Item = Value> + use<> {
        // SAFETY: the module is live.
        iterate_list(
            unsafe { LLVMGetFirstFunction(self.module) },
            LLVMGetNextFunction,
        )
        .map(Value::from)
    }

    pub fn variables(&self) -> impl Iterator<Item = Value> + use<> {
        // SAFETY: the module is live.
        iterate_list(
            unsafe { LLVMGetFirstGlobal(self.module) },
            LLVMGetNextGlobal,
        )
        .map(Value::from)
    }

    pub fn find_variable(&self, name: &str) -> Option<Value> {
        // SAFETY: the module is live, and the name is passed with its length.
        let found =
            unsafe { LLVMGetNamedGlobalWithLength(self.module, name.as_ptr().cast(), name.len()) };
        (!found.is_null()).then(|| found.into())
    }

    pub fn aliases(&self) -> impl Iterator<Item = Value> + use<> {
        // SAFETY: the module is live.
        iterate_list(
            unsafe { LLVMGetFirstGlobalAlias(self.module) },
            LLVMGetNextGlobalAlias,
        )
        .map(Value::from)
    }

    pub fn get_bit_width(&self, ty: Type) -> u64 {
        // SAFETY: the module is live, and the type is one of its own.
        unsafe { LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(self.module), ty.raw()) }
    }

    /// Returns the stride of an array of `ty`, in bytes.
    pub fn get_allocation_size(&self, ty: Type) -> u64 {
        // SAFETY: as for `get_bit_width`.
        unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.module), ty.raw()) }
    }

    pub fn get_alignment(&self, ty: Type) -> u64 {
        // SAFETY: as for `get_bit_width`.
        unsafe { LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.module), ty.raw()) }.into()
    }

    /// The type and byte offset of a member of a struct, array or vector.
    pub fn get_member_layout(&self, ty: Type, index: u64) -> (Type, u64) {
        if !ty.is_struct() {
            return (ty.element(), index * self.get_allocation_size(ty.element()));
        }
        // SAFETY: as for `get_bit_width`; valid IR indexes a struct only within its fields.
        unsafe {
            let offset =
                LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.module), ty.raw(), index as u32);
            (
                LLVMStructGetTypeAtIndex(ty.raw(), index as u32).into(),
                offset,
            )
        }
    }

    /// Whether the atomic instruction has the scope of this name.
    pub fn has_scope(&self, instruction: Value, name: &str) -> bool {
        // SAFETY: the context is live, and the name is passed with its length.
        instruction.scope()
            == unsafe { LLVMGetSyncScopeID(self.context, name.as_ptr().cast(), name.len()) }
    }

    /// The bits of an integer or floating-point constant, if they fit.
    pub fn get_constant_bits(&self, constant: Value) -> Option<u128> {
        let bits = self.get_bit_width(constant.ty());
        // SAFETY: a constant can be cast to the integer type of its own width.
        unsafe {
            let integer = LLVMConstBitCast(
                constant.raw(),
                LLVMIntTypeInContext(self.context, bits as u32),
            );
            if bits <= 64 {
                return Some(LLVMConstIntGetZExtValue(integer).into());
            }
            // The C API has no other way to read a wider integer.
            let text = Value::from(integer).print_to_string();
            let value: i128 = text.rsplit(' ').next()?.parse().ok()?;
            (bits <= 128 || value >= 0).then_some(value as u128)
        }
    }

    /// The first integer in the metadata of this kind on a function or variable.
    pub fn get_metadata_integer(&self, global: Value, kind: &str) -> Option<u64> {
        // SAFETY: the entries are read within `count`, and disposed of once. Both metadata kinds
        // that callers query are nodes that begin with an integer.
        unsafe {
            let kind =
                LLVMGetMDKindIDInContext(self.context, kind.as_ptr().cast(), kind.len() as u32);
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(global.raw(), &mut count);
            let index = (0..count as u32)
                .find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            let node = index.map(|index| LLVMValueMetadataEntriesGetMetadata(entries, index));
            LLVMDisposeValueMetadataEntries(entries);
            Value::from(LLVMMetadataAsValue(self.context, node?))
                .operand(0)
                .as_integer()
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: this is the context's only owner, and the module goes with it.
        unsafe { LLVMContextDispose(self.context) }
    }
}

extern "C" fn collect_error(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: `Module::link` registers this handler with a live `String`.
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
            *errors.cast::<String>() += &take_message(LLVMGetDiagInfoDescription(diagnostic));
        }
    }
}

/// # Safety
/// `message` came from LLVM for the caller to dispose of.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller guarantees this.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

fn get_attribute_kind(name: &str) -> u32 {
    // SAFETY: the name is passed with its length.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

/// Iterates over one of LLVM's null-terminated linked lists.
fn iterate_list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let non_null = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(non_null(first), move |&item| {
        // SAFETY: `next` is given only members of its list.
        non_null(unsafe { next(item) })
    })
}
