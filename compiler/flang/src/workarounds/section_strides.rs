//! flang 22 drops the stride of a mapped section. If both bounds are given too, it also drops that
//! subscript and all later ones, reports an error, and carries on.
//!
//! For `target update`, this reads the lost subscripts from the source. Elsewhere a section must be
//! contiguous, and this stops the build.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use crate::fir;
use crate::lists::split_list;
use crate::mlir::{Builder, Diagnostic, Operation, Value};
use crate::openmp::{self, bounds, data_directive, map};
use crate::source::{self, Directive};

/// For each map of a section with a stride, the stride of each dimension, in elements. The map's
/// bounds then give the section's first element and its shape.
pub type Strides = HashMap<Operation, Vec<Value>>;

/// Whether this is the error that [`restore_strides`] handles.
pub fn is_stride_error(diagnostic: Diagnostic) -> bool {
    diagnostic.to_string() == "stride cannot be specified on an array section"
}

pub fn restore_strides(module: Operation) -> Result<Strides> {
    let mut strides = Strides::new();
    let mut files = HashMap::new();
    for update in module.find_all("omp.target_update") {
        let mut items = openmp::list_leaf_maps(update.get_segment(data_directive::MAP));
        items.retain(|it| it.get_name_attribute("name").ends_with(')'));
        let Some((path, _)) = update.get_source_position().filter(|_| !items.is_empty()) else {
            continue;
        };
        let lines = files
            .entry(path)
            .or_insert_with(|| Directive::read_source_lines(update));
        let Some(directive) = Directive::parse(update, lines) else {
            continue;
        };
        for clause in ["to", "from"] {
            let mut texts = directive.list_items(clause);
            for &item in items
                .iter()
                .filter(|it| it.print_attribute("map_type").contains(clause))
            {
                let name = remove_subscripts(&item.get_name_attribute("name"));
                let Some(index) = texts
                    .iter()
                    .position(|it| it.ends_with(')') && remove_subscripts(it) == name)
                else {
                    continue;
                };
                let text = texts.remove(index);
                let subscripts = list_subscripts(text);
                if subscripts.iter().any(|it| it.len() == 3) {
                    let steps = restore_subscripts(item, &subscripts).with_context(|| {
                        let position = update.describe_position();
                        format!("{position}: cannot compile the section {text}, which has a stride: assign each bound and stride to an integer variable, and use those")
                    })?;
                    strides.insert(item, steps);
                }
            }
        }
    }
    for item in module.find_all("omp.map.info") {
        let is_section = item.get_name_attribute("name").ends_with(')')
            && item.get_segment(map::MEMBERS).is_empty();
        ensure!(
            !is_section
                || openmp::list_bounds(item).len()
                    >= fir::get_rank(fir::get_variable(item.operands()[0])),
            "{}: cannot map the section of {}: use one that is not empty, and has no stride and no vector subscript",
            find_directive(item).describe_position(),
            remove_subscripts(&item.get_name_attribute("name"))
        );
    }
    Ok(strides)
}

fn find_directive(item: Operation) -> Operation {
    let user = item.result().users()[0];
    if user.is("omp.map.info") {
        find_directive(user)
    } else {
        user
    }
}

fn remove_subscripts(designator: &str) -> String {
    let parts = split_list(designator, '%').into_iter();
    Vec::from_iter(parts.filter_map(|it| it.split('(').next())).join("%")
}

/// The subscripts of the designator's last part, each split at its colons.
fn list_subscripts(designator: &str) -> Vec<Vec<&str>> {
    let last_part = split_list(designator, '%').pop().unwrap_or_default();
    let list = last_part
        .split_once('(')
        .and_then(|it| it.1.strip_suffix(')'))
        .unwrap_or_default();
    split_list(list, ',')
        .into_iter()
        .map(|it| split_list(it, ':'))
        .collect()
}

fn restore_subscripts(item: Operation, subscripts: &[Vec<&str>]) -> Option<Vec<Value>> {
    let (builder, variable) = (Builder::before(item), fir::get_variable(item.operands()[0]));
    let (known, name) = (openmp::list_bounds(item), item.get_name_attribute("name"));
    // The map's name has the first lost subscript's bounds too, with macros and constants replaced.
    let named = list_subscripts(&name);
    let (zero, one) = (builder.build_index(0), builder.build_index(1));
    let (mut ranges, mut steps) = (Vec::new(), Vec::new());
    for (index, subscript) in subscripts.iter().enumerate() {
        let dimension = builder.build_if_present(variable, &[one, zero], |builder| {
            let descriptor = builder.build_descriptor(variable);
            vec![
                builder.build_lower_bound(variable, descriptor, index),
                builder.build_dimension(descriptor, index)[1],
            ]
        });
        let (origin, extent) = (dimension[0], dimension[1]);
        let build_bound = |part: usize, default: Value| {
            if let Some(range) = known.get(index) {
                return Some(range.operands()[[bounds::LOWER, bounds::UPPER][part]]);
            }
            let parts = named.get(index).unwrap_or(subscript);
            match *parts.get(part).unwrap_or(&parts[0]) {
                "" => Some(default),
                text => Some(builder.build_binary(
                    "arith.subi",
                    source::build_expression(item, text)?,
                    origin,
                )),
            }
        };
        let lower = build_bound(0, zero)?;
        let upper = build_bound(1, builder.build_binary("arith.subi", extent, one))?;
        let step = subscript
            .get(2)
            .map_or(Some(one), |text| source::build_expression(item, text))?;
        let count = builder.build_trip_count(lower, upper, step);
        let end = builder.build_binary("arith.addi", lower, count);
        let range = builder.build_bounds(extent).get_owner();
        let upper = Builder::before(range).build_binary("arith.subi", end, one);
        range.set_operand(bounds::LOWER, lower);
        range.set_operand(bounds::UPPER, upper);
        ranges.push(range.result());
        steps.push(step);
    }
    item.set_segment(map::BOUNDS, &ranges);
    Some(steps)
}
