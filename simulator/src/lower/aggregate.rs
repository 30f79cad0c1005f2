//! Lowers indexing into aggregates and vectors: in memory (`getelementptr`) and in registers.

use anyhow::{Context, Result, ensure};
use llvm_sys::LLVMOpcode::{LLVMExtractElement, LLVMExtractValue};

use super::Builder;
use crate::{
    arithmetic::{bits, sign_extend},
    ir::Value,
    program::{Cost, VirtualRegister},
};

impl Builder<'_, '_> {
    pub fn lower_gep(&mut self, value: Value, operands: &[Value]) -> Result<Vec<VirtualRegister>> {
        let (module, pointer_bits) = (
            self.lowering.module,
            self.get_bit_width(value.ty().scalar_type()),
        );
        self.emit_elementwise(operands, |this, registers| {
            ensure!(
                registers.len() == operands.len(),
                "an index wider than 64 bits"
            );
            let (mut address, mut offset, mut ty) = (registers[0], 0u64, value.indexed_type());
            for (position, (index, &register)) in operands.iter().zip(registers).enumerate().skip(1)
            {
                let known = this.lowering.get_constant_value(register);
                let index_bits = this.get_bit_width(index.ty().scalar_type());
                if position > 1 && ty.is_struct() {
                    let (member, start) =
                        module.get_member_layout(ty, known.context("a non-constant struct index")?);
                    (ty, offset) = (member, offset.wrapping_add(start));
                    continue;
                }
                ty = if position > 1 { ty.element() } else { ty };
                match known {
                    Some(index) => {
                        offset = offset.wrapping_add(
                            (sign_extend(index, index_bits) as u64)
                                .wrapping_mul(module.get_allocation_size(ty)),
                        );
                    }
                    None => {
                        let stride = this.intern_constant(module.get_allocation_size(ty));
                        address = this.emit_compute(
                            bits::INDEX,
                            &[address, register, stride],
                            index_bits,
                            64,
                        );
                    }
                }
            }
            if offset != 0 || (pointer_bits < 64 && address != registers[0]) {
                // A constant offset becomes part of the access. A constant expression emits nothing.
                if !address.is_constant() {
                    this.set_cost(Cost::Free);
                }
                address = this.emit_with_constant("add", address, offset, pointer_bits);
            }
            Ok(vec![address])
        })
    }

    pub fn lower_member_access(&mut self, value: Value) -> Result<Vec<VirtualRegister>> {
        let mut registers = self.get_registers(value.operand(0))?;
        let (mut ty, mut start) = (value.operand(0).ty(), 0);
        for index in value.indices() {
            let member = |index: u32| self.lowering.module.get_member_layout(ty, index.into()).0;
            start += (0..index)
                .map(|earlier| self.get_components(member(earlier)).len())
                .sum::<usize>();
            ty = member(index);
        }
        let range = start..start + self.get_components(ty).len();
        if value.has_opcode(LLVMExtractValue) {
            return Ok(registers[range].to_vec());
        }
        registers.splice(range, self.get_registers(value.operand(1))?);
        Ok(registers)
    }

    pub fn lower_element_access(
        &mut self,
        value: Value,
        operands: &[Value],
    ) -> Result<Vec<VirtualRegister>> {
        let widths = self.get_component_widths(operands[0].ty().element());
        let mut registers = self.get_registers(operands[0])?;
        let index = self.get_register(operands[operands.len() - 1])?;
        let is_extract = value.has_opcode(LLVMExtractElement);
        let mut single = if is_extract {
            registers[..widths.len()].to_vec()
        } else {
            self.get_registers(operands[1])?
        };
        for (position, element) in registers.chunks_mut(widths.len()).enumerate() {
            let is_chosen = self.emit_with_constant("eq", index, position as u64, 64);
            let (to, from) = if is_extract {
                (&mut single[..], &*element)
            } else {
                (element, &single[..])
            };
            for ((to, &from), &bits) in to.iter_mut().zip(from).zip(&widths) {
                *to = match self.lowering.get_constant_value(is_chosen) {
                    Some(0) => *to,
                    Some(_) => from,
                    None => self.emit_select(is_chosen, from, *to, bits),
                };
            }
        }
        Ok(if is_extract { single } else { registers })
    }
}
