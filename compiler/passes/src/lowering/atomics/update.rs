//! An atomic update that may be deferred, and the accesses that could tell.

use ompdevice_abi::symbols;
use ompdevice_ir::{Builder, Call, Instruction, Opcode, Predicate, Value};

use crate::natural_loop::{Loop, find_reachable_blocks};
use crate::operator::{Operator, build_bits};
use crate::outlining::make_conditional;

pub struct Update {
    pub atomic: Instruction,
    pub operator: Operator,
    /// The accesses that may follow it in the same thread, and may overlap its variable.
    pub observers: Vec<Instruction>,
    pub loop_instruction_count: usize,
}

impl Update {
    /// If `is_unordered`, only the rest of the update's own iteration counts as following it.
    pub fn recognize(atomic: Instruction, loop_end: Call, is_unordered: bool) -> Option<Self> {
        let operator = Operator::from_atomic(atomic.atomic_operation()?)?;
        if !atomic.is_relaxed_update()
            || !atomic.users().is_empty()
            || !Operator::supports(atomic.get_type())
        {
            return None;
        }
        let function = atomic.function();
        let outermost = Loop::find_outermost(function)
            .into_iter()
            .find(|it| it.contains(atomic.block()))?;
        if !find_reachable_blocks(vec![atomic.block()], &[]).contains(&loop_end.block()) {
            return None;
        }
        let find_following = |excluded| {
            let blocks =
                find_reachable_blocks(atomic.block().successors(), &[loop_end.block(), excluded]);
            let blocks = function
                .blocks()
                .into_iter()
                .filter(move |it| blocks.contains(it));
            let rest_of_block = std::iter::successors(atomic.next(), |it| it.next());
            let before_end = std::iter::successors(loop_end.previous(), |it| it.previous());
            rest_of_block
                .chain(blocks.flat_map(|it| it.instructions()))
                .chain(before_end)
        };
        let mut observers = Vec::new();
        for instruction in find_following(if is_unordered {
            outermost.header()
        } else {
            loop_end.block()
        }) {
            if may_observe(instruction, atomic)? && !observers.contains(&instruction) {
                observers.push(instruction);
            }
        }
        Some(Self {
            atomic,
            operator,
            observers,
            loop_instruction_count: outermost.instructions().len(),
        })
    }

    /// Adds the original operation before `position`. It is skipped for the identity, as the address
    /// need not be valid if no iteration has made the update.
    pub fn apply(&self, position: Instruction, address: Value, total: Value, condition: Value) {
        let builder = Builder::before(position);
        let [bits, identity] = [total, self.operator.get_identity(total.get_type())]
            .map(|it| build_bits(&builder, it));
        let is_needed = builder.build_binary(
            Opcode::LLVMAnd,
            builder.build_compare(Predicate::LLVMIntNE, bits, identity),
            condition,
        );
        let atomic = builder.build_copy(self.atomic);
        atomic.set_operand(0, address);
        atomic.set_operand(1, total);
        make_conditional(atomic, atomic, is_needed, true);
    }
}

/// Whether `instruction` may access what `atomic` updates. `None` if it may synchronize, or
/// access memory in a way that cannot be checked.
fn may_observe(instruction: Instruction, atomic: Instruction) -> Option<bool> {
    let address = atomic.operands()[0];
    let get_kind = |it: Instruction| {
        (
            it.atomic_operation().and_then(Operator::from_atomic),
            it.get_type(),
        )
    };
    if instruction.is_relaxed_update()
        && instruction.users().is_empty()
        && get_kind(instruction) == get_kind(atomic)
    {
        // The two commute.
        return Some(false);
    }
    if instruction.is_plain_access()
        || instruction.is_relaxed_update() && instruction.users().is_empty()
    {
        let objects =
            [get_accessed_range(instruction).0, address].map(Value::get_underlying_object);
        let are_distinct =
            objects[0] != objects[1] && objects.iter().all(|it| it.as_variable().is_some());
        // An atomic operation is never on the stack.
        return Some(!are_distinct && objects[0].as_alloca().is_none());
    }
    let name = instruction
        .as_call()
        .map(Call::callee_name)
        .unwrap_or_default();
    let is_hint = name == symbols::FOR_STATIC_FINI || symbols::is_optimizer_hint(&name);
    (is_hint || !instruction.may_read_memory() && !instruction.may_write_memory()).then_some(false)
}

pub fn get_accessed_range(access: Instruction) -> (Value, i64) {
    let (address, value) = match access.as_store() {
        Some(store) => (store.address(), store.stored_value()),
        None => (access.operands()[0], *access),
    };
    (
        address,
        access.function().module().get_size(value.get_type()) as i64,
    )
}
