//! Writes the tables and the chart of the results in `docs`.

use std::fs;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::report::{self, Table};
use super::result::{BenchmarkResult, Source};
use crate::build::get_checkout_root;

pub fn update_performance_page(results: &[BenchmarkResult]) -> Result<()> {
    let docs = get_checkout_root().join("docs");
    for (file_name, name, table) in [
        (
            "performance.md",
            "summary",
            report::tabulate_summary(results),
        ),
        (
            "benchmark-results.md",
            "rows",
            report::tabulate_results(results),
        ),
    ] {
        let page = docs.join(file_name);
        let text = replace_section(&fs::read_to_string(&page)?, name, &render_markdown(&table));
        let text = text.with_context(|| {
            format!(
                "{} has no <!-- {name} --> and <!-- /{name} --> markers",
                page.display()
            )
        })?;
        fs::write(page, text)?;
    }
    Ok(fs::write(
        docs.join("performance.svg"),
        render_chart(results),
    )?)
}

fn replace_section(text: &str, name: &str, content: &str) -> Option<String> {
    let (start, end) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let (before, rest) = text.split_once(&start)?;
    let (_, after) = rest.split_once(&end)?;
    Some(format!("{before}{start}\n{content}\n{end}{after}"))
}

fn render_markdown(table: &Table) -> String {
    let format_row = |cells: &Vec<String>| {
        let mut cells = cells.iter().map(|cell| cell.replace('|', "\\|"));
        format!("| {} |", cells.join(" | "))
    };
    let mut lines = table.iter().map(format_row).collect_vec();
    lines.insert(1, "|---".repeat(table[0].len()) + "|");
    lines.join("\n")
}

/// Renders an SVG with a row for each family, and a point for each speedup on a logarithmic axis.
fn render_chart(results: &[BenchmarkResult]) -> String {
    const WIDTH: f64 = 760.0;
    const LEFT_MARGIN: f64 = 100.0;
    const TOP_MARGIN: usize = 64;
    const ROW_HEIGHT: usize = 28;
    let speedups = || results.iter().filter_map(|result| result.speedup);
    let lowest = speedups().fold(0.5, f64::min).log2().floor();
    let highest = speedups().fold(8.0, f64::max).log2().ceil();
    let x = |speedup: f64| {
        (LEFT_MARGIN
            + (WIDTH - LEFT_MARGIN - 30.0) * (speedup.log2() - lowest) / (highest - lowest))
            .round()
    };
    let families = results
        .iter()
        .map(|result| (result.class as u8, result.family));
    let families = families.sorted().dedup().collect_vec();
    let bottom = TOP_MARGIN + ROW_HEIGHT * families.len();

    let mut elements = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {}" font-family="sans-serif" font-size="13">"#,
            bottom + 30
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        r#"<text x="10" y="22" font-weight="bold">Speedup over LLVM 22's runtime, one point per benchmark</text>"#.to_owned(),
        r#"<text x="10" y="42">Green: NVIDIA. Red: AMD. Hollow: modelled. Filled: timed on a GPU.</text>"#.to_owned(),
    ];
    for power in lowest as i32..=highest as i32 {
        let (factor, y) = (2f64.powi(power), bottom + 18);
        let (x, colour) = (x(factor), if power == 0 { "black" } else { "#ddd" });
        elements.push(format!(
            r#"<path d="M{x} {TOP_MARGIN}V{bottom}" stroke="{colour}"/><text x="{x}" y="{y}" text-anchor="middle">{factor}x</text>"#
        ));
    }
    for (index, (_, family)) in families.into_iter().enumerate() {
        let y = TOP_MARGIN + ROW_HEIGHT * index + ROW_HEIGHT / 2;
        elements.push(format!(r#"<text x="10" y="{y}" dy="4">{family}</text>"#));
        for result in results.iter().filter(|result| result.family == family) {
            let Some(speedup) = result.speedup else {
                continue;
            };
            let is_amd = result.name.contains("/gfx");
            let colour = if is_amd { "#c0392b" } else { "#1e8449" };
            let opacity = u8::from(result.source == Source::Gpu);
            elements.push(format!(
                r#"<circle cx="{}" cy="{y}" r="5" stroke="{colour}" stroke-width="1.5" fill="{colour}" fill-opacity="{opacity}"><title>{}: {speedup:.2}x</title></circle>"#,
                x(speedup),
                result.name
            ));
        }
    }
    elements.join("\n") + "\n</svg>\n"
}
