//! The rules that turn a profile into findings. docs/profiling.md gives their thresholds.

use std::collections::{BTreeMap, BTreeSet};

use ompdevice_abi::notes::{Note, NoteKind};
use ompdevice_counts::LineCounts;

use super::sources::SourceFinder;
use super::summary::{Finding, KernelProfile, Location, TransferProfile};
use super::units::{format_bytes, format_count, format_seconds, format_share};
use crate::model::LaunchEstimate;

/// A shorter launch takes little more than an empty one would, however few threads it has.
const MIN_UNDERUSED_SECONDS: f64 = 20e-6;
const MIN_REDUNDANT_COPIES: u64 = 4;
const MIN_REDUNDANT_COPY_BYTES: u64 = 1024;
const MIN_UNCOALESCED_SECTORS: u64 = 2048;
const MIN_CONTENDED_UPDATES: u64 = 512;
/// The runtime itself makes a few updates of one address for each team.
const MIN_CONTENDED_UPDATES_PER_TEAM: u64 = 8;
const MIN_LOCK_SECONDS: f64 = 10e-6;
/// The least share of a launch's tightest limit at which contention matters.
const MIN_CONTENTION_SHARE: f64 = 0.25;
const MIN_SPILL_COUNT: u32 = 8;
/// In a team of up to this size, a thread can have all the registers that it can address.
const MAX_UNCONSTRAINED_THREADS: u32 = 256;

pub fn find_all(
    kernels: &[KernelProfile],
    transfers: &[TransferProfile],
    sources: &SourceFinder,
) -> Vec<Finding> {
    let mut findings = find_repeated_copies(transfers);
    for kernel in kernels {
        let analysis = KernelAnalysis { kernel, sources };
        // Threads that wait for a lock are inactive too, and more of them would not help.
        let contention =
            (analysis.find_contended_lock()).or_else(|| analysis.find_contended_atomic());
        let parallelism = (contention.or_else(|| analysis.find_serial_loop()))
            .or_else(|| analysis.find_too_few_teams());
        findings.extend(parallelism);
        findings.extend(analysis.find_uncoalesced_accesses());
        findings.extend(analysis.find_spills());
        findings.extend(analysis.find_heap_variables());
    }
    findings.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    findings
}

fn find_repeated_copies(transfers: &[TransferProfile]) -> Vec<Finding> {
    let mut directives = BTreeMap::<_, Vec<_>>::new();
    for transfer in transfers.iter().filter(|it| {
        it.redundant_copies >= MIN_REDUNDANT_COPIES
            && it.redundant_bytes >= MIN_REDUNDANT_COPY_BYTES * it.redundant_copies
            && it.redundant_bytes >= it.bytes / 2
    }) {
        let key = (&transfer.location, transfer.directive);
        directives.entry(key).or_default().push(transfer);
    }
    let describe = |((location, directive), transfers): ((&Location, _), Vec<&TransferProfile>)| {
        let names = BTreeSet::from_iter(transfers.iter().map(|it| it.variable.as_str()));
        let names = Vec::from_iter(names).join(", ");
        let count: u64 = transfers.iter().map(|it| it.redundant_copies).sum();
        let bytes = format_bytes(transfers.iter().map(|it| it.redundant_bytes).sum());
        Finding {
            kind: "repeated-copy",
            location: location.clone(),
            seconds: transfers.iter().map(|it| it.seconds).sum(),
            message: format!(
                "{count} copies of {names} to the device ({bytes} in all) had content that the host had not changed since the previous transfer."
            ),
            fix: match directive {
                "update" => "Move the `target update` out of the loop. If it resets the data, do that in a kernel.",
                _ => "Keep the data on the device with a `target data` region around the loop, and use `target update from` where the host reads it.",
            }
            .to_owned(),
            needs_debug_information: false,
        }
    };
    directives.into_iter().map(describe).collect()
}

/// Where in a kernel a finding is.
enum Line {
    Directive,
    /// `None` without debug information.
    Inner(Option<Location>),
}

