//! Lowers a function's parameters, blocks and branches.

use anyhow::{Context, Result, bail};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashMap;

use super::{Builder, control_flow::ControlFlow, get_indirect_argument_type, is_kernel};
use crate::{
    error::ErrorKind,
    ir::{BRANCH, Block, JUMP, Value},
    program::{AddressSpace, Cost, Function, Op, Pc, SpecialRegister, Switch, VirtualRegister},
};

struct FunctionLowering<'u, 'm> {
    builder: Builder<'u, 'm>,
    flow: ControlFlow,
    labels: FxHashMap<Block, Pc>,
    /// The label of the single return, where lanes reconverge, and the registers that it returns.
    exit: Pc,
    results: Vec<VirtualRegister>,
    is_optimised: bool,
}

pub fn lower_function(mut builder: Builder, function: Value, is_optimised: bool) {
    let mut parameters = Vec::new();
    if !is_kernel(function) {
        for parameter in function.parameters() {
            parameters.extend(
                builder
                    .get_components(parameter.ty())
                    .iter()
                    .map(|component| component.bits as u8),
            );
            let registers = builder.allocate_registers(parameter.ty());
            builder.values.insert(parameter, registers);
        }
        if function.value_type().is_variadic() {
            parameters.push(64);
            builder.variadic_arguments = builder.allocate_register();
        }
    }

    let flow = ControlFlow::from_function(function);
    let labels = flow
        .blocks
        .iter()
        .map(|&block| (block, builder.create_label()))
        .collect();
    for phi in flow.blocks.iter().flat_map(|block| block.phis()) {
        let registers = builder.allocate_registers(phi.ty());
        builder.values.insert(phi, registers);
    }
    let exit = builder.create_label();
    let results = builder.allocate_registers(function.value_type().return_type());
    let mut function_lowering = FunctionLowering {
        builder,
        flow,
        labels,
        exit,
        results,
        is_optimised,
    };
    if let Err(error) = function_lowering.lower_parameters(function) {
        function_lowering
            .builder
            .emit_abort(ErrorKind::Unsupported, format!("{error:#}"));
    }
    for block in function_lowering.flow.blocks.clone() {
        function_lowering.lower_block(block);
    }

    let FunctionLowering {
        mut builder,
        results,
        ..
    } = function_lowering;
    builder.bind_label(exit);
    builder.emit_return(results);
    builder.finish_function(Function {
        name: function.name(),
        parameters,
        ..Function::default()
    });
}

impl FunctionLowering<'_, '_> {
    fn lower_parameters(&mut self, function: Value) -> Result<()> {
        let builder = &mut self.builder;
        let indices =
            is_kernel(function).then(|| builder.lowering.build_signature(function).arguments);
        for (index, parameter) in function.parameters().enumerate() {
            let byval_type = function.get_pointee_type(index, "byval");
            if let Some(indices) = &indices {
                let buffer = builder.emit_special_read(SpecialRegister::Arguments);
                let address = builder.emit_with_constant("add", buffer, indices[index].start, 64);
                let registers = match get_indirect_argument_type(function, index) {
                    Some(_) => vec![address],
                    None => builder.emit_load(
                        parameter.ty(),
                        builder.make_access(address, AddressSpace::Constant, 1),
                    ),
                };
                builder.values.insert(parameter, registers);
            }
            if let Some(ty) = byval_type {
                let size = builder.lowering.module.get_allocation_size(ty);
                let offset = builder.allocate_stack_variable(
                    size,
                    builder.lowering.module.get_alignment(ty).max(16),
                )?;
                let (from, to) = (
                    builder.emit_generic_address(parameter)?,
                    builder.emit_stack_address(offset),
                );
                let length = builder.intern_constant(size);
                builder.emit(Op::Copy { to, from, length });
                let pointer = builder.emit_stack_pointer(offset, parameter.ty());
                builder.values.insert(parameter, vec![pointer]);
            }
        }
        Ok(())
    }

    fn lower_block(&mut self, block: Block) {
        self.builder.bind_label(self.labels[&block]);
        let is_entry = block == self.flow.blocks[0];
        for instruction in block
            .instructions()
            .skip_while(|instruction| instruction.has_opcode(LLVMPHI))
        {
            self.builder.begin_instruction(instruction);
            let registers = match instruction.opcode() {
                _ if instruction == block.terminator() => {
                    self.lower_terminator(instruction).map(|()| Vec::new())
                }
                Some(LLVMAlloca) => self.builder.lower_alloca(instruction, is_entry),
                Some(LLVMLoad) => {
                    let may_be_hoisted =
                        self.is_optimised && has_fixed_address(instruction.operand(0));
                    self.builder.lower_load(
                        instruction,
                        may_be_hoisted && !self.flow.is_always_used(instruction),
                    )
                }
                Some(LLVMStore) => self.builder.lower_store(instruction).map(|()| Vec::new()),
                Some(LLVMAtomicRMW) => self.builder.lower_atomic_rmw(instruction),
                Some(LLVMAtomicCmpXchg) => self.builder.lower_cmpxchg(instruction),
                Some(LLVMFence) => Ok(self.builder.lower_fence(instruction)),
                Some(LLVMVAArg) => self.builder.lower_va_arg(instruction),
                Some(LLVMCall) => self.builder.lower_call(instruction),
                _ => self.builder.lower_expression(instruction),
            };
            let registers = registers.unwrap_or_else(|error| {
                self.builder.emit_abort(
                    ErrorKind::Unsupported,
                    format!("{error:#}, in `{}`", instruction.print_to_string()),
                );
                self.builder.allocate_registers(instruction.ty())
            });
            self.builder.values.insert(instruction, registers);
        }
    }

