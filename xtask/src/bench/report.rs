//! The results as tables, for the terminal and for the docs.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;
use ompdevice::image::Kernel;
use ompdevice::model::LaunchEstimate;
use tabwriter::TabWriter;

use super::result::{BenchmarkResult, Measurement, Source, compute_geometric_mean};
use super::suite::Class;

/// Rows of cells. The first row is the header.
pub type Table = Vec<Vec<String>>;

/// A column's header, and the function that formats its cell for one item.
type Column<T> = (&'static str, fn(&T) -> String);

fn tabulate<T>(columns: &[Column<T>], items: &[T]) -> Table {
    let header = columns.iter().map(|(name, _)| name.to_string()).collect();
    let format_row = |item| columns.iter().map(|(_, format)| format(item)).collect();
    [header]
        .into_iter()
        .chain(items.iter().map(format_row))
        .collect()
}

fn format_ratio(ratio: Option<f64>) -> String {
    ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.2}x"))
}

fn format_microseconds(seconds: f64) -> String {
    format!("{:.1}", seconds * 1e6)
}

impl Source {
    fn get_name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Model => "model",
            Self::Simulator => "simulator",
        }
    }
}

impl Measurement {
    fn format_time(&self) -> String {
        let time = self.seconds.map_or("-".to_owned(), format_microseconds);
        match &self.timing {
            Some(timing) => format!("{time} ±{:.0}%", 50.0 * timing.spread),
            None => time,
        }
    }

    fn find_longest_launch(&self) -> Option<&LaunchEstimate> {
        (self.launches.iter()).max_by(|a, b| a.cost.seconds.total_cmp(&b.cost.seconds))
    }

    fn get_max_registers(&self) -> Option<u32> {
        let get_registers = |launch: &LaunchEstimate| launch.kernel.resources.registers;
        self.launches.iter().map(get_registers).max()
    }

    /// Returns the name of the largest term in the longest launch's time.
    fn find_bottleneck(&self) -> Option<&'static str> {
        let cost = &self.find_longest_launch()?.cost;
        let (limit, tail) = (cost.limits[0], cost.tail);
        let launch = ("launch", cost.seconds - limit.1 - tail);
        let terms = [limit, ("tail", tail), launch].into_iter();
        terms.max_by(|a, b| a.1.total_cmp(&b.1)).map(|term| term.0)
    }
}

impl BenchmarkResult {
    fn iter_measurements(&self) -> impl Iterator<Item = (&'static str, &Measurement)> {
        let handwritten = self.handwritten.iter();
        [("LLVM", &self.llvm), ("ours", &self.ours)]
            .into_iter()
            .chain(handwritten.map(|measurement| ("hand-written", measurement)))
    }

    /// Formats `get_value` of LLVM's measurement, of ours, and of any hand-written one.
    fn format_each<T: ToString>(&self, get_value: impl Fn(&Measurement) -> Option<T>) -> String {
        let format = |(_, measurement)| {
            get_value(measurement).map_or("-".to_owned(), |value| value.to_string())
        };
        self.iter_measurements().map(format).join(" / ")
    }

    fn format_note(&self) -> String {
        self.iter_measurements()
            .filter_map(|(name, measurement)| {
                Some(format!("{name} {}", measurement.error.as_ref()?))
            })
            .join("; ")
    }
}

pub fn tabulate_results(results: &[BenchmarkResult]) -> Table {
    let has_wall_time = results
        .iter()
        .any(|result| result.ours.wall_seconds.is_some());
    let has_estimate = results.iter().any(|result| result.source == Source::Model);
    let mut columns: Vec<Column<BenchmarkResult>> = vec![
        ("Benchmark", |result| result.name.clone()),
        ("Source", |result| result.source.get_name().to_owned()),
        ("Speedup", |result| format_ratio(result.speedup)),
        ("LLVM µs", |result| result.llvm.format_time()),
        ("Ours µs", |result| result.ours.format_time()),
    ];
    if results.iter().any(|result| result.handwritten.is_some()) {
        columns.push(("Hand-written µs", |result| {
            (result.handwritten.as_ref()).map_or("-".to_owned(), Measurement::format_time)
        }));
        columns.push(("Ours over hand-written", |result| {
            format_ratio(result.over_handwritten)
        }));
    }
    if has_wall_time {
        columns.push(("Wall speedup", |result| format_ratio(result.wall_speedup)));
        columns.push(("Wall µs, LLVM / ours / hand-written", |result| {
            result.format_each(|measurement| measurement.wall_seconds.map(format_microseconds))
        }));
    }
    if has_estimate {
        columns.push(("Registers, LLVM / ours / hand-written", |result| {
            result.format_each(Measurement::get_max_registers)
        }));
        columns.push(("Bound by", |result| {
            result.format_each(Measurement::find_bottleneck)
        }));
    }
    columns.push(("Note", BenchmarkResult::format_note));
    tabulate(&columns, results)
}

