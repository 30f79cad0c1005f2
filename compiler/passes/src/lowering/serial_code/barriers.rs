//! Places a barrier wherever two steps of the serial code could otherwise race.

use std::collections::{HashMap, HashSet};

use ompdevice_ir::{Block, Instruction};

use super::plan::{Accesses, Plan};

/// The earlier accesses that must have finished, in all threads, before `accesses` start.
fn get_conflicts(accesses: Accesses) -> Accesses {
    const MAIN: Accesses = Accesses::MAIN_READ.union(Accesses::MAIN_WRITE);
    const REGIONS: Accesses = Accesses::REGION.union(Accesses::LOOP_CHUNK);
    let get_for = |access| match access {
        Accesses::MAIN_READ => REGIONS,
        Accesses::MAIN_WRITE => REGIONS | Accesses::TEAM_READ,
        Accesses::TEAM_READ => REGIONS | Accesses::MAIN_WRITE,
        Accesses::REGION => REGIONS | MAIN | Accesses::TEAM_READ,
        Accesses::LOOP_CHUNK => Accesses::REGION | MAIN,
        // A thread may not yet have read the slot's last value. And some threads may still be in a
        // region, at a barrier of its own.
        _ => REGIONS | Accesses::BROADCAST,
    };
    accesses.iter().map(get_for).collect()
}

/// Returns the instructions that need a barrier before them, by a forward dataflow analysis of the
/// accesses since the last barrier.
pub fn place_barriers(plan: &Plan) -> HashSet<Instruction> {
    let steps: HashMap<Block, _> = plan
        .blocks
        .iter()
        .map(|(block, steps)| (*block, steps))
        .collect();
    let mut barriers = HashSet::new();
    let entry = plan.blocks[0].0;
    let mut at_entry = HashMap::from([(entry, Accesses::empty())]);
    let mut pending = vec![entry];
    while let Some(block) = pending.pop() {
        let mut unordered = at_entry[&block];
        for step in steps[&block] {
            if unordered.intersects(get_conflicts(step.accesses)) {
                barriers.insert(step.first);
            }
            if step.accesses.contains(Accesses::BROADCAST) {
                // It has a barrier of its own, which only the reads of the slot follow.
                unordered = Accesses::BROADCAST;
            } else if barriers.contains(&step.first) {
                unordered = step.accesses;
            } else {
                unordered |= step.accesses;
            }
        }
        for successor in block
            .successors()
            .into_iter()
            .filter(|it| steps.contains_key(it))
        {
            let merged = at_entry
                .get(&successor)
                .map_or(unordered, |&known| known | unordered);
            if at_entry.insert(successor, merged) != Some(merged) {
                pending.push(successor);
            }
        }
    }
    barriers
}
