//! Puts each variable of run-time size, such as a Fortran automatic array, on the stack if it fits
//! there and otherwise on the heap. Neither vendor's code generator counts or checks such variables.

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::symbols;
use ompdevice_ir::{
    Alloca, Builder, Call, Function, GENERIC_SPACE, GLOBAL_SPACE, Instruction, Module, Opcode,
    Predicate, Value,
};

use super::FREE_BYTES_PLACEHOLDER;
use crate::Pass;
use crate::lowering::kernel_info::Scope;
use crate::relocate::generalize_address;

const STACK_SAVE: &str = "llvm.stacksave";
const STACK_RESTORE: &str = "llvm.stackrestore";

pub fn place_dynamic_variables(module: Module, scope: Scope) -> Result<()> {
    // A program with only bare kernels does not link these.
    let [allocate, release] = [symbols::ALLOCATE_LOCAL, symbols::RELEASE_LOCALS]
        .map(|name| module.find_function(name).filter(|it| !it.is_declaration()));
    for function in module.defined_functions() {
        let instructions = function.instructions().into_iter();
        let allocas = Vec::from_iter(instructions.filter_map(|it| it.as_alloca()));
        let is_static =
            |it: &Alloca| it.get_size().is_some() && it.block() == function.entry_block();
        if allocas.iter().all(is_static) {
            continue;
        }
        let (fixed, dynamic): (Vec<_>, Vec<_>) = allocas.into_iter().partition(|&it| can_hoist(it));
        for alloca in fixed.into_iter().rev() {
            if function.entry_block().first_instruction() != *alloca {
                Builder::at_entry(function).move_instruction(*alloca);
            }
        }
        if let (Some(allocate), Some(release), false) = (allocate, release, dynamic.is_empty()) {
            let heap_list = HeapList::new(function, allocate, release);
            heap_list.release_with_stack(function);
            dynamic
                .into_iter()
                .for_each(|it| heap_list.place(it, scope));
        }
    }
    Ok(())
}

fn is_call_of(call: Call, prefix: &str) -> bool {
    call.callee_name().starts_with(prefix)
}

/// Whether one slot in the function's frame can replace `alloca`: its size is constant, and it
/// cannot run again before its memory has been released.
fn can_hoist(alloca: Alloca) -> bool {
    if alloca.get_size().is_none() {
        return false;
    }
    let earlier = std::iter::successors(alloca.previous(), |it| it.previous());
    let mut earlier_calls = earlier.filter_map(|it| it.as_call());
    let save = earlier_calls.find(|&it| is_call_of(it, "llvm.stack"));
    let users = (save.filter(|&it| is_call_of(it, STACK_SAVE)))
        .map_or(Vec::new(), |save| save.user_instructions());
    let restores = (users.into_iter().filter_map(|it| it.as_call()))
        .filter(|&it| is_call_of(it, STACK_RESTORE));
    let mut visited: HashSet<_> = restores.map(|it| it.block()).collect();
    if visited.contains(&alloca.block()) {
        return true;
    }
    let mut pending = alloca.block().successors();
    while let Some(block) = pending.pop() {
        if block == alloca.block() {
            return false;
        }
        if visited.insert(block) {
            pending.extend(block.successors());
        }
    }
    true
}

/// The variables that one call of a function has on the heap.
struct HeapList {
    /// The address of the pointer to the last one.
    last: Value,
    allocate: Function,
    release: Function,
}

impl HeapList {
    fn new(function: Function, allocate: Function, release: Function) -> Self {
        let builder = Builder::at_entry(function);
        let pointer_type = function.module().pointer_type();
        let last = builder.build_alloca(pointer_type, 8).as_value();
        builder.build_store(pointer_type.const_zero(), last);
        Self {
            last,
            allocate,
            release,
        }
    }

    fn build_load_last(&self, builder: &Builder) -> Value {
        let pointer_type = builder.module().pointer_type();
        builder.build_load(pointer_type, self.last).as_value()
    }

    fn build_release(&self, builder: &Builder, first_kept: Value) {
        builder.build_call(self.release, &[self.build_load_last(builder), first_kept]);
        builder.build_store(first_kept, self.last);
    }

