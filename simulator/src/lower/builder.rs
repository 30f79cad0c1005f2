//! Builds the operation list of one function.

use std::ops::Range;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::{ModuleLowering, RED_ZONE, passes};
use crate::{
    arithmetic::{AluOperation, ShadowPropagation, bits, integer},
    error::ErrorKind,
    ir::{Type, Value},
    program::{
        Call, Compute, Cost, Function, Op, OpMetadata, Pc, SpecialRegister, VirtualRegister,
    },
};

/// A component of a value that fits one virtual register.
#[derive(Clone, Copy)]
pub struct ScalarComponent {
    /// The byte offset within the value's memory representation.
    pub offset: u64,
    pub bits: u64,
}

/// Splits a scalar of `bits` bits at `offset` into components of at most 64 bits.
pub fn split_scalar(offset: u64, bits: u64) -> impl Iterator<Item = ScalarComponent> {
    (0..bits).step_by(64).map(move |bit| ScalarComponent {
        offset: offset + bit / 8,
        bits: (bits - bit).min(64),
    })
}

pub struct Builder<'u, 'm> {
    pub lowering: &'u mut ModuleLowering<'m>,
    pub values: FxHashMap<Value, Vec<VirtualRegister>>,
    /// The stack variables promoted to registers, keyed by each pointer to them.
    pub promoted_variables: FxHashMap<Value, Vec<VirtualRegister>>,
    /// The address of a variadic function's argument buffer.
    pub variadic_arguments: VirtualRegister,
    code: Vec<Op>,
    op_metadata: Vec<OpMetadata>,
    lines: u32,
    /// The current instruction's cost, which is assigned to the next emitted operation.
    cost: Cost,
    /// Until `finish_function`, a branch names its targets by their indices here.
    labels: Vec<Pc>,
    register_count: u32,
    frame: Vec<Range<u32>>,
    frame_align: u64,
}

impl<'u, 'm> Builder<'u, 'm> {
    pub fn new(lowering: &'u mut ModuleLowering<'m>) -> Self {
        Builder {
            lowering,
            values: FxHashMap::default(),
            promoted_variables: FxHashMap::default(),
            variadic_arguments: VirtualRegister::ZERO,
            code: Vec::new(),
            op_metadata: Vec::new(),
            lines: 0,
            cost: Cost::Free,
            labels: Vec::new(),
            register_count: 0,
            frame: Vec::new(),
            frame_align: 16,
        }
    }

    /// Attributes the operations that follow to `instruction`.
    pub fn begin_instruction(&mut self, instruction: Value) {
        let source_lines = &mut self.lowering.program.source_lines;
        self.lines = *self
            .lowering
            .source_lines
            .entry(instruction.location().addr())
            .or_insert_with(|| {
                source_lines.push(instruction.source_lines());
                source_lines.len() as u32 - 1
            });
        self.cost = Cost::Plain;
    }

    pub fn set_cost(&mut self, cost: Cost) {
        self.cost = cost;
    }

    pub fn emit(&mut self, op: Op) {
        let cost = std::mem::replace(&mut self.cost, Cost::Free);
        self.op_metadata.push(OpMetadata {
            function: self.lowering.program.functions.len() as u32,
            lines: self.lines,
            cost,
        });
        self.code.push(op);
    }

    /// Emits an operation that has no result.
    pub fn emit_void(&mut self, op: Op) -> Result<Vec<VirtualRegister>> {
        self.emit(op);
        Ok(Vec::new())
    }

    pub fn emit_abort(&mut self, kind: ErrorKind, message: impl Into<Box<str>>) {
        self.emit(Op::Abort {
            kind,
            message: message.into(),
        });
    }

    pub fn emit_return(&mut self, values: Vec<VirtualRegister>) {
        self.emit(Op::Return {
            values: values.into(),
        });
    }

    pub fn emit_call(
        &mut self,
        callee: VirtualRegister,
        arguments: Vec<VirtualRegister>,
        results: Vec<VirtualRegister>,
    ) {
        self.emit(Op::Call(Box::new(Call {
            callee,
            arguments,
            results,
        })));
    }

    pub fn create_label(&mut self) -> Pc {
        self.labels.push(0);
        self.labels.len() as Pc - 1
    }

    pub fn bind_label(&mut self, label: Pc) {
        self.labels[label as usize] = self.code.len() as Pc;
    }

    pub fn allocate_register(&mut self) -> VirtualRegister {
        self.register_count += 1;
        VirtualRegister(self.register_count - 1)
    }

    pub fn allocate_registers(&mut self, ty: Type) -> Vec<VirtualRegister> {
        self.get_components(ty)
            .iter()
            .map(|_| self.allocate_register())
            .collect()
    }

    pub fn intern_constant(&mut self, value: u64) -> VirtualRegister {
        self.lowering.intern_constant(value)
    }

    pub fn get_bit_width(&self, ty: Type) -> u64 {
        self.lowering.module.get_bit_width(ty)
    }

