//! Decides which threads run each instruction of the serial code.

use std::collections::{HashMap, HashSet};

use bitflags::bitflags;
use ompdevice_abi::attributes;
use ompdevice_ir::{Block, CONSTANT_SPACE, Call, Function, Instruction, Value};

use super::variables::{Storage, StorageMap, is_replicable_call};
use super::{find_team_blocks, is_team_call};
use crate::lowering::pointer_uses::is_memory_copy;
use crate::lowering::regions::Region;

bitflags! {
    /// Accesses to memory that more than one thread can reach.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Accesses: u8 {
        const MAIN_READ = 1;
        const MAIN_WRITE = 1 << 1;
        const TEAM_READ = 1 << 2;
        const REGION = 1 << 3;
        /// A chunk of a combined loop. Chunks do not depend on each other, nor change the bounds.
        const LOOP_CHUNK = 1 << 4;
        /// The main thread writes a slot in shared memory, and all read it after a barrier.
        const BROADCAST = 1 << 5;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// All threads run it, and need its operands.
    Team(Accesses),
    /// All threads run it, and only the main thread uses its operands.
    Collective,
    /// All threads get the same result. They run it if they need that.
    Uniform(Accesses),
    MainThread(Accesses),
}

/// Consecutive instructions of one block, which only the main thread runs.
#[derive(Default)]
pub struct Segment {
    pub instructions: Vec<Instruction>,
    /// Those whose results the team needs, and cannot compute again from their operands.
    pub broadcasts: Vec<Instruction>,
    /// Those that the team computes again after the guard, in order.
    pub recomputations: Vec<Instruction>,
}

/// Something that may need a barrier before it.
pub struct Step {
    pub first: Instruction,
    pub accesses: Accesses,
}

pub struct Plan {
    /// The blocks that all threads run, the entry first, each with its steps.
    pub blocks: Vec<(Block, Vec<Step>)>,
    pub segments: Vec<Segment>,
    /// Jumps to code from which no region can be reached. The other threads return there.
    pub exits: Vec<Instruction>,
}

impl Plan {
    pub fn new(kernel: Function, entry_call: Call, storage: &StorageMap) -> Self {
        // The entry goes before all code, and each block ends at a call that all threads make.
        let first = kernel
            .entry_block()
            .instructions()
            .into_iter()
            .find(|it| it.as_alloca().is_none_or(|it| it.get_size().is_none()));
        let first = first.expect("a block has a terminator");
        if first != *entry_call {
            ompdevice_ir::Builder::before(first).move_instruction(*entry_call);
        }
        for call in kernel
            .calls()
            .into_iter()
            .filter(|&call| call == entry_call || is_team_call(call))
        {
            call.next()
                .expect("a call is no terminator")
                .split_block_before();
        }
        let mut team_blocks = find_team_blocks(kernel);
        team_blocks.insert(kernel.entry_block());
        let blocks: Vec<_> = kernel
            .blocks()
            .into_iter()
            .filter(|it| team_blocks.contains(it))
            .collect();

        let instructions = blocks[1..].iter().flat_map(|block| block.instructions());
        let kinds: HashMap<_, _> = instructions.map(|it| (it, classify(it, storage))).collect();
        let needed = find_needed_values(&kinds);
        let mut plan = Self {
            blocks: vec![(blocks[0], Vec::new())],
            segments: Vec::new(),
            exits: Vec::new(),
        };
        for &block in &blocks[1..] {
            plan.add_block(block, &kinds, &needed);
        }
        for &block in &blocks {
            for (index, successor) in block.successors().into_iter().enumerate() {
                if !team_blocks.contains(&successor) {
                    let accesses = find_reachable_accesses(successor, storage);
                    let exit = block.split_edge(index);
                    plan.blocks.push((
                        exit,
                        vec![Step {
                            first: exit.terminator(),
                            accesses,
                        }],
                    ));
                    plan.exits.push(exit.terminator());
                }
            }
        }
        plan
    }

