//! Builds the version of a `simd` loop whose iterations go round-robin to a team's threads.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{
    Block, Builder, Call, Function, Instruction, Opcode, Phi, Predicate, STACK_SPACE, Value,
};

use super::accesses::Accesses;
use super::lock_step::{Schedule, build_barrier};
use super::recurrence::Reduction;
use super::strides::Strides;
use crate::Pass;
use crate::natural_loop::{Loop, find_first_non_phi, get_incoming_value, get_phis};
use crate::outlining::{extract_function, make_conditional};
use crate::placeholders::{self, Query};

/// A loop that is known to be shorter is better unrolled.
const MIN_TRIP_COUNT: i64 = 8;

/// `for (index = 0; test; index++)`, with no other exit.
pub struct SimdLoop {
    natural: Loop,
    latch: Block,
    index: Phi,
    test: Instruction,
    reductions: Vec<Reduction>,
    accesses: Accesses,
    schedule: Schedule,
}

impl SimdLoop {
    /// An error completes the sentence "one thread runs this loop, because".
    pub fn analyze(natural: Loop, is_fortran: bool) -> Result<Self, &'static str> {
        let (latch, index, test) =
            match_shape(&natural).ok_or("it does not count up from zero to a fixed bound")?;
        if test.operands()[1]
            .as_integer()
            .is_some_and(|bound| (0..MIN_TRIP_COUNT - 1).contains(&bound))
        {
            return Err("it is short");
        }
        let carried = get_phis(natural.header())
            .into_iter()
            .filter(|&it| it != index);
        let reductions =
            carried.map(|phi| Reduction::recognize(&natural, phi, get_incoming_value(phi, latch)));
        let reductions: Vec<_> = reductions
            .collect::<Option<_>>()
            .ok_or("it carries a value that is not a simple reduction")?;
        if index.users().into_iter().any(|it| !natural.defines(it)) {
            return Err("its index is used after it");
        }
        let accesses = Accesses::collect(
            &natural,
            &Strides::new(&natural, index.as_value()),
            is_fortran,
        )?;
        let is_stack_address = |value: Value| {
            let is_private = || {
                value
                    .get_underlying_object()
                    .as_alloca()
                    .is_some_and(|it| accesses.private_variables.contains(&it))
            };
            value.get_type().address_space() == Some(STACK_SPACE) && !is_private()
        };
        if natural
            .instructions()
            .iter()
            .flat_map(|it| it.operands())
            .any(is_stack_address)
        {
            return Err("it uses a variable by an address that only one thread can use");
        }
        let schedule = Schedule::new(&natural, &accesses.shared)?;
        Ok(Self {
            natural,
            latch,
            index,
            test,
            reductions,
            accesses,
            schedule,
        })
    }

    /// Returns the blocks of the serial version.
    pub fn add_threaded_version(self) -> Result<Vec<Block>> {
        let caller = self.test.function();
        let is_contiguous = self.accesses.is_contiguous(&self.natural);
        let (bound, predicate) = (self.test.operands()[1], self.test.predicate());
        self.reductions
            .iter()
            .for_each(|it| pass_result_in_memory(&self.natural, it.phi));
        let Some(threaded) = extract_function(&self.natural.blocks) else {
            return Ok(Vec::new());
        };
        let remark = format!(
            "a team's threads can run this `simd` loop, with {} barriers in each iteration",
            self.schedule.count_barriers()
        );
        Pass::MapLoopIterations.emit_remark(self.test, &remark);
        let call = threaded.call_sites()[0];
        let serial = threaded.clone_with(&[]);
        let builder = Builder::before(*call);
        let word_type = caller.module().integer_type(64);
        let count =
            builder.build_integer_cast(build_trip_count(&builder, bound, predicate), word_type);
        let is_contiguous = caller.module().const_bool(is_contiguous);
        let is_threaded = Query::ThreadedSimd.build(&builder, &[count, is_contiguous]);
        let serial_call = builder.build_call(serial, &call.arguments());
        make_conditional(*serial_call, *serial_call, is_threaded, false);
        make_conditional(*call, *call, is_threaded, true);

        self.privatize_variables(threaded, call);
        self.divide_iterations(threaded);
        threaded.run_passes("sroa,simplifycfg,adce")?;
        [attributes::SIMD_LOOP, "noinline", "convergent"]
            .into_iter()
            .for_each(|it| threaded.add_attribute(it));

        let old_blocks = caller.blocks();
        ensure!(
            serial_call.inline_callee(),
            "cannot inline a `simd` loop of {}",
            caller.name()
        );
        serial.erase();
        Ok(caller
            .blocks()
            .into_iter()
            .filter(|it| !old_blocks.contains(it))
            .collect())
    }

    fn privatize_variables(&self, threaded: Function, call: Call) {
        let mut copies = HashMap::new();
        let builder = Builder::at_entry(threaded);
        for (index, (parameter, argument)) in threaded
            .parameters()
            .into_iter()
            .zip(call.arguments())
            .enumerate()
        {
            let variable = argument
                .get_type()
                .is_pointer()
                .then(|| argument.strip_pointer_casts().as_alloca());
            if let Some(variable) = variable
                .flatten()
                .filter(|it| self.accesses.private_variables.contains(it))
            {
                let copy = *copies
                    .entry(variable)
                    .or_insert_with(|| builder.build_copy(*variable));
                parameter
                    .replace_uses_with(builder.build_pointer_cast(*copy, parameter.get_type()));
                call.set_operand(index, parameter.get_type().const_zero());
            }
        }
    }

    fn divide_iterations(&self, threaded: Function) {
        let (module, header) = (threaded.module(), self.natural.header());
        let entry = threaded.entry_block();
        let builder = Builder::before(entry.terminator());
        let query_team = |name| {
            placeholders::build_call(&builder, name, module.integer_type(32), &[]).as_value()
        };
        let (thread_num, team_size) = (
            query_team(symbols::GET_THREAD_NUM),
            query_team(symbols::GET_TEAM_SIZE),
        );
        let is_leader =
            builder.build_compare(Predicate::LLVMIntEQ, thread_num, module.const_i32(0));
        // The last step must not wrap. A signed count leaves half of the range free.
        let is_signed = matches!(
            self.test.predicate(),
            Some(Predicate::LLVMIntSLT | Predicate::LLVMIntSLE)
        );
        let counter_type = if is_signed {
            self.index.get_type()
        } else {
            module.integer_type(64)
        };
        let count = build_trip_count(&builder, self.test.operands()[1], self.test.predicate());
        let [first, step, count] =
            [thread_num, team_size, count].map(|it| builder.build_integer_cast(it, counter_type));

        let guard = header.split_edge(0);
        let next_block = self.latch.split_edge(0);
        self.latch.terminator().erase();
        Builder::at_end(self.latch).build_jump(next_block);
        let counter = Builder::before(*self.index).build_phi(counter_type, &[(first, entry)]);
        let next = Builder::before(next_block.terminator()).build_binary(
            Opcode::LLVMAdd,
            counter.as_value(),
            step,
        );
        counter.add_incoming(next, next_block);
        let builder = Builder::before(find_first_non_phi(header));
        self.index
            .replace_with(builder.build_integer_cast(counter.as_value(), self.index.get_type()));
        let has_iteration = builder.build_compare(Predicate::LLVMIntULT, counter.as_value(), count);

        if self.schedule.count_barriers() == 0 && !self.accesses.needs_barrier_at_latch {
            self.test.replace_with(has_iteration);
        } else {
            // All threads go on while the first has an iteration.
            let leader_counter = builder.build_binary(Opcode::LLVMSub, counter.as_value(), first);
            self.test.replace_with(builder.build_compare(
                Predicate::LLVMIntULT,
                leader_counter,
                count,
            ));
            self.skip_body_unless(has_iteration, guard, next_block);
            self.schedule.insert_barriers(guard);
            if self.accesses.needs_barrier_at_latch {
                build_barrier(&Builder::before(next_block.terminator()));
            }
        }
        self.reductions
            .iter()
            .for_each(|it| finish_reduction(it, is_leader));
    }

    fn skip_body_unless(&self, has_iteration: Value, guard: Block, next_block: Block) {
        let body = guard.successors()[0];
        guard.terminator().erase();
        Builder::at_end(guard).build_branch(has_iteration, body, next_block);
        for &Reduction { phi, .. } in &self.reductions {
            let next = get_incoming_value(phi, next_block);
            let merged = Builder::before(next_block.first_instruction()).build_phi(
                phi.get_type(),
                &[(next, self.latch), (phi.as_value(), guard)],
            );
            phi.replace_operand(next, merged.as_value());
        }
    }
}