struct KernelAnalysis<'a> {
    kernel: &'a KernelProfile,
    sources: &'a SourceFinder,
}

impl KernelAnalysis<'_> {
    fn create_finding(
        &self,
        kind: &'static str,
        line: Line,
        message: String,
        fix: &str,
    ) -> Finding {
        let kernel = self.kernel;
        let (needs_debug_information, location) = match line {
            Line::Inner(Some(location)) => (false, location),
            Line::Inner(None) => (true, kernel.location.clone()),
            Line::Directive => (false, kernel.location.clone()),
        };
        Finding {
            kind,
            needs_debug_information,
            location: Location {
                function: kernel.location.function.clone(),
                ..location
            },
            seconds: kernel.seconds,
            message,
            fix: fix.to_owned(),
        }
    }

    /// Some notes have no line even with debug information.
    fn locate_notes(&self, notes: &[Note]) -> Line {
        let line = notes
            .iter()
            .find_map(|it| self.sources.resolve_line(it.location));
        line.map_or(Line::Directive, |line| Line::Inner(Some(line)))
    }

    fn is_long(&self) -> bool {
        self.kernel.seconds >= MIN_UNDERUSED_SECONDS * self.kernel.launches as f64
    }

    fn find_serial_loop(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let list_notes = |kind| kernel.image.list_notes(kind);
        let has_one_lane = match kernel.counts {
            Some(counts) => counts.lane_instructions < 2 * counts.instructions,
            None => kernel.threads == 1 || list_notes(NoteKind::SerialTeams).next().is_some(),
        };
        let notes = Vec::from_iter(
            list_notes(NoteKind::SerialCode).chain(list_notes(NoteKind::SerialTeams)),
        );
        if !self.is_long() || !has_one_lane {
            return None;
        }
        let (time, teams) = (
            kernel.max_launch_seconds,
            format_count(kernel.teams, "team"),
        );
        let mut message = format!(
            "A launch takes {}, with {teams} and little or no parallelism within a team",
            format_seconds(time)
        );
        let mut reasons = Vec::from_iter(notes.iter().map(|it| it.text));
        reasons.dedup();
        if !reasons.is_empty() {
            message += &format!(": {}", reasons.join("; "));
        }
        let line = self.locate_notes(&notes);
        let fix = "If the loop's iterations are independent, give it `teams distribute parallel for` (`do` in Fortran), or `parallel for` inside a `distribute` loop.";
        Some(self.create_finding("serial-loop", line, message + ".", fix))
    }

    fn find_too_few_teams(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let message = format!(
            "A launch takes {} with {}, but the GPU has {} multiprocessors, and a team runs on only one.",
            format_seconds(kernel.max_launch_seconds),
            format_count(kernel.teams, "team"),
            kernel.multiprocessor_count
        );
        let fix = "Use `teams distribute` without `num_teams`. If the outer loop is short, `collapse` it with the loops inside it.";
        (self.is_long() && 2 * kernel.teams <= kernel.multiprocessor_count.into())
            .then(|| self.create_finding("too-few-teams", Line::Directive, message, fix))
    }

    /// Returns the line with the highest `get_count` in the costliest launch.
    fn find_line(&self, get_count: impl Fn(&LineCounts) -> u64) -> Option<Location> {
        let mut totals = BTreeMap::new();
        for (frames, counts) in &self.kernel.estimate.as_ref()?.counts.lines {
            // An access in a system header is the doing of the program's call.
            let frame = frames.iter().find(|it| !it.starts_with("/usr/"));
            if let Some((line, _column)) = frame.and_then(|it| it.rsplit_once(':')) {
                *totals.entry(line).or_insert(0) += get_count(counts);
            }
        }
        let (line, _) = (totals.into_iter().filter(|it| it.1 > 0)).max_by_key(|it| it.1)?;
        self.sources.resolve_line(line)
    }

    fn find_uncoalesced_accesses(&self) -> Option<Finding> {
        let counts = &self.kernel.estimate.as_ref()?.counts;
        let mut total = LineCounts::default();
        counts.lines.iter().for_each(|it| total += it.1);
        let (sectors, all_sectors) = (total.uncoalesced_sectors, counts.total.global_sectors);
        if sectors < MIN_UNCOALESCED_SECTORS.max(all_sectors / 2) {
            return None;
        }
        let message = format!(
            "Neighbouring threads access addresses that are far apart. Those accesses move {:.0} times the bytes that they use, and are {} of the kernel's memory traffic.",
            sectors as f64 / total.required_sectors as f64,
            format_share(sectors as f64, all_sectors as f64)
        );
        let fix = "Make consecutive iterations of the parallel loop access consecutive elements: interchange or `collapse` the loops, or change the array's layout.";
        let line = Line::Inner(self.find_line(|it| it.uncoalesced_sectors));
        Some(self.create_finding("uncoalesced-access", line, message, fix))
    }

    /// Returns the costliest launch and its time for the model's limit `name`, if that matters.
    fn find_contention(&self, name: &str) -> Option<(&LaunchEstimate, f64)> {
        let estimate = self.kernel.estimate.as_ref()?;
        // The heap has locks of its own, and its variable is the cause.
        if self.find_heap_variables().next().is_some() {
            return None;
        }
        let limits = &estimate.cost.limits;
        let &(_, seconds) = limits.iter().find(|it| it.0 == name)?;
        (seconds >= MIN_CONTENTION_SHARE * limits[0].1).then_some((estimate, seconds))
    }

    fn find_contended_atomic(&self) -> Option<Finding> {
        let (estimate, _) = self.find_contention("atomics")?;
        let count = estimate.counts.busiest_global_address.lanes;
        if count < MIN_CONTENDED_UPDATES.max(MIN_CONTENDED_UPDATES_PER_TEAM * self.kernel.teams) {
            return None;
        }
        let message = format!(
            "One address gets {count} atomic updates in a launch, which run one after another."
        );
        let fix = "Use a `reduction` clause, or spread the updates over more addresses. To assign positions in an array, use a prefix sum.";
        let line = Line::Inner(self.find_line(|it| it.global_atomic_lanes));
        Some(self.create_finding("contended-atomic", line, message, fix))
    }

    fn find_contended_lock(&self) -> Option<Finding> {
        let (_, seconds) = self.find_contention("lock")?;
        let message = format!(
            "Threads take turns at one lock, `critical` section, compare-and-swap loop or `malloc`, for {} of a launch.",
            format_seconds(seconds)
        );
        let fix = "Use a `reduction` clause or `atomic update` instead, give each element its own lock, or allocate on the host.";
        let line = Line::Inner(self.find_line(|it| it.global_atomic_lanes));
        (seconds >= MIN_LOCK_SECONDS)
            .then(|| self.create_finding("contended-lock", line, message, fix))
    }

    fn find_spills(&self) -> Option<Finding> {
        let resources = &self.kernel.image.resources;
        let message = format!(
            "The kernel needs more than its {} registers for each thread, and spills values to a stack frame of {} bytes.",
            resources.registers, resources.fixed_stack_bytes
        );
        let fix = match self.kernel.image.threads > MAX_UNCONSTRAINED_THREADS {
            true => {
                "Remove or lower `thread_limit` or `num_threads`: a larger team leaves each thread fewer registers."
            }
            false => "Keep fewer values live at once: unroll less, or split the kernel.",
        };
        (resources.spill_count >= MIN_SPILL_COUNT && resources.fixed_stack_bytes > 0)
            .then(|| self.create_finding("register-spill", Line::Directive, message, fix))
    }

    fn find_heap_variables(&self) -> impl Iterator<Item = Finding> {
        let fix = "Give the variable a small constant size, make it `private` in the parallel region, or map a work array from the host.";
        (self.kernel.image.list_notes(NoteKind::HeapVariable)).map(|note| {
            let message = format!("The kernel allocates memory as it runs: {}.", note.text);
            let line = self.locate_notes(&[note]);
            self.create_finding("heap-variable", line, message, fix)
        })
    }
}
