//! Lowers calls, and the passing of variadic arguments.

use anyhow::{Context, Result};
use llvm_sys::LLVMValueKind::*;

use super::{Builder, builder::pad_inputs, get_indirect_argument_type};
use crate::{
    ir::{Type, Value},
    program::{Access, AddressSpace, DriverFunction, Op, VirtualRegister},
};

/// A call of an intrinsic, or of inline assembly.
pub struct CallSite {
    pub arguments: Vec<Value>,
    pub result: Type,
}

impl Builder<'_, '_> {
    pub fn lower_call(&mut self, call: Value) -> Result<Vec<VirtualRegister>> {
        let callee = call.callee();
        let call_site = CallSite {
            arguments: call
                .operands()
                .take(call.argument_count() as usize)
                .collect(),
            result: call.ty(),
        };
        if callee.kind() == LLVMInlineAsmValueKind {
            return self.lower_assembly(&callee.get_assembly_text(), &call_site);
        }
        if callee.kind() == LLVMFunctionValueKind && callee.is_declaration() {
            let name = callee.name();
            if let Some(name) = name.strip_prefix("llvm.") {
                return self.lower_intrinsic(name, &call_site);
            }
            if let Some(registers) = self.lower_driver_call(&name, &call_site)? {
                return Ok(registers);
            }
        }

        let (fixed, variadic) = call_site
            .arguments
            .split_at(call.called_type().parameter_count() as usize);
        let mut arguments = self.get_all_registers(fixed)?;
        if call.called_type().is_variadic() {
            arguments.push(self.pack_variadic_arguments(call, fixed.len(), variadic)?);
        }
        let (callee, results) = (
            self.get_register(callee)?,
            self.allocate_registers(call.ty()),
        );
        self.emit_call(callee, arguments, results.clone());
        Ok(results)
    }

    pub fn get_all_registers(&mut self, values: &[Value]) -> Result<Vec<VirtualRegister>> {
        Ok(values
            .iter()
            .map(|&value| self.get_registers(value))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn lower_driver_call(
        &mut self,
        name: &str,
        call_site: &CallSite,
    ) -> Result<Option<Vec<VirtualRegister>>> {
        let driver_function = match name {
            _ if !self.lowering.gpu.is_nvidia() => return Ok(None),
            "__nvvm_reflect" => return self.lower_nvvm("reflect", call_site).map(Some),
            "malloc" | "__cuda_syscall_aligned_malloc" => DriverFunction::Malloc,
            "free" => DriverFunction::Free,
            "vprintf" => DriverFunction::Print,
            "__assertfail" => DriverFunction::AssertFail,
            _ => return Ok(None),
        };
        let (to, inputs) = (
            self.allocate_register(),
            pad_inputs(&self.get_all_registers(&call_site.arguments)?),
        );
        self.emit(Op::DriverCall {
            to,
            driver_function,
            inputs,
        });
        Ok(Some(
            self.get_components(call_site.result)
                .iter()
                .map(|_| to)
                .collect(),
        ))
    }

    /// NVPTX aligns each variadic argument naturally, and AMD to 4 bytes.
    fn get_variadic_alignment(&self, ty: Type) -> u64 {
        if self.lowering.gpu.is_nvidia() {
            self.lowering.module.get_alignment(ty)
        } else {
            4
        }
    }

    /// Stores the variadic arguments in the caller's frame, as the back ends do, and returns their
    /// address.
    fn pack_variadic_arguments(
        &mut self,
        call: Value,
        fixed: usize,
        variadic: &[Value],
    ) -> Result<VirtualRegister> {
        let module = self.lowering.module;
        let (mut argument_ranges, mut end) = (Vec::new(), 0u64);
        for (index, argument) in variadic.iter().enumerate() {
            let pointee = get_indirect_argument_type(call, fixed + index);
            let ty = pointee.unwrap_or(argument.ty());
            let start = end.next_multiple_of(self.get_variadic_alignment(ty));
            end = start + module.get_allocation_size(ty);
            argument_ranges.push((start..end, pointee.is_some()));
        }
        let offset = self.allocate_stack_variable(end, 16)?;
        let buffer = self.emit_stack_address(offset);
        for (&argument, (range, is_indirect)) in variadic.iter().zip(argument_ranges) {
            let to = self.emit_with_constant("add", buffer, range.start, 64);
            if is_indirect {
                let from = self.emit_generic_address(argument)?;
                let length = self.intern_constant(range.end - range.start);
                self.emit(Op::Copy { to, from, length });
            } else {
                let registers = self.get_registers(argument)?;
                self.emit_store(
                    argument.ty(),
                    &registers,
                    self.make_access(to, AddressSpace::Generic, 1),
                );
            }
        }
        Ok(buffer)
    }

    /// Loads the pointer that a `va_list` holds.
    pub fn load_va_list(&mut self, list: Value) -> Result<VirtualRegister> {
        let (to, from) = (self.allocate_register(), self.make_pointer_access(list, 1)?);
        self.emit(Op::Load {
            to,
            from: Access { bits: 64, ..from },
        });
        Ok(to)
    }

    pub fn store_va_list(&mut self, list: Value, value: VirtualRegister) -> Result<()> {
        let to = self.make_pointer_access(list, 1)?;
        self.emit(Op::Store {
            value,
            to: Access { bits: 64, ..to },
        });
        Ok(())
    }

    pub fn lower_va_arg(&mut self, instruction: Value) -> Result<Vec<VirtualRegister>> {
        let list = instruction
            .operands()
            .next()
            .context("`va_arg` has no `va_list` operand")?;
        let ty = instruction.ty();
        let position = self.load_va_list(list)?;
        let alignment_mask = self.get_variadic_alignment(ty) - 1;
        let padded = self.emit_with_constant("add", position, alignment_mask, 64);
        let start = self.emit_with_constant("and", padded, !alignment_mask, 64);
        let end = self.emit_with_constant(
            "add",
            start,
            self.lowering.module.get_allocation_size(ty),
            64,
        );
        self.store_va_list(list, end)?;
        Ok(self.emit_load(ty, self.make_access(start, AddressSpace::Generic, 1)))
    }
}