/// Returns the latch, the index and the test. Hoists what the header computes for the bound.
fn match_shape(natural: &Loop) -> Option<(Block, Phi, Instruction)> {
    use Predicate::{LLVMIntSLE, LLVMIntSLT, LLVMIntULE, LLVMIntULT};
    let header = natural.header();
    let (entry, latch) = natural.find_entry_and_latch()?;
    let test = header.terminator().operands()[0].as_instruction()?;
    let index = test.operands().first()?.as_phi()?;
    let [body, exit] = header.successors()[..] else {
        return None;
    };
    let has_other_exit = natural.blocks[1..]
        .iter()
        .flat_map(|it| it.successors())
        .any(|it| !natural.contains(it));
    let is_counted = matches!(
        test.predicate()?,
        LLVMIntSLT | LLVMIntSLE | LLVMIntULT | LLVMIntULE
    ) && index.block() == header
        && matches!(index.get_type().integer_width(), Some(32 | 64))
        && get_incoming_value(index, entry).is_null()
        && get_incoming_value(index, latch).get_operands_if(Opcode::LLVMAdd)?
            == [index.as_value(), index.get_type().const_integer(1)];
    if !is_counted
        || has_other_exit
        || !natural.contains(body)
        || natural.contains(exit)
        || latch.successors() != [header]
        || test.users().len() != 1
    {
        return None;
    }
    for instruction in header.instructions() {
        if instruction.as_phi().is_some() || instruction == test || instruction.is_terminator() {
            continue;
        }
        if instruction.may_read_memory()
            || !instruction.is_speculatable()
            || instruction
                .operands()
                .into_iter()
                .any(|it| natural.defines(it))
        {
            return None;
        }
        Builder::before(entry.terminator()).move_instruction(instruction);
    }
    (!natural.defines(test.operands()[1])).then_some((latch, index, test))
}

