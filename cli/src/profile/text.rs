//! The profile as text for a terminal. The HTML page has the same tables.

use std::io::{self, Write};

use tabwriter::TabWriter;

use super::summary::{KernelProfile, Profile, TransferProfile};
use super::units::{format_bytes, format_seconds, format_share};

const MAX_ROW_COUNT: usize = 15;
const MAX_FINDING_COUNT: usize = 10;

pub(super) const KERNEL_COLUMNS: [&str; 9] = [
    "time",
    "share",
    "launches",
    "teams",
    "threads",
    "registers",
    "occupancy",
    "limit",
    "kernel",
];
pub(super) const TRANSFER_COLUMNS: [&str; 7] = [
    "time",
    "copies",
    "bytes",
    "direction",
    "variable",
    "directive",
    "location",
];

pub(super) fn format_kernel(profile: &Profile, kernel: &KernelProfile) -> [String; 9] {
    [
        format_seconds(kernel.seconds),
        format_share(kernel.seconds, profile.totals.kernel_seconds),
        kernel.launches.to_string(),
        kernel.teams.to_string(),
        kernel.threads.to_string(),
        kernel.registers.to_string(),
        (kernel.occupancy_percent).map_or("?".into(), |percent| format!("{percent}%")),
        kernel.limit.unwrap_or("-").to_owned(),
        kernel.location.to_string(),
    ]
}

pub(super) fn format_transfer(transfer: &TransferProfile) -> [String; 7] {
    [
        format_seconds(transfer.seconds),
        transfer.copies.to_string(),
        format_bytes(transfer.bytes),
        transfer.describe_direction().to_owned(),
        transfer.variable.clone(),
        transfer.directive.to_owned(),
        transfer.location.to_string(),
    ]
}

pub fn write_profile(profile: &Profile, output: impl Write) -> io::Result<()> {
    let mut output = TabWriter::new(output);
    writeln!(output, "\nProfile of {}", profile.command)?;
    writeln!(output, "{}", profile.describe_source())?;
    if !profile.kernels.is_empty() || !profile.transfers.is_empty() {
        writeln!(output, "\nTime")?;
        for (name, seconds) in profile.totals.list_parts() {
            writeln!(output, "  {}\t{name}", format_seconds(seconds))?;
        }
        let kernels = profile.kernels.iter().map(|it| format_kernel(profile, it));
        write_table(&mut output, "Kernels", KERNEL_COLUMNS, kernels)?;
        let transfers = profile.transfers.iter().map(format_transfer);
        write_table(&mut output, "Transfers", TRANSFER_COLUMNS, transfers)?;
        write_findings(&mut output, profile)?;
    }
    for note in &profile.notes {
        writeln!(output, "\nNote: {note}")?;
    }
    output.flush()
}

fn write_table<const COUNT: usize>(
    output: &mut impl Write,
    title: &str,
    columns: [&str; COUNT],
    rows: impl ExactSizeIterator<Item = [String; COUNT]>,
) -> io::Result<()> {
    let row_count = rows.len();
    if row_count == 0 {
        return writeln!(output, "\n{title}: none");
    }
    writeln!(output, "\n{title}\n  {}", columns.join("\t"))?;
    for row in rows.take(MAX_ROW_COUNT) {
        writeln!(output, "  {}", row.join("\t"))?;
    }
    write_omitted_count(output, row_count, MAX_ROW_COUNT)
}

fn write_findings(output: &mut impl Write, profile: &Profile) -> io::Result<()> {
    let suffix = if profile.findings.is_empty() {
        ": none"
    } else {
        ""
    };
    writeln!(output, "\nFindings{suffix}")?;
    for finding in profile.findings.iter().take(MAX_FINDING_COUNT) {
        let time = format_seconds(finding.seconds);
        writeln!(output, "  {}: {} ({time})", finding.location, finding.kind)?;
        writeln!(output, "    {}\n    Fix: {}", finding.message, finding.fix)?;
    }
    write_omitted_count(output, profile.findings.len(), MAX_FINDING_COUNT)
}

fn write_omitted_count(output: &mut impl Write, count: usize, limit: usize) -> io::Result<()> {
    match count.saturating_sub(limit) {
        0 => Ok(()),
        omitted => writeln!(output, "  and {omitted} more, which --html and --json list"),
    }
}
