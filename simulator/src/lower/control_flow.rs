//! A function's control flow graph, and its reconvergence points.

use llvm_sys::LLVMOpcode::{self, *};
use petgraph::{
    algo::dominators::{Dominators, simple_fast},
    graph::{DiGraph, NodeIndex},
    visit::{Dfs, DfsPostOrder, Reversed, Walker},
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{BRANCH, Block, Value};

pub struct ControlFlow {
    /// The reachable blocks, each after those that dominate it.
    pub blocks: Vec<Block>,
    graph: DiGraph<Block, ()>,
    nodes: FxHashMap<Block, NodeIndex>,
    post_dominators: Dominators<NodeIndex>,
}

impl ControlFlow {
    pub fn from_function(function: Value) -> ControlFlow {
        let mut graph = DiGraph::new();
        let entry = graph.add_node(function.entry_block());
        let mut nodes = FxHashMap::from_iter([(graph[entry], entry)]);
        let mut unvisited = vec![entry];
        while let Some(from) = unvisited.pop() {
            for block in graph[from].terminator().successors() {
                let to = *nodes
                    .entry(block)
                    .or_insert_with(|| *unvisited.push_mut(graph.add_node(block)));
                graph.add_edge(from, to, ());
            }
        }
        let mut blocks: Vec<Block> = DfsPostOrder::new(&graph, entry)
            .iter(&graph)
            .map(|node| graph[node])
            .collect();
        blocks.reverse();

        // A path that never returns, such as a failed assertion's, must not prevent reconvergence.
        let ending = |opcode: LLVMOpcode| {
            graph
                .node_indices()
                .filter(|&n| graph[n].terminator().has_opcode(opcode))
                .collect()
        };
        let (returns, unreachable_exits): (Vec<_>, Vec<_>) =
            (ending(LLVMRet), ending(LLVMUnreachable));
        let mut search = Dfs::empty(&graph);
        search.stack.clone_from(&returns);
        let returning: FxHashSet<NodeIndex> = search.iter(Reversed(&graph)).collect();
        graph.retain_edges(|graph, edge| {
            graph
                .edge_endpoints(edge)
                .is_some_and(|(from, to)| returning.contains(&from) == returning.contains(&to))
        });
        let exit = graph.add_node(function.entry_block());
        for end in returns.into_iter().chain(unreachable_exits) {
            graph.add_edge(end, exit, ());
        }
        let post_dominators = simple_fast(Reversed(&graph), exit);
        ControlFlow {
            blocks,
            graph,
            nodes,
            post_dominators,
        }
    }

    /// Returns the immediate post-dominator of `block`, or `None` if that is the function's exit.
    pub fn find_reconvergence_block(&self, block: Block) -> Option<Block> {
        let node = self
            .post_dominators
            .immediate_dominator(self.nodes[&block])?;
        (node != self.post_dominators.root()).then(|| self.graph[node])
    }

    /// Whether a thread that executes `load` always uses its value. If not, the optimiser may have
    /// hoisted the load above the condition that guarded it.
    pub fn is_always_used(&self, load: Value) -> bool {
        // Bounds the search, so that lowering stays linear in the function's size.
        const SEARCH_LIMIT: usize = 64;
        let post_dominating: Vec<Block> =
            std::iter::successors(Some(load.block()), |&b| self.find_reconvergence_block(b))
                .take(SEARCH_LIMIT)
                .collect();
        let mut reached = vec![load];
        for index in 0..SEARCH_LIMIT {
            let Some(&value) = reached.get(index) else {
                return false;
            };
            for user in value
                .users()
                .filter(|user| post_dominating.contains(&user.block()))
            {
                let propagates = match user.opcode() {
                    Some(LLVMPHI) => user.incoming().any(|(from, incoming_value)| {
                        incoming_value == value && post_dominating.contains(&from)
                    }),
                    Some(LLVMSelect) => user.operand(0) == value,
                    Some(LLVMFreeze) => false,
                    Some(LLVMAnd | LLVMOr) => !combines_conditions(user),
                    Some(LLVMCall)
                        if user.callee().name().starts_with("llvm.") && user.ty().is_sized() =>
                    {
                        true
                    }
                    Some(LLVMCall) if user.callee().name() == "llvm.assume" => false,
                    Some(
                        LLVMCall | LLVMStore | BRANCH | LLVMSwitch | LLVMRet | LLVMAtomicRMW
                        | LLVMAtomicCmpXchg,
                    ) => {
                        return true;
                    }
                    _ => true,
                };
                if propagates && !reached.contains(&user) {
                    reached.push(user);
                }
            }
        }
        false
    }
}

/// Whether `value` combines comparisons, one of which may determine the result alone.
fn combines_conditions(value: Value) -> bool {
    value
        .operands()
        .any(|operand| operand.has_opcode(LLVMICmp) || operand.has_opcode(LLVMFCmp))
}
