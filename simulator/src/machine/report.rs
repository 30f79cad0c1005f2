//! Formats thread locations for error reports.

use std::fmt::Write;

use super::{
    GlobalState,
    context::LaunchContext,
    get_coordinate,
    team::Team,
    warp::{SplitState, Warp, WarpSplit},
};
use crate::{
    check::{AccessKind, AccessRecord},
    error::{ErrorKind, SimulationError},
};

const MAX_BACKTRACE_DEPTH: usize = 12;
const MAX_REPORTED_LOCATIONS: usize = 6;

/// Formats a thread or team index, as coordinates if `sizes` has more than one dimension.
fn format_position(index: u64, sizes: [u32; 3]) -> String {
    match sizes {
        [_, 1, 1] => index.to_string(),
        _ => format!(
            "{:?}",
            [0, 1, 2].map(|axis| get_coordinate(index, sizes, axis))
        ),
    }
}

pub fn describe_access_kind(access_kind: AccessKind) -> String {
    let atomic = match (
        access_kind.contains(AccessKind::ATOMIC),
        access_kind.contains(AccessKind::TEAM_SCOPE),
    ) {
        (false, _) => "",
        (true, false) => "atomic ",
        (true, true) => "team-scope atomic ",
    };
    format!(
        "{atomic}{}",
        if access_kind.intersects(AccessKind::WRITE | AccessKind::SAME_VALUE) {
            "write"
        } else {
            "read"
        }
    )
}

impl LaunchContext<'_> {
    fn describe_thread(&self, team: u64, thread: usize) -> String {
        format!(
            "team {}, thread {}",
            format_position(team, self.geometry.grid),
            format_position(thread as u64, self.geometry.block)
        )
    }

    /// Describes `lane`, or all of `split` if that is `None`, followed by its backtrace.
    pub fn describe_split(
        &self,
        team: u64,
        warp: &Warp,
        split: &WarpSplit,
        lane: Option<usize>,
    ) -> String {
        let mut text = self.describe_thread(
            team,
            warp.index * self.warp_size + lane.unwrap_or(split.lanes.first()),
        );
        if lane.is_none() && split.lanes.len() > 1 {
            let _ = write!(text, " and {} more of its warp", split.lanes.len() - 1);
        }
        text.push('\n');
        text.extend(
            warp.iterate_call_stack(split)
                .take(MAX_BACKTRACE_DEPTH)
                .map(|(_, pc)| self.kernel.program.describe_location(pc)),
        );
        text
    }

    pub fn describe_earlier_access(
        &self,
        global_state: &GlobalState,
        earlier: AccessRecord,
    ) -> String {
        let access = describe_access_kind(earlier.kind());
        let Some(launch) = (global_state.history.iter())
            .flat_map(|history| &history.recent_launches)
            .find(|launch| launch.teams.contains(&earlier.team()))
        else {
            return format!("earlier {access} by another launch");
        };
        let team = earlier.team() - launch.teams.start;
        let location = launch.kernel.program.describe_location(earlier.pc);
        if launch.teams.start == self.order.first_team {
            return format!(
                "earlier {access} by {}\n{location}",
                self.describe_thread(team, earlier.thread_index())
            );
        }
        format!(
            "earlier {access} by team {team}, thread {} of another launch, of {}\n{location}",
            earlier.thread_index(),
            launch.kernel.name
        )
    }

    /// Builds a report that lists one split for each program counter at which threads are blocked.
    pub fn report_deadlock(
        &self,
        summary: String,
        teams: &[Team],
        started_count: u64,
    ) -> Box<SimulationError> {
        let mut error = SimulationError::new(ErrorKind::Deadlock, summary);
        let mut reported_pcs = Vec::new();
        for (team, warp) in teams.iter().flat_map(|team| {
            team.warps
                .iter()
                .map(move |warp| (team.team_state.index, warp))
        }) {
            for split in warp.splits.iter().rev() {
                if let SplitState::AtCollective(members) = split.state {
                    let waiting = warp
                        .splits
                        .iter()
                        .filter(|other| other.state == split.state);
                    let absent =
                        waiting.fold(members & warp.live, |absent, other| absent - other.lanes);
                    if !warp
                        .splits
                        .iter()
                        .any(|other| other.state == SplitState::Ready)
                    {
                        let summary = format!(
                            "a warp-wide operation's mask {:#x} includes lanes {:#x}, which never reach it",
                            members.0, absent.0
                        );
                        return SimulationError::new(ErrorKind::AbsentLane, summary)
                            .add_note(self.describe_split(team, warp, split, None));
                    }
                }
                if reported_pcs.len() < MAX_REPORTED_LOCATIONS && !reported_pcs.contains(&split.pc)
                {
                    reported_pcs.push(split.pc);
                    error = error.add_note(self.describe_split(team, warp, split, None));
                }
            }
        }
        let has_lanes_at_reconvergence = |warp: &Warp| {
            warp.reconvergence_points
                .iter()
                .any(|(_, reconvergence)| !reconvergence.arrived.is_empty())
        };
        if self.is_lockstep
            && teams
                .iter()
                .flat_map(|team| &team.warps)
                .any(has_lanes_at_reconvergence)
        {
            error = error.add_note("a wave executes in lockstep: its other lanes cannot continue until these exit their branch or loop");
        }
        match self.geometry.get_team_count() - started_count {
            0 => error,
            waiting => error.add_note(format!(
                "{waiting} teams cannot start until one of the {} resident teams ends (OMPDEVICE_SIM_RESIDENT sets that number)",
                teams.len()
            )),
        }
    }
}
