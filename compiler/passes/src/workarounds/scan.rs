//! Fixes a worksharing loop with a `scan` directive.
//!
//! clang 22 stores each iteration's value in a buffer, and has the primary thread scan that in
//! `ceil(log2(n))` passes. Neither back end has that logarithm, and the passes overrun the buffer
//! if `n` is below 2. The variable's original value is left out. And under a `for` that is not
//! combined with its `parallel`, each thread has a buffer of its own.
//!
//! This scans in one pass, keeps the original value at index -1, and shares the primary's buffer.

use anyhow::{Result, bail};
use ompdevice_abi::symbols;
use ompdevice_ir::{
    Block, Builder, Call, Function, Instruction, Module, Opcode, Phi, Predicate, Type, Value,
};

use crate::Pass;
use crate::globalize::globalize_local;
use crate::lowering::is_memory_copy;

const LOGARITHM: &str = "llvm.log2.f64";
const MASTER: &str = "__kmpc_master";

pub fn fix_scans(module: Module) -> Result<()> {
    for logarithm in module.find_calls(LOGARITHM) {
        if let Some(scan) = Scan::match_passes(logarithm) {
            scan.fix()?;
        }
    }
    Ok(())
}

/// `for (pass = 0, distance = 1; pass != ceil(log2(n)); pass++, distance *= 2)`
/// `for (index = n - 1; index >= distance; index--) buffer[index] op= buffer[index - distance]`
struct Scan {
    /// The last call before the passes: `__kmpc_master` if the `for` is combined, or else a barrier.
    start: Call,
    /// `pass != ceil(log2(n))`, and then what it is computed from.
    pass_test: [Instruction; 4],
    last_index: Value,
    index: Phi,
}

fn get_only_user(instruction: Instruction) -> Option<Instruction> {
    let users = instruction.user_instructions();
    (users.len() == 1).then(|| users[0])
}

/// The instructions of the function that follow `start`.
fn list_following(start: Instruction) -> Vec<Instruction> {
    let code = start.function().instructions().into_iter();
    code.skip_while(|&it| it != start).skip(1).collect()
}

fn is_decrement(value: Value) -> bool {
    (value.get_operands_if(Opcode::LLVMSub)).is_some_and(|it| it[1].as_integer() == Some(1))
}

impl Scan {
    fn match_passes(logarithm: Call) -> Option<Self> {
        let ceiling = get_only_user(*logarithm)?;
        let pass_count = get_only_user(ceiling)?;
        let header = *logarithm.block().successors().first()?;
        let index = header.successors().first()?.first_instruction().as_phi()?;
        let (last_index, _) = index.incoming().into_iter().find(|it| it.1 == header)?;
        let earlier = std::iter::successors(logarithm.previous(), |it| it.previous());
        let guard = logarithm
            .block()
            .predecessors()
            .into_iter()
            .flat_map(Block::instructions);
        let start = earlier.chain(guard.rev()).find_map(|it| it.as_call())?;
        [MASTER, symbols::BARRIER]
            .contains(&&start.callee_name()[..])
            .then_some(Self {
                start,
                pass_test: [get_only_user(pass_count)?, pass_count, ceiling, *logarithm],
                last_index,
                index,
            })
    }

    fn fix(&self) -> Result<()> {
        Pass::Workarounds.emit_remark(*self.start, "the buffer of this scan takes one pass");
        let function = self.start.function();
        let is_combined = self.start.callee_name() == MASTER;
        let results = if is_combined {
            find_fork(function).and_then(|fork| Results::match_after(*fork, |_| true))
        } else {
            let buffers = Vec::from_iter(
                self.index
                    .users()
                    .into_iter()
                    .map(Value::get_underlying_object),
            );
            Results::match_after(*self.start, |it| buffers.contains(&it))
        };
        let results =
            results.filter(|it| it.copies.iter().all(|copy| !copy.variable.is_constant()));
        let mut is_scanning_thread = function.module().const_bool(true);
        match &results {
            Some(results) if is_combined => {
                results.prepend_original_values(|_, size| size, |_, start| start)
            }
            Some(results) => {
                let (is_primary, barrier_arguments) =
                    results.share_buffers(self.start.arguments()[0]);
                is_scanning_thread = is_primary;
                let exit = self.pass_test[0].block().successors()[1];
                build_barrier(exit.first_instruction(), barrier_arguments);
            }
            None => bail!(
                "{}: clang miscompiles `reduction(inscan, ...)` of a `declare target` variable, an array \
                 or a type with its own assignment operator: scan a local scalar or a trivially \
                 copyable structure instead",
                self.start.describe_location()
            ),
        }
        self.read_original_value_if_exclusive();
        self.scan_in_one_pass(is_scanning_thread);
        Ok(())
    }

