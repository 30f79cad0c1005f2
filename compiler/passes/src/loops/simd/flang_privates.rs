//! Brings the private variables of flang's loops into the form that clang's have.

use anyhow::Result;
use ompdevice_abi::symbols::LoopEntry;
use ompdevice_ir::{Alloca, Builder, Function, Instruction, Opcode, Value};

use crate::flang_captures::{find_field_loads, find_stores_before};
use crate::natural_loop::Loop;

/// Metadata of a store that only the last iteration makes, to the original of a private variable.
pub const COPY_OUT: &str = "ompdevice.copy-out";

/// The body begins by storing the loop variable. A program cannot assign to that, so a second store
/// is in the block that copies `lastprivate` and `linear` variables out.
pub fn mark_copy_out(natural: &Loop) {
    let mut block = natural.header();
    let first_store = (0..natural.blocks.len()).find_map(|_| {
        block = block.successors()[0];
        block
            .instructions()
            .into_iter()
            .find_map(|it| it.as_store())
    });
    let Some(first_store) = first_store else {
        return;
    };
    let module = block.function().module();
    let stores = first_store
        .address()
        .users()
        .into_iter()
        .filter_map(Value::as_store);
    for second_store in stores.filter(|&it| it.block() != block && natural.contains(it.block())) {
        let later = std::iter::successors(second_store.next(), |it| it.next());
        for store in later.filter(|it| it.as_store().is_some()) {
            store.set_metadata(COPY_OUT, module.create_metadata_node(&[]));
        }
    }
}

/// If `body` is that of a worksharing loop, its private variables are its caller's. This gives it
/// those scalars that only it uses, and that it never reads before it has written them.
pub fn move_into_loop_body(body: Function) -> Result<()> {
    let [user] = body.users()[..] else {
        return Ok(());
    };
    let Some(call) = user
        .as_call()
        .filter(|it| LoopEntry::parse(&it.callee_name()).is_some())
    else {
        return Ok(());
    };
    let mut variables = Vec::new();
    for store in find_stores_before(call, call.arguments()[2]) {
        let variable = find_exclusive_variable(store.stored_value());
        let offset = store
            .address()
            .as_instruction()
            .and_then(Instruction::get_constant_offset);
        if let Some((variable, offset)) = variable.zip(offset)
            && variable.element_count().as_integer() == Some(1)
            && !variable.allocated_type().is_aggregate()
        {
            variables.push((variable, offset as u64));
        }
    }

    // In a simplified copy, a call stands for each variable's value on entry.
    let copy = body.clone_with(&[]);
    let module = body.module();
    let sources: Vec<_> = (variables.iter())
        .map(|&(variable, offset)| {
            let source = module.add_function("", variable.allocated_type().function_of(&[]));
            let local = replace_field(copy, variable, offset);
            let builder = Builder::after(*local);
            builder.build_store(builder.build_call(source, &[]).as_value(), local.as_value());
            source
        })
        .collect();
    copy.run_passes("sroa,adce")?;
    let is_unused = |source: &Function| source.users().iter().all(|call| call.users().is_empty());
    let are_written_first: Vec<_> = sources.iter().map(is_unused).collect();
    copy.erase();
    sources.into_iter().for_each(Function::erase);
    for (&(variable, offset), _) in variables.iter().zip(are_written_first).filter(|it| it.1) {
        replace_field(body, variable, offset);
    }
    Ok(())
}

/// Follows `pointer`, which one store passes on, back through the structures of the functions that
/// flang has outlined. Returns its variable if nothing else on the way uses that.
fn find_exclusive_variable(pointer: Value) -> Option<Alloca> {
    let pointer = pointer.strip_pointer_casts();
    if count_uses(pointer) != 1 {
        return None;
    }
    let Some(load) = pointer.as_load() else {
        return pointer.as_alloca();
    };
    let offset = load.address().as_instruction()?.get_constant_offset()?;
    let [user] = load.function().users()[..] else {
        return None;
    };
    let call = user
        .as_call()
        .filter(|it| it.callee() == Some(load.function()))?;
    let index = load
        .function()
        .parameters()
        .iter()
        .position(|&it| it == load.address().get_underlying_object())?;
    let stores = find_stores_before(call, call.arguments()[index]);
    let store = stores.into_iter().find(|it| {
        it.address()
            .as_instruction()
            .and_then(Instruction::get_constant_offset)
            == Some(offset)
    })?;
    find_exclusive_variable(store.stored_value())
}

fn count_uses(pointer: Value) -> usize {
    let count = |user: Instruction| match user.opcode() {
        Opcode::LLVMAddrSpaceCast => count_uses(*user),
        _ => 1,
    };
    pointer.user_instructions().into_iter().map(count).sum()
}

/// Has `body` use a new variable in place of the one whose address is at `offset` in its structure.
fn replace_field(body: Function, variable: Alloca, offset: u64) -> Alloca {
    let local =
        Builder::at_entry(body).build_alloca(variable.allocated_type(), variable.alignment());
    for load in find_field_loads(body.parameters()[1], offset) {
        load.replace_with(
            Builder::before(load).build_pointer_cast(local.as_value(), load.get_type()),
        );
    }
    local
}
