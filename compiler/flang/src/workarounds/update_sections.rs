//! In `target update`, flang 22 copies as many consecutive elements as a section has. That is wrong
//! unless the section is contiguous: for a row, a halo, or a pointer or an argument with a stride.
//!
//! This tests at run time whether the section is contiguous. If not, it empties the map, and updates
//! each contiguous run of the section.

use super::section_strides::Strides;
use crate::fir::{self, Predicate};
use crate::mlir::{Builder, Operation, Value};
use crate::openmp::{self, bounds, data_directive};

/// One dimension of a section.
struct Dimension {
    count: Value,
    /// In bytes.
    stride: Value,
}

pub fn split_into_contiguous_runs(module: Operation, strides: &Strides) {
    for update in module.find_all("omp.target_update") {
        for item in openmp::list_leaf_maps(update.get_segment(data_directive::MAP)) {
            let variable = fir::get_variable(item.operands()[0]);
            let rank = fir::get_rank(variable);
            let steps = strides.get(&item).map_or(&[][..], Vec::as_slice);
            let may_have_gaps = fir::may_have_stride(variable)
                || (rank > 1 && item.get_name_attribute("name").ends_with(')'))
                || !steps.is_empty();
            if may_have_gaps && rank > 0 && rank == openmp::list_bounds(item).len() {
                split(update, item, steps, variable);
            }
        }
    }
}

fn split(update: Operation, item: Operation, steps: &[Value], variable: Value) {
    let builder = Builder::before(item);
    let is_contiguous =
        builder.build_if_present(variable, &[builder.build_integer(1, "i1")], |builder| {
            let descriptor = builder.build_descriptor(variable);
            vec![
                merge_dimensions(
                    builder,
                    descriptor,
                    &mut build_section(builder, descriptor, item, steps).1,
                )
                .1,
            ]
        })[0];
    let builder = Builder::after(update);
    let is_split =
        builder.build_binary("arith.xori", is_contiguous, builder.build_integer(1, "i1"));
    builder.build_if(is_split, &[], |builder| {
        build_updates(
            builder,
            update,
            item,
            steps,
            builder.build_descriptor(variable),
        );
        Vec::new()
    });
    openmp::make_map_conditional(item, is_contiguous);
}

/// Returns the address of the section's first element, and its dimensions.
fn build_section(
    builder: Builder,
    descriptor: Value,
    item: Operation,
    steps: &[Value],
) -> (Value, Vec<Dimension>) {
    let mut address = builder.build_base_address(descriptor);
    let mut dimensions = Vec::new();
    for (index, range) in openmp::list_bounds(item).into_iter().enumerate() {
        let (lower, upper) = (
            range.operands()[bounds::LOWER],
            range.operands()[bounds::UPPER],
        );
        let [_, _, stride] = builder.build_dimension(descriptor, index);
        address = builder.build_binary(
            "arith.addi",
            address,
            builder.build_binary("arith.muli", lower, stride),
        );
        let stride = steps.get(index).map_or(stride, |&step| {
            builder.build_binary("arith.muli", stride, step)
        });
        let count = builder.build_trip_count(lower, upper, builder.build_index(1));
        dimensions.push(Dimension { count, stride });
    }
    (address, dimensions)
}

/// Merges the leading dimensions that are contiguous into a run, and sets their counts to 1. Returns
/// the run's size in bytes, and whether it is the whole section.
fn merge_dimensions(
    builder: Builder,
    descriptor: Value,
    dimensions: &mut [Dimension],
) -> (Value, Value) {
    let one = builder.build_index(1);
    let (mut run_size, mut is_merged) = (
        builder.build_element_size(descriptor),
        builder.build_integer(1, "i1"),
    );
    for dimension in dimensions {
        let is_single = builder.build_compare(Predicate::LessOrEqual, dimension.count, one);
        let is_adjacent = builder.build_compare(Predicate::Equal, dimension.stride, run_size);
        is_merged = builder.build_binary(
            "arith.andi",
            is_merged,
            builder.build_binary("arith.ori", is_single, is_adjacent),
        );
        run_size = builder.build_select(
            is_merged,
            builder.build_binary("arith.muli", run_size, dimension.count),
            run_size,
        );
        dimension.count = builder.build_select(is_merged, one, dimension.count);
    }
    (run_size, is_merged)
}

fn build_updates(
    mut builder: Builder,
    update: Operation,
    item: Operation,
    steps: &[Value],
    descriptor: Value,
) {
    let (mut address, mut dimensions) = build_section(builder, descriptor, item, steps);
    let (run_size, _) = merge_dimensions(builder, descriptor, &mut dimensions);
    for dimension in dimensions.iter().rev() {
        let (body, index) = builder.build_loop(dimension.count);
        let index = body.build_binary("arith.subi", index, body.build_index(1));
        address = body.build_binary(
            "arith.addi",
            address,
            body.build_binary("arith.muli", index, dimension.stride),
        );
        builder = body;
    }
    // A mapper is called for each element.
    let run = match item.get_attribute("mapper_id") {
        Some(mapper) => {
            let text = descriptor.get_type().to_string();
            let data =
                fir::strip_reference(fir::get_described_type(&text).expect("it is a descriptor"));
            let element_type = builder.parse_type(fir::split_array_type(data).1);
            let count = builder.build_binary(
                "arith.divsi",
                run_size,
                builder.build_element_size(descriptor),
            );
            builder
                .build_range_map(address, element_type, count, "none")
                .set_attribute("mapper_id", mapper)
        }
        None => builder.build_range_map(address, builder.parse_type("i8"), run_size, "none"),
    };
    run.set_attribute(
        "map_type",
        item.get_attribute("map_type").expect("a map has a type"),
    );
    let [device, condition] =
        [data_directive::DEVICE, data_directive::IF].map(|it| update.get_segment(it));
    builder.build_data_directive("omp.target_update", &device, &condition, run);
}