    fn lower_terminator(&mut self, instruction: Value) -> Result<()> {
        let block = instruction.block();
        let successors: Vec<Block> = instruction.successors().collect();
        let reconvergence = self
            .flow
            .find_reconvergence_block(block)
            .map_or(self.exit, |reconvergence| self.labels[&reconvergence]);
        // An edge into phis passes through a stub that sets them.
        let mut stubs = Vec::<(Block, Pc)>::new();
        let targets: Vec<Pc> = (successors.iter())
            .map(|&to| match stubs.iter().find(|(stub, _)| *stub == to) {
                Some(&(_, label)) => label,
                None if to.phis().next().is_some() => {
                    stubs.push_mut((to, self.builder.create_label())).1
                }
                None => self.labels[&to],
            })
            .collect();

        match instruction.opcode() {
            Some(JUMP) if successors.len() == 1 => return self.lower_edge(block, successors[0]),
            Some(BRANCH) => {
                let condition = self.builder.get_register(instruction.condition())?;
                self.builder.emit(Op::Branch {
                    condition,
                    then: targets[0],
                    otherwise: targets[1],
                    reconvergence,
                });
            }
            Some(LLVMSwitch) => {
                let cases = (1..targets.len()).map(|index| {
                    Some((
                        instruction.get_case_value(index).as_integer()?,
                        targets[index],
                    ))
                });
                let mut cases: Vec<_> = cases
                    .collect::<Option<_>>()
                    .context("a switch on more than 64 bits")?;
                cases.sort_unstable();
                let value = self.builder.get_register(instruction.operand(0))?;
                self.builder.emit(Op::Switch(Box::new(Switch {
                    value,
                    cases,
                    otherwise: targets[0],
                    reconvergence,
                })));
            }
            Some(LLVMRet) => {
                self.builder.set_cost(Cost::Free);
                if let Some(value) = instruction.operands().next() {
                    for (from, &to) in self
                        .builder
                        .get_registers(value)?
                        .into_iter()
                        .zip(&self.results)
                    {
                        self.builder.emit_copy(to, from);
                    }
                }
                self.builder.emit(Op::Jump { to: self.exit });
            }
            Some(LLVMUnreachable) => {
                self.builder.emit_abort(
                    ErrorKind::Trap,
                    "a thread executed an `unreachable` instruction",
                );
            }
            _ => bail!("an unknown instruction"),
        }
        for (to, label) in stubs {
            self.builder.bind_label(label);
            if let Err(error) = self.lower_edge(block, to) {
                self.builder
                    .emit_abort(ErrorKind::Unsupported, format!("{error:#}"));
            }
        }
        Ok(())
    }

    /// Assigns the phis of `to` as a parallel copy, and jumps to `to`.
    fn lower_edge(&mut self, from: Block, to: Block) -> Result<()> {
        let builder = &mut self.builder;
        builder.set_cost(Cost::Free);
        let mut moves = Vec::new();
        for phi in to.phis() {
            let (_, value) = phi
                .incoming()
                .find(|&(block, _)| block == from)
                .context("a phi has no incoming value for a predecessor")?;
            moves.extend(
                builder
                    .get_registers(phi)?
                    .into_iter()
                    .zip(builder.get_registers(value)?),
            );
        }
        let indices: FxHashMap<VirtualRegister, usize> = moves
            .iter()
            .enumerate()
            .map(|(index, &(to, _))| (to, index))
            .collect();
        for (index, (_, source)) in moves.iter_mut().enumerate() {
            if indices
                .get(source)
                .is_some_and(|&overwritten| overwritten < index)
            {
                let saved = builder.allocate_register();
                builder.emit_copy(saved, std::mem::replace(source, saved));
            }
        }
        for (to, from) in moves {
            builder.emit_copy(to, from);
        }
        builder.emit(Op::Jump {
            to: self.labels[&to],
        });
        Ok(())
    }
}

/// Whether `pointer` has a constant offset from its base, so that the optimiser may prove it
/// dereferenceable.
fn has_fixed_address(pointer: Value) -> bool {
    match pointer.opcode() {
        Some(LLVMGetElementPtr) => {
            pointer
                .operands()
                .skip(1)
                .all(|index| index.as_integer().is_some())
                && has_fixed_address(pointer.operand(0))
        }
        Some(LLVMAddrSpaceCast) => has_fixed_address(pointer.operand(0)),
        _ => true,
    }
}