    fn add_block(
        &mut self,
        block: Block,
        kinds: &HashMap<Instruction, Kind>,
        needed: &HashSet<Instruction>,
    ) {
        let mut steps = Vec::new();
        let mut open: Option<(Segment, Accesses)> = None;
        for instruction in block
            .instructions()
            .into_iter()
            .filter(|it| it.as_phi().is_none())
        {
            let is_needed = needed.contains(&instruction);
            let team_accesses = match kinds[&instruction] {
                Kind::Team(accesses) => Some(accesses),
                Kind::Collective => Some(Accesses::MAIN_READ | Accesses::MAIN_WRITE),
                // An operand that the team does not need is poison in the other threads.
                Kind::Uniform(accesses)
                    if open.is_none()
                        && (is_needed || accesses.is_empty() && instruction.is_speculatable()) =>
                {
                    Some(accesses)
                }
                _ => None,
            };
            if let Some(accesses) = team_accesses {
                if let Some((segment, accesses)) = open.take() {
                    steps.push(Step {
                        first: segment.instructions[0],
                        accesses,
                    });
                    self.segments.push(segment);
                }
                steps.extend((!accesses.is_empty()).then_some(Step {
                    first: instruction,
                    accesses,
                }));
                continue;
            }
            let (segment, segment_accesses) = open.get_or_insert_default();
            segment.instructions.push(instruction);
            let kind = kinds[&instruction];
            *segment_accesses |= get_main_thread_accesses(kind);
            if is_needed && kind == Kind::Uniform(Accesses::empty()) {
                segment.recomputations.push(instruction);
            } else if is_needed {
                segment.broadcasts.push(instruction);
                *segment_accesses |= Accesses::BROADCAST;
            }
        }
        self.blocks.push((block, steps));
    }

    pub fn count_guards(&self) -> usize {
        self.segments.len()
    }

    pub fn count_broadcasts(&self) -> usize {
        self.segments
            .iter()
            .filter(|it| !it.broadcasts.is_empty())
            .count()
    }
}

/// The accesses of an instruction, if the main thread runs it alone.
fn get_main_thread_accesses(kind: Kind) -> Accesses {
    match kind {
        Kind::MainThread(accesses) => accesses,
        Kind::Team(accesses) | Kind::Uniform(accesses) if accesses.is_empty() => accesses,
        _ => Accesses::MAIN_READ,
    }
}

fn find_reachable_accesses(start: Block, storage: &StorageMap) -> Accesses {
    let (mut pending, mut seen, mut accesses) = (vec![start], HashSet::new(), Accesses::empty());
    while let Some(block) = pending
        .pop()
        .filter(|_| !accesses.contains(Accesses::MAIN_WRITE))
    {
        if seen.insert(block) {
            pending.extend(block.successors());
            accesses.extend(
                block
                    .instructions()
                    .into_iter()
                    .map(|it| get_main_thread_accesses(classify(it, storage))),
            );
        }
    }
    accesses
}

/// The instructions whose results all threads need.
fn find_needed_values(kinds: &HashMap<Instruction, Kind>) -> HashSet<Instruction> {
    let roots = kinds
        .iter()
        .filter(|(_, kind)| matches!(kind, Kind::Team(_)));
    let mut pending: Vec<_> = roots
        .flat_map(|(instruction, _)| instruction.operands())
        .collect();
    let mut needed = HashSet::new();
    while let Some(value) = pending.pop() {
        if let Some(instruction) = value.as_instruction()
            && needed.insert(instruction)
            && matches!(kinds.get(&instruction), Some(Kind::Uniform(_)))
        {
            pending.extend(instruction.operands());
        }
    }
    needed
}