    fn scan_in_one_pass(&self, is_scanning_thread: Value) {
        let module = self.start.function().module();
        let (first, last) = (module.const_i64(0), self.last_index);
        self.pass_test[0].replace_with(module.const_bool(false));
        self.pass_test[1..].iter().for_each(|it| it.erase());
        if let Some(decrement) = last.as_instruction() {
            decrement.clear_wrap_flags();
        }
        for (value, block) in self.index.incoming() {
            let builder = Builder::before(block.terminator());
            let next = match value == last {
                true => first,
                false => builder.build_binary(
                    Opcode::LLVMAdd,
                    self.index.as_value(),
                    module.const_i64(1),
                ),
            };
            self.index.replace_operand(value, next);
            let is_in_range = builder.build_compare(Predicate::LLVMIntSLE, next, last);
            let condition = builder.build_binary(Opcode::LLVMAnd, is_in_range, is_scanning_thread);
            block.terminator().set_operand(0, condition);
        }
        let users = self.index.user_instructions().into_iter();
        users
            .filter(|it| it.opcode() == Opcode::LLVMSub)
            .for_each(allow_negative_index);
    }

    /// An exclusive scan runs `if (index != 0) variable = buffer[index - 1]`.
    fn read_original_value_if_exclusive(&self) {
        let is_next_scan =
            |it: &Instruction| (it.as_call()).is_some_and(|it| it.callee_name() == LOGARITHM);
        let code = list_following(*self.index).into_iter();
        for decrement in code.take_while(|it| !is_next_scan(it)) {
            if is_decrement(decrement.as_value())
                && let [predecessor] = decrement.block().predecessors()[..]
                && let branch = predecessor.terminator()
                && let Some(compared) = branch.operands()[0].get_operands_if(Opcode::LLVMICmp)
                && compared[0] == decrement.operands()[0]
                && compared[1].is_null()
                && decrement
                    .users()
                    .iter()
                    .all(|it| it.get_type().is_pointer())
            {
                branch.set_operand(0, decrement.function().module().const_bool(false));
                allow_negative_index(decrement);
            }
        }
    }
}

/// Drops the promises that `index`, and the addresses that it gives, do not wrap.
fn allow_negative_index(index: Instruction) {
    index.clear_wrap_flags();
    for address in index.user_instructions() {
        if let (Some(element_type), [buffer, indices @ ..]) =
            (address.indexed_type(), &address.operands()[..])
        {
            address.replace_with(Builder::before(address).build_element_address(
                element_type,
                *buffer,
                indices,
            ));
        }
    }
}

/// Whether `element` is the address of the last element of a buffer. That is an `alloca` or a
/// globalized variable, whose first operand is its length in elements or in bytes.
fn is_last_element(element: Instruction) -> bool {
    let (Some(element_type), &[address, index]) = (element.indexed_type(), &element.operands()[..])
    else {
        return false;
    };
    let buffer = address.strip_pointer_casts();
    let unit = match (buffer.as_alloca(), buffer.as_call()) {
        (Some(_), _) => 1,
        (_, Some(call)) if call.callee_name() == symbols::ALLOC_SHARED => {
            element.function().module().get_size(element_type) as i64
        }
        _ => return false,
    };
    match (index.as_integer(), index.as_instruction()) {
        (Some(index), _) => buffer.operands()[0].as_integer() == Some((index + 1) * unit),
        // The decrement of an exclusive scan's own index begins a block.
        (_, Some(it)) => is_decrement(index) && it.previous().is_some(),
        _ => false,
    }
}

