//! Lowers inline assembly: empty statements, single PTX instructions, and libdevice's multiword
//! arithmetic.

use anyhow::{Context, Result, bail};

use super::{Builder, builder::pad_inputs, call::CallSite, intrinsic::strip_type_suffixes};
use crate::{
    arithmetic::{integer, vendor},
    program::VirtualRegister,
};

impl Builder<'_, '_> {
    pub fn lower_assembly(
        &mut self,
        text: &str,
        call_site: &CallSite,
    ) -> Result<Vec<VirtualRegister>> {
        let statements = text
            .lines()
            .flat_map(|line| line.split("//").next().unwrap_or("").split([';', '{', '}']));
        let mnemonics: Vec<&str> = statements
            .filter_map(|statement| statement.split_whitespace().next())
            .filter(|token| {
                token.contains('.') && !token.starts_with('.') && *token != "mov.b64"
                    || ["exit", "trap"].contains(token)
            })
            .collect();
        let registers = self.get_all_registers(&call_site.arguments)?;
        if text.trim().is_empty()
            || text.trim_start().starts_with([';', '/']) && !text.trim().contains('\n')
        {
            // Each output is tied to an input, in order.
            let outputs = self.get_components(call_site.result).len();
            return Ok(registers
                .into_iter()
                .chain(std::iter::repeat(VirtualRegister::ZERO))
                .take(outputs)
                .collect());
        }
        let operands = text
            .trim()
            .trim_end_matches(';')
            .split([' ', '\t', ','])
            .skip(1)
            .filter(|token| !token.is_empty());
        let operands: Vec<&str> = operands.collect();
        match mnemonics[..] {
            _ if !self.lowering.gpu.is_nvidia() => bail!("inline assembly"),
            ["trap"] => self.lower_intrinsic("trap", call_site),
            [barrier]
                if barrier.starts_with("bar")
                    && !barrier.contains("warp")
                    && !barrier.contains("red") =>
            {
                let mut inputs = registers.iter();
                let resolve_operand = |operand: &&str| {
                    operand
                        .parse()
                        .map(|n| self.intern_constant(n))
                        .ok()
                        .or_else(|| inputs.next().copied())
                };
                let registers = operands
                    .iter()
                    .map(resolve_operand)
                    .collect::<Option<Vec<VirtualRegister>>>()
                    .context("inline assembly")?;
                let mut tokens: Vec<&str> = barrier.split('.').collect();
                tokens.extend(barrier.starts_with("bar.").then_some("aligned"));
                tokens.extend((registers.len() > 1).then_some("count"));
                self.lower_barrier(&tokens, &registers)
            }
            [copy]
                if copy.starts_with("mov.")
                    && operands.len() == 2
                    && operands[1].starts_with('%') =>
            {
                Ok(vec![self.lower_special_register(
                    &operands[1][1..].replace("lanemask_", "lanemask."),
                )?])
            }
            [single] if operands.iter().all(|operand| operand.starts_with('$')) => self
                .lower_nvvm(
                    strip_type_suffixes(single.trim_end_matches(".b32").trim_end_matches(".u32")),
                    call_site,
                )
                .or_else(|_| self.lower_nvvm(single, call_site)),
            ["add.cc.u32", "addc.cc.u32", "addc.cc.u32", "addc.u32"] => {
                Ok(self.emit_wide_arithmetic("add", &registers))
            }
            ["sub.cc.u32", "subc.cc.u32", "subc.cc.u32", "subc.u32"] => {
                Ok(self.emit_wide_arithmetic("sub", &registers))
            }
            ["mad.lo.cc.u32", "madc.hi.u32"] => Ok(self.emit_multiply_add(&registers, 32)),
            ["mad.lo.cc.u32" | "mul.lo.u32", .., "addc.u32"] if mnemonics.len() == 9 => {
                Ok(self.emit_multiply_add(&registers, 64))
            }
            _ => bail!("inline assembly"),
        }
    }

    fn emit_wide_arithmetic(
        &mut self,
        name: &str,
        registers: &[VirtualRegister],
    ) -> Vec<VirtualRegister> {
        integer::find_wide_operation(name)
            .into_iter()
            .flatten()
            .map(|half| self.emit_compute(half, registers, 128, 64))
            .collect()
    }

    fn emit_multiply_add(
        &mut self,
        registers: &[VirtualRegister],
        bits: u64,
    ) -> Vec<VirtualRegister> {
        let [a, b, c, _] = pad_inputs(registers);
        let half = |start| {
            let inputs = [a, b, c, self.intern_constant(start)];
            self.emit_compute(vendor::MULTIPLY_ADD, &inputs, bits, bits)
        };
        [0, bits].map(half).into()
    }
}
