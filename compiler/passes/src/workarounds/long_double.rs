//! clang 22 gives device code the host's `long double`, on which both back ends crash.
//!
//! Every real distribution of libstdc++'s `<random>` calls `std::generate_canonical`, which uses the
//! type for the size of the engine's range. That is a power of two or has at most 53 bits, so this
//! computes it in `double` without changing the result. Any other use stops the build.

use anyhow::{Result, bail};
use ompdevice_ir::{Builder, Function, Instruction, Module, Opcode, Value};

use crate::Pass;

const MANTISSA_BITS: i64 = 52;
const EXPONENT_BIAS: i64 = 1023;

pub fn narrow_generate_canonical(module: Module) {
    for function in module.defined_functions() {
        if function.name().starts_with("_ZSt18generate_canonical") {
            narrow_function(function);
        }
    }
}

fn uses_long_double(instruction: &Instruction) -> bool {
    let mut values = instruction
        .operands()
        .into_iter()
        .chain([instruction.as_value()]);
    values.any(|it| it.get_type().is_long_double())
}

/// The code is unoptimized, so it has no phi of the type, and each value precedes its users.
fn narrow_function(function: Function) {
    let double_type = function.module().double_type();
    let mut old_code = function.instructions();
    old_code.retain(uses_long_double);
    let mut new_values: Vec<(Value, Value)> = Vec::new();
    for &old in &old_code {
        let builder = Builder::before(old);
        let narrow = |value: Value| match new_values.iter().find(|it| it.0 == value) {
            Some(&(_, new)) => new,
            None if value.get_type().is_long_double() => {
                builder.build_cast(Opcode::LLVMFPTrunc, value, double_type)
            }
            None => value,
        };
        let operands = Vec::from_iter(old.operands().into_iter().map(narrow));
        let is_wide = old.get_type().is_long_double();
        let result_type = if is_wide { double_type } else { old.get_type() };
        let new = match old.opcode() {
            Opcode::LLVMLoad => builder.build_load(double_type, operands[0]).as_value(),
            Opcode::LLVMStore => builder.build_store(operands[0], operands[1]).as_value(),
            // The function's only call with the type is `log`, in `size_t(log(range) / log(2))`.
            Opcode::LLVMCall => build_exponent(&builder, operands[0]),
            opcode if operands.len() == 1 => builder.build_cast(opcode, operands[0], result_type),
            opcode => builder.build_binary(opcode, operands[0], operands[1]),
        };
        if is_wide {
            new_values.push((old.as_value(), new));
        } else if old.as_call().is_some() {
            // For NVIDIA the result is two integers, which are stored and then loaded as one number.
            (old.user_instructions().into_iter()).for_each(|store| store.set_operand(0, new));
        } else if old.as_store().is_none() {
            old.replace_uses_with(new);
        }
    }
    if let Some(&first) = old_code.first() {
        Pass::Workarounds.emit_remark(first, "std::generate_canonical computes in double");
    }
    old_code.into_iter().rev().for_each(Instruction::erase);
}

/// `floor(log2(value))`
fn build_exponent(builder: &Builder, value: Value) -> Value {
    let module = builder.module();
    let bits = builder.build_cast(Opcode::LLVMBitCast, value, module.integer_type(64));
    let biased = builder.build_binary(Opcode::LLVMLShr, bits, module.const_i64(MANTISSA_BITS));
    let exponent = builder.build_binary(Opcode::LLVMSub, biased, module.const_i64(EXPONENT_BIAS));
    builder.build_cast(Opcode::LLVMSIToFP, exponent, value.get_type())
}

/// Runs on optimized code, since arithmetic on constants is folded by then.
pub fn reject_long_double(module: Module) -> Result<()> {
    use Opcode::*;
    let code = module
        .defined_functions()
        .into_iter()
        .flat_map(Function::instructions);
    let mut arithmetic = code.filter(|it| {
        matches!(
            it.opcode(),
            LLVMFAdd
                | LLVMFSub
                | LLVMFMul
                | LLVMFDiv
                | LLVMFRem
                | LLVMFCmp
                | LLVMFPExt
                | LLVMFPTrunc
                | LLVMFPToSI
                | LLVMFPToUI
                | LLVMSIToFP
                | LLVMUIToFP
        )
    });
    if let Some(instruction) = arithmetic.find(uses_long_double) {
        bail!(
            "{}: a GPU has no arithmetic on floating-point values of over 64 bits: in device code, replace \
             `long double` and literals such as `1.0L` with `double`, and `real(10)` or `real(16)` with `real(8)`",
            instruction.describe_location()
        );
    }
    Ok(())
}