fn build_barrier(next: Instruction, arguments: [Value; 2]) -> Call {
    let builder = Builder::before(next);
    let barrier =
        builder.build_call_by_name(builder.module().void_type(), symbols::BARRIER, &arguments);
    barrier.add_attribute("convergent");
    barrier
}

/// With `-g`, the fork names a function that calls `region`.
fn find_fork(region: Function) -> Option<Call> {
    let mut calls = region.users().into_iter().filter_map(Value::as_call);
    (calls
        .clone()
        .find(|it| it.callee_name() == symbols::PARALLEL))
    .or_else(|| calls.find_map(|it| find_fork(it.function())))
}

/// The code after the loop: `variable = buffer[n - 1]` for each variable.
struct Results {
    last_index: Value,
    copies: Vec<ResultCopy>,
}

struct ResultCopy {
    buffer: Instruction,
    element_type: Type,
    variable: Value,
    /// The stores or the call of `memcpy`.
    writes: Vec<Instruction>,
}

impl Results {
    fn match_after(start: Instruction, is_buffer: impl Fn(Value) -> bool) -> Option<Self> {
        let mut elements = list_following(start);
        elements.retain(|&it| is_last_element(it) && is_buffer(it.get_underlying_object()));
        let first = *elements.first()?;
        let last_index = first.operands()[1];
        // An array section multiplies the index. Later buffers belong to later loops.
        let is_complete = last_index.is_constant()
            || last_index
                .users()
                .iter()
                .all(|it| it.get_type().is_pointer());
        let code = std::iter::successors(Some(first), |it| it.next());
        let code = code.take_while(|it| {
            (it.as_call())
                .is_none_or(|it| it.is_intrinsic() || !it.callee_name().starts_with("__kmpc_"))
        });
        let elements = code.filter(|it| elements.contains(it) && it.operands()[1] == last_index);
        let copies = elements
            .map(ResultCopy::match_element)
            .collect::<Option<_>>()?;
        is_complete.then_some(Self { last_index, copies })
    }

    /// Adds an element to the front of each buffer. `choose_length` may change the buffer's length
    /// first. `choose_buffer` gets its start, and returns the start of the buffer to use.
    fn prepend_original_values(
        &self,
        choose_length: impl Fn(&Builder, Value) -> Value,
        choose_buffer: impl Fn(&Builder, Value) -> Value,
    ) {
        self.last_index
            .as_instruction()
            .into_iter()
            .for_each(allow_negative_index);
        for &ResultCopy {
            buffer,
            element_type,
            variable,
            ..
        } in &self.copies
        {
            let (builder, module) = (Builder::before(buffer), buffer.function().module());
            let (size, length) = (
                module.get_size(element_type),
                choose_length(&builder, buffer.operands()[0]),
            );
            let increment = if buffer.as_alloca().is_some() {
                1
            } else {
                size as i64
            };
            let length = builder.build_binary(Opcode::LLVMAdd, length, module.const_i64(increment));
            buffer.set_operand(0, length);
            let users = buffer.user_instructions();
            let builder = Builder::after(buffer);
            let start = builder.build_generic_address(buffer.as_value());
            builder.build_memcpy(
                start,
                recompute(&builder, variable, &list_following(buffer)),
                size,
                module.get_alignment(element_type),
            );
            let elements = builder.build_byte_offset(choose_buffer(&builder, start), size);
            for user in users {
                match user.as_call() {
                    Some(call) if call.callee_name() == symbols::FREE_SHARED => {
                        user.set_operand(1, length)
                    }
                    _ if user.opcode() == Opcode::LLVMAddrSpaceCast => user.replace_with(elements),
                    _ => user.replace_operand(buffer.as_value(), elements),
                }
            }
        }
    }

