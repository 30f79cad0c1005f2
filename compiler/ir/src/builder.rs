//! Adding instructions to a function.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use crate::{Alloca, Block, Call, Function, Instruction, Load, Module, Opcode, Phi};
use crate::{Predicate, Store, Type, UNNAMED, Value};

/// Always has an insertion point.
pub struct Builder {
    pub(crate) raw: LLVMBuilderRef,
    function: Function,
}

/// Declares methods that forward to LLVM's builder, whose operands the verifier checks.
macro_rules! forward {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident: $kind:ty),*) -> $result:ident = $function:ident($($argument:expr),*);)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($parameter: $kind),*) -> $result {
            // SAFETY: the builder has an insertion point, and the operands are live.
            $result::wrap(unsafe { $function(self.raw, $($argument),*) })
        }
    )*};
}

impl Builder {
    /// In a function with debug information, a call needs a location, so line 0 is the default.
    fn new(function: Function) -> Self {
        let context = function.get_type().context();
        // SAFETY: the function and its context are live, and the subprogram is checked for null.
        unsafe {
            let raw = LLVMCreateBuilderInContext(context);
            let subprogram = LLVMGetSubprogram(function.raw());
            if !subprogram.is_null() {
                let location =
                    LLVMDIBuilderCreateDebugLocation(context, 0, 0, subprogram, null_mut());
                LLVMSetCurrentDebugLocation2(raw, location);
            }
            Self { raw, function }
        }
    }

    /// What it adds has the source location of `instruction`.
    pub fn before(instruction: Instruction) -> Self {
        let builder = Self::new(instruction.function());
        // SAFETY: the builder and the instruction are live.
        unsafe {
            let default = LLVMGetCurrentDebugLocation2(builder.raw);
            LLVMPositionBuilderBefore(builder.raw, instruction.raw());
            let location = LLVMInstructionGetDebugLoc(instruction.raw());
            LLVMSetCurrentDebugLocation2(
                builder.raw,
                if location.is_null() {
                    default
                } else {
                    location
                },
            );
        }
        builder
    }

    pub fn after(instruction: Instruction) -> Self {
        Self::before(instruction.next().expect("nothing follows a terminator"))
    }

    /// Adds a block that runs before `next` if `condition` is true, and builds in that.
    pub fn in_conditional_block(condition: Value, next: Instruction) -> Self {
        let first = next.block();
        let last = next.split_block_before();
        let body = first.terminator().split_block_before();
        let jump = first.terminator();
        Self::before(jump).build_branch(condition, body, last);
        jump.erase();
        Self::before(body.terminator())
    }

    pub fn at_entry(function: Function) -> Self {
        Self::before(function.entry_block().first_instruction())
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self::new(block.function());
        builder.move_to_end(block);
        builder
    }

