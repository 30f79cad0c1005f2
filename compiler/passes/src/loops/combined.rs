//! Makes each team enter the region of clang's `distribute parallel for` only once.
//!
//! With no `dist_schedule`, clang gives teams chunks as long as the block, and runs the region, with
//! its reductions, for each chunk. The distribution is then the implementation's to choose:
//!
//! - With one iteration for each thread of a chunk, the two loops become one grid-stride loop. Each
//!   iteration runs on the same thread as before, so an explicit `schedule(static, 1)` still holds.
//! - Otherwise each team gets one long chunk, if a short one would cost time.
//!
//! With `simd if(...)`, clang emits two versions of each loop, and all must be treated alike.

use anyhow::Result;
use ompdevice_abi::symbols::{self, IndexType, LoopEntry};
use ompdevice_abi::{attributes, schedule};
use ompdevice_ir::{Call, Instruction, Module, Opcode, Value};

use super::cyclic::CyclicLoops;
use crate::Pass;
use crate::clang_loops::{
    REGION_ARGUMENT, StaticInit, find_calls, find_inner_loops, find_loads, find_stores_within,
};

/// Arguments of `__kmpc_parallel_60`.
const IF_CLAUSE: usize = 2;
const THREAD_COUNT: usize = 3;

pub fn annotate_combined_loops(module: Module) -> Result<()> {
    for function in module.functions() {
        if let Some((LoopEntry::DistributeStaticInit, index_type)) =
            LoopEntry::parse(&function.name())
        {
            let mut loops = function
                .call_sites()
                .into_iter()
                .filter_map(CombinedLoop::recognize);
            loops.try_for_each(|it| it.annotate(index_type))?;
        }
    }
    Ok(())
}

struct CombinedLoop {
    outer: StaticInit,
    forks: Vec<Call>,
    /// For each region, the calls that start its inner loops.
    inner_loops: Vec<Vec<Call>>,
}

impl CombinedLoop {
    fn recognize(call: Call) -> Option<Self> {
        let outer = StaticInit(call);
        let forks = find_calls(call.function(), |name| name == symbols::PARALLEL);
        let is_combined = |&fork: &Call| {
            outer.passes_bounds_to(fork)
                && [IF_CLAUSE, THREAD_COUNT]
                    .iter()
                    .all(|&index| is_same_in_all_teams(fork.arguments()[index], 0))
        };
        if !outer.has_default_chunks() || forks.is_empty() || !forks.iter().all(is_combined) {
            return None;
        }
        let mut regions: Vec<_> = forks
            .iter()
            .map(|fork| fork.arguments()[REGION_ARGUMENT].as_function())
            .collect::<Option<_>>()?;
        regions.dedup();
        let inner_loops = regions
            .into_iter()
            .map(find_inner_loops)
            .collect::<Option<_>>()?;
        Some(Self {
            outer,
            forks,
            inner_loops,
        })
    }

    fn annotate(&self, index_type: IndexType) -> Result<()> {
        self.forks
            .iter()
            .for_each(|fork| fork.add_attribute(attributes::COMBINED_LOOP));
        let has_whole_block = self
            .forks
            .iter()
            .all(|fork| fork.arguments()[THREAD_COUNT].as_integer() == Some(-1));
        let cyclic_loops = self
            .inner_loops
            .iter()
            .map(|inits| CyclicLoops::recognize(inits, index_type, has_whole_block));
        let (schedule, remark) = match cyclic_loops.collect::<Option<Vec<_>>>() {
            Some(loops) if !self.uses_last_flag()? => {
                loops.into_iter().for_each(CyclicLoops::allow_grid_stride);
                (
                    schedule::DISTRIBUTE_GRID_STRIDE,
                    "merged `distribute parallel for` into one grid-stride loop",
                )
            }
            _ if self.prefers_one_chunk() => (
                schedule::DISTRIBUTE,
                "gave each team one chunk of `distribute parallel for`",
            ),
            _ => return Ok(()),
        };
        self.outer.set_chosen_schedule(schedule);
        // The step past a team's only chunk may overflow in the upper bound, which is then unused.
        let strides = find_loads(self.outer.get_argument(StaticInit::STRIDE));
        (strides
            .into_iter()
            .flat_map(|stride| stride.user_instructions()))
        .filter(|user| user.opcode() == Opcode::LLVMAdd)
        .for_each(Instruction::clear_wrap_flags);
        Pass::MapLoopIterations.emit_remark(*self.outer.0, remark);
        Ok(())
    }

    /// Short chunks repeat a reduction, and leave threads idle under `schedule(static, n)`. But in a
    /// long chunk, `schedule(static)` would scatter a warp's accesses.
    fn prefers_one_chunk(&self) -> bool {
        let inner = self.inner_loops[0][0];
        let is_static = matches!(
            LoopEntry::parse(&inner.callee_name()),
            Some((LoopEntry::ForStaticInit, _))
        );
        let reduces =
            !find_calls(inner.function(), |name| name == symbols::PARALLEL_REDUCE).is_empty();
        (reduces || is_static) && StaticInit(inner).get_schedule() != Some(schedule::STATIC)
    }

    /// Whether it matters which team has the last iteration. `simd` tests that too, but only to
    /// update loop variables that are usually dead, so this looks at a simplified copy.
    fn uses_last_flag(&self) -> Result<bool> {
        let is_used =
            |init: Call| !find_loads(StaticInit(init).get_argument(StaticInit::LAST)).is_empty();
        if !is_used(self.outer.0) {
            return Ok(false);
        }
        let copy = self.outer.0.function().clone_with(&[]);
        copy.run_passes("sroa,adce,simplifycfg,adce")?;
        let name = self.outer.0.callee_name();
        let is_used = find_calls(copy, |callee| callee == name)
            .into_iter()
            .any(is_used);
        copy.erase();
        Ok(is_used)
    }
}

/// Whether `value` is arithmetic on the parameters of `teams`, which all teams share.
fn is_same_in_all_teams(value: Value, depth: u32) -> bool {
    const MAX_DEPTH: u32 = 8;
    let is_same = |value| depth < MAX_DEPTH && is_same_in_all_teams(value, depth + 1);
    let Some(instruction) = value.as_instruction() else {
        return true;
    };
    let Some(load) = instruction.as_load() else {
        return instruction.as_call().is_none()
            && instruction.as_phi().is_none()
            && !instruction.may_read_memory()
            && instruction.operands().into_iter().all(is_same);
    };
    let is_direct_access = |user: Instruction| match user.as_store() {
        Some(store) => store.address() == load.address() && is_same(store.stored_value()),
        None => user.as_load().is_some() || user.as_call().is_some_and(Call::is_intrinsic),
    };
    load.address().strip_pointer_casts().as_alloca().is_some()
        && find_stores_within(load.address()).len() == 1
        && load
            .address()
            .user_instructions()
            .into_iter()
            .all(is_direct_access)
}
