//! If clang 22 globalizes a local, it gives the private copies of a `simd` or `distribute` loop in
//! the same function the same address. So a reduction overwrites the original value, and then
//! combines the result with itself. This gives the copy its own variable.
//!
//! The copy is recognized by its initialization, which lies between the loop's own first statements,
//! where the source has no code. Of the operands of the combination, the second is the copy.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, bail};
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Builder, Call, Function, Instruction, Module, Opcode, Value};

use crate::Pass;
use crate::clang_loops::{StaticInit, find_calls};
use crate::globalize::SHARED_ALIGNMENT;
use crate::lowering::is_memory_copy;

pub fn separate_private_copies(module: Module) -> Result<()> {
    for function in module.defined_functions() {
        let mut variables = find_calls(function, |name| name == symbols::ALLOC_SHARED);
        variables.retain(|it| it.arguments()[0].is_constant());
        if variables.is_empty() {
            continue;
        }
        let code = Code::new(function);
        let mut loops = code.find_loops();
        // The original of an inner loop may be the copy of an outer one.
        loops.sort_by_key(|it| it.body.len());
        for construct in &loops {
            for &variable in &variables {
                code.reject_scan(construct, variable)?;
                code.separate_copy(construct, variable)?;
            }
        }
    }
    Ok(())
}

/// A function's instructions, which clang has laid out in the order of the source.
struct Code {
    instructions: Vec<Instruction>,
    indices: HashMap<Instruction, usize>,
}

/// Indices of instructions.
struct Construct {
    initialization: Range<usize>,
    body: Range<usize>,
}

impl Code {
    fn new(function: Function) -> Self {
        let instructions = function.instructions();
        let indices = instructions.iter().copied().zip(0..).collect();
        Self {
            instructions,
            indices,
        }
    }

    /// In their order, and each once.
    fn find_users(&self, value: Value, range: Range<usize>) -> Vec<Instruction> {
        let mut users = value.user_instructions();
        users.retain(|it| {
            self.indices
                .get(it)
                .is_some_and(|index| range.contains(index))
        });
        users.sort_by_key(|it| self.indices[it]);
        users.dedup();
        users
    }

    fn find_loops(&self) -> Vec<Construct> {
        let all = 0..self.instructions.len();
        let match_simd = |latch: Instruction| {
            let counter = latch.previous()?.as_store()?.address();
            let accesses = self.find_users(counter, all.clone());
            let first_store = accesses.iter().find(|it| it.as_store().is_some())?;
            let first_load = accesses.iter().find(|it| it.as_load().is_some())?;
            // With an `if` clause, a second loop has the same counter.
            let last_store = accesses.iter().rfind(|it| it.as_store().is_some())?;
            Some([first_store, first_load, last_store].map(|it| self.indices[it]))
        };
        let match_distribute = |call: Call| {
            let (LoopEntry::DistributeStaticInit, _) = LoopEntry::parse(&call.callee_name())?
            else {
                return None;
            };
            let index = self.indices[&*call];
            let last_flag = StaticInit(call).get_argument(StaticInit::LAST);
            let start = *self.find_users(last_flag, 0..index).last()?;
            let end = self.instructions[index..].iter().position(|it| {
                (it.as_call()).is_some_and(|it| it.callee_name() == "__kmpc_distribute_static_fini")
            })?;
            Some([self.indices[&start], index, index + end])
        };
        let mut bounds: Vec<_> = (self.instructions.iter())
            .filter_map(|&it| match it.as_call() {
                Some(call) => match_distribute(call),
                None => it
                    .has_loop_hint("llvm.loop.vectorize.enable")
                    .then(|| match_simd(it))?,
            })
            .collect();
        bounds.sort_unstable();
        bounds.dedup();
        let convert = |[start, middle, end]: [usize; 3]| Construct {
            initialization: start..middle,
            body: middle..end,
        };
        bounds.into_iter().map(convert).collect()
    }

    fn separate_copy(&self, construct: &Construct, allocation: Call) -> Result<()> {
        let variable = allocation.as_value();
        let initializers = self.find_users(variable, construct.initialization.clone());
        let mut uses: Vec<Use> = (initializers.iter())
            .filter(|&&it| !self.uses_original(it, construct))
            .map(|&it| Use::first(it, variable))
            .collect();
        if uses.is_empty() {
            return Ok(());
        }
        let later_users = self.find_users(variable, construct.body.end..self.instructions.len());
        let Some(final_uses) = match_final_uses(&later_users, variable) else {
            return Ok(());
        };
        if initializers
            .iter()
            .any(|it| it.as_load().is_some() && it.get_type().is_pointer())
        {
            bail!(
                "{}: clang stores the private copy of this reduction's array section over the pointer \
                 itself: copy the pointer to a new variable just before the loop, and reduce through that",
                uses[0].user.describe_location()
            );
        }
        Pass::Workarounds.emit_remark(uses[0].user, "separated a private copy from its original");
        uses.extend(final_uses);
        let size = allocation.arguments()[0]
            .as_integer()
            .expect("the size is constant");
        let copy = Builder::at_entry(allocation.function())
            .build_stack_variable(size as u64, SHARED_ALIGNMENT);
        for user in self.find_users(variable, construct.body.clone()) {
            user.replace_operand(variable, copy);
        }
        uses.into_iter()
            .for_each(|it| it.user.set_operand(it.operand_index, copy));
        Ok(())
    }

