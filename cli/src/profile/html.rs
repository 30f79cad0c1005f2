//! The profile as one self-contained page with no script. `maud` escapes every value.

use std::collections::BTreeMap;
use std::path::Path;

use maud::{DOCTYPE, Html, html};

use super::sources;
use super::summary::{Finding, Location, Profile};
use super::text::{KERNEL_COLUMNS, TRANSFER_COLUMNS, format_kernel, format_transfer};
use super::timeline::{Span, Timeline, Track};
use super::units::{format_bytes, format_count, format_seconds, format_share};

/// The source that is shown around an annotated line.
const LINES_BEFORE: u32 = 5;
const LINES_AFTER: u32 = 25;

const TICK_COUNT: u32 = 5;

/// By file and line.
type Annotations<'a> = BTreeMap<&'a Path, BTreeMap<u32, Vec<Html>>>;

pub fn render_page(profile: &Profile) -> String {
    let annotations = collect_annotations(profile);
    let link = |location: &Location| render_link(&annotations, location);
    let parts = profile.totals.list_parts();
    let total_seconds = parts.iter().map(|it| it.1).sum();
    let kernels =
        (profile.kernels.iter()).map(|it| (format_kernel(profile, it), link(&it.location)));
    let transfers = (profile.transfers.iter()).map(|it| (format_transfer(it), link(&it.location)));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Profile of " (profile.command) }
                style { (Html::from_already_escaped_const(include_str!("page.css"))) }
            }
            body {
                h1 { "Profile of " code { (profile.command) } }
                p { (profile.describe_source()) }
                @for note in &profile.notes { p.note { (render_sentence(note)) } }
                div.totals {
                    @for (name, seconds) in parts {
                        div {
                            strong { (format_seconds(seconds)) }
                            (name) ", " (format_share(seconds, total_seconds))
                        }
                    }
                }
                h2 { "Timeline" }
                (render_timeline(&profile.timeline))
                h2 { "Findings" }
                @if profile.findings.is_empty() { p { "None." } }
                @for finding in &profile.findings {
                    (render_finding(finding, html! { " at " (link(&finding.location)) }))
                }
                h2 { "Kernels" }
                (render_table("kernels", KERNEL_COLUMNS, kernels))
                h2 { "Transfers" }
                (render_table("transfers", TRANSFER_COLUMNS, transfers))
                h2 { "Source" }
                @for (index, (file, lines)) in annotations.iter().enumerate() {
                    (render_source(index, file, lines))
                }
            }
        }
    };
    page.into_string()
}

fn collect_annotations(profile: &Profile) -> Annotations<'_> {
    let kernels = profile.kernels.iter().map(|kernel| {
        let annotation = html! {
            div.kernel {
                strong { (format_seconds(kernel.seconds)) }
                " (" (format_share(kernel.seconds, profile.totals.kernel_seconds)) " of kernel time), launch count "
                (kernel.launches) ", " (format_count(kernel.teams, "team"))
                " of " (format_count(kernel.threads.into(), "thread")) ", " (kernel.registers) " registers"
            }
        };
        (&kernel.location, annotation)
    });
    let transfers = profile.transfers.iter().map(|transfer| {
        let annotation = html! {
            div.transfer {
                strong { (format_seconds(transfer.seconds)) } " " code { (transfer.variable) } " "
                (transfer.describe_direction()) ", " (format_bytes(transfer.bytes)) ", copy count " (transfer.copies)
            }
        };
        (&transfer.location, annotation)
    });
    let findings = (profile.findings.iter()).map(|it| (&it.location, render_finding(it, html! {})));
    let mut annotations = Annotations::new();
    for (location, annotation) in kernels.chain(transfers).chain(findings) {
        if let (Some(file), Some(line)) = (&location.file, location.line) {
            let lines = annotations.entry(file).or_default();
            lines.entry(line).or_default().push(annotation);
        }
    }
    annotations
}

fn format_anchor(file_index: usize, line: u32) -> String {
    format!("file{file_index}-line{line}")
}

fn render_link(annotations: &Annotations, location: &Location) -> Html {
    let index = (annotations.keys()).position(|&file| Some(file) == location.file.as_deref());
    match index.zip(location.line) {
        Some((index, line)) => html! { a href={ "#" (format_anchor(index, line)) } { (location) } },
        None => html! { (location) },
    }
}

/// Text between backquotes is code.
fn render_sentence(text: &str) -> Html {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn render_finding(finding: &Finding, location: Html) -> Html {
    html! {
        div.finding {
            strong { (finding.kind) } (location) " (" (format_seconds(finding.seconds)) ")"
            p { (render_sentence(&finding.message)) }
            p { strong { "Fix: " } (render_sentence(&finding.fix)) }
        }
    }
}

/// The link replaces each row's last cell.
fn render_table<const COUNT: usize>(
    class: &str,
    columns: [&str; COUNT],
    rows: impl Iterator<Item = ([String; COUNT], Html)>,
) -> Html {
    html! {
        table class=(class) {
            tr { @for column in columns { th { (column) } } }
            @for (cells, link) in rows {
                tr { @for cell in &cells[..COUNT - 1] { td { (cell) } } td { (link) } }
            }
        }
    }
}

fn render_timeline(timeline: &Timeline) -> Html {
    let (start, end) = timeline.get_bounds();
    let format_width = |seconds| format!("{:.3}%", 100.0 * seconds / (end - start));
    let render_span = |span: &Span| {
        let seconds = span.end - span.start;
        let style = format!(
            "left:{};width:{};opacity:{:.2}",
            format_width(span.start - start),
            format_width(seconds),
            0.3 + 0.7 * (span.busy_seconds / seconds).min(1.0)
        );
        let time = format_seconds(span.busy_seconds);
        let title = match span.event_count {
            1 => format!("{}: {time}", span.label),
            count => format!("{count} events: {time}. The longest is {}", span.label),
        };
        html! { i style=(style) title=(title) {} }
    };
    html! {
        div.timeline {
            @for track in Track::ALL {
                span { (track.name()) }
                div.track { @for span in timeline.get_spans(track) { (render_span(span)) } }
            }
            span {}
            div.axis {
                @for tick in 0..TICK_COUNT {
                    span { (format_seconds((end - start) * f64::from(tick) / f64::from(TICK_COUNT))) }
                }
            }
        }
        p.note { "Point at a bar to see what it is. The gaps are time on the host." }
    }
}

fn render_source(index: usize, file: &Path, annotations: &BTreeMap<u32, Vec<Html>>) -> Html {
    let text = sources::read_source(file);
    let is_shown = |line: u32| {
        let mut nearby = annotations.range(line.saturating_sub(LINES_AFTER)..=line + LINES_BEFORE);
        nearby.next().is_some()
    };
    let lines = (1..).zip(text.as_deref().unwrap_or_default().lines());
    html! {
        h3 { (file.display()) }
        @if text.is_none() { p.note { "The file cannot be read." } }
        table.source {
            @for (line, code) in lines.filter(|&(line, _)| is_shown(line)) {
                @let line_annotations = annotations.get(&line);
                tr.annotated[line_annotations.is_some()].gap[!is_shown(line - 1)]
                    id=[line_annotations.map(|_| format_anchor(index, line))] {
                    th { (line) }
                    td {
                        pre { (code) }
                        @for annotation in line_annotations.into_iter().flatten() { (annotation) }
                    }
                }
            }
        }
    }
}
