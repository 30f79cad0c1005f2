//! Schedules one launch: starts its teams in order, and assigns time slices to their warps.
//!
//! A *worker* is a host thread with resident teams of its own. The launching thread is the first, and
//! if teams may run in parallel it adds others as the launch goes on, so that a short launch has none.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{GlobalState, Simulator, context::LaunchContext, interpreter::Interpreter, team::Team};
use crate::error::{ErrorKind, Result, SimulationError};

/// A warp that spins without progress runs on average once in this many rounds.
const SPINNING_SCHEDULING_PERIOD: u8 = 16;
/// The time between the starts of two workers, which is several times what a start costs.
const WORKER_START_INTERVAL: Duration = Duration::from_micros(500);
const PROGRESS_BAR_DELAY: Duration = Duration::from_secs(2);

/// The state of the most active warp after a scheduling round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Blocked,
    Spinning,
    WaitingForHost,
    Working,
}

/// The state that the workers of one launch share.
struct Scheduler<'a> {
    simulator: &'a Simulator,
    start: Instant,
    team_count: u64,
    started_count: AtomicU64,
    finished_count: AtomicU64,
    /// The number of rounds in which a thread exited.
    exit_round_count: AtomicU64,
    /// The number of workers that have teams, and are not stalled.
    active_worker_count: AtomicUsize,
    first_error: OnceLock<Box<SimulationError>>,
    progress_bar: OnceLock<ProgressBar>,
}

/// Runs all the teams of the launch of `context`. `create_context` takes another worker's number.
pub fn run_teams<'a>(
    simulator: &'a Simulator,
    context: &mut LaunchContext<'a>,
    create_context: &(impl Fn(u64) -> LaunchContext<'a> + Sync),
) -> Result {
    let (config, scheduler) = (
        context.config,
        Scheduler {
            simulator,
            start: Instant::now(),
            team_count: context.geometry.get_team_count(),
            started_count: AtomicU64::new(0),
            finished_count: AtomicU64::new(0),
            exit_round_count: AtomicU64::new(0),
            active_worker_count: AtomicUsize::new(0),
            first_error: OnceLock::new(),
            progress_bar: OnceLock::new(),
        },
    );
    thread::scope(|scope| {
        let (scheduler, mut worker_count) = (&scheduler, 1);
        scheduler.run_worker(context, &mut |elapsed| {
            while config.is_parallel()
                && (worker_count as usize) < config.max_workers
                && elapsed > WORKER_START_INTERVAL * worker_count
                && scheduler.has_unstarted_teams()
            {
                let run = move || {
                    scheduler.run_worker(&mut create_context(worker_count.into()), &mut |_| {})
                };
                // If the system refuses a thread, the other workers run its teams.
                thread::Builder::new().spawn_scoped(scope, run).ok();
                worker_count += 1;
            }
        });
    });
    scheduler.first_error.into_inner().map_or(Ok(()), Err)
}

impl<'a> Scheduler<'a> {
    /// `after_round` receives the time since the start of the launch.
    fn run_worker(&self, context: &mut LaunchContext<'a>, after_round: &mut dyn FnMut(Duration)) {
        self.active_worker_count.fetch_add(1, Relaxed);
        match self.run_rounds(context, after_round) {
            Ok(()) => _ = self.active_worker_count.fetch_sub(1, Relaxed),
            Err(error) => _ = self.first_error.set(error),
        }
    }

