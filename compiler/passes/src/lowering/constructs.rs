//! The OpenMP constructs that each function reaches, as far as they decide how teams map to threads.

use std::collections::HashMap;

use bitflags::bitflags;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_abi::{attributes, schedule};
use ompdevice_ir::{AtomicOperation, Call, Function, Instruction, Opcode, SHARED_SPACE, Value};

use crate::clang_loops::{StaticInit, is_conversion};
use crate::lowering::kernel_info::has_known_body;
use crate::lowering::regions::Region;
use crate::placeholders::Query;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Constructs: u16 {
        /// The code could tell a lane group from a block, or might wait for another team. Or it
        /// allocates or prints, which more teams would do more of.
        const OBSERVES_TEAMS = 1;
        /// Recursion, or too many instructions.
        const CANNOT_BE_INLINED = 1 << 1;
        const RUNTIME_CALLS = 1 << 2;
        const DISTRIBUTE = 1 << 3;
        const TEAMS_REDUCTION = 1 << 4;
        const ATOMICS = 1 << 5;
        /// These two leave out loops in regions.
        const SIMD = 1 << 6;
        const CONTIGUOUS_SIMD = 1 << 7;
        /// A region other than that of a `distribute parallel for`.
        const INNER_REGION = 1 << 8;
        const COMBINED_REGION = 1 << 9;
        /// A `distribute parallel for` around a contiguous `simd` loop.
        const COMBINED_REGION_WITH_SIMD = 1 << 10;
        /// A `distribute parallel for` that is one grid-stride loop.
        const GRID_STRIDE = 1 << 11;
    }
}

impl Constructs {
    const ANY_SIMD: Self = Self::SIMD.union(Self::CONTIGUOUS_SIMD);
    pub const ANY_COMBINED_REGION: Self =
        Self::COMBINED_REGION.union(Self::COMBINED_REGION_WITH_SIMD);
    pub const ANY_REGION: Self = Self::INNER_REGION.union(Self::ANY_COMBINED_REGION);
}

const MAX_INLINED_INSTRUCTIONS: usize = 20_000;

#[derive(Clone, Copy, Default)]
struct Summary {
    constructs: Constructs,
    /// With the callees that make runtime calls.
    instruction_count: usize,
}

#[derive(Default)]
pub struct ConstructAnalysis(HashMap<Function, Summary>);

impl ConstructAnalysis {
    pub fn get_constructs(&mut self, function: Function) -> Constructs {
        self.summarize(function).constructs
    }

    /// What `call` does, with all that it calls.
    pub fn get_call_constructs(&mut self, call: Call) -> Constructs {
        self.summarize_call(call).constructs
    }

    fn summarize(&mut self, function: Function) -> Summary {
        if let Some(&summary) = self.0.get(&function) {
            return summary;
        }
        // A recursive call finds this.
        self.0.insert(
            function,
            Summary {
                constructs: Constructs::OBSERVES_TEAMS | Constructs::CANNOT_BE_INLINED,
                instruction_count: 0,
            },
        );
        let mut summary = Summary::default();
        for instruction in function.instructions() {
            let callee = instruction
                .as_call()
                .map_or(Summary::default(), |it| self.summarize_call(it));
            summary.constructs |= callee.constructs | classify_instruction(instruction);
            summary.instruction_count += 1;
            if callee.constructs.contains(Constructs::RUNTIME_CALLS) {
                summary.instruction_count += callee.instruction_count.min(MAX_INLINED_INSTRUCTIONS);
            }
        }
        if summary.instruction_count > MAX_INLINED_INSTRUCTIONS
            && summary.constructs.contains(Constructs::RUNTIME_CALLS)
        {
            summary.constructs |= Constructs::CANNOT_BE_INLINED;
        }
        self.0.insert(function, summary);
        summary
    }

    fn summarize_call(&mut self, call: Call) -> Summary {
        let mut summary = Summary {
            constructs: classify_call(call),
            instruction_count: 0,
        };
        if let Some(body) = get_program_callee(call) {
            let callee = self.summarize(body);
            summary.instruction_count = callee.instruction_count;
            summary.constructs |= match (
                Region::from_call(call),
                LoopEntry::parse(&call.callee_name()),
            ) {
                (Some(region), _) => classify_region(call, region, callee.constructs),
                (_, Some((LoopEntry::ForLoop, _))) => callee.constructs - Constructs::ANY_SIMD,
                _ => callee.constructs,
            };
        }
        summary
    }
}

/// The function of the program that `call` runs: its callee, or the body of one of flang's loops.
pub fn get_program_callee(call: Call) -> Option<Function> {
    let name = call.callee_name();
    let callee = match symbols::runs_callbacks(&name) && LoopEntry::parse(&name).is_some() {
        true => call.arguments()[1].as_function()?,
        false => call.get_matching_callee()?,
    };
    let is_library = Query::from_call(call).is_some()
        || callee.has_attribute(attributes::RUNTIME)
        || symbols::is_stateless_library_function(&callee.name());
    (has_known_body(callee) && !is_library && !callee.has_attribute(attributes::SIMD_LOOP))
        .then_some(callee)
}

fn classify_region(call: Call, region: Region, body: Constructs) -> Constructs {
    let is_combined =
        call.has_attribute(attributes::COMBINED_LOOP) || body.contains(Constructs::DISTRIBUTE);
    let kind = match () {
        _ if !is_combined => Constructs::INNER_REGION,
        _ if body.contains(Constructs::CONTIGUOUS_SIMD) => Constructs::COMBINED_REGION_WITH_SIMD,
        _ => Constructs::COMBINED_REGION,
    };
    let is_plain = region.has_no_clauses()
        && !body.intersects(Constructs::ANY_REGION)
        && (is_combined || !body.contains(Constructs::TEAMS_REDUCTION));
    (body - Constructs::ANY_SIMD)
        | kind
        | Constructs::RUNTIME_CALLS
        | select(Constructs::OBSERVES_TEAMS, !is_plain)
}

