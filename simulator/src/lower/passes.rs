//! Passes over a function's finished operations.

use rustc_hash::FxHashSet;

use crate::program::{Compute, Op, VirtualRegister};

fn ends_block(op: &Op) -> bool {
    matches!(
        op,
        Op::Jump { .. } | Op::Branch { .. } | Op::Switch(_) | Op::Return { .. } | Op::Abort { .. }
    )
}

/// Reuses the registers of block-local values, so that frames fit in the host's cache. The first
/// `parameters` registers keep their indices. Returns the new register count.
pub fn reuse_registers(code: &mut [Op], registers: u32, parameters: usize) -> u32 {
    #[derive(Clone, Copy, PartialEq)]
    enum LiveRange {
        Unused,
        BlockLocal { block: usize, last: usize },
        FunctionWide,
    }

    let mut live_ranges = vec![LiveRange::Unused; registers as usize];
    live_ranges[..parameters].fill(LiveRange::FunctionWide);
    let mut block = 0;
    for (last, op) in code.iter_mut().enumerate() {
        op.for_each_register(|register| {
            if let Some(live_range) = live_ranges.get_mut(register.0 as usize) {
                *live_range = match *live_range {
                    LiveRange::Unused => LiveRange::BlockLocal { block, last },
                    LiveRange::BlockLocal { block: first, .. } if first == block => {
                        LiveRange::BlockLocal { block, last }
                    }
                    _ => LiveRange::FunctionWide,
                };
            }
        });
        block += usize::from(ends_block(op));
    }

    let mut assignments: Vec<Option<VirtualRegister>> = (0..registers)
        .map(|register| (register < parameters as u32).then_some(VirtualRegister(register)))
        .collect();
    let (mut count, mut free, mut expired) = (parameters as u32, Vec::new(), Vec::new());
    for (position, op) in code.iter_mut().enumerate() {
        op.for_each_register(|register| {
            let Some(live_range) = live_ranges.get_mut(register.0 as usize) else {
                return;
            };
            *register = *assignments[register.index()].get_or_insert_with(|| {
                let reused = if *live_range == LiveRange::FunctionWide {
                    None
                } else {
                    free.pop()
                };
                reused.unwrap_or_else(|| {
                    count += 1;
                    VirtualRegister(count - 1)
                })
            });
            if matches!(*live_range, LiveRange::BlockLocal { last, .. } if last == position) {
                *live_range = LiveRange::Unused;
                expired.push(*register);
            }
        });
        free.append(&mut expired);
    }
    count
}

/// Marks the loads that a scheduler could not issue together with the loads before them.
pub fn mark_round_trips(code: &mut [Op]) {
    let mut pending = FxHashSet::<VirtualRegister>::default();
    for op in code {
        match op {
            Op::Load { to, from } => {
                from.starts_round_trip = pending.is_empty() || pending.contains(&from.address);
                if from.starts_round_trip {
                    pending.clear();
                }
                pending.insert(*to);
            }
            Op::Compute(Compute { to, inputs, .. }) => {
                if inputs.iter().any(|input| pending.contains(input)) {
                    pending.insert(*to);
                }
            }
            Op::ReadSpecialRegister { .. } => {}
            _ => pending.clear(),
        }
    }
}