    /// All threads use the primary's buffers. It alone writes the results, and frees the buffers.
    /// Returns whether the thread is the primary, and the arguments of a barrier.
    fn share_buffers(&self, location: Value) -> (Value, [Value; 2]) {
        let function = self.copies[0].buffer.function();
        let (module, int_type) = (function.module(), function.module().integer_type(32));
        let builder = Builder::before(self.copies[0].buffer);
        let context = builder.build_call_by_name(int_type, "__kmpc_global_thread_num", &[location]);
        let arguments = [location, context.as_value()];
        let source_flag = builder
            .build_call_by_name(int_type, MASTER, &arguments)
            .as_value();
        let is_primary =
            builder.build_compare(Predicate::LLVMIntNE, source_flag, module.const_i32(0));
        let broadcast = |builder: &Builder, start: Value| {
            let list = Builder::at_entry(function).build_stack_variable(8, 8);
            builder.build_store(start, list);
            let callback = get_pointer_copy_function(module).as_value();
            let arguments = [
                arguments[0],
                arguments[1],
                module.const_i64(8),
                list,
                callback,
                source_flag,
            ];
            builder
                .build_call_by_name(module.void_type(), "__kmpc_copyprivate", &arguments)
                .add_attribute("convergent");
            builder.build_load_entry(list, 0)
        };
        let choose_length = |builder: &Builder, length| {
            builder.build_select(is_primary, length, module.const_i64(0))
        };
        self.prepend_original_values(choose_length, broadcast);
        (self.copies.iter().filter_map(|it| it.buffer.as_alloca())).for_each(globalize_local);
        let writes = Vec::from_iter(self.copies.iter().flat_map(|it| it.writes.iter().copied()));
        let mut code = writes[0].block().instructions().into_iter();
        let last_write = code
            .rfind(|it| writes.contains(it))
            .expect("it is in its block");
        // The other threads may still be running the loop's second half, and reading the buffers.
        let barrier = build_barrier(
            last_write.next().expect("it is not a terminator"),
            arguments,
        );
        let builder = Builder::in_conditional_block(is_primary, *barrier);
        writes
            .into_iter()
            .for_each(|it| builder.move_instruction(it));
        (is_primary, arguments)
    }
}

/// Repeats the part of an address's computation that is in `later_code`.
fn recompute(builder: &Builder, value: Value, later_code: &[Instruction]) -> Value {
    let Some(instruction) = value.as_instruction().filter(|it| later_code.contains(it)) else {
        return value;
    };
    let operands = instruction.operands().into_iter();
    let operands = Vec::from_iter(operands.map(|it| recompute(builder, it, later_code)));
    let copy = builder.build_copy(instruction);
    (operands.into_iter().enumerate()).for_each(|(index, it)| copy.set_operand(index, it));
    copy.as_value()
}

impl ResultCopy {
    /// `element` is the address of `buffer[n - 1]`.
    fn match_element(element: Instruction) -> Option<Self> {
        let element_type = element.indexed_type()?;
        let buffer = element.get_underlying_object().as_instruction()?;
        let mut writes = Vec::new();
        let mut variable = None;
        // A complex number is copied by its parts.
        for user in element.user_instructions() {
            let is_part = user.indexed_type().is_some();
            let read = if is_part { get_only_user(user)? } else { user };
            let (write, destination) = match read.as_call() {
                Some(call) => is_memory_copy(call).then(|| (read, call.arguments()[0]))?,
                None => get_only_user(*read.as_load()?)?
                    .as_store()
                    .map(|it| (*it, it.address()))?,
            };
            variable = Some(if is_part {
                *destination.operands().first()?
            } else {
                destination
            });
            writes.push(write);
        }
        Some(Self {
            buffer,
            element_type,
            variable: variable?,
            writes,
        })
    }
}

/// A callback for `__kmpc_copyprivate` that copies the list's one entry, and not what it points to.
fn get_pointer_copy_function(module: Module) -> Function {
    const NAME: &str = "_omp_scan_copy_pointer";
    module.find_function(NAME).unwrap_or_else(|| {
        let function = module.add_function(
            NAME,
            module.void_type().function_of(&[module.pointer_type(); 2]),
        );
        function.make_internal();
        let (builder, lists) = (
            Builder::at_end(function.append_block()),
            function.parameters(),
        );
        builder.build_store(builder.build_load_entry(lists[1], 0), lists[0]);
        builder.build_return_void();
        function
    })
}