    pub fn move_to_end(&self, block: Block) {
        assert!(
            block.function() == self.function,
            "the block is in another function"
        );
        // SAFETY: the block is live.
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    pub fn function(&self) -> Function {
        self.function
    }

    pub fn module(&self) -> Module {
        self.function.module()
    }

    forward! {
        build_jump(target: Block) -> Instruction = LLVMBuildBr(target.0);
        build_branch(condition: Value, then: Block, otherwise: Block) -> Instruction
            = LLVMBuildCondBr(condition.raw(), then.0, otherwise.0);
        build_return(value: Value) -> Instruction = LLVMBuildRet(value.raw());
        build_return_void() -> Instruction = LLVMBuildRetVoid();
        build_unreachable() -> Instruction = LLVMBuildUnreachable();
        build_load(loaded_type: Type, address: Value) -> Load
            = LLVMBuildLoad2(loaded_type.0, address.raw(), UNNAMED);
        build_store(value: Value, address: Value) -> Store = LLVMBuildStore(value.raw(), address.raw());
        build_binary(opcode: Opcode, left: Value, right: Value) -> Value
            = LLVMBuildBinOp(opcode, left.raw(), right.raw(), UNNAMED);
        build_compare(predicate: Predicate, left: Value, right: Value) -> Value
            = LLVMBuildICmp(predicate, left.raw(), right.raw(), UNNAMED);
        build_select(condition: Value, then: Value, otherwise: Value) -> Value
            = LLVMBuildSelect(condition.raw(), then.raw(), otherwise.raw(), UNNAMED);
        build_cast(opcode: Opcode, value: Value, to: Type) -> Value
            = LLVMBuildCast(opcode, value.raw(), to.0, UNNAMED);
        /// Zero-extends or truncates.
        build_integer_cast(value: Value, to: Type) -> Value = LLVMBuildIntCast2(value.raw(), to.0, 0, UNNAMED);
        /// Casts a pointer to another address space or to an integer, if `to` is not its type.
        build_pointer_cast(value: Value, to: Type) -> Value = LLVMBuildPointerCast(value.raw(), to.0, UNNAMED);
    }

    pub fn build_alloca(&self, allocated_type: Type, alignment: u32) -> Alloca {
        // SAFETY: the builder has an insertion point, and the type is live.
        let alloca = Alloca::wrap(unsafe { LLVMBuildAlloca(self.raw, allocated_type.0, UNNAMED) });
        alloca.set_alignment(alignment);
        alloca
    }

    /// Adds a stack variable of `size` bytes, and returns its generic address.
    pub fn build_stack_variable(&self, size: u64, alignment: u32) -> Value {
        let alloca = self.build_alloca(self.module().bytes_type(size), alignment);
        self.build_generic_address(alloca.as_value())
    }

    pub fn build_generic_address(&self, pointer: Value) -> Value {
        self.build_pointer_cast(pointer, self.module().pointer_type())
    }

    pub fn build_byte_offset(&self, pointer: Value, offset: u64) -> Value {
        let byte_type = self.module().integer_type(8).0;
        let mut offset = self.module().const_i64(offset as i64).raw();
        // SAFETY: the builder has an insertion point, and the operands are live.
        Value::wrap(unsafe {
            LLVMBuildInBoundsGEP2(self.raw, byte_type, pointer.raw(), &mut offset, 1, UNNAMED)
        })
    }

    pub fn build_element_address(
        &self,
        indexed_type: Type,
        pointer: Value,
        indices: &[Value],
    ) -> Value {
        let (start, count) = (indices.as_ptr().cast_mut().cast(), indices.len() as u32);
        // SAFETY: the builder has an insertion point, the operands are live, and LLVM only reads the list.
        Value::wrap(unsafe {
            LLVMBuildGEP2(
                self.raw,
                indexed_type.0,
                pointer.raw(),
                start,
                count,
                UNNAMED,
            )
        })
    }

    /// Loads entry `index` of an array of pointers.
    pub fn build_load_entry(&self, array: Value, index: usize) -> Value {
        let address = self.build_byte_offset(array, 8 * index as u64);
        self.build_load(self.module().pointer_type(), address)
            .as_value()
    }

    /// Stores entry `index` of an array of pointers.
    pub fn build_store_entry(&self, array: Value, index: usize, pointer: Value) {
        self.build_store(pointer, self.build_byte_offset(array, 8 * index as u64));
    }

    pub fn build_memcpy(&self, to: Value, from: Value, size: u64, alignment: u32) {
        let size = self.module().const_i64(size as i64).raw();
        // SAFETY: the builder has an insertion point, and the operands are live.
        unsafe { LLVMBuildMemCpy(self.raw, to.raw(), alignment, from.raw(), alignment, size) };
    }

    pub fn build_zero_fill(&self, to: Value, size: u64, alignment: u32) {
        let zero = self.module().integer_type(8).const_zero().raw();
        let size = self.module().const_i64(size as i64).raw();
        // SAFETY: the builder has an insertion point, and the operands are live.
        unsafe { LLVMBuildMemSet(self.raw, to.raw(), zero, size, alignment) };
    }

    pub fn build_phi(&self, phi_type: Type, incoming: &[(Value, Block)]) -> Phi {
        // SAFETY: the builder has an insertion point, and the type is live.
        let phi = Phi::wrap(unsafe { LLVMBuildPhi(self.raw, phi_type.0, UNNAMED) });
        incoming
            .iter()
            .for_each(|&(value, block)| phi.add_incoming(value, block));
        phi
    }

    pub fn build_call(&self, callee: Function, arguments: &[Value]) -> Call {
        self.build_call_with_bundles(callee, arguments, &mut [])
    }

    pub fn build_call_with_bundle(
        &self,
        callee: Function,
        arguments: &[Value],
        tag: &str,
        operands: &[Value],
    ) -> Call {
        let (start, count) = (operands.as_ptr().cast_mut().cast(), operands.len() as u32);
        // SAFETY: the operands are live, LLVM copies them and the tag, and the bundle is freed once.
        unsafe {
            let bundle = LLVMCreateOperandBundle(tag.as_ptr().cast(), tag.len(), start, count);
            let call = self.build_call_with_bundles(callee, arguments, &mut [bundle]);
            LLVMDisposeOperandBundle(bundle);
            call
        }
    }

    fn build_call_with_bundles(
        &self,
        callee: Function,
        arguments: &[Value],
        bundles: &mut [LLVMOperandBundleRef],
    ) -> Call {
        // SAFETY: all handles are live, and LLVM only reads the lists, which have their lengths.
        unsafe {
            let call = LLVMBuildCallWithOperandBundles(
                self.raw,
                callee.value_type().0,
                callee.raw(),
                arguments.as_ptr().cast_mut().cast(),
                arguments.len() as u32,
                bundles.as_mut_ptr(),
                bundles.len() as u32,
                UNNAMED,
            );
            LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee.raw()));
            Call::wrap(call)
        }
    }

    /// Calls the function `name`, which is declared to suit the call if it is missing.
    pub fn build_call_by_name(&self, result_type: Type, name: &str, arguments: &[Value]) -> Call {
        let types: Vec<_> = arguments.iter().map(|it| it.get_type()).collect();
        let callee = self
            .module()
            .get_or_declare_function(name, result_type.function_of(&types));
        self.build_call(callee, arguments)
    }

    /// Calls the intrinsic `name`, which is overloaded on its result type alone.
    pub fn build_intrinsic(&self, name: &str, result_type: Type, arguments: &[Value]) -> Value {
        // SAFETY: the name has its length, the ID is checked, and the one type is live.
        let callee = Function::wrap(unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert!(id != 0, "{name} is not an intrinsic");
            LLVMGetIntrinsicDeclaration(self.module().0, id, [result_type.0].as_mut_ptr(), 1)
        });
        self.build_call(callee, arguments).as_value()
    }

    /// Moves an existing instruction here.
    pub fn move_instruction(&self, instruction: Instruction) {
        // SAFETY: the instruction is live, and is inserted again at once, with its own location.
        unsafe {
            let location = LLVMInstructionGetDebugLoc(instruction.raw());
            LLVMInstructionRemoveFromParent(instruction.raw());
            LLVMInsertIntoBuilder(self.raw, instruction.raw());
            LLVMInstructionSetDebugLoc(instruction.raw(), location);
        }
    }

    /// Inserts a copy of an instruction, with the same operands, at the builder's source location.
    pub fn build_copy(&self, instruction: Instruction) -> Instruction {
        // SAFETY: the instruction is live, and its copy is inserted at once.
        unsafe {
            let copy = LLVMInstructionClone(instruction.raw());
            LLVMInsertIntoBuilder(self.raw, copy);
            LLVMInstructionSetDebugLoc(copy, LLVMGetCurrentDebugLocation2(self.raw));
            Instruction::wrap(copy)
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: this is the builder's one owner.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}
