//! Recognizes the parameters that are Fortran descriptors, by flang's alias information. flang copies
//! such a descriptor to the device at every launch, so the host has the values to pass.

use ompdevice_ir::{Module, Opcode, Value};

use super::accesses::MemoryAccess;
use crate::lowering::is_memory_copy;

const DESCRIPTOR_MEMBER: &str = "descriptor member";

/// Gives the descriptors inside derived types an access type of their own. Once it is optimized, an
/// access to a type's first component looks like one to a descriptor, but the type's variable is
/// usually present, and then only the device has its values.
pub fn annotate_component_descriptors(module: Module) {
    for instruction in module
        .defined_functions()
        .into_iter()
        .flat_map(|it| it.instructions())
    {
        let source = match (instruction.as_load(), instruction.as_call()) {
            (Some(load), _) => load.address(),
            (_, Some(call)) if is_memory_copy(call) => call.arguments()[1],
            _ => continue,
        };
        if instruction.get_access_type_name().as_deref() == Some(DESCRIPTOR_MEMBER)
            && is_component(source)
        {
            instruction.refine_access_type("component descriptor member");
        }
    }
}

/// flang's derived types are named structures, and its descriptors are not.
fn is_component(mut address: Value) -> bool {
    while let Some(instruction) = address.as_instruction()
        && matches!(
            instruction.opcode(),
            Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast
        )
    {
        if instruction
            .indexed_type()
            .is_some_and(|it| !it.get_struct_name().is_empty())
        {
            return true;
        }
        address = instruction.operands()[0];
    }
    false
}

/// The optimizer drops the types of some accesses.
pub fn is_descriptor(accesses: &[MemoryAccess]) -> bool {
    let mut names = (accesses.iter())
        .filter_map(|it| it.instruction.get_access_type_name())
        .peekable();
    names.peek().is_some() && names.all(|name| name == DESCRIPTOR_MEMBER)
}
