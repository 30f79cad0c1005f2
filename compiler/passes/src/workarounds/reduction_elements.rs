//! clang 22 and flang 22 move an array or a structure between a reduction's threads in the widest
//! integers that fit it, which may be aligned more strictly than it is. And its last one or two bytes
//! are shuffled as four, and then stored as four.

use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Function, GENERIC_SPACE, Instruction, Module, Opcode, Store};

pub fn fix_element_accesses(module: Module) {
    for call in [symbols::PARALLEL_REDUCE, symbols::TEAMS_REDUCE]
        .into_iter()
        .flat_map(|name| module.find_calls(name))
    {
        let callbacks: Vec<_> = call
            .arguments()
            .into_iter()
            .filter_map(|it| it.as_function())
            .collect();
        let [shuffle, inter_warp, ..] = callbacks[..] else {
            continue;
        };
        let code = shuffle.instructions();
        // The callback has a variable for each of the other lane's elements.
        let types = code
            .iter()
            .filter_map(|it| it.as_alloca())
            .map(|it| it.allocated_type());
        if let Some(alignment) = types
            .filter(|it| it.is_aggregate())
            .map(|it| module.get_alignment(it))
            .min()
        {
            code.into_iter()
                .filter_map(|it| it.as_store())
                .for_each(narrow_shuffled_value);
            [shuffle, inter_warp]
                .into_iter()
                .flat_map(Function::instructions)
                .for_each(|it| limit_alignment(it, alignment));
        }
    }
}

fn limit_alignment(access: Instruction, alignment: u32) {
    let stored = access
        .as_store()
        .map(|it| (it.stored_value(), it.address()));
    if let Some((value, address)) =
        stored.or(access.as_load().map(|it| (it.as_value(), it.address())))
        && value.get_type().is_integer()
        && address.get_type().address_space() == Some(GENERIC_SPACE)
    {
        access.set_alignment(access.alignment().min(alignment));
    }
}

fn narrow_shuffled_value(store: Store) {
    if let Some(shuffle) = store.stored_value().as_call()
        && shuffle.callee_name() == symbols::SHUFFLE_INT32
        && let Some(extension) = shuffle.arguments()[0].as_instruction()
        && matches!(extension.opcode(), Opcode::LLVMSExt | Opcode::LLVMZExt)
    {
        let narrow_type = extension.operands()[0].get_type();
        store.set_operand(
            0,
            Builder::before(*store).build_integer_cast(shuffle.as_value(), narrow_type),
        );
    }
}