fn select(constructs: Constructs, is_present: bool) -> Constructs {
    if is_present {
        constructs
    } else {
        Constructs::empty()
    }
}

/// Leaves out what the program's own callee does.
fn classify_call(call: Call) -> Constructs {
    let name = call.callee_name();
    if let Some(query) = Query::from_call(call) {
        let is_simd = query == Query::ThreadedSimd;
        return Constructs::RUNTIME_CALLS
            | select(Constructs::SIMD, is_simd)
            | select(
                Constructs::CONTIGUOUS_SIMD,
                is_simd && !call.arguments()[1].is_null(),
            );
    }
    let Some(callee) = call.callee() else {
        return select(
            Constructs::OBSERVES_TEAMS,
            call.is_indirect() || call.may_write_memory(),
        );
    };
    if callee.has_attribute(attributes::SIMD_LOOP) {
        let instructions = callee.instructions().into_iter();
        return instructions.map(classify_instruction).collect();
    }
    let has_openmp_name = ["__kmpc_", "omp_", "ompx_", "llvm_omp_"]
        .iter()
        .any(|it| name.starts_with(it));
    if callee.has_attribute(attributes::RUNTIME) && has_openmp_name {
        return Constructs::RUNTIME_CALLS | classify_entry_point(call, &name);
    }
    let is_library =
        callee.has_attribute(attributes::RUNTIME) || symbols::is_stateless_library_function(&name);
    let is_harmless = call.is_intrinsic()
        || symbols::is_math_function(&name)
        || !call.may_write_memory()
        || callee.has_attribute("noreturn");
    let is_collective = call.is_intrinsic() && callee.has_attribute("convergent");
    let is_unknown = !(is_library && is_harmless) && get_program_callee(call).is_none();
    select(
        Constructs::OBSERVES_TEAMS,
        is_unknown || is_collective || symbols::reads_thread_position(&name),
    )
}

fn classify_entry_point(call: Call, name: &str) -> Constructs {
    use LoopEntry::*;
    match LoopEntry::parse(name) {
        Some((DistributeStaticInit, _)) => {
            let is_merged =
                StaticInit(call).get_schedule() == Some(schedule::DISTRIBUTE_GRID_STRIDE);
            Constructs::DISTRIBUTE | select(Constructs::GRID_STRIDE, is_merged)
        }
        Some((DistributeForLoop, _)) if has_default_chunks(call) => {
            Constructs::DISTRIBUTE | Constructs::GRID_STRIDE
        }
        Some((DistributeLoop, _)) if has_default_chunks(call) => Constructs::DISTRIBUTE,
        Some((ForStaticInit | ForLoop, _)) => Constructs::empty(),
        None if name == symbols::TEAMS_REDUCE => Constructs::TEAMS_REDUCTION,
        None if name == "omp_get_num_threads" && is_only_passed_to_loops(call.as_value()) => {
            Constructs::empty()
        }
        None if symbols::supports_lane_groups(name) => Constructs::empty(),
        _ => Constructs::OBSERVES_TEAMS,
    }
}

/// flang passes each loop the team's size.
fn is_only_passed_to_loops(value: Value) -> bool {
    value
        .user_instructions()
        .into_iter()
        .all(|user| match user.as_call() {
            Some(call) => {
                matches!(
                    LoopEntry::parse(&call.callee_name()),
                    Some((LoopEntry::ForLoop | LoopEntry::DistributeForLoop, _))
                ) && call.arguments()[3] != value
            }
            None => is_conversion(user) && is_only_passed_to_loops(*user),
        })
}

/// The chunk sizes precede the last argument, and one more precedes them if the loop has threads.
fn has_default_chunks(call: Call) -> bool {
    let arguments = call.arguments();
    let first_chunk = if arguments.len() > 6 { 5 } else { 4 };
    arguments[first_chunk..arguments.len() - 1]
        .iter()
        .all(|it| it.is_null())
        && get_program_callee(call).is_some()
}

/// Lanes in lock step cannot wait for each other, so a read that another team could change is out.
/// An increment cannot poll.
fn classify_instruction(instruction: Instruction) -> Constructs {
    let operands = instruction.operands();
    let is_increment = instruction.atomic_operation()
        == Some(AtomicOperation::LLVMAtomicRMWBinOpAdd)
        && operands[1].as_integer().is_some_and(|it| it != 0);
    let may_poll = match instruction.opcode() {
        Opcode::LLVMAtomicRMW => !is_increment && !instruction.users().is_empty(),
        Opcode::LLVMAtomicCmpXchg => true,
        Opcode::LLVMLoad => !instruction.is_plain_access(),
        _ => false,
    };
    let allocates = instruction
        .as_alloca()
        .is_some_and(|it| it.get_size().is_none());
    let uses_shared_memory = operands
        .into_iter()
        .any(|it| !find_shared_variables(it).is_empty());
    select(
        Constructs::OBSERVES_TEAMS,
        may_poll || allocates || uses_shared_memory,
    ) | select(Constructs::ATOMICS, instruction.is_atomic())
}

/// The shared variables that `value` names, if it is a constant.
pub fn find_shared_variables(value: Value) -> Vec<ompdevice_ir::Variable> {
    match value.as_variable() {
        Some(variable) if variable.address_space() == SHARED_SPACE => vec![variable],
        None if value.is_constant() && value.as_symbol().is_none() => value
            .operands()
            .into_iter()
            .flat_map(find_shared_variables)
            .collect(),
        _ => Vec::new(),
    }
}