fn classify(instruction: Instruction, storage: &StorageMap) -> Kind {
    if instruction.is_terminator() {
        return Kind::Team(Accesses::empty());
    }
    if let Some(call) = instruction.as_call() {
        return classify_call(call, storage);
    }
    if instruction.is_plain_access() {
        let address = *instruction
            .operands()
            .last()
            .expect("an access has an address");
        return match (storage.get(address), instruction.as_load()) {
            (Storage::MainThread, _) => Kind::MainThread(Accesses::empty()),
            (_, Some(_)) => Kind::Uniform(get_read_accesses(address, storage)),
            (Storage::Replicated, None) => Kind::Team(Accesses::empty()),
            (Storage::Shared, None) => Kind::MainThread(Accesses::MAIN_WRITE),
        };
    }
    match instruction.as_alloca() {
        Some(_) => Kind::MainThread(Accesses::empty()),
        None => classify_by_effects(instruction).unwrap_or(Kind::Uniform(Accesses::empty())),
    }
}

/// `None` if the instruction does not access memory.
fn classify_by_effects(instruction: Instruction) -> Option<Kind> {
    match (
        instruction.may_write_memory(),
        instruction.may_read_memory(),
    ) {
        (true, _) => Some(Kind::MainThread(Accesses::MAIN_READ | Accesses::MAIN_WRITE)),
        (false, true) => Some(Kind::MainThread(Accesses::MAIN_READ)),
        (false, false) => None,
    }
}

fn get_read_accesses(address: Value, storage: &StorageMap) -> Accesses {
    let object = address.get_underlying_object();
    let is_constant = object.get_type().address_space() == Some(CONSTANT_SPACE)
        && object.as_variable().is_none()
        || object.as_variable().is_some_and(|it| it.is_read_only());
    if is_constant || storage.get(address) == Storage::Replicated {
        Accesses::empty()
    } else {
        Accesses::TEAM_READ
    }
}

fn classify_call(call: Call, storage: &StorageMap) -> Kind {
    if Region::from_call(call).is_some() {
        let shares_variable = call.arguments().iter().any(|it| {
            let object = it.get_underlying_object();
            object.as_call().is_some()
                || object.get_type().address_space() == Some(ompdevice_ir::SHARED_SPACE)
        });
        let is_independent = call.has_attribute(attributes::COMBINED_LOOP) && !shares_variable;
        return Kind::Team(if is_independent {
            Accesses::LOOP_CHUNK
        } else {
            Accesses::REGION
        });
    }
    if is_team_call(call) {
        return Kind::Collective;
    }
    if is_replicable_call(call) && storage.can_replicate(call) {
        let accesses = if is_memory_copy(call) {
            get_read_accesses(call.arguments()[1], storage)
        } else {
            Accesses::empty()
        };
        let writes = call
            .arguments()
            .iter()
            .any(|it| it.get_type().is_pointer() && !it.is_constant());
        return if writes {
            Kind::Team(accesses)
        } else {
            Kind::Uniform(accesses)
        };
    }
    let name = call.callee_name();
    if name == "llvm.experimental.noalias.scope.decl" {
        return Kind::Team(Accesses::empty());
    }
    classify_by_effects(*call).unwrap_or(match () {
        _ if call.is_empty_assembly()
            || call.is_intrinsic() && !call.is_convergent() && !varies_by_thread(&name) =>
        {
            Kind::Uniform(Accesses::empty())
        }
        _ => Kind::MainThread(Accesses::empty()),
    })
}

/// Of an intrinsic that does not access memory. Those of the vendors are taken to, but for the
/// ones that give the team's position in the grid.
fn varies_by_thread(name: &str) -> bool {
    const UNIFORM: [&str; 6] = [
        "llvm.nvvm.read.ptx.sreg.ctaid.",
        "llvm.nvvm.read.ptx.sreg.nctaid.",
        "llvm.nvvm.read.ptx.sreg.ntid.",
        "llvm.amdgcn.workgroup.id.",
        "llvm.amdgcn.implicitarg.ptr",
        "llvm.amdgcn.wavefrontsize",
    ];
    let is_vendors = name.starts_with("llvm.nvvm.") || name.starts_with("llvm.amdgcn.");
    is_vendors && !UNIFORM.iter().any(|prefix| name.starts_with(prefix))
}
