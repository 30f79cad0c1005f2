//! Gives a kernel the words of an object as parameters, in place of its loads from that object.

use anyhow::Result;
use ompdevice_abi::kernel::IS_ENVIRONMENT_LAST;
use ompdevice_abi::parameters::{Access, MAX_BY_VALUE_BYTES, Parameter, WORD_BYTES};
use ompdevice_ir::{Builder, Function, Instruction, Type};

use super::accesses::MemoryAccess;
use super::initial_values::load_missing_words;

/// No load from the object can assume more.
const MAX_ALIGNMENT: u32 = 64;

pub struct ByValueObject {
    /// Among the kernel's parameters.
    pub index: usize,
    pub parameter: Parameter,
    pub reads: Vec<MemoryAccess>,
    /// Only an [`Access::Update`] has any.
    pub stores: Vec<Instruction>,
}

/// Returns the words that `accesses` read, unless one writes or has no constant range.
pub fn compute_word_mask(accesses: &[MemoryAccess]) -> Option<u64> {
    accesses.iter().try_fold(0, |mask, access| {
        let (start, end) = access.get_range()?;
        let (start, end) = (usize::try_from(start).ok()?, usize::try_from(end).ok()?);
        let words = start / WORD_BYTES..end.div_ceil(WORD_BYTES);
        (!access.is_write && end <= MAX_BY_VALUE_BYTES)
            .then(|| words.fold(mask, |mask, index| mask | 1 << index))
    })
}

/// Replaces `kernel` with one that has the additional parameters.
pub fn pass_by_value(kernel: Function, objects: &[ByValueObject]) -> Result<()> {
    let module = kernel.module();
    let is_update = |object: &ByValueObject| object.parameter.access == Access::Update;
    let mut added_types = Vec::from_iter(objects.iter().flat_map(|object| {
        (object.parameter.list_word_offsets())
            .map(|offset| choose_word_type(object, offset))
            .chain(is_update(object).then(|| module.integer_type(64)))
    }));
    let original_count = kernel.parameters().len();
    added_types.extend(IS_ENVIRONMENT_LAST.then(|| module.pointer_type()));
    let kernel = kernel.append_parameters(&added_types);
    let parameters = kernel.parameters();
    if IS_ENVIRONMENT_LAST {
        parameters[original_count - 1].replace_uses_with(parameters[parameters.len() - 1]);
    }
    let mut words = parameters[original_count..].iter().copied();
    for object in objects {
        // SROA takes this apart, whatever the types of the reads.
        let builder = Builder::at_entry(kernel);
        let copy_type = module.bytes_type(MAX_BY_VALUE_BYTES as u64);
        let copy = builder.build_alloca(copy_type, MAX_ALIGNMENT);
        for (offset, word) in object.parameter.list_word_offsets().zip(&mut words) {
            builder.build_store(
                word,
                builder.build_byte_offset(copy.as_value(), offset as u64),
            );
        }
        if is_update(object) {
            let has_words = words.next().expect("a flag follows an update's words");
            let pointer = parameters[object.index];
            load_missing_words(pointer, &object.reads, &object.stores, has_words);
        }
        for read in &object.reads {
            let offset = read.offset.expect("the mask has the read's words");
            let address = builder.build_byte_offset(copy.as_value(), offset as u64);
            // The read may have used the parameter itself, which has been replaced.
            match read.instruction.as_call() {
                Some(call) => call.retype_memory_intrinsic(call.arguments()[1], address),
                None => read.instruction.set_operand(0, address),
            }
        }
    }
    kernel.run_passes("sroa<preserve-cfg>,dce")
}

/// The back ends know that a kernel's pointer parameter is in global memory.
fn choose_word_type(object: &ByValueObject, offset: usize) -> Type {
    let module = object.reads[0].instruction.function().module();
    let loads_pointer = |read: &MemoryAccess| {
        read.offset == Some(offset as i64) && read.instruction.get_type() == module.pointer_type()
    };
    if object.reads.iter().any(loads_pointer) {
        module.pointer_type()
    } else {
        module.integer_type(64)
    }
}
