//! Lowers the intrinsics that all targets share.

use anyhow::{Context, Result, bail};

use super::{Builder, call::CallSite, numeric::get_float_format};
use crate::{
    arithmetic::{bits, convert::Format},
    error::ErrorKind,
    program::{Collective, CollectiveKind, Cost, Op, SpecialRegister, VirtualRegister},
};

/// Removes the type suffixes from an overloaded intrinsic's name.
pub fn strip_type_suffixes(mut name: &str) -> &str {
    let is_type = |token: &str| {
        let rest = ["bf", "i", "f", "p", "v"]
            .into_iter()
            .find_map(|prefix| token.strip_prefix(prefix));
        // `lohi.i2d` ends in a conversion, and a type ends in a number.
        let is_digit = |c: char| c.is_ascii_digit();
        rest.is_some_and(|rest| rest.starts_with(is_digit) && rest.ends_with(is_digit))
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name
}

impl Builder<'_, '_> {
    /// Lowers the intrinsic whose name is `llvm.` and then `full_name`.
    pub fn lower_intrinsic(
        &mut self,
        full_name: &str,
        call_site: &CallSite,
    ) -> Result<Vec<VirtualRegister>> {
        let name = strip_type_suffixes(full_name);
        if let Some(name) = name.strip_prefix("nvvm.") {
            return self.lower_nvvm(name, call_site);
        }
        if let Some(name) = name.strip_prefix("amdgcn.") {
            return self.lower_amdgcn(name, call_site);
        }
        let arguments = &call_site.arguments[..];
        match name {
            "assume"
            | "donothing"
            | "sideeffect"
            | "fake.use"
            | "prefetch"
            | "lifetime.start"
            | "lifetime.end"
            | "invariant.end"
            | "experimental.noalias.scope.decl"
            | "var.annotation"
            | "va_end"
            | "pseudoprobe" => {}
            "trap" | "debugtrap" | "ubsantrap" => {
                self.emit_abort(ErrorKind::Trap, "the kernel trapped")
            }
            "memcpy" | "memcpy.inline" | "memmove" => {
                let to = self.emit_generic_address(arguments[0])?;
                let from = self.emit_generic_address(arguments[1])?;
                let length = self.get_register(arguments[2])?;
                self.emit(Op::Copy { to, from, length });
            }
            "memset" | "memset.inline" => {
                let to = self.emit_generic_address(arguments[0])?;
                let byte = self.get_register(arguments[1])?;
                let length = self.get_register(arguments[2])?;
                self.emit(Op::Fill { to, byte, length });
            }
            "stackrestore" => {
                let top = self.get_register(arguments[0])?;
                self.emit(Op::RestoreStack { top });
            }
            "va_start" => self.store_va_list(arguments[0], self.variadic_arguments)?,
            "va_copy" => {
                let position = self.load_va_list(arguments[1])?;
                self.store_va_list(arguments[0], position)?;
            }
            _ => return self.lower_value_intrinsic(name, call_site),
        }
        Ok(Vec::new())
    }

    fn lower_value_intrinsic(
        &mut self,
        name: &str,
        call_site: &CallSite,
    ) -> Result<Vec<VirtualRegister>> {
        let arguments = &call_site.arguments[..];
        let register = match name {
            "is.constant" | "invariant.start" | "allow.runtime.check" | "allow.ubsan.check" => {
                VirtualRegister::ZERO
            }
            "expect"
            | "expect.with.probability"
            | "ssa.copy"
            | "annotation"
            | "ptr.annotation"
            | "threadlocal.address"
            | "launder.invariant.group"
            | "strip.invariant.group" => return self.get_registers(arguments[0]),
            "objectsize" => {
                let returns_minimum = arguments[1].as_integer() == Some(1);
                self.intern_constant(if returns_minimum {
                    0
                } else {
                    crate::arithmetic::make_mask(self.get_bit_width(call_site.result))
                })
            }
            "stacksave" => self.emit_special_read(SpecialRegister::StackTop),
            "readcyclecounter" => self.emit_special_read(SpecialRegister::Nanoseconds),
            "readsteadycounter" => self.emit_steady_counter(),
            _ => return self.lower_arithmetic_intrinsic(name, call_site),
        };
        Ok(vec![register])
    }

    /// Reads the constant-rate clock: 1 GHz on NVIDIA, and 100 MHz on AMD.
    pub fn emit_steady_counter(&mut self) -> VirtualRegister {
        let nanoseconds = self.emit_special_read(SpecialRegister::Nanoseconds);
        self.emit_with_constant(
            "udiv",
            nanoseconds,
            if self.lowering.gpu.is_nvidia() { 1 } else { 10 },
            64,
        )
    }

    fn lower_arithmetic_intrinsic(
        &mut self,
        name: &str,
        call_site: &CallSite,
    ) -> Result<Vec<VirtualRegister>> {
        let arguments = &call_site.arguments[..];
        let ty = arguments
            .first()
            .context("an unknown intrinsic")?
            .ty()
            .scalar_type();
        let result = call_site.result.scalar_type();
        if let Some(name) = name.strip_suffix(".with.overflow") {
            let values = self.emit_elementwise(arguments, |this, registers| {
                this.emit_arithmetic(&name[1..], ty, registers)
            })?;
            let flags = self.emit_elementwise(arguments, |this, registers| {
                Ok(vec![this.emit_predicate(name, ty, registers)?])
            })?;
            return Ok([values, flags].concat());
        }
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            let element = arguments[arguments.len() - 1].ty().scalar_type();
            let registers = self.get_all_registers(arguments)?;
            let mut elements = registers.chunks(self.get_components(element).len());
            let first = elements.next().context("an empty vector")?.to_vec();
            return elements.try_fold(first, |total, next| {
                self.emit_arithmetic(name, element, &[&total, next].concat())
            });
        }
        if name == "frexp" {
            let fractions = self.emit_elementwise(arguments, |this, registers| {
                this.emit_float_operation(name, ty, registers, 0)
            })?;
            let exponents = self.emit_elementwise(arguments, |this, registers| {
                this.emit_float_operation("frexp.exp", ty, registers, 0)
            })?;
            return Ok([fractions, exponents].concat());
        }
        // The second argument only specifies when the result is poison.
        let arguments = if matches!(name, "abs" | "ctlz" | "cttz") {
            &arguments[..1]
        } else {
            arguments
        };
        self.emit_elementwise(arguments, |this, registers| match name {
            "ptrmask" => this.emit_arithmetic("and", ty, registers),
            "ucmp" | "scmp" => {
                let (a, b) = registers.split_at(registers.len() / 2);
                let less = if name == "ucmp" { "ult" } else { "slt" };
                let below = this.emit_predicate(less, ty, registers)?;
                let above = this.emit_predicate(less, ty, &[b, a].concat())?;
                let sign = this.emit_integer("sub", above, below, 2);
                Ok(this.emit_resize(&[sign], 2, this.get_bit_width(result), true))
            }
            "fptosi.sat" | "fptoui.sat" => {
                this.emit_conversion(registers, ty, result, name == "fptosi.sat", 0)
            }
            "lround" | "llround" | "lrint" | "llrint" => {
                let rounded =
                    this.emit_float_operation(name.trim_start_matches('l'), ty, registers, 0)?;
                this.emit_conversion(&rounded, ty, result, true, 0)
            }
            "convert.from.fp16" => {
                let double = this.emit_widen(registers[0], Format::Half);
                Ok(vec![this.emit_narrow(double, get_float_format(result)?, 0)])
            }
            "convert.to.fp16" => {
                let double = this.emit_widen(registers[0], get_float_format(ty)?);
                Ok(vec![this.emit_narrow(double, Format::Half, 0)])
            }
            _ if call_site.result.is_struct() || !call_site.result.is_sized() => {
                bail!("an unknown intrinsic")
            }
            _ => this.emit_arithmetic(name, ty, registers),
        })
    }

    /// Emits a cross-lane operation, counted as one instruction.
    pub fn emit_collective(
        &mut self,
        collective_kind: CollectiveKind,
        members: Option<VirtualRegister>,
        value: VirtualRegister,
        source: VirtualRegister,
    ) -> VirtualRegister {
        let to = self.allocate_register();
        self.set_cost(Cost::Plain);
        self.emit(Op::Collective(Box::new(Collective {
            collective_kind,
            to,
            members,
            value,
            source,
        })));
        to
    }

    /// Whether a generic address lies in this range.
    pub fn emit_range_check(
        &mut self,
        address: VirtualRegister,
        range: std::ops::Range<u64>,
    ) -> VirtualRegister {
        let inputs = [
            address,
            self.intern_constant(range.start),
            self.intern_constant(range.end),
        ];
        self.emit_compute(bits::IS_IN_RANGE, &inputs, 0, 1)
    }
}

/// Splits `name` into its prefix and the index of its `.x`, `.y` or `.z` suffix.
pub fn split_axis(name: &str) -> Option<(&str, usize)> {
    let (rest, axis) = name.rsplit_once('.')?;
    Some((
        rest,
        ["x", "y", "z"].iter().position(|&known| known == axis)?,
    ))
}
