//! Sums records as they arrive. Its memory grows with the program's size, and not with the run's.

use std::collections::{BTreeSet, HashMap, VecDeque};

use anyhow::{Context, Result};
use ompdevice_abi::notes::KernelName;
use ompdevice_records::{Directive, Launch, Record, Transfer};

use super::findings;
use super::sites::SiteResolver;
use super::summary::{KernelProfile, Location, Profile, Source, Totals};
use super::timeline::{Event, Timeline, Track};
use super::trace::TraceWriter;
use super::transfers::TransferTable;
use crate::image::{Kernel, Occupancy};
use crate::{Arch, model};

/// A launch's counts precede its record, unless its code was linked without the host library.
const MAX_PENDING_COUNTS: usize = 256;

const DEBUG_INFORMATION_NOTE: &str = "Compile with -g or -gline-tables-only to get the lines of data directives and of findings inside kernels, and the names of variables.";
const UNRECORDED_NOTE: &str =
    "Some kernels are left out, because they were linked without the flags of `ompdevice flags`.";
const UNREADABLE_NOTE: &str = "Some records could not be read: a process was killed, or its libompdevice_host.so is of another version.";
const NO_KERNEL_NOTE: &str = "No kernel ran. If the program has target regions, compile and link it with the flags of `ompdevice flags`.";

pub struct Collector {
    /// `None` on a GPU.
    simulated_arch: Option<Arch>,
    gpu: Option<String>,
    sites: SiteResolver,
    pending_counts: HashMap<String, VecDeque<ompdevice_counts::Launch>>,
    /// Each kernel with its label on the timeline.
    kernels: HashMap<String, (KernelProfile, String)>,
    transfers: TransferTable,
    totals: Totals,
    notes: BTreeSet<&'static str>,
    start: f64,
    /// On the simulator, each process's modelled time.
    clocks: HashMap<u32, f64>,
    timeline: Timeline,
    trace: Option<TraceWriter>,
}

impl Collector {
    pub fn new(simulated_arch: Option<Arch>, trace: Option<TraceWriter>) -> Self {
        Self {
            gpu: simulated_arch.as_ref().map(Arch::to_string),
            simulated_arch,
            sites: SiteResolver::default(),
            pending_counts: HashMap::new(),
            kernels: HashMap::new(),
            transfers: TransferTable::default(),
            totals: Totals::default(),
            notes: BTreeSet::new(),
            start: ompdevice_records::read_clock(),
            clocks: HashMap::new(),
            timeline: Timeline::default(),
            trace,
        }
    }

    pub fn add_line(&mut self, line: &[u8]) -> Result<()> {
        if let Ok(record) = serde_json::from_slice(line) {
            return self.add_record(&record);
        }
        match serde_json::from_slice::<ompdevice_counts::Launch>(line) {
            Ok(counts) => {
                let pending = self.pending_counts.entry(counts.kernel.clone());
                let pending = pending.or_default();
                pending.truncate(MAX_PENDING_COUNTS - 1);
                pending.push_back(counts);
            }
            Err(_) => _ = self.notes.insert(UNREADABLE_NOTE),
        }
        Ok(())
    }

    fn add_record(&mut self, record: &Record) -> Result<()> {
        let location = match record.launch.is_none() && record.transfers.is_empty() {
            true => Location::default(),
            false => self.sites.locate_directive(record)?,
        };
        self.totals.host_seconds += record.host_seconds;
        *self.clocks.entry(record.process).or_default() += record.host_seconds;
        let launch_start = record.launch.as_ref().map_or(f64::INFINITY, |it| it.start);
        let input_count = record
            .transfers
            .partition_point(|it| it.start < launch_start);
        let (inputs, outputs) = record.transfers.split_at(input_count);
        let mut device_seconds = 0.0;
        for transfer in inputs {
            device_seconds += self.add_transfer(record, &location, transfer)?;
        }
        if let (Some(launch), Directive::Target { kernel }) =
            (&record.launch, &record.site.directive)
        {
            device_seconds += self.add_launch(record, &location, kernel, launch)?;
        }
        for transfer in outputs {
            device_seconds += self.add_transfer(record, &location, transfer)?;
        }
        if self.simulated_arch.is_none() {
            *self.totals.runtime_seconds.get_or_insert(0.0) +=
                (record.seconds - device_seconds).max(0.0);
        }
        Ok(())
    }

