//! Control of loop unrolling.

use std::collections::HashSet;

use ompdevice_ir::{Block, Function, Instruction};

/// Forbids unrolling the loops in the body of `function`, in LLVM and in ptxas.
pub fn disable_unrolling(function: Function) {
    let module = function.module();
    let property = module.create_metadata_string("llvm.loop.unroll.disable");
    let loop_id = module.create_unique_node(&[module.create_metadata_node(&[property])]);
    let mut search = BackEdgeSearch::default();
    search.visit(function.entry_block());
    for latch in search.latches {
        latch.set_metadata("llvm.loop", loop_id);
    }
}

/// A depth-first search for the branches that return to a block on the path from the entry.
#[derive(Default)]
struct BackEdgeSearch {
    path: Vec<Block>,
    visited: HashSet<Block>,
    latches: Vec<Instruction>,
}

impl BackEdgeSearch {
    fn visit(&mut self, block: Block) {
        self.path.push(block);
        for successor in block.successors() {
            if self.path.contains(&successor) {
                self.latches.push(block.terminator());
            } else if self.visited.insert(successor) {
                self.visit(successor);
            }
        }
        self.path.pop();
    }
}
