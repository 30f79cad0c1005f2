//! Selects the ALU operations for arithmetic on one scalar of any type.

use anyhow::{Context, Result, bail, ensure};
use llvm_sys::LLVMTypeKind::*;

use super::Builder;
use crate::{
    arithmetic::{
        convert::{self, Format},
        float, integer,
    },
    ir::Type,
    program::{Cost, VirtualRegister},
};

pub fn get_float_format(ty: Type) -> Result<Format> {
    Ok(match ty.kind() {
        LLVMHalfTypeKind => Format::Half,
        LLVMBFloatTypeKind => Format::BFloat,
        LLVMFloatTypeKind => Format::Single,
        LLVMDoubleTypeKind => Format::Double,
        _ => bail!("arithmetic on a floating-point type that GPUs do not support"),
    })
}

impl Builder<'_, '_> {
    /// Emits the operation `name` on operands of type `ty`, concatenated in `registers`.
    pub fn emit_arithmetic(
        &mut self,
        name: &str,
        ty: Type,
        registers: &[VirtualRegister],
    ) -> Result<Vec<VirtualRegister>> {
        if !matches!(ty.kind(), LLVMIntegerTypeKind | LLVMPointerTypeKind) {
            return self.emit_float_operation(name, ty, registers, 0);
        }
        let (bits, unknown) = (self.get_bit_width(ty), "an unknown operation");
        let components = self.get_components(ty);
        if bits <= 64 {
            return Ok(vec![self.emit_compute(
                integer::find_narrow_operation(name).context(unknown)?,
                registers,
                bits,
                bits,
            )]);
        }
        if matches!(name, "and" | "or" | "xor") {
            let (a, b) = registers.split_at(components.len());
            return Ok((0..components.len())
                .map(|component| {
                    self.emit_integer(name, a[component], b[component], components[component].bits)
                })
                .collect());
        }
        if bits > 128
            && matches!(name, "shl" | "lshr")
            && let Some(count) = self
                .lowering
                .get_constant_value(registers[components.len()])
        {
            let count = count.min(bits) as i64;
            let start = if name == "shl" { -count } else { count };
            return Ok(self.extract_bits(&registers[..components.len()], start, ty));
        }
        ensure!(bits <= 128, "arithmetic on more than 128 bits");
        if let ("fshl" | "fshr", &[a0, a1, b0, b1, c0, c1]) = (name, registers) {
            let width = self.intern_constant(bits);
            let count = self.emit_arithmetic("urem", ty, &[c0, c1, width])?[0];
            let rest = self.emit_integer("sub", width, count, 64);
            let (up, down) = if name == "fshl" {
                (count, rest)
            } else {
                (rest, count)
            };
            let halves = [
                self.emit_arithmetic("shl", ty, &[a0, a1, up])?,
                self.emit_arithmetic("lshr", ty, &[b0, b1, down])?,
            ];
            return self.emit_arithmetic("or", ty, &halves.concat());
        }
        let halves = integer::find_wide_operation(name).context(unknown)?;
        Ok(halves
            .into_iter()
            .zip(components)
            .map(|(half, component)| self.emit_compute(half, registers, bits, component.bits))
            .collect())
    }

    /// Extracts a value of type `ty` from `words` at bit `start`, padding with zeros on both sides.
    /// The optimiser indexes small arrays with such shifts.
    fn extract_bits(
        &mut self,
        words: &[VirtualRegister],
        start: i64,
        ty: Type,
    ) -> Vec<VirtualRegister> {
        let word = |index: i64| {
            let word = usize::try_from(index)
                .ok()
                .and_then(|position| words.get(position));
            word.copied().unwrap_or(VirtualRegister::ZERO)
        };
        let within = start.rem_euclid(64) as u64;
        let components = self
            .get_components(ty)
            .into_iter()
            .zip(start.div_euclid(64)..);
        Vec::from_iter(components.map(|(component, index)| {
            let low = self.emit_with_constant("lshr", word(index), within, 64);
            let high = match within {
                0 => VirtualRegister::ZERO,
                _ => self.emit_with_constant("shl", word(index + 1), 64 - within, 64),
            };
            let both = self.emit_integer("or", low, high, 64);
            self.emit_with_constant("and", both, u64::MAX >> (64 - component.bits), 64)
        }))
    }