    fn run_rounds(
        &self,
        context: &mut LaunchContext<'a>,
        after_round: &mut dyn FnMut(Duration),
    ) -> Result {
        let config = context.config;
        let default_resident_count = if config.is_parallel() {
            // More would leave other workers idle in a small grid.
            2
        } else if context.is_schedule_random() {
            context.random.usize(2..=6)
        } else {
            8
        };
        let mut resident_count = config.resident_teams.unwrap_or(default_resident_count);
        let mut teams = Vec::<Team>::new();
        let (mut last_exit, mut exit_round_count) = (Instant::now(), 0);
        let (mut is_stalled, mut all_stalled_since) = (false, None);
        while self.first_error.get().is_none() {
            while teams.len() < resident_count
                && let Some(index) = self.claim_team()
            {
                teams.push(Team::start(context, index));
            }
            if teams.is_empty() {
                break;
            }
            let live_count = count_live_threads(&teams);
            let (progress, activity) = self.simulator.with_global_state(|global_state| {
                let (progress, mut activity) = (global_state.progress, Activity::Blocked);
                for team in &mut teams {
                    activity = activity.max(run_round(context, global_state, team)?);
                }
                Result::Ok((progress, activity))
            })?;
            if count_live_threads(&teams) != live_count {
                self.exit_round_count.fetch_add(1, Relaxed);
                self.retire_finished_teams(context, &mut teams);
            }
            let now = Instant::now();
            after_round(now - self.start);
            if now - self.start > PROGRESS_BAR_DELAY {
                self.show_progress(&context.kernel.name);
            }

            let report_deadlock = |summary: &str| {
                context.report_deadlock(summary.into(), &teams, self.started_count.load(Relaxed))
            };
            let latest_count = self.exit_round_count.load(Relaxed);
            if latest_count != exit_round_count {
                (last_exit, exit_round_count) = (now, latest_count);
            }
            if let Some(limit) = config.timeout.filter(|&limit| now - last_exit > limit) {
                let mut error = report_deadlock(&format!(
                    "no thread has finished for {} s (OMPDEVICE_SIM_TIMEOUT sets this timeout, and 0 disables it)",
                    limit.as_secs()
                ));
                error.kind = ErrorKind::Timeout;
                return Err(error);
            }

            let has_progress =
                activity == Activity::Working || self.simulator.progress.load(Relaxed) != progress;
            let was_stalled = is_stalled;
            is_stalled = !has_progress && activity == Activity::Spinning;
            match (was_stalled, is_stalled) {
                (false, true) => _ = self.active_worker_count.fetch_sub(1, Relaxed),
                (true, false) => _ = self.active_worker_count.fetch_add(1, Relaxed),
                _ => {}
            }
            if has_progress {
                all_stalled_since = None;
                continue;
            }
            // A GPU keeps at least one team resident per processor, which a program may rely on.
            let may_grow = !config.check
                && config.resident_teams.is_none()
                && resident_count < config.gpu.processor_count as usize;
            if activity == Activity::Blocked {
                return Err(report_deadlock(
                    "every thread is blocked at a barrier that cannot complete",
                ));
            } else if is_stalled && may_grow && self.has_unstarted_teams() {
                resident_count += 1;
            } else if self.active_worker_count.load(Relaxed) > 0 {
                all_stalled_since = None;
            } else if now - *all_stalled_since.get_or_insert(now) > config.deadlock_timeout {
                return Err(report_deadlock(
                    "threads spin on memory that no running thread will change",
                ));
            }
            thread::sleep(Duration::from_micros(20));
        }
        Ok(())
    }

    fn has_unstarted_teams(&self) -> bool {
        self.started_count.load(Relaxed) < self.team_count
    }

    /// Returns the index of the next team, if there is one.
    fn claim_team(&self) -> Option<u64> {
        let increment = |count| (count < self.team_count).then_some(count + 1);
        self.started_count
            .try_update(Relaxed, Relaxed, increment)
            .ok()
    }

    fn retire_finished_teams(&self, context: &mut LaunchContext, teams: &mut Vec<Team>) {
        for mut team in teams.extract_if(.., |team| team.is_done()) {
            self.finished_count.fetch_add(1, Relaxed);
            if let Some(launch_counters) = &mut context.launch_counters {
                let warp_counters = team
                    .warps
                    .iter()
                    .filter_map(|warp| warp.counters.as_deref());
                launch_counters.retire_team(warp_counters, &team.team_state.counters);
            }
            context
                .frame_pool
                .extend(team.warps.iter_mut().flat_map(|warp| warp.frames.drain()));
        }
    }

    /// The bar is drawn only if standard error is a terminal.
    fn show_progress(&self, kernel_name: &str) {
        let bar = self.progress_bar.get_or_init(|| {
            let template = "simulating {bar:20} {pos}/{len} teams, {elapsed}: {wide_msg}";
            ProgressBar::new(self.team_count)
                .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
                .with_message(kernel_name.to_owned())
                .with_elapsed(self.start.elapsed())
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position(self.finished_count.load(Relaxed));
    }
}

fn count_live_threads(teams: &[Team]) -> usize {
    teams
        .iter()
        .flat_map(|team| &team.warps)
        .map(|warp| warp.live.len())
        .sum()
}

/// Offers one time slice to each warp of `team`.
fn run_round<'a>(
    context: &mut LaunchContext<'a>,
    global_state: &mut GlobalState<'a>,
    team: &mut Team,
) -> Result<Activity> {
    let count = team.warps.len();
    let first = if context.is_schedule_random() {
        context.random.usize(..count)
    } else {
        0
    };
    for index in (first..count).chain(0..first) {
        let warp = &mut team.warps[index];
        let is_spinning = warp.spin_detector.is_spinning(global_state.progress)
            && !warp.spin_detector.awaits_host();
        let scheduling_period = if is_spinning {
            SPINNING_SCHEDULING_PERIOD
        } else {
            warp.scheduling_period
        };
        if warp.find_ready_split(context.is_lockstep).is_none()
            || context.random.u8(..scheduling_period) != 0
        {
            continue;
        }
        let length = context.choose_time_slice(warp);
        Interpreter::run_time_slice(context, global_state, &mut team.team_state, warp, length)?;
        if warp.find_ready_split(context.is_lockstep).is_none() {
            team.handle_blocked_warp(context, index)?;
        }
    }
    let ready = team
        .warps
        .iter()
        .filter(|warp| warp.find_ready_split(context.is_lockstep).is_some());
    let activities =
        ready.map(
            |warp| match warp.spin_detector.is_spinning(global_state.progress) {
                false => Activity::Working,
                true if warp.spin_detector.awaits_host() => Activity::WaitingForHost,
                true => Activity::Spinning,
            },
        );
    Ok(activities.max().unwrap_or(Activity::Blocked))
}