/// The results that one row of the summary aggregates. They have the same source.
struct Group<'a> {
    name: &'static str,
    results: Vec<&'a BenchmarkResult>,
}

impl Group<'_> {
    fn iter_speedups(&self) -> impl Iterator<Item = f64> {
        self.results.iter().filter_map(|result| result.speedup)
    }

    /// Returns nothing unless every member has a hand-written kernel.
    fn iter_handwritten_ratios(&self) -> impl Iterator<Item = f64> {
        let is_complete = (self.results.iter()).all(|result| result.handwritten.is_some());
        let ratios = self.results.iter().map(|result| result.over_handwritten);
        ratios.flatten().filter(move |_| is_complete)
    }

    fn format_mean(&self, get_ratio: fn(&BenchmarkResult) -> Option<f64>) -> String {
        format_ratio(compute_geometric_mean(
            self.results.iter().copied().filter_map(get_ratio),
        ))
    }

    fn format_count(&self, predicate: fn(&BenchmarkResult) -> bool) -> String {
        self.results
            .iter()
            .filter(|result| predicate(result))
            .count()
            .to_string()
    }
}

/// Returns a row for each class, for `runtime` and `shapes` together, and for each family of class `runtime`.
pub fn tabulate_summary(results: &[BenchmarkResult]) -> Table {
    let select_class = |class| results.iter().filter(move |result| result.class == class);
    let classes: [(_, &[Class]); _] = [
        ("class shapes", &[Class::Shapes]),
        ("class runtime", &[Class::Runtime]),
        ("runtime and shapes", &[Class::Runtime, Class::Shapes]),
        ("class app", &[Class::App]),
    ];
    let classes = (classes.into_iter())
        .filter(|(_, classes)| (classes.iter()).all(|&class| select_class(class).next().is_some()))
        .map(|(name, classes)| {
            let members = classes.iter().copied().flat_map(select_class);
            (name, members.collect_vec())
        });
    let families = select_class(Class::Runtime).into_group_map_by(|result| result.family);
    let families = families.into_iter().sorted_by_key(|(name, _)| *name);
    let mut groups = Vec::new();
    for (name, members) in classes.chain(families) {
        for source in [Source::Gpu, Source::Model, Source::Simulator] {
            let results = members
                .iter()
                .copied()
                .filter(|result| result.source == source)
                .collect_vec();
            groups.extend((!results.is_empty()).then_some(Group { name, results }));
        }
    }

    let mut columns: Vec<Column<Group>> = vec![
        ("Group", |group| group.name.to_owned()),
        ("Source", |group| {
            group.results[0].source.get_name().to_owned()
        }),
        ("Speedup, geometric mean", |group| {
            group.format_mean(|result| result.speedup)
        }),
        ("Worst", |group| {
            format_ratio(group.iter_speedups().reduce(f64::min))
        }),
    ];
    if results.iter().any(|result| result.handwritten.is_some()) {
        columns.push(("Ours over hand-written, geometric mean", |group| {
            format_ratio(compute_geometric_mean(group.iter_handwritten_ratios()))
        }));
        columns.push(("Worst", |group| {
            format_ratio(group.iter_handwritten_ratios().reduce(f64::max))
        }));
    }
    if results.iter().any(|result| result.wall_speedup.is_some()) {
        columns.push(("Wall geometric mean", |group| {
            group.format_mean(|result| result.wall_speedup)
        }));
    }
    columns.extend::<[Column<Group>; _]>([
        ("Benchmarks with a speedup", |group| {
            format!(
                "{} of {}",
                group.iter_speedups().count(),
                group.results.len()
            )
        }),
        ("LLVM uses the driver's malloc", |group| {
            group.format_count(|result| result.llvm.uses_driver_heap())
        }),
        ("LLVM fails", |group| {
            group.format_count(|result| result.llvm.is_failure())
        }),
        ("Ours fails", |group| {
            group.format_count(|result| result.ours.is_failure())
        }),
        ("Compile time, ours over LLVM's", |group| {
            group.format_mean(|result| {
                Some(result.ours.compile_seconds? / result.llvm.compile_seconds?)
            })
        }),
    ]);
    tabulate(&columns, &groups)
}

