//! Moves a local of clang's unoptimized code to the data-sharing stack, where other threads can
//! access it.

use ompdevice_abi::symbols;
use ompdevice_ir::{Alloca, Block, Builder, Call, Instruction, Opcode, Predicate, Value};

use crate::clang_loops::{find_calls, find_loads};

/// What `__kmpc_alloc_shared` promises.
pub const SHARED_ALIGNMENT: u32 = 16;

/// Does nothing to the result of the function `alloca`, whose size and scope are both unknown.
pub fn globalize_local(local: Alloca) {
    if local.get_size().is_some() && local.block() == local.function().entry_block() {
        globalize_for_call(local);
    } else if let Some(save) = find_stack_save(local) {
        globalize_for_scope(local, save);
    }
}

struct Allocation {
    start: Value,
    size: Value,
    /// `start`, rounded up to the local's alignment.
    address: Value,
}

fn build_allocation(builder: &Builder, local: Alloca) -> Allocation {
    let module = builder.module();
    let alignment = local.alignment();
    let padding = if alignment > SHARED_ALIGNMENT {
        alignment - 1
    } else {
        0
    };
    let element_size = module.const_i64(module.get_size(local.allocated_type()) as i64);
    let count = builder.build_integer_cast(local.element_count(), element_size.get_type());
    let size = builder.build_binary(Opcode::LLVMMul, count, element_size);
    let size = builder.build_binary(Opcode::LLVMAdd, size, module.const_i64(padding.into()));
    let start = builder.build_call_by_name(module.pointer_type(), symbols::ALLOC_SHARED, &[size]);
    let (start, mask) = (start.as_value(), module.const_i64(-i64::from(alignment)));
    let address = match padding {
        0 => start,
        _ => {
            let arguments = [builder.build_byte_offset(start, padding.into()), mask];
            (builder.build_call_by_name(start.get_type(), "llvm.ptrmask.p0.i64", &arguments))
                .as_value()
        }
    };
    Allocation {
        start,
        size,
        address,
    }
}

fn build_free(builder: &Builder, start: Value, size: Value) {
    builder.build_call_by_name(
        builder.module().void_type(),
        symbols::FREE_SHARED,
        &[start, size],
    );
}

/// Each new allocation precedes the earlier ones, and its release follows theirs.
fn globalize_for_call(local: Alloca) {
    let function = local.function();
    let entry = function.entry_block();
    // All threads run a kernel's entry block, which initializes the runtime.
    let is_kernel = (entry
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_call()))
    .any(|it| it.callee_name() == symbols::TARGET_INIT);
    let (first_block, exits): (_, Vec<_>) = if is_kernel {
        let exits = find_calls(function, |name| name == symbols::TARGET_DEINIT);
        (
            entry.successors()[0],
            exits.into_iter().map(|it| *it).collect(),
        )
    } else {
        let terminators = function.blocks().into_iter().map(Block::terminator);
        (
            entry,
            terminators
                .filter(|it| it.opcode() == Opcode::LLVMRet)
                .collect(),
        )
    };
    let builder = Builder::before(first_block.first_instruction());
    let allocation = build_allocation(&builder, local);
    for exit in exits {
        build_free(&Builder::before(exit), allocation.start, allocation.size);
    }
    // The builder's insertion point may be a lifetime marker, which is about to be erased.
    let address = allocation
        .address
        .as_instruction()
        .expect("it is not constant");
    if redirect_users(*local, allocation.address, is_kernel.then_some(entry)) {
        let size = local.get_size().expect("the size is constant");
        Builder::after(address).build_memcpy(
            allocation.address,
            local.as_value(),
            size,
            local.alignment(),
        );
    } else {
        local.erase();
    }
}

/// Leaves the users in `kept_block` alone, and returns whether there are any.
fn redirect_users(old: Instruction, address: Value, kept_block: Option<Block>) -> bool {
    for user in old.user_instructions() {
        if (user.as_call()).is_some_and(|call| call.callee_name().starts_with("llvm.lifetime.")) {
            user.erase();
        } else if user.opcode() == Opcode::LLVMAddrSpaceCast {
            if !redirect_users(user, address, kept_block) {
                user.erase();
            }
        } else if Some(user.block()) != kept_block {
            let cast = Builder::before(user).build_pointer_cast(address, old.get_type());
            user.replace_operand(old.as_value(), cast);
        }
    }
    !old.users().is_empty()
}

/// The call of `llvm.stacksave` that begins the scope of an array of run-time size. It is the last
/// one before the array that is restored after it.
fn find_stack_save(array: Alloca) -> Option<Call> {
    let code = array.function().instructions();
    let (before, after) = code.split_at(code.iter().position(|&it| it == *array)?);
    let mut calls = before.iter().rev().filter_map(|it| it.as_call());
    calls.find(|&call| {
        call.callee_name().starts_with("llvm.stacksave")
            && find_stack_restores(call)
                .iter()
                .any(|it| after.contains(it))
    })
}

/// clang keeps the saved stack pointer in a variable.
fn find_stack_restores(save: Call) -> Vec<Instruction> {
    let stores = save.users().into_iter().filter_map(Value::as_store);
    (stores.flat_map(|store| find_loads(store.address())))
        .flat_map(|load| load.user_instructions())
        .collect()
}

/// The arrays of one scope must be globalized in their order.
fn globalize_for_scope(array: Alloca, save: Call) {
    let allocation = build_allocation(&Builder::before(*array), array);
    // Each release goes before the load of the stack pointer, and the releases of earlier arrays.
    let restores = find_stack_restores(save).into_iter();
    let exits = restores.filter_map(|it| it.operands()[0].as_instruction());
    if array.block() == save.block() {
        exits.for_each(|it| build_free(&Builder::after(it), allocation.start, allocation.size));
    } else {
        // A jump may leave the scope before it reaches the array.
        let module = array.function().module();
        let [start_slot, size_slot] = [allocation.start, allocation.size].map(|value| {
            let slot = Builder::at_entry(array.function()).build_alloca(value.get_type(), 8);
            Builder::after(*save).build_store(value.get_type().const_zero(), slot.as_value());
            Builder::before(*array).build_store(value, slot.as_value());
            slot.as_value()
        });
        for exit in exits {
            let builder = Builder::after(exit);
            let start = builder
                .build_load(module.pointer_type(), start_slot)
                .as_value();
            let size = builder
                .build_load(module.integer_type(64), size_slot)
                .as_value();
            let null = start.get_type().const_zero();
            let exists = builder.build_compare(Predicate::LLVMIntNE, start, null);
            let next = exists.as_instruction().and_then(Instruction::next);
            let next = next.expect("the comparison is an instruction");
            build_free(&Builder::in_conditional_block(exists, next), start, size);
        }
    }
    redirect_users(*array, allocation.address, None);
    array.erase();
}
