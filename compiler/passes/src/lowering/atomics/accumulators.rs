//! Has each thread accumulate its updates of one variable in a register. It still sees its own
//! updates: before an access that overlaps the variable, it applies what it has accumulated.

use std::collections::HashMap;

use anyhow::Result;
use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Opcode, Predicate, Value};

use super::update::{Update, get_accessed_range};
use crate::Pass;
use crate::expressions::copy_expression;
use crate::lowering::build_runtime_call;
use crate::lowering::regions::FIRST_CAPTURE;
use crate::outlining::make_conditional;

/// Each check for an overlap takes three instructions.
const MAX_CHECKS: usize = 16;

pub struct Accumulator {
    update: Update,
    /// Of the updated variable, as computed on entry to the region.
    address: Value,
    variable: Value,
}

impl Accumulator {
    /// Gives `update` back unless its address is the same throughout the team's loop.
    pub fn create(update: Update) -> Result<Self, Update> {
        let (function, value_type) = (update.atomic.function(), update.atomic.get_type());
        let builder = Builder::at_entry(function);
        let mut captures = HashMap::from_iter(
            function
                .parameters()
                .into_iter()
                .skip(FIRST_CAPTURE)
                .map(|it| (it, it)),
        );
        let address = copy_expression(&builder, update.atomic.operands()[0], &mut captures);
        let Some(address) = address.filter(|_| update.observers.len() <= MAX_CHECKS) else {
            return Err(update);
        };
        let variable = Builder::at_entry(function)
            .build_alloca(value_type, 8)
            .as_value();
        builder.build_store(update.operator.get_identity(value_type), variable);
        Ok(Self {
            update,
            address,
            variable,
        })
    }

    pub fn insert_checks(&self) {
        let module = self.update.atomic.function().module();
        let size = module.get_size(self.update.atomic.get_type()) as i64;
        for &observer in &self.update.observers {
            let builder = Builder::before(observer);
            let (address, other_size) = get_accessed_range(observer);
            let [other, own] = [address, self.address].map(|it| {
                builder
                    .build_pointer_cast(builder.build_generic_address(it), module.integer_type(64))
            });
            let distance = builder.build_binary(
                Opcode::LLVMSub,
                other,
                builder.build_binary(Opcode::LLVMSub, own, module.const_i64(other_size - 1)),
            );
            let overlaps = builder.build_compare(
                Predicate::LLVMIntULT,
                distance,
                module.const_i64(size + other_size - 1),
            );
            let total = builder.build_load(self.update.atomic.get_type(), self.variable);
            let reset = builder.build_store(
                self.update.operator.get_identity(total.get_type()),
                self.variable,
            );
            make_conditional(*total, *reset, overlaps, true);
            self.update.apply(
                *reset,
                self.address,
                total.as_value(),
                module.const_bool(true),
            );
        }
    }

    pub fn defer(&self, loop_end: Call) -> Result<()> {
        let (builder, value_type) = (
            Builder::before(self.update.atomic),
            self.update.atomic.get_type(),
        );
        let partial = builder.build_load(value_type, self.variable).as_value();
        builder.build_store(
            self.update
                .operator
                .build(&builder, partial, self.update.atomic.operands()[1]),
            self.variable,
        );

        let builder = Builder::before(*loop_end);
        let thread_num = build_runtime_call(&builder, symbols::GET_THREAD_NUM, &[])?.as_value();
        let is_leader = builder.build_compare(
            Predicate::LLVMIntEQ,
            thread_num,
            builder.module().const_i32(0),
        );
        let partial = builder.build_load(value_type, self.variable).as_value();
        let total = self.update.operator.build_team_reduction(
            &builder,
            partial,
            |name, result_type, arguments| {
                builder
                    .build_call_by_name(result_type, name, arguments)
                    .as_value()
            },
        );
        self.update.apply(*loop_end, self.address, total, is_leader);
        Pass::CombineAtomics.emit_remark(
            self.update.atomic,
            "each team makes this atomic update once, after the loop",
        );
        self.update.atomic.erase();
        Ok(())
    }
}
