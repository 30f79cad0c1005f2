//! Lowers the instructions, and constant expressions, that only compute a value.

use anyhow::{Context, Result, bail};
use llvm_sys::{LLVMIntPredicate::*, LLVMOpcode::*};

use super::{Builder, PRIVATE_SPACE, SHARED_SPACE, builder::split_scalar};
use crate::{
    arithmetic::{bits, make_mask},
    ir::{Type, Value},
    memory::SHARED_WINDOW,
    program::{Cost, SpecialRegister, VirtualRegister},
};

impl Builder<'_, '_> {
    pub fn lower_expression(&mut self, value: Value) -> Result<Vec<VirtualRegister>> {
        let (opcode, to) = (value.opcode().context("not an expression")?, value.ty());
        let operands: Vec<Value> = value.operands().collect();
        let first = *operands.first().context("an unknown instruction")?;
        let from = first.ty();
        let name = match opcode {
            LLVMAdd => "add",
            LLVMSub => "sub",
            LLVMMul => "mul",
            LLVMUDiv => "udiv",
            LLVMSDiv => "sdiv",
            LLVMURem => "urem",
            LLVMSRem => "srem",
            LLVMShl => "shl",
            LLVMLShr => "lshr",
            LLVMAShr => "ashr",
            LLVMAnd => "and",
            LLVMOr => "or",
            LLVMXor => "xor",
            LLVMFNeg => "fneg",
            LLVMFAdd => "fadd",
            LLVMFSub => "fsub",
            LLVMFMul => "fmul",
            LLVMFDiv => "fdiv",
            LLVMFRem => "frem",
            LLVMICmp => return self.lower_icmp(value),
            LLVMFCmp => {
                let predicate = value.float_predicate() as u64;
                return self.emit_elementwise(&operands, |this, registers| {
                    this.emit_float_operation("fcmp", from.scalar_type(), registers, predicate)
                });
            }
            LLVMSelect => return self.lower_select(value),
            LLVMFreeze => {
                self.set_cost(Cost::Free);
                return Ok(self
                    .get_registers(first)?
                    .into_iter()
                    .map(|register| self.emit_compute(bits::FREEZE, &[register], 0, 64))
                    .collect());
            }
            LLVMBitCast => {
                self.set_cost(Cost::Free);
                let (registers, to) = (self.get_registers(first)?, self.get_component_widths(to));
                return Ok(self.repack(&registers, &self.get_component_widths(from), &to));
            }
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr => {
                let (from, to) = (
                    self.get_bit_width(from.scalar_type()),
                    self.get_bit_width(to.scalar_type()),
                );
                if opcode != LLVMSExt && from > 1 {
                    self.set_cost(Cost::Free);
                }
                return self.emit_elementwise(&operands, |this, registers| {
                    Ok(this.emit_resize(registers, from, to, opcode == LLVMSExt))
                });
            }
            LLVMFPExt | LLVMFPTrunc | LLVMFPToSI | LLVMFPToUI | LLVMSIToFP | LLVMUIToFP => {
                let is_signed = matches!(opcode, LLVMFPToSI | LLVMSIToFP);
                return self.emit_elementwise(&operands, |this, registers| {
                    this.emit_conversion(
                        registers,
                        from.scalar_type(),
                        to.scalar_type(),
                        is_signed,
                        0,
                    )
                });
            }
            LLVMAddrSpaceCast => {
                self.set_cost(Cost::Free);
                if self.promoted_variables.contains_key(&value) {
                    return Ok(Vec::new());
                }
                let (from, to) = (
                    from.scalar_type().address_space(),
                    to.scalar_type().address_space(),
                );
                return self.emit_elementwise(&operands, |this, registers| {
                    Ok(vec![this.cast_pointer(registers[0], from, to)])
                });
            }
            LLVMGetElementPtr => return self.lower_gep(value, &operands),
            LLVMExtractValue | LLVMInsertValue => return self.lower_member_access(value),
            LLVMExtractElement | LLVMInsertElement => {
                return self.lower_element_access(value, &operands);
            }
            LLVMShuffleVector => {
                let both = [self.get_registers(first)?, self.get_registers(operands[1])?].concat();
                let elements: Vec<&[VirtualRegister]> = both
                    .chunks(self.get_components(to.element()).len())
                    .collect();
                let count = to.member_count().unwrap_or(0);
                return Ok((0..count)
                    .flat_map(|index| elements[value.get_shuffle_source(index).unwrap_or(0)])
                    .copied()
                    .collect());
            }
            _ => bail!("an unknown instruction"),
        };
        if name.ends_with("div") || name.ends_with("rem") {
            let is_by_constant = self.get_registers(operands[1])?[0].is_constant();
            self.set_cost(if is_by_constant {
                Cost::Plain
            } else {
                Cost::Division
            });
        }
        self.emit_elementwise(&operands, |this, registers| {
            this.emit_arithmetic(name, from.scalar_type(), registers)
        })
    }