    /// Frees the variables wherever the stack would. A saved stack pointer may pass through memory
    /// on its way to the restore, so it becomes the address of a record that also has the list's end.
    fn release_with_stack(&self, function: Function) {
        let module = function.module();
        let pointer_type = module.pointer_type();
        for call in function.calls() {
            if is_call_of(call, STACK_SAVE) {
                let record = Builder::at_entry(function).build_alloca(module.bytes_type(16), 8);
                call.replace_uses_with(record.as_value());
                let builder = Builder::after(*call);
                builder.build_store(call.as_value(), record.as_value());
                builder.build_store_entry(record.as_value(), 1, self.build_load_last(&builder));
            } else if is_call_of(call, STACK_RESTORE) {
                let (builder, record) = (Builder::before(*call), call.arguments()[0]);
                self.build_release(&builder, builder.build_load_entry(record, 1));
                call.set_operand(0, builder.build_load(record.get_type(), record).as_value());
            }
        }
        for block in function.blocks() {
            if block.terminator().opcode() == Opcode::LLVMRet {
                let builder = Builder::before(block.terminator());
                self.build_release(&builder, pointer_type.const_zero());
            }
        }
    }

    fn place(&self, alloca: Alloca, scope: Scope) {
        let module = alloca.function().module();
        let (count, alignment) = (alloca.element_count(), i64::from(alloca.alignment()));
        let builder = Builder::before(*alloca);
        let element_size = module.const_i64(module.get_size(alloca.allocated_type()) as i64);
        let wide_count = builder.build_integer_cast(count, element_size.get_type());
        let size = builder.build_binary(Opcode::LLVMMul, wide_count, element_size);
        let fits = if scope == Scope::WholeProgram {
            Pass::SizeStacks.emit_remark(
                *alloca,
                "a variable of run-time size is on the stack if it fits, and otherwise on the heap",
            );
            let padded = builder.build_binary(Opcode::LLVMAdd, size, module.const_i64(alignment));
            builder.build_compare(Predicate::LLVMIntULE, padded, build_free_bytes(&builder))
        } else {
            Pass::SizeStacks.emit_remark(*alloca, "a variable of run-time size is on the heap, since the stack's depth is unknown without LTO");
            module.integer_type(1).const_zero()
        };
        alloca.set_operand(
            0,
            builder.build_select(fits, count, count.get_type().const_zero()),
        );

        for call in alloca
            .user_instructions()
            .into_iter()
            .filter_map(|it| it.as_call())
        {
            if is_call_of(call, "llvm.lifetime.") {
                call.erase();
            }
        }
        let stack_address = match alloca.get_type().address_space() {
            Some(GENERIC_SPACE) => alloca.as_value(),
            _ => generalize_address(alloca),
        };
        let definition: Instruction = stack_address.as_instruction().expect("it is not constant");
        let users = stack_address.user_instructions();
        let (block, function) = (alloca.block(), alloca.function());
        let next = definition.next().expect("it is not a terminator");
        let (continuation, on_heap) = (next.split_block_before(), function.append_block());
        block.terminator().erase();
        builder.move_to_end(block);
        builder.build_branch(fits, continuation, on_heap);

        builder.move_to_end(on_heap);
        let arguments = [
            size,
            module.const_i64(alignment),
            self.build_load_last(&builder),
        ];
        let heap_address = builder.build_call(self.allocate, &arguments).as_value();
        builder.build_store(heap_address, self.last);
        builder.build_jump(continuation);

        let incoming = [(stack_address, block), (heap_address, on_heap)];
        let address = Builder::before(next).build_phi(module.pointer_type(), &incoming);
        for user in users {
            user.replace_operand(stack_address, address.as_value());
        }
    }
}

/// The load is volatile, so that it stays between the function's other allocations.
fn build_free_bytes(builder: &Builder) -> Value {
    let module = builder.module();
    let placeholder = module
        .find_variable(FREE_BYTES_PLACEHOLDER)
        .unwrap_or_else(|| {
            module.add_variable(FREE_BYTES_PLACEHOLDER, module.const_i32(0), GLOBAL_SPACE)
        });
    let load = builder.build_load(module.integer_type(32), placeholder.as_value());
    load.make_volatile();
    builder.build_integer_cast(load.as_value(), module.integer_type(64))
}
