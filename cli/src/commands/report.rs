//! `report`: list a program's kernels, or compare them with another build's.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ompdevice_abi::notes::NoteKind;
use serde::Serialize;

use super::print_table;
use crate::image::{self, Kernel, Occupancy};

/// List each kernel's mode, registers, shared memory and occupancy, or compare two builds
#[derive(clap::Args)]
#[command(after_help = "\
Registers and memory (in bytes) are as recorded by ptxas or the AMDGPU back end. A stack size of
`?` has no fixed bound. Occupancy is computed from these and the GPU's limits, for teams of the
given number of threads. After each kernel is what its shared memory is for.

A comparison pairs kernels by their GPU, their function and their order in it, and shows each
difference as OLD -> NEW.

Examples:
  ompdevice report ./app
  ompdevice report ./old ./new
  ompdevice report --json libsolver.so")]
pub struct Report {
    /// An executable or a shared library
    program: PathBuf,
    /// Another build of it, to compare with
    new_program: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const HEADING: &str = "GPU\tmode\tthreads\tregisters\tshared\tstack\toccupancy\tkernel";

#[derive(Serialize)]
struct KernelReport {
    #[serde(flatten)]
    kernel: Kernel,
    occupancy: Option<Occupancy>,
    /// The bytes for each purpose. It is empty for a kernel that was linked without the plugin.
    shared_memory: BTreeMap<String, u32>,
}

/// A kernel in either build, or in both.
#[derive(Default, Serialize)]
struct Comparison {
    old: Option<KernelReport>,
    new: Option<KernelReport>,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let reports = read_reports(&self.program)?;
        let Some(new_program) = &self.new_program else {
            return match self.json {
                true => print_json(&reports),
                false => print_reports(&reports),
            };
        };
        let comparisons = pair_kernels(reports, read_reports(new_program)?);
        match self.json {
            true => print_json(&comparisons),
            false => print_table(HEADING, comparisons.iter().map(Comparison::format_row)),
        }
    }
}

fn read_reports(program: &Path) -> Result<Vec<KernelReport>> {
    let kernels = image::read_kernels(program)?;
    ensure!(
        !kernels.is_empty(),
        "{} has no GPU kernels: compile and link it with the flags of `ompdevice flags`",
        program.display()
    );
    Ok(kernels.into_iter().map(KernelReport::new).collect())
}

fn print_json(value: &impl Serialize) -> Result<()> {
    println!("{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

fn print_reports(reports: &[KernelReport]) -> Result<()> {
    let format_row = |report: &KernelReport| {
        let mut parts = Vec::from_iter(&report.shared_memory);
        parts.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        let parts = Vec::from_iter(
            parts
                .iter()
                .map(|(purpose, bytes)| format!("{purpose} {bytes}")),
        );
        let row = format!(
            "{}\t{}",
            report.format_cells().join("\t"),
            report.describe_kernel()
        );
        match parts.is_empty() {
            true => row,
            false => format!("{row} [shared: {}]", parts.join(", ")),
        }
    };
    print_table(HEADING, reports.iter().map(format_row))
}

/// A kernel's line and its file's inode change with an edit, so neither identifies it.
fn pair_kernels(old: Vec<KernelReport>, new: Vec<KernelReport>) -> Vec<Comparison> {
    let add_keys = |reports: Vec<KernelReport>| {
        let mut counts = HashMap::new();
        reports.into_iter().map(move |report| {
            let kernel = &report.kernel;
            let function = kernel
                .get_source_location()
                .map_or(&*kernel.name, |it| it.0);
            let group = (kernel.arch.clone(), function.to_owned());
            let index = *counts
                .entry(group.clone())
                .and_modify(|it| *it += 1)
                .or_insert(0);
            ((group, index), report)
        })
    };
    let mut comparisons = BTreeMap::<_, Comparison>::new();
    for (key, report) in add_keys(old) {
        comparisons.entry(key).or_default().old = Some(report);
    }
    for (key, report) in add_keys(new) {
        comparisons.entry(key).or_default().new = Some(report);
    }
    comparisons.into_values().collect()
}

impl Comparison {
    fn format_row(&self) -> String {
        let (report, suffix) = match (&self.old, &self.new) {
            (Some(old), None) => (old, " [removed]"),
            (None, Some(new)) => (new, " [added]"),
            (_, new) => (new.as_ref().expect("one build has the kernel"), ""),
        };
        let old_cells = self.old.as_ref().unwrap_or(report).format_cells();
        let cells = old_cells.into_iter().zip(report.format_cells());
        let cells = cells.map(|(old, new)| {
            if old == new {
                new
            } else {
                format!("{old} -> {new}")
            }
        });
        format!(
            "{}\t{}{suffix}",
            Vec::from_iter(cells).join("\t"),
            report.describe_kernel()
        )
    }
}

impl KernelReport {
    fn new(kernel: Kernel) -> Self {
        let notes = kernel.list_notes(NoteKind::SharedMemory);
        let mut shared_memory = BTreeMap::from_iter(notes.filter_map(|note| {
            let (bytes, purpose) = note.text.split_once(' ')?;
            Some((
                image::demangle(purpose, &Default::default()),
                bytes.parse().ok()?,
            ))
        }));
        // Alignment, the 1 KiB that NVIDIA reserves from sm_90 on, and what function pointers reach.
        let other_bytes =
            (kernel.resources.shared_bytes).saturating_sub(shared_memory.values().sum());
        if other_bytes > 0 && !shared_memory.is_empty() {
            shared_memory.insert("padding and reserved".to_owned(), other_bytes);
        }
        Self {
            occupancy: kernel.compute_occupancy(),
            kernel,
            shared_memory,
        }
    }

    fn format_cells(&self) -> [String; 7] {
        let (kernel, resources) = (&self.kernel, &self.kernel.resources);
        [
            kernel.arch.to_string(),
            kernel.mode.to_string(),
            kernel.threads.to_string(),
            resources.registers.to_string(),
            resources.shared_bytes.to_string(),
            (resources.stack_bytes).map_or("?".into(), |bytes| bytes.to_string()),
            (self.occupancy).map_or("?".into(), |it| format!("{}%", it.percent)),
        ]
    }

    fn describe_kernel(&self) -> String {
        let Some((function, line)) = self.kernel.get_source_location() else {
            return self.kernel.name.clone();
        };
        format!(
            "{}, line {line}",
            image::demangle(function, &Default::default())
        )
    }
}
