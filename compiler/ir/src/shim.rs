//! Declarations of `shim/utilities.cpp`. LLVM's C handles are the addresses of its C++ objects.

use std::ffi::{c_char, c_uint, c_void};

use llvm_sys::prelude::{
    LLVMBasicBlockRef as Block, LLVMModuleRef as Module, LLVMTypeRef as Type, LLVMValueRef as Value,
};

pub type LoopVisitor = unsafe extern "C" fn(*mut c_void, *const Block, usize);

unsafe extern "C" {
    pub fn ompdevice_clone_function(function: Value) -> Value;
    pub fn ompdevice_substitute_values(function: Value, pairs: *const [Value; 2], count: usize);
    pub fn ompdevice_append_parameters(function: Value, types: *const Type, count: usize) -> Value;
    pub fn ompdevice_delete_body(function: Value);
    pub fn ompdevice_is_interposable(symbol: Value) -> bool;
    pub fn ompdevice_remove_dead_constant_users(constant: Value);
    pub fn ompdevice_expand_constant_users(constant: Value);
    pub fn ompdevice_redeclare_memory_intrinsic(call: Value);
    pub fn ompdevice_inline_call(call: Value) -> bool;
    pub fn ompdevice_split_block(first: Value) -> Block;
    pub fn ompdevice_replace_phi_predecessor(block: Block, from: Block, to: Block);
    pub fn ompdevice_visit_loops(function: Value, state: *mut c_void, visit: LoopVisitor);
    pub fn ompdevice_extract_blocks(blocks: *const Block, count: usize) -> Value;
    pub fn ompdevice_remove_loop_hints(function: Value, prefix: *const u8, length: usize);
    pub fn ompdevice_add_constructor(function: Value);
    pub fn ompdevice_lower_atomic_update(update: Value);
    pub fn ompdevice_lower_atomic_exchange(exchange: Value);
    pub fn ompdevice_may_read_memory(instruction: Value) -> bool;
    pub fn ompdevice_may_write_memory(instruction: Value) -> bool;
    pub fn ompdevice_is_speculatable(instruction: Value) -> bool;
    pub fn ompdevice_is_convergent(call: Value) -> bool;
    pub fn ompdevice_is_empty_assembly(call: Value) -> bool;
    pub fn ompdevice_may_capture_argument(call: Value, index: c_uint) -> bool;
    pub fn ompdevice_may_write_argument(call: Value, index: c_uint) -> bool;
    pub fn ompdevice_is_by_value_argument(call: Value, index: c_uint) -> bool;
    pub fn ompdevice_get_underlying_object(pointer: Value) -> Value;
    pub fn ompdevice_get_constant_offset(instruction: Value, offset: *mut i64) -> bool;
    pub fn ompdevice_strip_pointer_casts(pointer: Value) -> Value;
    pub fn ompdevice_emit_remark(pass: *const c_char, at: Value, text: *const u8, length: usize);
    pub fn ompdevice_link_needed(module: Module, library: Module) -> bool;
    pub fn ompdevice_remove_from_used_lists(symbol: Value);
    pub fn ompdevice_keep_only_line_directives(module: Module);
}
