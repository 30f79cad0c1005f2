//! `LowerParallelRegions`: calls a region's function directly, with its captures as arguments.
//!
//! This takes two steps. First each `__kmpc_parallel_60` becomes a [`Region`], which the analyses
//! see through. Once its context is known, that expands to the runtime calls which it needs.

use anyhow::Result;
use ompdevice_abi::context::{Features, REGION_FRAME_BYTES, RegionState};
use ompdevice_abi::kernel::ConfigurationField;
use ompdevice_abi::{Vendor, attributes, symbols};
use ompdevice_ir::{Builder, Call, Function, Module, Value};

use super::build_runtime_call;
use crate::kernel::Kernel;
use crate::outlining::make_conditional;

/// The attribute of a [`Region`], and the tag of its operand bundle.
const REGION: &str = "ompdevice-region";
const TEAM_REGION: &str = "ompdevice-team-region";

/// A region's function takes two thread numbers before its captures.
pub const FIRST_CAPTURE: usize = 2;

/// A call of a region's function that stands for the whole construct. Its operand bundle holds the
/// thread's context, the `if` and `num_threads` clauses, and the wrapper.
#[derive(Clone, Copy)]
pub struct Region(Call);

/// How a region gets its threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expansion {
    /// All threads of a guarded kernel reach it.
    Team,
    /// The thread that reaches it runs it alone.
    Serialized,
    /// The runtime decides, and may dispatch it to the state machine's workers.
    Dynamic,
}

/// The calls that a [`Region`] has become.
pub struct ExpandedRegion {
    pub dispatch: Option<Call>,
    pub begin: Call,
    pub body: Call,
    pub end: Call,
}

impl ExpandedRegion {
    /// The index of the wrapper among the arguments of `dispatch`.
    pub const WRAPPER: usize = 3;
}

pub fn make_direct_calls(module: Module) -> Result<()> {
    let mut callers = Vec::new();
    for fork in module.find_calls(symbols::PARALLEL) {
        let caller = fork.function();
        if Region::replace_fork(fork).is_some() && callers.last() != Some(&caller) {
            callers.push(caller);
        }
    }
    // This removes the arrays of captures.
    callers
        .into_iter()
        .try_for_each(|caller| caller.run_passes("sroa,instsimplify"))
}

/// Expands the regions of functions that have no known context.
pub fn expand_remaining(module: Module) -> Result<()> {
    let calls = module
        .defined_functions()
        .into_iter()
        .flat_map(Function::calls);
    calls
        .filter_map(Region::from_call)
        .try_for_each(|region| region.expand(Expansion::Dynamic).map(drop))
}

impl Region {
    pub fn from_call(call: Call) -> Option<Self> {
        call.has_attribute(REGION).then_some(Self(call))
    }

    /// Leaves a call that does not name its function and its captures to the runtime.
    fn replace_fork(fork: Call) -> Option<Self> {
        let [
            _,
            context,
            if_clause,
            thread_count,
            _,
            function,
            wrapper,
            captures,
            count,
            _,
        ] = fork.arguments()[..]
        else {
            return None;
        };
        let function = function.as_function()?;
        let types: Vec<_> = function
            .parameters()
            .iter()
            .map(|it| it.get_type())
            .collect();
        let is_callable = types.len()
            == FIRST_CAPTURE + usize::try_from(count.as_integer()?).ok()?
            && types.iter().all(|it| it.is_pointer() || it.is_integer())
            && (wrapper.is_null() || wrapper.as_function().is_some());
        // OpenMPOpt may have given a kernel that it has seen a state machine of its own.
        let is_foreign = fork.function().has_attribute("kernel")
            && !fork.function().has_attribute(attributes::UNLOWERED_KERNEL);
        if !is_callable || is_foreign {
            return None;
        }
        let builder = Builder::before(*fork);
        let get_argument = |(index, &parameter_type): (usize, &_)| match index
            .checked_sub(FIRST_CAPTURE)
        {
            Some(capture) => builder
                .build_pointer_cast(builder.build_load_entry(captures, capture), parameter_type),
            None => parameter_type.const_zero(),
        };
        let arguments: Vec<_> = types.iter().enumerate().map(get_argument).collect();
        let call = Self::build(
            &builder,
            function,
            &arguments,
            &[context, if_clause, thread_count, wrapper],
        );
        if fork.has_attribute(attributes::COMBINED_LOOP) {
            call.add_attribute(attributes::COMBINED_LOOP);
        }
        fork.erase();
        Some(Self(call))
    }

    /// Makes the call of a `simd` loop's threaded version a region of the whole team.
    pub fn replace_simd_call(call: Call) {
        let (builder, module) = (Builder::before(*call), call.function().module());
        let clauses = [
            module.const_i32(0),
            module.const_i32(1),
            module.const_i32(-1),
            module.pointer_type().const_zero(),
        ];
        Self::build(
            &builder,
            call.callee().expect("the call is direct"),
            &call.arguments(),
            &clauses,
        );
        call.erase();
    }