    /// For a user in the initialization. The original is read for `omp_orig`, and gives the bounds
    /// of an array section and the destination of its combination.
    fn uses_original(&self, user: Instruction, construct: &Construct) -> bool {
        match user.opcode() {
            Opcode::LLVMLoad | Opcode::LLVMPtrToInt | Opcode::LLVMPtrToAddr | Opcode::LLVMPHI => {
                true
            }
            // The copy's address is offset by the section's lower bound, which is a quotient.
            Opcode::LLVMGetElementPtr if is_quotient(user.operands()[1]) => false,
            Opcode::LLVMGetElementPtr => {
                user.users().is_empty() || self.locates_section(user, construct)
            }
            _ => false,
        }
    }

    fn locates_section(&self, address: Instruction, construct: &Construct) -> bool {
        let users = self.find_users(address.as_value(), construct.initialization.clone());
        users.into_iter().any(|user| {
            matches!(user.opcode(), Opcode::LLVMPtrToInt | Opcode::LLVMPtrToAddr)
                || user.indexed_type().is_some() && self.locates_section(user, construct)
        })
    }

    /// Each iteration of a `simd` loop with a `scan` initializes the copy, and then jumps over the
    /// next block to one that only jumps again.
    fn reject_scan(&self, construct: &Construct, allocation: Call) -> Result<()> {
        for user in self.find_users(allocation.as_value(), construct.body.clone()) {
            let jump = user.block().terminator();
            let is_initializer = match (user.as_store(), user.as_call()) {
                (Some(store), _) => store.stored_value().is_constant(),
                (_, call) => call.is_some_and(|it| it.callee_name().contains("omp_initializer")),
            };
            if let [target] = user.block().successors()[..]
                && is_initializer
                && self.instructions[construct.body.start]
                    .block()
                    .successors()
                    .contains(&user.block())
                && target.first_instruction().is_terminator()
                && target.predecessors().len() == 1
                && self.indices[&target.terminator()] > self.indices[&jump] + 1
            {
                bail!(
                    "{}: clang gives the variable of this `simd` loop's `scan` and its private copy one \
                     address, because the function takes its address: scan a new variable whose address \
                     is not taken, and assign the result after the loop",
                    user.describe_location()
                );
            }
        }
        Ok(())
    }
}

struct Use {
    user: Instruction,
    operand_index: usize,
}

impl Use {
    fn first(user: Instruction, value: Value) -> Self {
        let operand_index = user.operands().iter().position(|&it| it == value);
        Self {
            user,
            operand_index: operand_index.expect("it uses the value"),
        }
    }
}

fn is_quotient(value: Value) -> bool {
    value.get_operands_if(Opcode::LLVMSDiv).is_some()
}

/// The uses after the loop that mean the copy: in the combination, and in a destructor's call.
fn match_final_uses(users: &[Instruction], variable: Value) -> Option<Vec<Use>> {
    let is_destructor = |user: &&Instruction| {
        let name = user.as_call().map_or(String::new(), Call::callee_name);
        name.ends_with("D1Ev") || name.ends_with("D2Ev")
    };
    let first = users.first()?;
    let mut operands = first
        .operands()
        .into_iter()
        .enumerate()
        .filter(|it| it.1 == variable);
    let mut uses = if let Some((operand_index, _)) = operands.nth(1) {
        vec![Use {
            user: *first,
            operand_index,
        }]
    } else if is_destructor(&first) {
        Vec::new()
    } else if let Some(&source) = users.iter().take(3).find(|it| it.as_phi().is_some()) {
        // A loop over an array's elements has a phi for its source, and then one for its destination.
        vec![Use::first(source, variable)]
    } else {
        match_second_reads(users, variable)?
    };
    uses.extend(
        users
            .iter()
            .find(is_destructor)
            .map(|&it| Use::first(it, variable)),
    );
    Some(uses)
}

/// `variable = variable op variable` reads each part of the variable in pairs, and then writes it.
fn match_second_reads(users: &[Instruction], variable: Value) -> Option<Vec<Use>> {
    let is_read = |user: &&Instruction| match user.as_call() {
        Some(call) => is_memory_copy(call) && call.arguments()[1] == variable,
        None if user.indexed_type().is_some() => {
            user.users().iter().all(|it| it.as_load().is_some())
        }
        None => user.as_load().is_some(),
    };
    let (mut unpaired_offsets, mut uses) = (Vec::new(), Vec::new());
    for &read in users.iter().take_while(is_read) {
        let offset = read.get_constant_offset();
        match unpaired_offsets.iter().position(|&it| it == offset) {
            Some(index) => {
                unpaired_offsets.remove(index);
                uses.push(Use::first(read, variable));
            }
            None => unpaired_offsets.push(offset),
        }
    }
    (unpaired_offsets.is_empty() && !uses.is_empty()).then_some(uses)
}
