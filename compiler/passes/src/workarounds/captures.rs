//! flang 22 passes a region one structure, on the stack, that holds the addresses of its variables.
//! This passes each address as a capture of its own, as clang does, so that the passes can tell
//! which variables a region writes.

use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{
    Alloca, Builder, Call, Function, GENERIC_SPACE, Module, Opcode, Store, Type, Value,
};

use crate::Pass;
use crate::clang_loops::CAPTURES_ARGUMENT;
use crate::flang_captures::{find_field_loads, find_stores_before, get_field_offset};

/// Arguments of `__kmpc_parallel_60`.
const FUNCTION: usize = 5;
const CAPTURE_COUNT: usize = 8;

pub fn unpack_captures(module: Module) {
    for entry in module.functions() {
        if let Some((
            LoopEntry::ForLoop | LoopEntry::DistributeLoop | LoopEntry::DistributeForLoop,
            _,
        )) = LoopEntry::parse(&entry.name())
        {
            for call in module.find_calls(&entry.name()) {
                move_temporaries_into_body(call);
            }
        }
    }
    for fork in module.find_calls(symbols::PARALLEL) {
        unpack(module, fork);
    }
}

/// For a region in a loop, flang allocates the structure and its companions outside the function
/// that is the loop's body. Each iteration writes them before it reads them, so the body can own them.
fn move_temporaries_into_body(loop_call: Call) -> Option<()> {
    let arguments = loop_call.arguments();
    let body = arguments.get(1)?.as_function()?;
    let loop_structure = *body
        .parameters()
        .get(1)
        .filter(|_| body.users().len() == 1)?;
    let stores = find_stores_before(loop_call, arguments[2]);
    let mut copies: Vec<(Alloca, Alloca)> = Vec::new();
    for &store in &stores {
        let (Some(old), Some(offset)) = (
            store.stored_value().strip_pointer_casts().as_alloca(),
            get_field_offset(store.address()),
        ) else {
            continue;
        };
        if !is_fork_temporary(old) || !is_only_stored_by(old.as_value(), &stores) {
            continue;
        }
        let known = copies.iter().find(|it| it.0 == old).map(|it| it.1);
        let new = known.unwrap_or_else(|| {
            let new = Builder::at_entry(body).build_alloca(old.allocated_type(), old.alignment());
            new.set_name(&old.name());
            copies.push((old, new));
            new
        });
        for load in find_field_loads(loop_structure, offset) {
            let address = Builder::before(load).build_pointer_cast(new.as_value(), load.get_type());
            load.replace_with(address);
        }
    }
    for store in stores {
        let stored = store.stored_value().strip_pointer_casts();
        if copies.iter().any(|it| it.0.as_value() == stored) {
            store.erase();
        }
    }
    Some(())
}

/// The structure, a copy of a value, or the list of one capture. No Fortran name has a capital
/// letter or a dot, and no Fortran variable is an array of pointers.
fn is_fork_temporary(alloca: Alloca) -> bool {
    let list_type = alloca.function().module().pointer_type().array_of(1);
    alloca.name().starts_with("structArg")
        || alloca.name().contains(".reloaded")
        || alloca.allocated_type() == list_type
}

fn is_only_stored_by(pointer: Value, stores: &[Store]) -> bool {
    pointer
        .user_instructions()
        .into_iter()
        .all(|user| match user.as_store() {
            Some(store) => stores.contains(&store),
            None => {
                user.opcode() == Opcode::LLVMAddrSpaceCast
                    && is_only_stored_by(user.as_value(), stores)
            }
        })
}

/// A member of the structure.
struct Field {
    store: Store,
    offset: u64,
    /// On AMD, a value that the region only reads is passed by its address in the stack's own
    /// address space. The region needs its copy on its own thread's stack.
    copied_type: Option<Type>,
}

fn unpack(module: Module, fork: Call) -> Option<()> {
    let arguments = fork.arguments();
    let region = arguments.get(FUNCTION)?.as_function()?;
    let pointer_type = module.pointer_type();
    let list_store = *find_stores_before(fork, arguments[CAPTURES_ARGUMENT]).first()?;
    let structure = list_store
        .stored_value()
        .strip_pointer_casts()
        .as_alloca()?;
    let fields = find_stores_before(fork, structure.as_value())
        .into_iter()
        .rev()
        .map(match_field);
    let fields: Vec<_> = fields.collect::<Option<_>>()?;
    let has_known_shape = arguments[CAPTURE_COUNT].as_integer() == Some(1)
        && region.value_type() == module.void_type().function_of(&[pointer_type; 3])
        && structure.allocated_type().field_types()?.len() == fields.len();
    if !has_known_shape {
        return None;
    }
    let unpacked = build_unpacked_region(region, structure.get_size()?, &fields);

    let captures =
        Builder::at_entry(fork.function()).build_stack_variable(8 * fields.len() as u64, 8);
    let builder = Builder::before(*fork);
    for (index, field) in fields.iter().enumerate() {
        builder.build_store_entry(
            captures,
            index,
            builder.build_generic_address(field.store.stored_value()),
        );
        field.store.erase();
    }
    list_store.erase();
    fork.set_operand(FUNCTION, unpacked.as_value());
    fork.set_operand(CAPTURES_ARGUMENT, captures);
    fork.set_operand(CAPTURE_COUNT, module.const_i64(fields.len() as i64));
    Pass::Workarounds.emit_remark(
        *fork,
        &format!("passed the region's {} variables as captures", fields.len()),
    );
    Some(())
}

fn match_field(store: Store) -> Option<Field> {
    let value = store.stored_value();
    let copied_type = match value.get_type().address_space()? {
        GENERIC_SPACE => None,
        _ => Some(
            value
                .as_alloca()
                .filter(|it| it.name().contains(".reloaded"))?
                .allocated_type(),
        ),
    };
    Some(Field {
        store,
        offset: get_field_offset(store.address())?,
        copied_type,
    })
}

/// Builds a function that fills a structure of its own from its parameters, and calls `region`.
fn build_unpacked_region(region: Function, structure_size: u64, fields: &[Field]) -> Function {
    let module = region.module();
    let signature = module
        .void_type()
        .function_of(&vec![module.pointer_type(); 2 + fields.len()]);
    let unpacked = module.add_function(&format!("{}.unpacked", region.name()), signature);
    unpacked.make_internal();
    unpacked.add_attribute("convergent");
    for name in [
        "target-cpu",
        "target-features",
        "amdgpu-flat-work-group-size",
    ] {
        region
            .get_attribute(name)
            .inspect(|value| unpacked.set_attribute(name, value));
    }
    let parameters = unpacked.parameters();
    let builder = Builder::at_end(unpacked.append_block());
    let structure = builder.build_stack_variable(structure_size, 8);
    for (field, &address) in fields.iter().zip(&parameters[2..]) {
        let address = field.copied_type.map_or(address, |value_type| {
            let copy = builder
                .build_alloca(value_type, module.get_alignment(value_type))
                .as_value();
            builder.build_store(builder.build_load(value_type, address).as_value(), copy);
            copy
        });
        builder.build_store(address, builder.build_byte_offset(structure, field.offset));
    }
    builder
        .build_call(region, &[parameters[0], parameters[1], structure])
        .add_attribute("alwaysinline");
    builder.build_return_void();
    unpacked
}