    fn build(
        builder: &Builder,
        function: Function,
        arguments: &[Value],
        clauses: &[Value; 4],
    ) -> Call {
        let call = builder.build_call_with_bundle(function, arguments, REGION, clauses);
        call.add_attribute(REGION);
        call.add_attribute("convergent");
        call
    }

    /// Replaces the region with a plain call. That is right only where the runtime's state already
    /// describes a team of one thread.
    pub fn serialize(self) -> Call {
        let builder = Builder::before(*self.0);
        let zero = Builder::at_entry(self.0.function()).build_stack_variable(4, 4);
        builder.build_store(builder.module().const_i32(0), zero);
        let call = builder.build_call(self.get_function(), &self.get_arguments([zero; 2]));
        self.0.erase();
        call
    }

    pub fn get_function(self) -> Function {
        self.0.callee().expect("a region's call is direct")
    }

    /// A `simd` loop takes no thread numbers.
    fn get_arguments(self, thread_numbers: [Value; FIRST_CAPTURE]) -> Vec<Value> {
        let mut arguments = self.0.arguments();
        if !self.get_function().has_attribute(attributes::SIMD_LOOP) {
            arguments[..FIRST_CAPTURE].copy_from_slice(&thread_numbers);
        }
        arguments
    }

    /// Whether the region has neither `num_threads` nor an `if` that may be false.
    pub fn has_no_clauses(self) -> bool {
        let clauses = self.0.bundle_operands();
        clauses[1].as_integer().is_some_and(|it| it != 0)
            && clauses[2].as_integer().is_some_and(|it| it <= 0)
    }

    pub fn has_wrapper(self) -> bool {
        !self.0.bundle_operands()[3].is_null()
    }

    pub fn mark_as_team_region(self) {
        self.0.add_attribute(TEAM_REGION);
    }

    pub fn is_team_region(self) -> bool {
        self.0.has_attribute(TEAM_REGION)
    }

    /// The state of the threads in this region, if it is one of the guarded `kernel`'s own.
    pub fn get_team_state(self, kernel: Kernel, vendor: Vendor, features: Features) -> RegionState {
        let clauses = self.0.bundle_operands();
        let max_threads = i64::from(kernel.get_field(ConfigurationField::MaxThreads));
        let requests_all = |count: i64| count <= 0 || (1..=count).contains(&max_threads);
        let is_full = clauses[1]
            .as_integer()
            .is_some_and(|if_clause| if_clause != 0)
            && clauses[2].as_integer().is_some_and(requests_all)
            && !features.contains(Features::INHERITED_ICVS)
            && !(vendor.is_lock_step() && features.contains(Features::LOCKS));
        if is_full {
            RegionState::FULL_TEAM
        } else {
            RegionState::VARIABLE_TEAM
        }
    }

    /// Becomes `if (!dispatch()) { if (begin(frame)) body(frame, ...); end(frame) }`.
    pub fn expand(self, expansion: Expansion) -> Result<ExpandedRegion> {
        let (placeholder, function) = (self.0, self.0.function());
        let module = function.module();
        let [context, if_clause, thread_count, wrapper] = placeholder.bundle_operands()[..] else {
            unreachable!("a region's bundle has four operands");
        };
        let frame = Builder::at_entry(function).build_stack_variable(REGION_FRAME_BYTES as u64, 8);
        let bound_thread = Builder::at_entry(function).build_stack_variable(4, 4);

        let builder = Builder::before(*placeholder);
        let mut dispatch = None;
        if expansion == Expansion::Dynamic && self.has_wrapper() {
            let captures = &placeholder.arguments()[FIRST_CAPTURE..];
            let array =
                Builder::at_entry(function).build_stack_variable(8 * captures.len() as u64, 8);
            for (index, &capture) in captures.iter().enumerate() {
                builder.build_store_entry(array, index, capture);
            }
            let count = module.const_i64(captures.len() as i64);
            let operands = [context, if_clause, thread_count, wrapper, array, count];
            dispatch = Some(build_runtime_call(
                &builder,
                symbols::DISPATCH_REGION,
                &operands,
            )?);
        }
        let name = if expansion == Expansion::Team {
            symbols::BEGIN_TEAM_REGION
        } else {
            symbols::BEGIN_REGION
        };
        let begin = build_runtime_call(&builder, name, &[frame, context, if_clause, thread_count])?;
        builder.build_store(module.const_i32(0), bound_thread);
        let body = builder.build_call(
            self.get_function(),
            &self.get_arguments([frame, bound_thread]),
        );
        let end = build_runtime_call(&builder, symbols::END_REGION, &[frame])?;
        placeholder.erase();

        make_conditional(*body, *body, begin.as_value(), true);
        if let Some(dispatch) = dispatch {
            make_conditional(*begin, *end, dispatch.as_value(), false);
        }
        Ok(ExpandedRegion {
            dispatch,
            begin,
            body,
            end,
        })
    }
}
