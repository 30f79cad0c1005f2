//! Puts barriers between the accesses of a loop's body that may conflict, in source order.
//!
//! All threads must reach each barrier, whichever branches their iterations take. So every edge that
//! passes a barrier's position goes through it, and then on to its own target.

use std::collections::{HashMap, HashSet};

use ompdevice_abi::symbols;
use ompdevice_ir::{Block, Builder, Instruction, Predicate};

use super::accesses::Access;
use crate::natural_loop::{Loop, find_first_non_phi};
use crate::placeholders;

pub struct Schedule {
    /// The body's blocks, each after its predecessors. An inner loop's blocks are consecutive.
    blocks: Vec<Block>,
    /// The instructions that a barrier precedes.
    barriers: Vec<Instruction>,
}

impl Schedule {
    /// An error completes the sentence "one thread runs this loop, because".
    pub fn new(natural: &Loop, accesses: &[Access]) -> Result<Self, &'static str> {
        let mut schedule = Self {
            blocks: Vec::new(),
            barriers: Vec::new(),
        };
        let mut by_instruction: HashMap<_, _> =
            accesses.iter().map(|it| (it.instruction, *it)).collect();
        let mut unordered: Vec<Access> = Vec::new();
        for unit in sort_units(natural).ok_or("its control flow is irreducible")? {
            let is_loop = unit[0].predecessors().iter().any(|it| unit.contains(it));
            let instructions = unit.iter().flat_map(|it| it.instructions());
            let accesses = Vec::from_iter(instructions.filter_map(|it| by_instruction.remove(&it)));
            if is_loop && accesses.iter().any(|it| it.is_write) {
                return Err("a loop inside it stores to memory");
            }
            let groups = accesses.chunks(if is_loop { accesses.len().max(1) } else { 1 });
            for group in groups {
                if group.iter().any(|&it| {
                    unordered
                        .iter()
                        .any(|earlier| earlier.may_conflict_with(it))
                }) {
                    schedule.barriers.push(if is_loop {
                        unit[0].first_instruction()
                    } else {
                        group[0].instruction
                    });
                    unordered.clear();
                }
                unordered.extend(group);
            }
            schedule.blocks.extend(unit);
        }
        Ok(schedule)
    }

    pub fn count_barriers(&self) -> usize {
        self.barriers.len()
    }

    /// `guard` leads to the body, or skips it. This leaves values in variables on the stack.
    pub fn insert_barriers(&self, guard: Block) {
        let mut earlier_blocks = vec![guard];
        for &block in &self.blocks {
            let mut rest = block;
            let barriers = block
                .instructions()
                .into_iter()
                .filter(|it| self.barriers.contains(it));
            for instruction in barriers {
                if instruction != rest.first_instruction() {
                    earlier_blocks.push(rest);
                    rest = instruction.split_block_before();
                }
                route_through_barrier(&mut earlier_blocks);
            }
            earlier_blocks.push(rest);
        }
        let instructions = Vec::from_iter(earlier_blocks.iter().flat_map(|it| it.instructions()));
        instructions.into_iter().for_each(demote_to_stack);
    }
}

pub fn build_barrier(builder: &Builder) {
    placeholders::build_call(
        builder,
        symbols::SYNCHRONIZE_TEAM,
        builder.module().void_type(),
        &[],
    );
}

/// Sorts the body's blocks and inner loops topologically. Front ends lay blocks out in source order,
/// which decides between the arms of a branch.
fn sort_units(natural: &Loop) -> Option<Vec<Vec<Block>>> {
    let function = natural.header().function();
    let inner_loops = Loop::find_all(function);
    let mut pending = function.blocks();
    pending.retain(|&it| natural.contains(it) && it != natural.header());
    let mut sorted = HashSet::from([natural.header()]);
    let mut units = Vec::new();
    while !pending.is_empty() {
        let unit = pending.iter().find_map(|&block| {
            let inner = inner_loops.iter().find(|it| it.header() == block);
            let unit = inner.map_or(vec![block], |it| it.blocks.clone());
            block
                .predecessors()
                .iter()
                .all(|it| sorted.contains(it) || unit.contains(it))
                .then_some(unit)
        })?;
        sorted.extend(&unit);
        pending.retain(|it| !sorted.contains(it));
        units.push(unit);
    }
    Some(units)
}

/// Redirects the edges that leave `earlier_blocks`, and adds the new blocks to those.
fn route_through_barrier(earlier_blocks: &mut Vec<Block>) {
    let function = earlier_blocks[0].function();
    let module = function.module();
    let barrier = function.append_block();
    let builder = Builder::at_end(barrier);
    let edge_number = builder.build_phi(module.integer_type(32), &[]);
    build_barrier(&builder);
    let mut arrivals = Vec::new();
    for &block in earlier_blocks.iter() {
        for (index, successor) in block.successors().into_iter().enumerate() {
            if !earlier_blocks.contains(&successor) {
                // The target's phis then name the arrival, which keeps its jump.
                let departure = block.split_edge(index);
                edge_number.add_incoming(module.const_i32(arrivals.len() as i32), departure);
                arrivals.push((departure, departure.terminator().split_block_before()));
                departure.terminator().erase();
                Builder::at_end(departure).build_jump(barrier);
            }
        }
    }
    earlier_blocks.push(barrier);
    for (number, &(departure, arrival)) in arrivals.iter().enumerate() {
        earlier_blocks.extend([departure, arrival]);
        if number + 1 == arrivals.len() {
            builder.build_jump(arrival);
        } else {
            let next = function.append_block();
            let is_taken = builder.build_compare(
                Predicate::LLVMIntEQ,
                edge_number.as_value(),
                module.const_i32(number as i32),
            );
            builder.build_branch(is_taken, arrival, next);
            builder.move_to_end(next);
            earlier_blocks.push(next);
        }
    }
}

/// A definition no longer dominates its uses beyond a barrier, though it still precedes them.
fn demote_to_stack(instruction: Instruction) {
    let mut users = instruction.user_instructions();
    users.retain(|it| it.block() != instruction.block() || it.as_phi().is_some());
    if users.is_empty() {
        return;
    }
    let (function, value_type) = (instruction.function(), instruction.get_type());
    let slot = Builder::at_entry(function)
        .build_alloca(value_type, function.module().get_alignment(value_type))
        .as_value();
    for user in users {
        for (index, _) in user
            .operands()
            .into_iter()
            .enumerate()
            .filter(|&(_, it)| it == *instruction)
        {
            let position = user
                .as_phi()
                .map_or(user, |phi| phi.incoming()[index].1.terminator());
            user.set_operand(
                index,
                Builder::before(position)
                    .build_load(value_type, slot)
                    .as_value(),
            );
        }
    }
    let builder = match instruction.as_phi() {
        Some(_) => Builder::before(find_first_non_phi(instruction.block())),
        None => Builder::after(instruction),
    };
    builder.build_store(*instruction, slot);
}
