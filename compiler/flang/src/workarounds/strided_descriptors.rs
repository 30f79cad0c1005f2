//! For a pointer or an assumed-shape argument with a stride, flang 22 maps as many consecutive elements
//! as the array has. The kernel applies the stride, and so leaves the mapped memory.
//!
//! This maps all memory from the array's lowest element to its highest.

use crate::fir::{self, Predicate};
use crate::mlir::{Builder, Operation, Value};
use crate::openmp::{self, bounds, data_directive, map, target, target_data};

/// Each directive with the operand segments of its device, its condition and its maps.
const DIRECTIVES: [(&str, [usize; 3]); 4] = [
    ("omp.target", [target::DEVICE, target::IF, target::MAP]),
    (
        "omp.target_data",
        [target_data::DEVICE, target_data::IF, target_data::MAP],
    ),
    (
        "omp.target_enter_data",
        [
            data_directive::DEVICE,
            data_directive::IF,
            data_directive::MAP,
        ],
    ),
    (
        "omp.target_exit_data",
        [
            data_directive::DEVICE,
            data_directive::IF,
            data_directive::MAP,
        ],
    ),
];

pub fn map_whole_spans(module: Operation) {
    for (name, segments) in DIRECTIVES {
        for directive in module.find_all(name) {
            for item in openmp::list_leaf_maps(directive.get_segment(segments[2])) {
                let variable = fir::get_variable(item.operands()[0]);
                let is_whole = !item.get_name_attribute("name").ends_with(')')
                    && !openmp::list_bounds(item).is_empty();
                // A mapper would be called for the memory between the elements too.
                if is_whole && fir::may_have_stride(variable) && !item.has_attribute("mapper_id") {
                    widen(directive, segments, item, variable);
                }
            }
        }
    }
}

fn widen(
    directive: Operation,
    [device, condition, _]: [usize; 3],
    item: Operation,
    variable: Value,
) {
    let builder = Builder::before(item);
    let (zero, one) = (builder.build_index(0), builder.build_index(1));
    let span = builder.build_if_present(variable, &[zero, zero, zero, one, zero], |builder| {
        build_span(builder, variable)
    });
    let [base, lowest, size, element_size, element_count] = span[..] else {
        unreachable!()
    };
    let first = builder.build_binary("arith.divsi", lowest, element_size);
    let count = builder.build_trip_count(one, size, element_size);
    let range = builder.build_bounds(count).get_owner();
    let upper =
        Builder::before(range).build_binary("arith.addi", range.operands()[bounds::UPPER], first);
    range.set_operand(bounds::LOWER, first);
    range.set_operand(bounds::UPPER, upper);
    item.set_segment(map::BOUNDS, &[range.result()]);

    if openmp::has_map_flag(item, "to")
        || directive.is("omp.target_exit_data")
        || (directive.is("omp.target") && directive.has_attribute("nowait"))
    {
        return;
    }
    // The memory between the elements will be copied back with them, so it must be copied in.
    let builder = Builder::before(directive);
    let has_gaps = builder.build_compare(Predicate::Less, element_count, count);
    let is_needed = directive
        .get_segment(condition)
        .into_iter()
        .fold(has_gaps, |left, right| {
            builder.build_binary("arith.andi", left, right)
        });
    let address = builder.build_binary("arith.addi", base, lowest);
    let exit_flags = if openmp::has_map_flag(item, "from") {
        "from"
    } else {
        "storage"
    };
    for (builder, name, flags) in [
        (builder, "omp.target_enter_data", "to"),
        (
            Builder::after(directive),
            "omp.target_exit_data",
            exit_flags,
        ),
    ] {
        let bytes = builder.build_range_map(address, builder.parse_type("i8"), size, flags);
        builder.build_data_directive(name, &directive.get_segment(device), &[is_needed], bytes);
    }
}

/// Returns the first element's address; the lowest element's offset, the span's size and an element's
/// size, all in bytes; and the number of elements.
fn build_span(builder: Builder, variable: Value) -> Vec<Value> {
    let descriptor = builder.build_descriptor(variable);
    let (zero, one) = (builder.build_index(0), builder.build_index(1));
    let element_size =
        builder.build_binary("arith.maxsi", builder.build_element_size(descriptor), one);
    let (mut lowest, mut end, mut element_count) = (zero, element_size, one);
    for index in 0..fir::get_rank(variable) {
        let [_, extent, stride] = builder.build_dimension(descriptor, index);
        let distance = builder.build_binary(
            "arith.muli",
            builder.build_binary("arith.subi", extent, one),
            stride,
        );
        lowest = builder.build_binary(
            "arith.addi",
            lowest,
            builder.build_binary("arith.minsi", distance, zero),
        );
        end = builder.build_binary(
            "arith.addi",
            end,
            builder.build_binary("arith.maxsi", distance, zero),
        );
        element_count = builder.build_binary("arith.muli", element_count, extent);
    }
    let is_empty = builder.build_compare(Predicate::LessOrEqual, element_count, zero);
    let size = builder.build_binary("arith.subi", end, lowest);
    let [lowest, size] = [lowest, size].map(|it| builder.build_select(is_empty, zero, it));
    vec![
        builder.build_base_address(descriptor),
        lowest,
        size,
        element_size,
        element_count,
    ]
}
