//! `CombineAtomics`: has a team combine the atomic updates that its `distribute parallel for` makes
//! to one variable or to a histogram, and apply the totals once, after the loop.
//!
//! An update must be relaxed and its result unused, and nothing after it may synchronize, so no other
//! thread can rely on seeing it earlier.

mod accumulators;
mod histograms;
mod update;

use anyhow::Result;
use ompdevice_abi::kernel::ConfigurationField;
use ompdevice_abi::launch::TeamMapping;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Builder, Call, Function};

use self::accumulators::Accumulator;
use self::update::Update;
use super::constructs::{ConstructAnalysis, Constructs, get_program_callee};
use super::flang_loops::{Workers, expand_distribute_loop};
use super::regions::Region;
use crate::kernel::Kernel;

/// Each takes a register or two, and a reduction.
const MAX_UPDATES: usize = 8;

/// Returns whether it has changed `kernel`.
pub fn combine_updates(
    kernel: Kernel,
    teams: TeamMapping,
    analysis: &mut ConstructAnalysis,
) -> Result<bool> {
    // The program then cannot know whether one thread runs two iterations, nor rely on their order.
    let is_unordered = teams == TeamMapping::CombinedLoop
        && kernel.get_field(ConfigurationField::MaxTeams) == 0
        && kernel.get_field(ConfigurationField::MaxThreads) != 1;
    let mut has_changed = false;
    for call in find_combined_regions(kernel.function, analysis) {
        let body = call.callee().expect("a region's call is direct");
        if !body.is_local() || body.users().len() != 1 || body.has_attribute("optnone") {
            continue;
        }
        let Some(loop_end) = expose_updates(body, analysis)? else {
            continue;
        };
        let updates = body
            .instructions()
            .into_iter()
            .filter_map(|it| Update::recognize(it, loop_end, is_unordered));
        let (mut accumulators, mut histogram) = (Vec::new(), None);
        for update in Vec::from_iter(updates.take(MAX_UPDATES)) {
            match Accumulator::create(update) {
                Ok(accumulator) => accumulators.push(accumulator),
                Err(update) => {
                    histogram = histogram.or(is_unordered
                        .then_some(update)
                        .filter(histograms::is_histogram))
                }
            }
        }
        has_changed |= !accumulators.is_empty() || histogram.is_some();
        accumulators.iter().for_each(Accumulator::insert_checks);
        accumulators.iter().try_for_each(|it| it.defer(loop_end))?;
        histogram
            .map(|it| histograms::privatize(&it, loop_end))
            .transpose()?;
        loop_end.erase();
    }
    Ok(has_changed)
}

fn find_combined_regions(function: Function, analysis: &mut ConstructAnalysis) -> Vec<Call> {
    let mut regions = Vec::new();
    for call in function.calls() {
        let constructs = analysis.get_call_constructs(call);
        if constructs.contains(Constructs::ATOMICS)
            && constructs.intersects(Constructs::ANY_COMBINED_REGION)
        {
            match (Region::from_call(call), get_program_callee(call)) {
                (Some(_), _) => regions.push(call),
                // The body of `teams`, unless it has been inlined.
                (None, Some(callee)) if callee.users().len() == 1 => {
                    regions.extend(find_combined_regions(callee, analysis))
                }
                _ => {}
            }
        }
    }
    regions
}

/// Inlines the functions that have atomic operations. Returns a call that marks the loop's end, which
/// all threads reach, and that the caller must erase.
fn expose_updates(body: Function, analysis: &mut ConstructAnalysis) -> Result<Option<Call>> {
    let ends_loop = |call: &Call| {
        let name = call.callee_name();
        name == symbols::FOR_STATIC_FINI
            || matches!(
                LoopEntry::parse(&name),
                Some((LoopEntry::DistributeForLoop, _))
            )
    };
    let [last_call] = Vec::from_iter(body.calls().into_iter().filter(ends_loop))[..] else {
        return Ok(None);
    };
    let constructs = analysis.get_constructs(body);
    let loop_body = get_program_callee(last_call);
    if constructs.contains(Constructs::CANNOT_BE_INLINED)
        || loop_body.is_some() && !constructs.contains(Constructs::GRID_STRIDE)
    {
        return Ok(None);
    }
    let loop_end = Builder::after(*last_call).build_volatile_assembly("");
    if let Some(loop_body) = loop_body {
        expand_distribute_loop(last_call, loop_body, Workers::Threads)?;
    }
    let mut has_inlined = true;
    while std::mem::take(&mut has_inlined) {
        for call in body
            .calls()
            .into_iter()
            .filter(|&it| Region::from_call(it).is_none())
        {
            has_inlined |= get_program_callee(call)
                .filter(|&it| call.callee() == Some(it))
                .is_some_and(|it| analysis.get_constructs(it).contains(Constructs::ATOMICS))
                && call.inline_callee();
        }
    }
    body.run_passes("sroa,instsimplify")?;
    Ok(Some(loop_end))
}