/// Compares the implementations' estimates for each launch of a modelled benchmark.
pub fn tabulate_launches(result: &BenchmarkResult) -> Table {
    let (names, measurements): (Vec<_>, Vec<_>) = result.iter_measurements().unzip();
    let create_row = |label: String, cells: Vec<String>| [vec![label], cells].concat();
    let compile_times = measurements.iter().map(|measurement| {
        (measurement.compile_seconds).map_or("-".to_owned(), |seconds| format!("{seconds:.2}"))
    });
    let mut table = vec![
        create_row(result.name.clone(), names.into_iter().map_into().collect()),
        create_row("compile seconds".to_owned(), compile_times.collect()),
    ];
    for index in 0.. {
        let launches = (measurements.iter())
            .map(|measurement| measurement.launches.get(index).map(list_properties))
            .collect_vec();
        let Some(first) = launches.iter().flatten().next() else {
            break;
        };
        let blanks = vec![String::new(); launches.len()];
        table.push(create_row(format!("launch {index}"), blanks.clone()));
        for (row, (name, _)) in first.iter().enumerate() {
            let get_cell =
                |launch: &Option<Vec<(_, String)>>| Some(launch.as_ref()?[row].1.clone());
            let cells = launches.iter().map(get_cell).map(Option::unwrap_or_default);
            let cells = cells.collect_vec();
            if cells != blanks {
                table.push(create_row(format!("  {name}"), cells));
            }
        }
    }
    table
}

/// Returns names and values, with the same names for every launch. A zero count has an empty value.
fn list_properties(launch: &LaunchEstimate) -> Vec<(String, String)> {
    let (counts, cost, occupancy) = (&launch.counts, &launch.cost, launch.occupancy);
    let Kernel {
        mode, resources, ..
    } = &launch.kernel;
    let limits = cost.limits[..3].iter();
    let mut limits =
        limits.map(|&(name, seconds)| format!("{name} {}", format_microseconds(seconds)));
    let stack = resources.stack_bytes.map_or("?".into(), |n| n.to_string());
    let (registers, shared) = (resources.registers, resources.shared_bytes);
    let grid = f64::from(counts.grid[0]) * launch.scale_factor;
    let busiest = counts.busiest_global_address.lanes as f64 * launch.scale_factor;
    let mut properties = Vec::from(
        [
            ("µs", format_microseconds(cost.seconds)),
            ("tightest limits, µs", limits.join(", ")),
            ("tail, µs", format_microseconds(cost.tail)),
            ("grid", format!("{grid} x {}, {mode}", counts.block[0])),
            (
                "registers, shared, stack",
                format!("{registers}, {shared}, {stack}"),
            ),
            (
                "resident teams per SM or CU",
                format!("{} ({}%)", occupancy.teams, occupancy.percent),
            ),
            ("atomics on the busiest address", busiest.to_string()),
            (
                "counts",
                "mean warp | mean team's path | longest | lock".into(),
            ),
        ]
        .map(|(name, value)| (name.to_owned(), value)),
    );

    let teams = f64::from(counts.grid[0]);
    let warps = teams * f64::from(counts.block[0].div_ceil(counts.warp_size));
    let columns = [
        (counts.total, warps),
        (counts.all_teams, teams),
        (counts.critical_path, 1.0),
        (counts.busiest_lock, 1.0),
    ];
    let columns = columns.map(|(events, divisor)| (serde_json::json!(events), divisor));
    for (event, total) in columns[0].0.as_object().expect("counts are a struct") {
        let shares =
            (columns.iter()).map(|(events, by)| events[event].as_f64().unwrap_or(0.0) / by);
        let text = shares
            .map(|share| (10.0 * share).round() / 10.0)
            .join(" | ");
        properties.push((event.clone(), if total == 0 { String::new() } else { text }));
    }
    properties
}

pub fn print_table(table: &Table) -> Result<()> {
    let mut out = TabWriter::new(io::stdout());
    for line in table {
        writeln!(out, "{}", line.join("\t"))?;
    }
    writeln!(out)?;
    Ok(out.flush()?)
}