    /// Returns the launch's time.
    fn add_launch(
        &mut self,
        record: &Record,
        location: &Location,
        name: &str,
        launch: &Launch,
    ) -> Result<f64> {
        let gpu = self.gpu.get_or_insert_with(|| launch.gpu.clone());
        if !self.kernels.contains_key(name) {
            let image = self.sites.find_kernel(&record.site, name, gpu)?;
            let profile = create_kernel_profile(image, location);
            self.kernels
                .insert(name.to_owned(), (profile, location.to_string()));
        }
        let (kernel, label) = self.kernels.get_mut(name).expect("it has been inserted");
        let mut estimate = None;
        if let Some(arch) = &self.simulated_arch {
            let counts = (self
                .pending_counts
                .get_mut(name)
                .and_then(VecDeque::pop_front))
            .with_context(|| format!("the simulator has given no counts for {name}"))?;
            *kernel.counts.get_or_insert_default() += counts.total;
            let images = std::slice::from_ref(&kernel.image);
            estimate = Some(model::estimate_launch(images, arch, counts, 1.0)?);
        }
        let seconds = (estimate.as_ref()).map_or(launch.seconds, |it| it.cost.seconds);
        kernel.launches += 1;
        kernel.seconds += seconds;
        if seconds >= kernel.max_launch_seconds {
            kernel.max_launch_seconds = seconds;
            kernel.teams = launch.geometry.block_count;
            kernel.threads = launch.geometry.block_size;
            kernel.multiprocessor_count = launch.multiprocessor_count;
            let occupancy =
                Occupancy::compute(&launch.gpu, kernel.threads, &kernel.image.resources);
            kernel.occupancy_percent = occupancy.map(|it| it.percent);
            kernel.limit = estimate.as_ref().map(|it| it.cost.get_dominant_term());
            kernel.estimate = estimate;
        }
        self.totals.kernel_seconds += seconds;
        let label = &label.clone();
        let event = Event {
            track: Track::Kernels,
            label,
            start: launch.start,
            seconds,
        };
        self.add_event(record, event, None)
    }

    /// Returns the transfer's time.
    fn add_transfer(
        &mut self,
        record: &Record,
        location: &Location,
        transfer: &Transfer,
    ) -> Result<f64> {
        let seconds = match self.simulated_arch {
            Some(_) => model::estimate_copies(transfer.copy_count, transfer.bytes),
            None => transfer.seconds,
        };
        if transfer.map.as_ref().is_some_and(|it| it.name.is_empty())
            || location.line.is_none() && record.site.directive != Directive::Routine
        {
            self.notes.insert(DEBUG_INFORMATION_NOTE);
        }
        let label = &self
            .transfers
            .add(&record.site, location, transfer, seconds);
        self.totals.transfer_seconds += seconds;
        let event = Event {
            track: Track::from_direction(transfer.direction),
            label,
            start: transfer.start,
            seconds,
        };
        self.add_event(record, event, Some(transfer.bytes))
    }

    /// Returns the event's time. Modelled events follow each other, whatever their real start.
    fn add_event(&mut self, record: &Record, mut event: Event, bytes: Option<u64>) -> Result<f64> {
        event.start -= self.start;
        if self.simulated_arch.is_some() {
            let clock = self.clocks.entry(record.process).or_default();
            event.start = *clock;
            *clock += event.seconds;
        }
        self.timeline.add_event(&event);
        if let Some(trace) = &mut self.trace {
            (trace.write_event(&event, (record.process, record.thread), bytes))
                .context("cannot write the trace")?;
        }
        Ok(event.seconds)
    }

    pub fn finish(mut self, command: String) -> Result<Profile> {
        let is_unrecorded = |(name, pending): (&String, &VecDeque<_>)| {
            !pending.is_empty()
                && KernelName::parse(name).is_some()
                && !self.kernels.contains_key(name)
        };
        if self.pending_counts.iter().any(is_unrecorded) {
            self.notes.insert(UNRECORDED_NOTE);
        } else if self.kernels.is_empty() {
            self.notes.insert(NO_KERNEL_NOTE);
        }
        let mut kernels = Vec::from_iter(self.kernels.into_values().map(|it| it.0));
        kernels.sort_by_key(|it| (it.location.clone(), it.name.clone()));
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let transfers = self.transfers.list_maps();
        let findings = findings::find_all(&kernels, &transfers, &self.sites.sources);
        if findings.iter().any(|it| it.needs_debug_information) {
            self.notes.insert(DEBUG_INFORMATION_NOTE);
        }
        let changed_files = self.sites.changed_files.iter().map(|file| {
            format!(
                "{} has changed since the build, so its lines may have moved.",
                file.display()
            )
        });
        let profile = Profile {
            command,
            source: (self.simulated_arch).map_or(Source::Gpu, |_| Source::Simulator),
            arch: self.gpu,
            totals: self.totals,
            findings,
            kernels,
            transfers: self.transfers.merge_unnamed_maps(),
            notes: self
                .notes
                .into_iter()
                .map(String::from)
                .chain(changed_files)
                .collect(),
            timeline: self.timeline,
        };
        if let Some(trace) = self.trace {
            (trace.finish(&profile.describe_source())).context("cannot write the trace")?;
        }
        Ok(profile)
    }
}

fn create_kernel_profile(image: &Kernel, location: &Location) -> KernelProfile {
    KernelProfile {
        location: location.clone(),
        name: image.name.clone(),
        launches: 0,
        seconds: 0.0,
        teams: 0,
        threads: 0,
        registers: image.resources.registers,
        shared_bytes: image.resources.shared_bytes,
        occupancy_percent: None,
        limit: None,
        counts: None,
        image: image.clone(),
        multiprocessor_count: 0,
        max_launch_seconds: 0.0,
        estimate: None,
    }
}
