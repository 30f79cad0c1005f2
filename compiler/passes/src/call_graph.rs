//! The calls between a module's functions, including those through pointers.

use std::collections::{HashMap, HashSet};

use ompdevice_ir::{Function, Module, Type, Value};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};

/// A call through a pointer leads to the node of its parameter types, and that to each function of
/// those types whose address is taken. So the graph's size is linear in the module's.
pub struct CallGraph {
    graph: DiGraph<Option<Function>, ()>,
    nodes: HashMap<Function, NodeIndex>,
}

/// A strongly connected component.
pub struct Component {
    /// Empty for a call through a pointer that is not part of a cycle.
    pub functions: Vec<Function>,
    pub is_recursive: bool,
    /// The indices of the other components that it calls, which are all lower than its own.
    pub callees: Vec<usize>,
}

impl CallGraph {
    pub fn new(module: Module) -> Self {
        let mut graph = DiGraph::new();
        let mut functions = module.functions();
        functions.retain(|it| !it.name().starts_with("llvm."));
        let nodes: HashMap<_, _> = (functions.iter())
            .map(|&it| (it, graph.add_node(Some(it))))
            .collect();
        let mut signatures: HashMap<Vec<Type>, NodeIndex> = HashMap::new();
        let mut get_signature_node = |graph: &mut DiGraph<_, _>, values: Vec<Value>| {
            let types = values.into_iter().map(Value::get_type).collect();
            *signatures
                .entry(types)
                .or_insert_with(|| graph.add_node(None))
        };
        for function in functions {
            if is_address_taken(function) {
                let signature = get_signature_node(&mut graph, function.parameters());
                graph.add_edge(signature, nodes[&function], ());
            }
            for call in function.calls() {
                let callee = match call.is_indirect() {
                    true => Some(get_signature_node(&mut graph, call.arguments())),
                    false => call.callee().and_then(|it| nodes.get(&it).copied()),
                };
                if let Some(callee) = callee {
                    graph.add_edge(nodes[&function], callee, ());
                }
            }
        }
        Self { graph, nodes }
    }

    /// Returns `functions` and all that can reach one of them.
    pub fn find_transitive_callers(&self, functions: &[Function]) -> HashSet<Function> {
        let reversed = Reversed(&self.graph);
        let mut search = Dfs::empty(reversed);
        search
            .stack
            .extend(functions.iter().map(|it| self.nodes[it]));
        let nodes = std::iter::from_fn(|| search.next(reversed));
        nodes.filter_map(|node| self.graph[node]).collect()
    }

    /// Returns `functions` and all that one of them can reach.
    pub fn find_transitive_callees(&self, functions: &[Function]) -> HashSet<Function> {
        let mut search = Dfs::empty(&self.graph);
        (search.stack).extend(functions.iter().map(|it| self.nodes[it]));
        let nodes = std::iter::from_fn(|| search.next(&self.graph));
        nodes.filter_map(|node| self.graph[node]).collect()
    }

    /// Callees come before their callers.
    pub fn list_components(&self) -> Vec<Component> {
        let mut indices = vec![0; self.graph.node_count()];
        let components = kosaraju_scc(&self.graph).into_iter().enumerate();
        let components = components.map(|(index, nodes)| {
            nodes.iter().for_each(|node| indices[node.index()] = index);
            let successors = nodes.iter().flat_map(|&node| self.graph.neighbors(node));
            let (internal, callees): (Vec<_>, _) = successors
                .map(|node| indices[node.index()])
                .partition(|&callee| callee == index);
            Component {
                functions: nodes.iter().filter_map(|&node| self.graph[node]).collect(),
                is_recursive: !internal.is_empty(),
                callees,
            }
        });
        components.collect()
    }
}

pub fn is_address_taken(function: Function) -> bool {
    function.remove_dead_users();
    let is_direct_call = |user: Value| {
        (user.as_call()).is_some_and(|call| !call.arguments().contains(&function.as_value()))
    };
    !function.has_attribute("kernel") && !function.users().into_iter().all(is_direct_call)
}

/// The functions whose instructions refer to `value`, directly or within a constant.
pub fn find_using_functions(value: Value) -> Vec<Function> {
    let find_in = |user: Value| match user.as_instruction() {
        Some(instruction) => vec![instruction.function()],
        None if user.as_symbol().is_some() => Vec::new(),
        None => find_using_functions(user),
    };
    value.users().into_iter().flat_map(find_in).collect()
}
