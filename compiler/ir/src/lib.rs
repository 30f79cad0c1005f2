//! A typed binding to LLVM, for all code that rewrites IR.
//!
//! A handle is a pointer into a module, and its type says which of LLVM's classes it points to.
//! Each handle dereferences to that of its base class: [`Call`] to [`Instruction`] to [`Value`].
//! As in LLVM, a handle must not be used once its object is erased, which a pass may do to any
//! instruction or local symbol. The `SAFETY` comments call a handle that obeys this rule live.

mod assembly;
mod atomic;
mod attribute;
mod block;
mod builder;
mod call;
mod context;
mod enum_attribute;
mod function;
mod handles;
mod instruction;
mod metadata;
mod module;
pub mod pipeline;
mod shim;
mod symbol;
mod symbol_table;
pub mod target;
mod type_constructors;
mod types;
mod value;

pub use builder::Builder;
pub use context::{Context, OwnedModule};
pub use enum_attribute::{AttributePosition, MemoryEffects};
pub use handles::{
    Alloca, Block, Call, Function, Instruction, Load, Module, Phi, Store, Symbol, TargetMachine,
    Type, Value, Variable,
};
pub use llvm_sys::{LLVMAtomicOrdering as AtomicOrdering, LLVMAtomicRMWBinOp as AtomicOperation};
pub use llvm_sys::{
    LLVMIntPredicate as Predicate, LLVMLinkage as Linkage, LLVMOpcode as Opcode,
    LLVMRealPredicate as FloatPredicate, LLVMVisibility as Visibility,
};
pub use metadata::Metadata;

use std::ffi::{CStr, c_char};

use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};

/// Address spaces that both vendors number alike.
pub const GENERIC_SPACE: u32 = 0;
pub const GLOBAL_SPACE: u32 = 1;
pub const SHARED_SPACE: u32 = 3;
pub const CONSTANT_SPACE: u32 = 4;
pub const STACK_SPACE: u32 = 5;

const UNNAMED: *const c_char = c"".as_ptr();

/// Collects one of LLVM's linked lists, so that the caller may change it while iterating.
///
/// # Safety
/// `first` is null or live, and `next` is the stepping function of its list.
unsafe fn collect_list<T, R>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
    wrap: impl FnMut(*mut T) -> R,
) -> Vec<R> {
    let non_null = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: each item is a live member of the caller's list.
    let items = std::iter::successors(non_null(first), |&item| non_null(unsafe { next(item) }));
    items.map(wrap).collect()
}

/// # Safety
/// `message` was allocated by LLVM, and is not used again.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: LLVM's messages end in NUL, and the caller hands this one over.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        llvm_sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `error` is null or what running `pipeline` returned, and is not used again.
unsafe fn check_pipeline_error(error: LLVMErrorRef, pipeline: &str) -> anyhow::Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is consumed once, and its message is freed once.
    let reason = unsafe {
        let message = LLVMGetErrorMessage(error);
        let reason = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        reason
    };
    anyhow::bail!("cannot run the pipeline {pipeline}: {reason}")
}

/// # Safety
/// `start` points to `length` readable bytes, unless `length` is zero.
unsafe fn copy_string(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: the caller's promise is the same.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into()
}