    /// Applies `operation` to scalars, or to each element of vectors. It receives the concatenated
    /// registers of all operands.
    pub fn emit_elementwise(
        &mut self,
        operands: &[Value],
        mut operation: impl FnMut(&mut Self, &[VirtualRegister]) -> Result<Vec<VirtualRegister>>,
    ) -> Result<Vec<VirtualRegister>> {
        let lengths = operands.iter().filter(|operand| operand.ty().is_vector());
        let count = lengths
            .filter_map(|vector| vector.ty().member_count())
            .max()
            .unwrap_or(1) as usize;
        let mut elements = vec![Vec::new(); count];
        for operand in operands {
            let registers = self.get_registers(*operand)?;
            let stride = if operand.ty().is_vector() {
                registers.len() / count
            } else {
                registers.len()
            };
            for (element, operand_registers) in elements
                .iter_mut()
                .zip(registers.chunks(stride.max(1)).cycle())
            {
                element.extend_from_slice(operand_registers);
            }
        }
        Ok(elements
            .iter()
            .map(|registers| operation(self, registers))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    pub fn get_component_widths(&self, ty: Type) -> Vec<u64> {
        self.get_components(ty)
            .iter()
            .map(|component| component.bits)
            .collect()
    }

    fn lower_icmp(&mut self, comparison: Value) -> Result<Vec<VirtualRegister>> {
        let (a, b) = (comparison.operand(0), comparison.operand(1));
        let (name, operands) = match comparison.integer_predicate() {
            LLVMIntEQ => ("eq", [a, b]),
            LLVMIntNE => ("ne", [a, b]),
            LLVMIntULT => ("ult", [a, b]),
            LLVMIntULE => ("ule", [a, b]),
            LLVMIntSLT => ("slt", [a, b]),
            LLVMIntSLE => ("sle", [a, b]),
            LLVMIntUGT => ("ult", [b, a]),
            LLVMIntUGE => ("ule", [b, a]),
            LLVMIntSGT => ("slt", [b, a]),
            LLVMIntSGE => ("sle", [b, a]),
        };
        self.emit_elementwise(&operands, |this, registers| {
            Ok(vec![this.emit_predicate(
                name,
                a.ty().scalar_type(),
                registers,
            )?])
        })
    }

    fn lower_select(&mut self, select: Value) -> Result<Vec<VirtualRegister>> {
        let conditions = self.get_registers(select.operand(0))?;
        let (then, otherwise) = (
            self.get_registers(select.operand(1))?,
            self.get_registers(select.operand(2))?,
        );
        let widths = self.get_component_widths(select.ty());
        let condition = |component: usize| conditions[component * conditions.len() / widths.len()];
        Ok((0..widths.len())
            .map(|component| {
                self.emit_select(
                    condition(component),
                    then[component],
                    otherwise[component],
                    widths[component],
                )
            })
            .collect())
    }

    /// Repacks a bit string from components of the widths `from` to the widths `to`, padding with
    /// zeros.
    fn repack(
        &mut self,
        registers: &[VirtualRegister],
        from: &[u64],
        to: &[u64],
    ) -> Vec<VirtualRegister> {
        let spans = |widths: &[u64]| -> Vec<(u64, u64)> {
            widths
                .iter()
                .scan(0, |end, width| {
                    Some((std::mem::replace(end, *end + width), *end))
                })
                .collect()
        };
        let sources = spans(from);
        let components = spans(to).into_iter().map(|(start, end)| {
            let mut component = VirtualRegister::ZERO;
            for (&register, &(row_start, row_end)) in registers.iter().zip(&sources) {
                let (low, high) = (start.max(row_start), end.min(row_end));
                if low >= high {
                    continue;
                }
                component = if (low, low, high) == (start, row_start, row_end) {
                    register
                } else if (low, low) == (start, row_start) {
                    self.emit_compute(
                        bits::APPLY_MASK,
                        &[register],
                        make_mask(high - low),
                        end - start,
                    )
                } else {
                    let inputs = [
                        component,
                        register,
                        self.intern_constant(low - row_start),
                        self.intern_constant(low - start),
                    ];
                    self.emit_compute(bits::INSERT, &inputs, high - low, end - start)
                };
            }
            component
        });
        components.collect()
    }

    /// Truncates or extends an integer.
    pub fn emit_resize(
        &mut self,
        registers: &[VirtualRegister],
        from: u64,
        to: u64,
        is_signed: bool,
    ) -> Vec<VirtualRegister> {
        let get_component_widths =
            |bits| Vec::from_iter(split_scalar(0, bits).map(|component| component.bits));
        let (from_widths, to_widths) = (get_component_widths(from), get_component_widths(to));
        let mut result = self.repack(registers, &from_widths, &to_widths);
        if is_signed && to > from {
            let top = registers.len() - 1;
            let width = self.intern_constant(from_widths[top]);
            result[top] = self.emit_compute(
                bits::EXTEND_SIGN,
                &[registers[top], width],
                make_mask(to_widths[top]),
                to_widths[top],
            );
            for component in top + 1..result.len() {
                let signs = self.emit_with_constant("ashr", result[top], 63, 64);
                result[component] = self.emit_compute(
                    bits::APPLY_MASK,
                    &[signs],
                    make_mask(to_widths[component]),
                    to_widths[component],
                );
            }
        }
        result
    }

    pub fn cast_pointer(
        &mut self,
        pointer: VirtualRegister,
        from: u32,
        to: u32,
    ) -> VirtualRegister {
        // Offset 0 is a valid address on AMD, so null is all ones there.
        let null = self.intern_constant(if self.lowering.gpu.is_nvidia() {
            0
        } else {
            make_mask(32)
        });
        let mut pointer = pointer;
        for (space, alu_op, space_null) in [
            (from, bits::TO_GENERIC, null),
            (to, bits::FROM_GENERIC, VirtualRegister::ZERO),
        ] {
            let view = match space {
                SHARED_SPACE => self.intern_constant(SHARED_WINDOW.start),
                // Null does not depend on the thread's stack base, so it stays a constant.
                PRIVATE_SPACE if pointer == space_null => VirtualRegister::ZERO,
                PRIVATE_SPACE => self.emit_special_read(SpecialRegister::StackBase),
                _ => continue,
            };
            pointer = self.emit_compute(alu_op, &[pointer, view, null], 0, 64);
        }
        pointer
    }

    /// Converts a pointer in any address space to a generic address.
    pub fn emit_generic_address(&mut self, pointer: Value) -> Result<VirtualRegister> {
        let register = self.get_register(pointer)?;
        Ok(self.cast_pointer(register, pointer.ty().address_space(), 0))
    }
}
