//! A natural loop of a function.

use std::collections::HashSet;

use ompdevice_ir::{Block, Function, Instruction, Phi, Value};

/// It is stale once the function's blocks change.
pub struct Loop {
    /// The header comes first.
    pub blocks: Vec<Block>,
    members: HashSet<Block>,
}

impl Loop {
    /// A loop comes before the loops inside it.
    pub fn find_all(function: Function) -> Vec<Self> {
        let convert = |blocks: Vec<Block>| Self {
            members: blocks.iter().copied().collect(),
            blocks,
        };
        function.find_loops().into_iter().map(convert).collect()
    }

    pub fn find_outermost(function: Function) -> Vec<Self> {
        let mut outermost: Vec<Self> = Vec::new();
        for candidate in Self::find_all(function) {
            if !outermost
                .last()
                .is_some_and(|it| it.contains(candidate.header()))
            {
                outermost.push(candidate);
            }
        }
        outermost
    }

    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    pub fn defines(&self, value: Value) -> bool {
        value
            .as_instruction()
            .is_some_and(|it| self.contains(it.block()))
    }

    pub fn instructions(&self) -> Vec<Instruction> {
        self.blocks
            .iter()
            .flat_map(|block| block.instructions())
            .collect()
    }

    /// The header's predecessor outside the loop and its predecessor inside, if it has just those.
    pub fn find_entry_and_latch(&self) -> Option<(Block, Block)> {
        match self.header().predecessors()[..] {
            [first, second] if self.contains(first) => Some((second, first)),
            [first, second] => Some((first, second)),
            _ => None,
        }
    }
}

pub fn get_phis(block: Block) -> Vec<Phi> {
    block
        .instructions()
        .into_iter()
        .map_while(|it| it.as_phi())
        .collect()
}

pub fn find_first_non_phi(block: Block) -> Instruction {
    block.instructions()[get_phis(block).len()]
}

pub fn get_incoming_value(phi: Phi, predecessor: Block) -> Value {
    let entry = phi
        .incoming()
        .into_iter()
        .find(|&(_, block)| block == predecessor);
    entry.expect("a phi has an entry for each predecessor").0
}

/// Returns the blocks that a thread can reach from `starts` without entering `excluded`.
pub fn find_reachable_blocks(starts: Vec<Block>, excluded: &[Block]) -> HashSet<Block> {
    let (mut pending, mut reached) = (starts, HashSet::new());
    while let Some(block) = pending.pop() {
        if !excluded.contains(&block) && reached.insert(block) {
            pending.extend(block.successors());
        }
    }
    reached
}
