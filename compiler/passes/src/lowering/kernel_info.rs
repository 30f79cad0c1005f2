//! `KernelInfoAnalysis`: what each function can reach, from one walk of the call graph.

use std::collections::{HashMap, HashSet};

use bitflags::bitflags;
use ompdevice_abi::attributes;
use ompdevice_abi::context::Features;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Call, Function, Module, Value};

use super::regions::Region;
use crate::call_graph::find_using_functions;

/// Follows a function's name in the names of its specializations.
pub const CLONE_SUFFIX: &str = ".context";

/// The name of the function that `name` is a specialization of, or else `name`.
pub fn get_original_name(name: &str) -> &str {
    name.split_once(CLONE_SUFFIX)
        .map_or(name, |(original, _)| original)
}

/// How much of the program the module holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    WholeProgram,
    TranslationUnit,
}

/// The most instructions to inline into a kernel in order to reach its regions.
const MAX_INLINED_INSTRUCTIONS: usize = 200_000;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Effects: u8 {
        const USES_CONTEXT = 1;
        const CALLS_INDIRECTLY = 1 << 1;
        const CALLS_UNKNOWN_CODE = 1 << 2;
        const FORKS = 1 << 3;
        /// Forks where no inlining can reach.
        const FORKS_HIDDEN = 1 << 4;
        const SETS_ICVS = 1 << 5;
        /// A task holds a pointer to its destructors, which are in this module.
        const CALLS_TASK_DESTRUCTORS = 1 << 6;
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Summary {
    features: Features,
    effects: Effects,
    /// Leaves out the bodies of regions.
    serial_effects: Effects,
}

#[derive(Clone, Copy)]
enum Edge {
    Call,
    Callback,
    Region,
}

impl Summary {
    fn add_effects(&mut self, effects: Effects) {
        self.effects |= effects;
        self.serial_effects |= effects;
    }

    fn merge(mut self, callee: Self, edge: Edge) -> Self {
        self.features |= callee.features;
        self.effects |= callee.effects;
        match edge {
            Edge::Region => {}
            Edge::Callback if callee.serial_effects.contains(Effects::FORKS) => {
                self.serial_effects |=
                    (callee.serial_effects - Effects::FORKS) | Effects::FORKS_HIDDEN;
            }
            Edge::Call | Edge::Callback => self.serial_effects |= callee.serial_effects,
        }
        self
    }
}

pub struct KernelInfo {
    pub features: Features,
    /// Whether the serial code may reach a region that cannot be inlined into the kernel.
    pub has_hidden_regions: bool,
}

pub struct KernelInfoAnalysis {
    summaries: HashMap<Function, Summary>,
    /// What a call through a pointer may do.
    indirect_target: Summary,
    indirect_targets: Vec<Function>,
    /// Whether a pointer may also lead to another module's function.
    has_other_modules: bool,
    /// The instructions that inlining adds, of each function that forks and can be inlined.
    inlined_sizes: HashMap<Function, usize>,
}

impl KernelInfoAnalysis {
    /// Each summary can only grow by a few bits, so this takes time linear in the call graph.
    pub fn new(module: Module, scope: Scope) -> Self {
        let functions = module.functions();
        let mut callers: HashMap<Function, Vec<(Function, Edge)>> = HashMap::new();
        let mut summaries = HashMap::new();
        for &function in &functions {
            let add_edge = |callee, edge| callers.entry(callee).or_default().push((function, edge));
            summaries.insert(function, summarize_locally(function, add_edge));
        }
        for function in module
            .find_variable(symbols::KNOWN_CONTEXT)
            .map_or(Vec::new(), |it| find_using_functions(it.as_value()))
        {
            summaries
                .entry(function)
                .or_default()
                .add_effects(Effects::USES_CONTEXT);
        }
        let mut pending = functions.clone();
        while let Some(callee) = pending.pop() {
            for &(caller, edge) in callers.get(&callee).into_iter().flatten() {
                let merged = summaries[&caller].merge(summaries[&callee], edge);
                if summaries.insert(caller, merged) != Some(merged) {
                    pending.push(caller);
                }
            }
        }

        let indirect_targets =
            Vec::from_iter(functions.iter().copied().filter(|&it| is_address_taken(it)));
        let indirect_target = indirect_targets.iter().fold(Summary::default(), |sum, it| {
            sum.merge(summaries[it], Edge::Callback)
        });
        // What only the runtime calls, such as the driver's `vprintf`, gives the program no pointers.
        let is_in_program = |user: &Value| {
            !user
                .as_instruction()
                .is_some_and(|it| it.function().has_attribute(attributes::RUNTIME))
        };
        let has_other_modules = functions
            .iter()
            .any(|&it| is_unknown_code(it) && it.users().iter().any(is_in_program));
        let mut analysis = Self {
            summaries,
            indirect_target,
            indirect_targets,
            has_other_modules: has_other_modules || scope == Scope::TranslationUnit,
            inlined_sizes: HashMap::new(),
        };
        let mut visited = HashSet::new();
        for function in functions {
            analysis.measure_inlined_size(function, &mut visited);
        }
        analysis
    }

    /// Leaves no size for a function that is recursive, or that calls one on the way to a region.
    fn measure_inlined_size(
        &mut self,
        function: Function,
        visited: &mut HashSet<Function>,
    ) -> Option<usize> {
        if self.forks(function) && visited.insert(function) {
            let mut size = function.instructions().len();
            for callee in function.calls().into_iter().filter_map(get_serial_callee) {
                if self.forks(callee) {
                    size += self.measure_inlined_size(callee, visited)?;
                }
            }
            if size <= MAX_INLINED_INSTRUCTIONS
                || function.has_attribute("kernel") && size == function.instructions().len()
            {
                self.inlined_sizes.insert(function, size);
            }
        }
        self.inlined_sizes.get(&function).copied()
    }

    fn get_summary(&self, function: Function) -> Summary {
        self.summaries.get(&function).copied().unwrap_or_default()
    }

    fn forks(&self, function: Function) -> bool {
        self.get_summary(function)
            .serial_effects
            .contains(Effects::FORKS)
    }

    /// All that a function pointer can lead to, unless the program has other modules.
    pub fn get_indirect_targets(&self) -> Option<&[Function]> {
        (!self.has_other_modules).then_some(&self.indirect_targets)
    }

    pub fn uses_context(&self, function: Function) -> bool {
        self.get_summary(function)
            .effects
            .contains(Effects::USES_CONTEXT)
    }

    /// Whether inlining `call`, in a kernel's serial code, brings the kernel nearer to a region.
    pub fn should_inline(&self, call: Call) -> bool {
        get_serial_callee(call).is_some_and(|callee| {
            // The body of `teams` is never recursive itself, though what it calls may be.
            self.inlined_sizes.contains_key(&callee)
                || self.forks(callee) && callee.is_local() && callee.users().len() == 1
        })
    }

    pub fn get_kernel_info(&self, kernel: Function) -> KernelInfo {
        let mut summary = self.get_summary(kernel);
        let pointer_calls = Effects::CALLS_INDIRECTLY | Effects::CALLS_TASK_DESTRUCTORS;
        if summary.effects.intersects(pointer_calls) {
            let is_serial = summary.serial_effects.intersects(pointer_calls);
            let mut target = self.indirect_target;
            if self.has_other_modules
                && (summary.effects | target.effects).contains(Effects::CALLS_INDIRECTLY)
            {
                target.add_effects(Effects::CALLS_UNKNOWN_CODE);
            }
            summary = summary.merge(target, if is_serial { Edge::Call } else { Edge::Region });
            // A function that is called through a pointer cannot be specialized.
            if self.indirect_target.effects.contains(Effects::USES_CONTEXT) {
                summary.features |= Features::ALL_STATE;
            }
        }
        let Summary {
            mut features,
            effects,
            serial_effects,
        } = summary;
        // Any thread may come to run a task that waits for a detached one, in any context.
        if effects.contains(Effects::CALLS_UNKNOWN_CODE)
            || features.contains(Features::DETACHED_TASKS)
        {
            features |= Features::ALL_STATE;
        }
        if serial_effects.intersects(Effects::SETS_ICVS | Effects::CALLS_UNKNOWN_CODE) {
            features |= Features::INHERITED_ICVS;
        }
        KernelInfo {
            features,
            has_hidden_regions: serial_effects
                .intersects(Effects::FORKS_HIDDEN | Effects::CALLS_UNKNOWN_CODE)
                || self.forks(kernel) && !self.inlined_sizes.contains_key(&kernel),
        }
    }
}

/// What inlining `call` exposes: its callee, or the body of flang's `distribute` loop.
fn get_serial_callee(call: Call) -> Option<Function> {
    match LoopEntry::parse(&call.callee_name()) {
        Some((LoopEntry::DistributeLoop, _)) => call.arguments().get(1)?.as_function(),
        _ if Region::from_call(call).is_some() => None,
        _ => call.get_matching_callee(),
    }
}

/// Whether the module holds the code that a call of `function` will run.
pub fn has_known_body(function: Function) -> bool {
    !function.is_declaration()
        && (!function.is_interposable() || function.has_attribute(attributes::RUNTIME))
}

pub fn is_unknown_code(function: Function) -> bool {
    let name = function.name();
    // The calls that are left of these two do not name their regions.
    [symbols::PARALLEL, symbols::PARALLEL_SPMD].contains(&&name[..])
        || !has_known_body(function)
            && !symbols::is_stateless_library_function(&name)
            && !function.has_attribute("nocallback")
}

fn summarize_locally(function: Function, mut add_edge: impl FnMut(Function, Edge)) -> Summary {
    let name = function.name();
    let name = get_original_name(&name);
    let mut summary = Summary {
        features: symbols::get_required_features(name),
        ..Summary::default()
    };
    if summary.features.contains(Features::ICV_SETTERS) {
        summary.add_effects(Effects::SETS_ICVS);
    }
    if summary.features.contains(Features::TASKS) {
        summary.add_effects(Effects::CALLS_TASK_DESTRUCTORS);
    }
    let is_runtime = function.has_attribute(attributes::RUNTIME);
    if is_unknown_code(function) {
        summary.add_effects(Effects::CALLS_UNKNOWN_CODE);
    }
    for call in function.calls() {
        let Some(callee) = call.callee() else {
            // The runtime calls only what it is given, which is counted where it is given.
            if call.is_indirect() && !is_runtime {
                summary.add_effects(Effects::CALLS_INDIRECTLY);
            }
            continue;
        };
        if Region::from_call(call).is_some() {
            summary.add_effects(Effects::FORKS | Effects::USES_CONTEXT);
            add_edge(callee, Edge::Region);
            continue;
        }
        if call.is_intrinsic() || is_runtime && callee.is_declaration() {
            continue;
        }
        let serial_callee = get_serial_callee(call);
        let get_edge = |target| {
            if serial_callee == Some(target) {
                Edge::Call
            } else {
                Edge::Callback
            }
        };
        add_edge(callee, get_edge(callee));
        if symbols::runs_callbacks(get_original_name(&callee.name())) {
            for callback in call.arguments().into_iter().filter_map(Value::as_function) {
                add_edge(callback, get_edge(callback));
            }
        }
    }
    summary
}

fn is_address_taken(function: Function) -> bool {
    let is_known_use = |user: Value| {
        user.as_call().is_some_and(|call| {
            let name = call.callee_name();
            let name = get_original_name(&name);
            !call.arguments().contains(&function.as_value())
                || symbols::runs_callbacks(name)
                || name == symbols::DISPATCH_REGION
        })
    };
    function.remove_dead_users();
    !function.has_attribute("kernel") && !function.users().into_iter().all(is_known_use)
}
