//! Finds the registers of an operand, and lowers constants.

use anyhow::{Context, Result, bail};
use llvm_sys::{LLVMLinkage, LLVMValueKind::*};

use super::Builder;
use crate::{
    arithmetic::make_mask,
    image,
    ir::Value,
    memory::{MemoryView, UNINITIALISED_PATTERN, Word},
    program::VirtualRegister,
};

impl Builder<'_, '_> {
    pub fn get_registers(&mut self, value: Value) -> Result<Vec<VirtualRegister>> {
        if let Some(registers) = self.values.get(&value) {
            return Ok(registers.clone());
        }
        let words: Vec<u64> = match value.kind() {
            LLVMConstantExprValueKind => return self.lower_expression(value),
            LLVMGlobalAliasValueKind => return self.get_registers(value.aliasee()),
            LLVMFunctionValueKind | LLVMGlobalVariableValueKind => {
                match self.lowering.addresses.get(&value) {
                    Some(&address) => vec![address],
                    None if value.linkage() == LLVMLinkage::LLVMExternalWeakLinkage => vec![0],
                    None => bail!(image::describe_missing_symbol(&value.name())),
                }
            }
            // The structurizer leaves undefined branch conditions that only inactive lanes
            // evaluate.
            LLVMUndefValueValueKind | LLVMPoisonValueKind => self
                .get_components(value.ty())
                .iter()
                .map(|component| UNINITIALISED_PATTERN & make_mask(component.bits) & !1)
                .collect(),
            LLVMConstantAggregateZeroValueKind | LLVMConstantPointerNullValueKind => {
                vec![0; self.get_components(value.ty()).len()]
            }
            LLVMConstantIntValueKind | LLVMConstantFPValueKind if !value.ty().is_vector() => {
                let bits = self
                    .lowering
                    .module
                    .get_constant_bits(value)
                    .context("a constant of more than 128 bits")?;
                let components = self.get_components(value.ty());
                components
                    .iter()
                    .map(|component| {
                        bits.unbounded_shr(component.offset as u32 * 8) as u64
                            & make_mask(component.bits)
                    })
                    .collect()
            }
            LLVMConstantIntValueKind
            | LLVMConstantFPValueKind
            | LLVMConstantArrayValueKind
            | LLVMConstantStructValueKind
            | LLVMConstantVectorValueKind
            | LLVMConstantDataArrayValueKind
            | LLVMConstantDataVectorValueKind => {
                let members = (0..value.ty().member_count().unwrap_or(0))
                    .map(|index| self.get_registers(value.member(index)));
                return Ok(members.collect::<Result<Vec<_>>>()?.concat());
            }
            _ => bail!("the operand `{}`", value.print_to_string()),
        };
        Ok(words
            .into_iter()
            .map(|word| self.intern_constant(word))
            .collect())
    }

    /// Returns the register of a `value` of at most 64 bits.
    pub fn get_register(&mut self, value: Value) -> Result<VirtualRegister> {
        match self.get_registers(value)?[..] {
            [register] => Ok(register),
            _ => bail!("an operand wider than 64 bits"),
        }
    }

    /// Writes a variable's initializer to zero-filled memory.
    pub fn write_constant(&mut self, value: Value, view: &MemoryView, address: u64) -> Result<()> {
        let module = self.lowering.module;
        if value.is_zero() || value.is_undefined() {
            return Ok(());
        }
        if let Some(count) = value.ty().member_count() {
            return (0..count).try_for_each(|index| {
                self.write_constant(
                    value.member(index),
                    view,
                    address + module.get_member_layout(value.ty(), index).1,
                )
            });
        }
        // Scalars are not interned, because a large table would bloat the constant pool.
        let words = match value.kind() {
            LLVMConstantIntValueKind | LLVMConstantFPValueKind => module
                .get_constant_bits(value)
                .map(|bits| vec![bits as u64, (bits >> 64) as u64]),
            _ => self
                .get_registers(value)?
                .into_iter()
                .map(|register| self.lowering.get_constant_value(register))
                .collect(),
        };
        for (component, word) in self
            .get_components(value.ty())
            .into_iter()
            .zip(words.context("its value is not a constant")?)
        {
            view.write(
                address + component.offset,
                component.bits.div_ceil(8),
                Word::from_value(word),
            );
        }
        Ok(())
    }
}