    /// An integer operation whose result is true or false.
    pub fn emit_predicate(
        &mut self,
        name: &str,
        ty: Type,
        registers: &[VirtualRegister],
    ) -> Result<VirtualRegister> {
        let bits = self.get_bit_width(ty);
        let alu_op = match bits {
            ..=64 => integer::find_narrow_operation(name),
            65..=128 => integer::find_wide_operation(name).map(|[low, _]| low),
            _ => None,
        };
        Ok(self.emit_compute(alu_op.context("an unknown comparison")?, registers, bits, 1))
    }

    pub fn emit_float_operation(
        &mut self,
        name: &str,
        ty: Type,
        registers: &[VirtualRegister],
        parameter: u64,
    ) -> Result<Vec<VirtualRegister>> {
        let format = get_float_format(ty)?;
        if matches!(name, "is.fpclass" | "class") {
            let inputs = [
                registers[0],
                registers[1],
                self.intern_constant(format.fraction_bits()),
            ];
            return Ok(vec![self.emit_compute(
                float::IS_IN_CLASS,
                &inputs,
                format.bits(),
                1,
            )]);
        }
        // The number of operands of type `ty`, and the result's width if it has another type.
        let (numbers, other_result) = match name {
            "fcmp" => (2, Some(1)),
            "frexp.exp" => (1, Some(32)),
            "ldexp" | "powi" => (1, None),
            _ => (registers.len(), None),
        };
        let is_narrow = format.bits() < 32;
        let bits = if is_narrow { 64 } else { format.bits() };
        let alu_op = float::find_operation(name, bits).context("an unknown operation")?;
        let mut registers = registers.to_vec();
        if is_narrow {
            for register in &mut registers[..numbers] {
                *register = self.emit_widen(*register, format);
            }
        }
        match name.split('.').next() {
            Some("fdiv" | "frem" | "sqrt") => self.set_cost(Cost::Division),
            Some(
                "rcp" | "rsq" | "rsqrt" | "sin" | "cos" | "tanh" | "exp" | "exp2" | "ex2" | "log"
                | "log2" | "lg2",
            ) => {
                self.set_cost(Cost::SpecialFunction);
            }
            Some("fneg" | "fabs" | "canonicalize" | "flush") => self.set_cost(Cost::Free),
            _ if format == Format::Double => self.set_cost(Cost::Double),
            _ => self.set_cost(Cost::Plain),
        }
        let result = self.emit_compute(alu_op, &registers, parameter, other_result.unwrap_or(bits));
        Ok(vec![match other_result {
            None if is_narrow => self.emit_narrow(result, format, 0),
            _ => result,
        }])
    }

    /// Converts from or to a floating-point type. `rounding` indexes `float::ROUNDING_MODES`.
    pub fn emit_conversion(
        &mut self,
        registers: &[VirtualRegister],
        from: Type,
        to: Type,
        is_signed: bool,
        rounding: u64,
    ) -> Result<Vec<VirtualRegister>> {
        let (from_bits, to_bits) = (self.get_bit_width(from), self.get_bit_width(to));
        ensure!(
            from_bits.max(to_bits) <= 128,
            "a conversion of more than 128 bits"
        );
        let is_signed = self.intern_constant(is_signed.into());
        if from.is_integer() {
            let inputs = [
                registers[0],
                registers.get(1).copied().unwrap_or(VirtualRegister::ZERO),
                self.intern_constant(from_bits),
                is_signed,
            ];
            return Ok(vec![self.emit_compute(
                convert::from_integer(get_float_format(to)?),
                &inputs,
                rounding,
                to_bits,
            )]);
        }
        let double = self.emit_widen(registers[0], get_float_format(from)?);
        if !to.is_integer() {
            return Ok(vec![self.emit_narrow(
                double,
                get_float_format(to)?,
                rounding,
            )]);
        }
        let components = self.get_components(to).into_iter().map(|component| {
            let start = self.intern_constant(component.offset * 8);
            self.emit_compute(
                convert::TO_INTEGER,
                &[double, is_signed, start],
                to_bits,
                component.bits,
            )
        });
        Ok(components.collect())
    }

    pub fn emit_widen(&mut self, register: VirtualRegister, from: Format) -> VirtualRegister {
        if from == Format::Double {
            register
        } else {
            self.emit_compute(convert::to_double(from), &[register], 0, 64)
        }
    }

    pub fn emit_narrow(
        &mut self,
        double: VirtualRegister,
        to: Format,
        rounding: u64,
    ) -> VirtualRegister {
        if to == Format::Double {
            double
        } else {
            self.emit_compute(convert::from_double(to), &[double], rounding, to.bits())
        }
    }
}