    pub fn get_components(&self, ty: Type) -> Vec<ScalarComponent> {
        let mut components = Vec::new();
        self.append_components(ty, 0, &mut components);
        components
    }

    fn append_components(&self, ty: Type, offset: u64, components: &mut Vec<ScalarComponent>) {
        if let Some(count) = ty.member_count() {
            for index in 0..count {
                let (member, start) = self.lowering.module.get_member_layout(ty, index);
                self.append_components(member, offset + start, components);
            }
        } else if ty.is_sized() {
            components.extend(split_scalar(offset, self.get_bit_width(ty)));
        }
    }

    /// Emits `alu_op` with a result of `bits` bits, or folds it if all `inputs` are constants.
    pub fn emit_compute(
        &mut self,
        alu_op: AluOperation,
        inputs: &[VirtualRegister],
        parameter: u64,
        bits: u64,
    ) -> VirtualRegister {
        let inputs = pad_inputs(inputs);
        if inputs.iter().all(|register| register.is_constant())
            && alu_op.propagation != ShadowPropagation::AlwaysUndefined
        {
            let value = alu_op.evaluate(
                inputs.map(|register| self.lowering.get_constant_value(register).unwrap_or(0)),
                parameter,
            );
            return self.intern_constant(value);
        }
        let to = self.allocate_register();
        self.emit(Op::Compute(Compute {
            to,
            alu_op,
            inputs,
            parameter,
            bits: bits as u8,
        }));
        to
    }

    /// `name` must be an operation that `integer::find_narrow_operation` defines.
    pub fn emit_integer(
        &mut self,
        name: &str,
        a: VirtualRegister,
        b: VirtualRegister,
        bits: u64,
    ) -> VirtualRegister {
        self.emit_compute(
            integer::find_narrow_operation(name).expect("a known integer operation"),
            &[a, b],
            bits,
            bits,
        )
    }

    pub fn emit_with_constant(
        &mut self,
        name: &str,
        a: VirtualRegister,
        b: u64,
        bits: u64,
    ) -> VirtualRegister {
        let b = self.intern_constant(b);
        self.emit_integer(name, a, b, bits)
    }

    pub fn emit_select(
        &mut self,
        condition: VirtualRegister,
        then: VirtualRegister,
        otherwise: VirtualRegister,
        bits: u64,
    ) -> VirtualRegister {
        self.emit_compute(bits::SELECT, &[condition, then, otherwise], 0, bits)
    }

    pub fn emit_assign(
        &mut self,
        to: VirtualRegister,
        alu_op: AluOperation,
        from: VirtualRegister,
        bits: u64,
    ) {
        self.emit(Op::Compute(Compute {
            to,
            alu_op,
            inputs: pad_inputs(&[from]),
            parameter: 0,
            bits: bits as u8,
        }));
    }

    pub fn emit_copy(&mut self, to: VirtualRegister, from: VirtualRegister) {
        self.emit_assign(to, bits::COPY, from, 64);
    }

    pub fn emit_special_read(&mut self, special_register: SpecialRegister) -> VirtualRegister {
        let to = self.allocate_register();
        self.emit(Op::ReadSpecialRegister {
            to,
            special_register,
        });
        to
    }

    /// Adds a variable to the frame, and returns its offset in the stack.
    pub fn allocate_stack_variable(&mut self, size: u64, align: u64) -> Result<VirtualRegister> {
        let start = (self.frame.last().map_or(0, |last| u64::from(last.end)) + RED_ZONE)
            .next_multiple_of(align.max(1));
        let end = start.saturating_add(size);
        ensure!(end < 1 << 31, "a stack variable of {size} bytes");
        self.frame.push(start as u32..end as u32);
        self.frame_align = self.frame_align.max(align);
        let frame = self.emit_special_read(SpecialRegister::Frame);
        Ok(self.emit_with_constant("add", frame, start, 32))
    }

    /// Adds the function to the program.
    pub fn finish_function(mut self, function: Function) {
        let program = &mut self.lowering.program;
        let entry = program.code.len() as Pc;
        passes::mark_round_trips(&mut self.code);
        let register_count = passes::reuse_registers(
            &mut self.code,
            self.register_count,
            function.parameters.len(),
        );
        for op in &mut self.code {
            op.for_each_target(|label| *label = entry + self.labels[*label as usize]);
        }
        program.code.append(&mut self.code);
        program.op_metadata.append(&mut self.op_metadata);
        program.functions.push(Function {
            entry,
            register_count,
            frame_size: self
                .frame
                .last()
                .map_or(0, |last| last.end + RED_ZONE as u32),
            hardware_frame_size: self.frame.iter().map(|it| it.end - it.start).sum(),
            frame_align: self.frame_align as u32,
            variables: self.frame,
            ..function
        });
    }
}

pub fn pad_inputs(inputs: &[VirtualRegister]) -> [VirtualRegister; 4] {
    std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(VirtualRegister::ZERO))
}
