//! Shuffles, votes and the other operations across a warp's lanes.

use super::{
    interpreter::{Interpreter, NextAction},
    warp::{SplitState, WarpSplit},
};
use crate::{
    error::{ErrorKind, Result},
    lanes::{LaneMask, MAX_LANES},
    memory::Word,
    program::{Collective, CollectiveKind, InactiveSource, Op},
};

impl Interpreter<'_, '_> {
    #[inline(never)]
    pub fn execute_collective(&mut self, collective: &Collective) -> Result<NextAction> {
        let Some(members) = collective.members else {
            self.exchange_values(&[self.split]);
            return Ok(NextAction::Continue);
        };
        self.require_defined(members, "the mask of a warp-wide operation")?;
        let lane_groups: Vec<(u64, LaneMask)> = self.group_lanes_by_value(members).collect();
        for &(members, lanes) in &lane_groups {
            if let Some(lane) = (lanes - LaneMask(members)).into_iter().next() {
                let summary = format!(
                    "lane {lane} executes a warp-wide operation whose mask {members:#x} excludes it"
                );
                return Err(self.make_lane_error(ErrorKind::AbsentLane, summary, lane));
            }
        }
        if lane_groups
            .iter()
            .all(|&(members, lanes)| LaneMask(members) & self.warp.live == lanes)
        {
            lane_groups.into_iter().for_each(|(_, lanes)| {
                self.exchange_values(&[WarpSplit {
                    lanes,
                    ..self.split
                }])
            });
            return Ok(NextAction::Continue);
        }
        for (members, lanes) in lane_groups {
            self.warp.insert_split(WarpSplit {
                lanes,
                state: SplitState::AtCollective(LaneMask(members)),
                ..self.split
            });
        }
        self.finish_collectives();
        Ok(NextAction::Descheduled)
    }

    /// Executes each collective whose lanes have all arrived or exited. The lanes may be at
    /// different instructions of the same kind.
    pub fn finish_collectives(&mut self) {
        for split in self.warp.splits.clone() {
            let SplitState::AtCollective(members) = split.state else {
                continue;
            };
            let program = self.program;
            let kind = |split: &WarpSplit| {
                std::mem::discriminant(&get_collective(program, split).collective_kind)
            };
            let participates =
                |other: &WarpSplit| other.state == split.state && kind(other) == kind(&split);
            let splits: Vec<WarpSplit> = self
                .warp
                .splits
                .iter()
                .copied()
                .filter(participates)
                .collect();
            if !splits.is_empty()
                && splits
                    .iter()
                    .fold(members & self.warp.live, |absent, other| {
                        absent - other.lanes
                    })
                    .is_empty()
            {
                self.exchange_values(&splits);
                self.warp.resume_splits(participates);
            }
        }
    }

    fn exchange_values(&mut self, splits: &[WarpSplit]) {
        self.update_counts(|counts| counts.shuffles += 1);
        let present = splits
            .iter()
            .fold(LaneMask::NONE, |all, split| all | split.lanes);
        if let CollectiveKind::Synchronize =
            get_collective(self.program, &splits[0]).collective_kind
        {
            if let Some(order) = &mut self.team.order {
                order.synchronize_warp(self.warp.index, present, self.warp.live);
            }
            return;
        }
        let (mut words, mut undefined_lanes) = ([Word::default(); MAX_LANES], LaneMask::NONE);
        for split in splits {
            let frame = &self.warp.frames[split.frame];
            let register = get_collective(self.program, split).value;
            let values = frame.get_lane_values(self.program, register);
            split
                .lanes
                .fill(&mut words, |lane| Word::from_value(values[lane]));
            for lane in frame.get_undefined_lanes(register) & split.lanes {
                words[lane] = frame.get_word(self.program, register, lane);
                undefined_lanes |= LaneMask::from_lane(lane);
            }
        }
        let make_combined_word = |value| Word {
            value,
            undefined_bits: if undefined_lanes.is_empty() {
                0
            } else {
                u32::MAX.into()
            },
        };
        for split in splits {
            let Collective {
                collective_kind,
                to,
                value,
                source,
                ..
            } = *get_collective(self.program, split);
            let frame = &mut self.warp.frames[split.frame];
            let uniform_result = match collective_kind {
                CollectiveKind::Ballot => Word {
                    value: present.filter_lanes(|lane| words[lane].value != 0).0,
                    undefined_bits: undefined_lanes.0,
                },
                CollectiveKind::Reduce(alu_op) => {
                    let values = present.into_iter().map(|lane| words[lane].value);
                    make_combined_word(
                        values
                            .reduce(|a, b| alu_op.evaluate([a, b, 0, 0], 32))
                            .unwrap_or(0),
                    )
                }
                _ => words[present.first()],
            };
            let (mut results, sources) = (
                [uniform_result; MAX_LANES],
                frame.get_lane_values(self.program, source),
            );
            match collective_kind {
                CollectiveKind::Match => split.lanes.fill(&mut results, |lane| {
                    make_combined_word(
                        present
                            .filter_lanes(|other| words[other].value == words[lane].value)
                            .0,
                    )
                }),
                CollectiveKind::Read(inactive_source) => split.lanes.fill(&mut results, |lane| {
                    match (sources[lane] as usize, inactive_source) {
                        (source, _) if present.contains(source) => words[source],
                        (source, InactiveSource::Stale) if source < sources.len() => {
                            frame.get_word(self.program, value, source)
                        }
                        (_, InactiveSource::Zero) => Word::from_value(0),
                        _ => Word::new_undefined(32),
                    }
                }),
                _ => {}
            }
            frame.fill(to, split.lanes, |lane| results[lane].value);
            for lane in split
                .lanes
                .into_iter()
                .filter(|&lane| results[lane].undefined_bits != 0)
            {
                frame.set_undefined_bits(to, lane, results[lane].undefined_bits);
            }
        }
    }
}

fn get_collective<'a>(program: &'a crate::Program, split: &WarpSplit) -> &'a Collective {
    match &program.code[split.pc as usize] {
        Op::Collective(collective) => collective,
        _ => unreachable!("a split in a collective has its pc at an `Op::Collective`"),
    }
}
