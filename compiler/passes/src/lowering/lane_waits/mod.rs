//! `YieldLaneWaits`: lets a lane wait for another lane of its own wave.
//!
//! AMD's lanes share one program counter, so a lane that spins keeps the others from running. This
//! pass moves the code around a wait to a function, and has a lane whose poll fails *yield*: it
//! records where it is, and resumes there after each other lane of the function has had a turn.
//!
//! That is safe if the lanes that it waits for are in the same function, and no lane of the function
//! needs another to be at the same instruction. Each module says how it shows the first. For the
//! second, the code may reach no barrier and no exchange between lanes.

mod locks;
mod ordered;
mod scheduler;
mod spin_loops;

use std::collections::HashSet;

use anyhow::Result;
use ompdevice_abi::context::Features;
use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{Call, Function, Module};

use super::kernel_info::has_known_body;
use super::regions::Region;
use crate::call_graph::CallGraph;

/// The longest chain of calls that is inlined to bring a wait into its caller.
const MAX_INLINING_DEPTH: usize = 4;

pub fn yield_in_waits(module: Module) -> Result<()> {
    locks::yield_in_lock_regions(module)?;
    ordered::yield_in_ordered_loops(module)?;
    spin_loops::yield_in_spin_loops(module)
}

/// The functions that can reach one of some chosen functions, or code that the module lacks.
struct Reachability(HashSet<Function>);

impl Reachability {
    /// An indirect call is taken to reach any function of its signature.
    fn new(module: Module, is_chosen: impl Fn(Function) -> bool) -> Self {
        let mut functions = module.functions();
        functions.retain(|&it| {
            let name = it.name();
            let is_unknown = it.is_declaration() && !symbols::is_stateless_library_function(&name);
            let forks = || {
                it.calls()
                    .into_iter()
                    .any(|call| Region::from_call(call).is_some())
            };
            !name.starts_with("llvm.")
                && (is_unknown && !it.has_attribute("nocallback") || is_chosen(it) || forks())
        });
        Self(CallGraph::new(module).find_transitive_callers(&functions))
    }

    /// Finds what may wait for another thread, or needs its lanes to be converged.
    fn for_synchronization(module: Module) -> Self {
        let features =
            Features::BARRIERS | Features::CRITICAL | Features::LOCKS | Features::ORDERED;
        Self::new(module, |function| {
            let name = function.name();
            let mut calls = function.calls().into_iter();
            match function.has_attribute(attributes::RUNTIME) {
                // The runtime's other collectives take whichever lanes are active.
                true => {
                    symbols::get_required_features(&name).intersects(features)
                        || name.starts_with("ompx_") && name.contains("sync")
                        || name.starts_with("__kmpc_shuffle")
                        || calls.any(|it| it.callee_name().starts_with("llvm.amdgcn.s.barrier"))
                }
                false => calls.any(is_collective_instruction),
            }
        })
    }

    fn contains_callee(&self, call: Call) -> bool {
        Region::from_call(call).is_some()
            || is_collective_instruction(call)
            || match call.callee() {
                Some(callee) => self.0.contains(&callee),
                None => call.is_indirect() && self.0.contains(&call.function()),
            }
    }
}

fn is_collective_instruction(call: Call) -> bool {
    (call.is_intrinsic() || call.is_assembly()) && call.is_convergent()
}

/// The functions outside the runtime that call one of `names`.
fn find_callers(module: Module, names: &[&str]) -> Vec<Function> {
    let calls = names.iter().flat_map(|name| module.find_calls(name));
    let callers: HashSet<_> = calls.map(|call| call.function()).collect();
    let mut functions = module.defined_functions();
    functions.retain(|it| callers.contains(it) && !it.has_attribute(attributes::RUNTIME));
    functions
}

/// Inlines the chosen calls of the functions that call one of `names`, and then those of their callers.
fn inline_callers(module: Module, names: &[&str], is_chosen: impl Fn(Call, Function) -> bool) {
    for _ in 0..MAX_INLINING_DEPTH {
        for function in find_callers(module, names) {
            let mut calls = function.call_sites();
            calls.retain(|&call| {
                Region::from_call(call).is_none()
                    && call.get_matching_callee().is_some_and(has_known_body)
                    && call.function() != function
                    && is_chosen(call, function)
            });
            calls.into_iter().for_each(|call| _ = call.inline_callee());
            if function.is_local() && function.users().is_empty() {
                function.erase();
            }
        }
    }
}