/// The result is unsigned.
fn build_trip_count(builder: &Builder, bound: Value, predicate: Option<Predicate>) -> Value {
    use Predicate::{LLVMIntSLE, LLVMIntSLT, LLVMIntULE};
    let integer = bound.get_type();
    let is_inclusive = matches!(predicate, Some(LLVMIntSLE | LLVMIntULE));
    let end = builder.build_binary(
        Opcode::LLVMAdd,
        bound,
        integer.const_integer(is_inclusive.into()),
    );
    match predicate {
        Some(LLVMIntSLT | LLVMIntSLE) => {
            builder.build_intrinsic("llvm.smax", integer, &[end, integer.const_zero()])
        }
        _ => end,
    }
}

/// Has the header store `phi` for the code after the loop. LLVM's extraction would do the same, but
/// on AMD with an address that other threads cannot use.
fn pass_result_in_memory(natural: &Loop, phi: Phi) {
    if phi.users().into_iter().all(|it| natural.defines(it)) {
        return;
    }
    let variable = Builder::at_entry(phi.function()).build_stack_variable(8, 8);
    Builder::before(find_first_non_phi(phi.block())).build_store(phi.as_value(), variable);
    let result = Builder::before(phi.block().split_edge(1).terminator())
        .build_load(phi.get_type(), variable);
    // Splitting the edge may have replaced the exit's phis.
    let users = phi
        .user_instructions()
        .into_iter()
        .filter(|it| !natural.contains(it.block()));
    users.for_each(|it| it.replace_operand(phi.as_value(), result.as_value()));
}

/// Starts each thread's partial result, and has the leader return the total.
fn finish_reduction(
    &Reduction {
        phi,
        operator,
        ref updates,
    }: &Reduction,
    is_leader: Value,
) {
    let (header, entry) = (phi.block(), phi.function().entry_block());
    if !operator.is_idempotent() {
        let index = phi
            .incoming()
            .iter()
            .position(|it| it.1 == entry)
            .expect("the entry leads to the loop");
        let start = Builder::before(entry.terminator()).build_select(
            is_leader,
            phi.operands()[index],
            operator.get_identity(phi.get_type()),
        );
        phi.set_operand(index, start);
    }
    // A thread's partial sum may overflow where no prefix sum does.
    let can_overflow = |it: &&Instruction| {
        matches!(
            it.opcode(),
            Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul
        )
    };
    updates
        .iter()
        .filter(can_overflow)
        .for_each(|it| it.clear_wrap_flags());
    let mut stores = phi.users().into_iter().filter_map(Value::as_store);
    let Some(output) = stores.find(|it| it.block() == header) else {
        return;
    };
    let builder = Builder::before(header.successors()[1].first_instruction());
    let build_call = |name: &str, result_type, arguments: &[Value]| {
        placeholders::build_call(&builder, name, result_type, arguments).as_value()
    };
    let total = operator.build_team_reduction(&builder, phi.as_value(), build_call);
    let store = builder.build_store(total, output.address());
    output.erase();
    make_conditional(*store, *store, is_leader, true);
}
