//! Lets the inner loop of a combined construct step by the size of the whole grid.

use ompdevice_abi::schedule;
use ompdevice_abi::symbols::{IndexType, LoopEntry};
use ompdevice_ir::{Builder, Call, Instruction, Opcode, Predicate};

use crate::clang_loops::{
    SCHEDULE_ARGUMENT, StaticInit, find_loads, find_stores_within, is_conversion, strip_conversions,
};

/// The versions of one region's loop, if each thread runs at most one iteration of a chunk.
pub struct CyclicLoops {
    inits: Vec<StaticInit>,
    /// `schedule(static)`, whose index steps by one and not by the stride.
    is_blocked: bool,
    steps: LoopSteps,
}

impl CyclicLoops {
    pub fn recognize(calls: &[Call], index_type: IndexType, has_whole_block: bool) -> Option<Self> {
        let inits: Vec<_> = calls.iter().copied().map(StaticInit).collect();
        let first = inits[0];
        let is_alike = |init: &StaticInit| {
            LoopEntry::parse(&init.0.callee_name()) == Some((LoopEntry::ForStaticInit, index_type))
                && init.0.arguments()[SCHEDULE_ARGUMENT..]
                    == first.0.arguments()[SCHEDULE_ARGUMENT..]
        };
        if !inits.iter().all(is_alike) {
            return None;
        }
        let is_blocked = match first.get_schedule()? {
            _ if first.has_unit_chunks() => false,
            // A chunk has no more iterations than the block has threads, so these two coincide.
            schedule::STATIC if has_whole_block => true,
            _ => return None,
        };

        let steps = LoopSteps::recognize(first, index_type)
            .filter(|it| it.increments.len() == it.tests.len())?;
        Some(Self {
            inits,
            is_blocked,
            steps,
        })
    }

    /// The loops stay correct for `schedule(static, 1)`, which a link without the plugin gives them.
    pub fn allow_grid_stride(self) {
        if self.is_blocked {
            self.step_by_stride();
        }
        self.steps.prevent_overflow();
        self.inits
            .into_iter()
            .for_each(|init| init.set_chosen_schedule(schedule::GRID_STRIDE));
    }

    fn step_by_stride(&self) {
        let integer = self.steps.increments[0].get_type();
        for init in &self.inits {
            init.preserve_upper_bound(integer);
            let module = init.0.function().module();
            init.0.set_operand(
                SCHEDULE_ARGUMENT,
                module.const_i32(schedule::STATIC_CHUNKED),
            );
            init.0
                .set_operand(StaticInit::CHUNK, integer.const_integer(1));
        }
        for &increment in &self.steps.increments {
            let stride = Builder::before(increment)
                .build_load(integer, self.inits[0].get_argument(StaticInit::STRIDE));
            increment.set_operand(1, stride.as_value());
        }
    }
}

/// Each `index + step` and each `index <= bound` of a loop.
pub struct LoopSteps {
    index_type: IndexType,
    pub increments: Vec<Instruction>,
    tests: Vec<Instruction>,
}

impl LoopSteps {
    pub fn recognize(init: StaticInit, index_type: IndexType) -> Option<Self> {
        let index = init.find_index_variable()?;
        let updates = find_stores_within(index)
            .into_iter()
            .filter_map(|it| it.stored_value().as_instruction());
        let increments: Vec<_> = updates
            .filter(|it| it.opcode() == Opcode::LLVMAdd)
            .collect();
        let loads = find_loads(index);
        let tests: Vec<_> = (loads.iter().flat_map(|load| load.user_instructions()))
            .flat_map(|user| {
                if is_conversion(user) {
                    user.user_instructions()
                } else {
                    vec![user]
                }
            })
            .filter(|user| user.opcode() == Opcode::LLVMICmp)
            .collect();
        let starts_with_index = |it: &Instruction| {
            loads
                .iter()
                .any(|load| load.as_value() == strip_conversions(it.operands()[0]))
        };
        let is_inclusive = |it: &Instruction| {
            matches!(
                it.predicate(),
                Some(Predicate::LLVMIntULE | Predicate::LLVMIntSLE)
            )
        };
        let has_known_shape = !tests.is_empty()
            && increments.len() <= tests.len()
            && !increments.is_empty()
            && increments.iter().chain(&tests).all(starts_with_index)
            && (index_type != IndexType::I32 || tests.iter().all(is_inclusive));
        has_known_shape.then_some(Self {
            index_type,
            increments,
            tests,
        })
    }

    /// Makes the loop end for any step up to the index type's maximum.
    pub fn prevent_overflow(self) {
        let integer = self.increments[0].get_type();
        match self.index_type {
            // The index and the stride are below 2^31, so their sum is exact as an unsigned number.
            IndexType::I32 => {
                self.increments
                    .into_iter()
                    .for_each(Instruction::clear_wrap_flags);
                for test in self.tests {
                    let (builder, operands) = (Builder::before(test), test.operands());
                    let bound = builder.build_integer_cast(operands[1], integer);
                    test.replace_with(builder.build_compare(
                        Predicate::LLVMIntULE,
                        strip_conversions(operands[0]),
                        bound,
                    ));
                }
            }
            IndexType::U32 => {
                for increment in self.increments {
                    let sum = Builder::before(increment).build_call_by_name(
                        integer,
                        "llvm.uadd.sat.i32",
                        &increment.operands(),
                    );
                    increment.replace_with(sum.as_value());
                }
            }
            // No GPU could finish enough iterations to overflow these.
            IndexType::I64 | IndexType::U64 => {}
        }
    }
}
