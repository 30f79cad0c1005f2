//! The accesses that an optimized kernel makes through one of its parameters.

use std::collections::HashSet;

use ompdevice_ir::{Block, Function, Instruction, Opcode, Value};

use crate::lowering::is_memory_copy;

/// A plain load or store, or a `memcpy` or `memmove`.
#[derive(Clone, Copy)]
pub struct MemoryAccess {
    pub instruction: Instruction,
    pub is_write: bool,
    /// In bytes from the parameter, if it is constant.
    pub offset: Option<i64>,
    pub size: Option<u64>,
}

impl MemoryAccess {
    /// The offsets of the first byte and of the byte after the last, if they are constant.
    pub fn get_range(self) -> Option<(i64, i64)> {
        let start = self.offset?;
        Some((start, start.checked_add_unsigned(self.size?)?))
    }
}

/// Returns `None` if the pointer has any other use, apart from a comparison with null.
pub fn list_accesses(parameter: Value) -> Option<Vec<MemoryAccess>> {
    let mut accesses = Vec::new();
    let mut pending = vec![(parameter, Some(0_i64))];
    while let Some((address, offset)) = pending.pop() {
        for instruction in address.user_instructions() {
            let module = instruction.function().module();
            let operands = instruction.operands();
            if operands.iter().filter(|&&it| it == address).count() != 1 {
                return None;
            }
            let (is_write, size) = match instruction.opcode() {
                Opcode::LLVMAddrSpaceCast => {
                    pending.push((instruction.as_value(), offset));
                    continue;
                }
                Opcode::LLVMGetElementPtr => {
                    let distance = instruction.get_constant_offset();
                    let sum = offset.zip(distance).and_then(|(a, b)| a.checked_add(b));
                    pending.push((instruction.as_value(), sum));
                    continue;
                }
                Opcode::LLVMICmp if operands[1].is_null() => continue,
                Opcode::LLVMLoad if instruction.is_plain_access() => {
                    (false, Some(module.get_size(instruction.get_type())))
                }
                Opcode::LLVMStore if instruction.is_plain_access() && operands[1] == address => {
                    (true, Some(module.get_size(operands[0].get_type())))
                }
                // The last argument says whether the copy is volatile.
                _ if instruction.as_call().is_some_and(is_memory_copy) && operands[3].is_null() => {
                    let size = operands[2].as_integer().and_then(|it| it.try_into().ok());
                    (operands[0] == address, size)
                }
                _ => return None,
            };
            accesses.push(MemoryAccess {
                instruction,
                is_write,
                offset,
                size,
            });
        }
    }
    Some(accesses)
}

/// Returns the blocks that are in a loop, or from which one can be reached.
pub fn find_blocks_before_loops(function: Function) -> HashSet<Block> {
    let mut pending = function.find_loops().concat();
    let mut found = HashSet::new();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    found
}
