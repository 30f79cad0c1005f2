//! How each value of a loop changes from one iteration to the next.

use std::collections::HashMap;

use ompdevice_ir::{Instruction, Opcode, Value};

use crate::natural_loop::Loop;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Constant(i64),
    /// Linear in the index, with a factor that is known only at run time.
    Variable,
    Irregular,
}

impl Stride {
    pub const INVARIANT: Self = Self::Constant(0);

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => {
                a.checked_add(b).map_or(Self::Irregular, Self::Constant)
            }
            (Self::Irregular, _) | (_, Self::Irregular) => Self::Irregular,
            _ => Self::Variable,
        }
    }

    /// `factor` is invariant, and `None` unless it is constant.
    fn scale(self, factor: Option<i64>) -> Self {
        match (self, factor) {
            (Self::INVARIANT | Self::Irregular, _) => self,
            (Self::Constant(a), Some(b)) => {
                a.checked_mul(b).map_or(Self::Irregular, Self::Constant)
            }
            _ => Self::Variable,
        }
    }
}

pub struct Strides(HashMap<Value, Stride>);

impl Strides {
    /// A phi is invariant until one of its operands is found not to be, which happens at most once.
    pub fn new(natural: &Loop, index: Value) -> Self {
        let mut strides = Self(HashMap::from([(index, Stride::Constant(1))]));
        let mut instructions = natural.instructions();
        instructions.retain(|it| **it != index);
        loop {
            let mut has_changed = false;
            for &instruction in &instructions {
                let is_carried =
                    instruction.as_phi().is_some() && instruction.block() == natural.header();
                let stride = if is_carried {
                    Stride::Irregular
                } else {
                    strides.compute(instruction)
                };
                if stride != strides.get(*instruction)
                    && strides.get(*instruction) != Stride::Irregular
                {
                    strides.0.insert(*instruction, stride);
                    has_changed = true;
                }
            }
            if !has_changed {
                return strides;
            }
        }
    }

    /// For a pointer, in bytes.
    pub fn get(&self, value: Value) -> Stride {
        self.0.get(&value).copied().unwrap_or(Stride::INVARIANT)
    }

    fn compute(&self, instruction: Instruction) -> Stride {
        use Opcode::*;
        let operands = instruction.operands();
        let get = |index: usize| self.get(operands[index]);
        let get_constant = |index: usize| operands[index].as_integer();
        match instruction.opcode() {
            LLVMAdd => get(0).add(get(1)),
            LLVMSub => get(0).add(get(1).scale(Some(-1))),
            LLVMMul if get(1) == Stride::INVARIANT => get(0).scale(get_constant(1)),
            LLVMMul if get(0) == Stride::INVARIANT => get(1).scale(get_constant(0)),
            LLVMSExt | LLVMZExt | LLVMAddrSpaceCast => get(0),
            LLVMTrunc if instruction.get_type().integer_width() >= Some(32) => get(0),
            LLVMGetElementPtr => self
                .compute_address(instruction)
                .unwrap_or(Stride::Irregular),
            // The variable may be private to the iteration.
            LLVMLoad if operands[0].get_underlying_object().as_alloca().is_some() => {
                Stride::Irregular
            }
            _ if operands.iter().all(|&it| self.get(it) == Stride::INVARIANT) => Stride::INVARIANT,
            _ => Stride::Irregular,
        }
    }

    fn compute_address(&self, instruction: Instruction) -> Option<Stride> {
        let (module, operands) = (instruction.function().module(), instruction.operands());
        let mut stride = self.get(operands[0]);
        let mut indexed_type = instruction.indexed_type()?.array_of(0);
        for &index in &operands[1..] {
            indexed_type = match indexed_type.field_types() {
                Some(fields) => fields[index.as_integer()? as usize],
                None => indexed_type.element_type()?,
            };
            stride = stride.add(
                self.get(index)
                    .scale(Some(module.get_size(indexed_type) as i64)),
            );
        }
        Some(stride)
    }
}
