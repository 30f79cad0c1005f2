//! Intrinsics that rearrange elements. They move bytes, so one copy serves every type.

use crate::derived::{self, CopyOptions};
use crate::descriptor::Descriptor;
use crate::elements::{Axis, Elements};
use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure, error};
use crate::string::BLANK;
use crate::type_code::Category;

/// Allocates a result with the type of `source`, and has `fill` store its elements.
fn build_result(
    result: Descriptor,
    source: Descriptor,
    extent: impl Fn(usize) -> usize,
    fill: impl FnOnce(&Elements) -> Result,
) -> Result {
    result.allocate_result(source.element_type(), extent)?;
    let elements = Elements::from_descriptor(result);
    fill(&elements)?;
    // So far the result shares its allocatable components with the source.
    derived::for_each_record(&elements, |records| {
        derived::copy(records.data, records, CopyOptions::CLONE)
    })
}

/// Builds a result whose element `index` is `select_element(index)`.
fn gather_result(
    result: Descriptor,
    source: Descriptor,
    extent: impl Fn(usize) -> usize,
    mut select_element: impl FnMut(usize) -> crate::memory::Bytes,
) -> Result {
    build_result(result, source, extent, |out| {
        (0..out.count).for_each(|index| out.get(index).copy_from(select_element(index)));
        Ok(())
    })
}

fn reshape(
    result: Descriptor,
    source: Descriptor,
    shape: Descriptor,
    pad: Option<Descriptor>,
    order: Option<Descriptor>,
) -> Result {
    let (values, shape) = (
        Elements::from_descriptor(source),
        Elements::from_descriptor(shape),
    );
    let (pad, order) = (
        pad.map(Elements::from_descriptor)
            .filter(|pad| pad.count > 0),
        order.map(Elements::from_descriptor),
    );
    let extent = |index| shape.get(index).read_integer();
    ensure!(
        (0..shape.count).all(|index| extent(index) >= 0),
        "RESHAPE has a negative extent"
    );
    if let Some(order) = order {
        let contains_dim =
            |dim| (0..order.count).any(|index| order.get(index).read_integer() == dim);
        ensure!(
            (1..=shape.count as i64).all(contains_dim),
            "the ORDER of RESHAPE is not a permutation"
        );
    }
    build_result(
        result,
        source,
        |index| extent(index) as usize,
        |out| {
            for index in 0..out.count {
                let value = match index.checked_sub(values.count) {
                    None => values.get(index),
                    Some(excess) => {
                        let pad = pad.ok_or(error!("RESHAPE has too few elements and no PAD"))?;
                        pad.get(excess % pad.count)
                    }
                };
                let position =
                    order.map_or(Ok(index), |order| permute_index(result, &order, index))?;
                out.get(position).copy_from(value);
            }
            Ok(())
        },
    )
}

/// The position in `array` of its element `index`, counted with the dimensions in `order`.
fn permute_index(array: Descriptor, order: &Elements, mut index: usize) -> Result<usize> {
    let mut position = 0;
    for order_index in 0..order.count {
        let axis = Axis::from_dim(array, order.get(order_index).read_integer())?;
        position += index % axis.len * axis.step;
        index /= axis.len;
    }
    Ok(position)
}

fn transpose(result: Descriptor, matrix: Descriptor) -> Result {
    let (values, rows, columns) = (
        Elements::from_descriptor(matrix),
        matrix.extent(0),
        matrix.extent(1),
    );
    let select_element = |index| values.get(index / columns + rows * (index % columns));
    gather_result(
        result,
        matrix,
        |index| matrix.extent(1 - index),
        select_element,
    )
}

fn spread(result: Descriptor, source: Descriptor, dim: i32, copies: i64) -> Result {
    let new = Axis::from_dim(result, dim.into())?.dimension;
    let extent = |index| match index == new {
        true => copies.max(0) as usize,
        false => source.extent(index - usize::from(index > new)),
    };
    build_result(result, source, extent, |out| {
        let (values, axis) = (
            Elements::from_descriptor(source),
            Axis::from_dim(result, dim.into())?,
        );
        for index in 0..out.count {
            out.get(index)
                .copy_from(values.get(axis.split_array_index(index).0));
        }
        Ok(())
    })
}

/// An argument that is a scalar, or has a value for each line along `axis`.
fn check_per_line_argument(
    argument: Descriptor,
    array: Descriptor,
    axis: Axis,
) -> Result<Elements> {
    let fits = |index| argument.extent(index) == axis.get_other_extent(array, index);
    ensure!(
        (0..argument.rank()).all(fits),
        "SHIFT or BOUNDARY has the wrong shape"
    );
    Ok(Elements::from_descriptor(argument))
}

#[derive(Clone, Copy)]
enum ShiftCount {
    Same(i64),
    PerLine(Descriptor),
}

#[derive(Clone, Copy)]
enum ShiftBoundary {
    Circular,
    /// Shifts in the boundary, or else zeros or blanks.
    EndOff(Option<Descriptor>),
}

fn shift(
    result: Descriptor,
    source: Descriptor,
    dim: i32,
    shift_count: ShiftCount,
    boundary_kind: ShiftBoundary,
) -> Result {
    out_of_line!();
    let (values, axis) = (
        Elements::from_descriptor(source),
        Axis::from_dim(source, dim.into())?,
    );
    let (same, shift_counts) = match shift_count {
        ShiftCount::Same(shift_count) => (shift_count, None),
        ShiftCount::PerLine(shift_counts) => (
            0,
            Some(check_per_line_argument(shift_counts, source, axis)?),
        ),
    };
    let boundary = match boundary_kind {
        ShiftBoundary::EndOff(Some(boundary)) => {
            Some(check_per_line_argument(boundary, source, axis)?)
        }
        _ => None,
    };
    let (code, len) = (values.element.code, axis.len as i64);
    let fill_value = if code.category() == Some(Category::Character) {
        BLANK
    } else {
        0
    };
    build_result(
        result,
        source,
        |index| source.extent(index),
        |out| {
            for index in 0..out.count {
                let (line, position) = axis.split_array_index(index);
                let shift_count =
                    shift_counts.map_or(same, |shift_counts| shift_counts.get(line).read_integer());
                let from = match boundary_kind {
                    ShiftBoundary::Circular => {
                        (position as i64 + shift_count.rem_euclid(len)) % len
                    }
                    ShiftBoundary::EndOff(_) => shift_count.saturating_add(position as i64),
                };
                match boundary {
                    _ if (0..len).contains(&from) => out
                        .get(index)
                        .copy_from(values.get(axis.get_array_index(line, from as usize))),
                    Some(boundary) => out.get(index).copy_from(boundary.get(line)),
                    None => out.get(index).fill(code.character_width(), fill_value),
                }
            }
            Ok(())
        },
    )
}

fn pack(
    result: Descriptor,
    source: Descriptor,
    mask: Descriptor,
    vector: Option<Descriptor>,
) -> Result {
    ensure!(
        source.conforms(mask),
        "the MASK of PACK has another shape than the array"
    );
    let (values, mask, vector) = (
        Elements::from_descriptor(source),
        Elements::from_descriptor(mask),
        vector.map(Elements::from_descriptor),
    );
    let mut selected = (0..values.count).filter(|&index| mask.is_true(index));
    let count = selected.clone().count();
    let len = vector.map_or(count, |vector| vector.count);
    ensure!(
        count <= len,
        "the VECTOR of PACK is shorter than the elements selected"
    );
    gather_result(
        result,
        source,
        |_| len,
        |index| match selected.next() {
            Some(from) => values.get(from),
            None => vector.unwrap().get(index),
        },
    )
}

fn unpack(result: Descriptor, vector: Descriptor, mask: Descriptor, field: Descriptor) -> Result {
    ensure!(
        mask.conforms(field),
        "the FIELD of UNPACK has another shape than the mask"
    );
    let (values, selected, field) = (
        Elements::from_descriptor(vector),
        Elements::from_descriptor(mask),
        Elements::from_descriptor(field),
    );
    let count = (0..selected.count)
        .filter(|&index| selected.is_true(index))
        .count();
    ensure!(
        count <= values.count,
        "the VECTOR of UNPACK is shorter than the elements selected"
    );
    let mut taken = 0;
    gather_result(
        result,
        vector,
        |index| mask.extent(index),
        |index| {
            if !selected.is_true(index) {
                return field.get(index);
            }
            taken += 1;
            values.get(taken - 1)
        },
    )
}

fn transfer(result: Descriptor, source: Descriptor, mold: Descriptor, size: Option<i64>) -> Result {
    let (values, element) = (Elements::from_descriptor(source), mold.element_type());
    let required_count = (values.count * values.element.len).div_ceil(element.len.max(1));
    result.allocate_result(element, |_| {
        size.map_or(required_count, |size| size.max(0) as usize)
    })?;
    let mut rest = result.data();
    for index in 0..values.count {
        rest.copy_from(values.get(index));
        rest = rest.slice_from(rest.len().min(values.element.len));
    }
    rest.fill(1, 0);
    Ok(())
}

export_entry_points! {
    fn _FortranAReshape(result: Descriptor, source: Descriptor, shape: Descriptor, pad: Option<Descriptor>, order: Option<Descriptor>, file: SourceFile, line: i32) {
        reshape(result, source, shape, pad, order).unwrap_or_abort(file, line)
    }

    fn _FortranATranspose(result: Descriptor, matrix: Descriptor, file: SourceFile, line: i32) {
        transpose(result, matrix).unwrap_or_abort(file, line)
    }

    fn _FortranASpread(result: Descriptor, source: Descriptor, dim: i32, copies: i64, file: SourceFile, line: i32) {
        spread(result, source, dim, copies).unwrap_or_abort(file, line)
    }

    fn _FortranACshift(result: Descriptor, source: Descriptor, shift_counts: Descriptor, dim: i32, file: SourceFile, line: i32) {
        shift(result, source, dim, ShiftCount::PerLine(shift_counts), ShiftBoundary::Circular).unwrap_or_abort(file, line)
    }

    fn _FortranACshiftVector(result: Descriptor, source: Descriptor, shift_count: i64, file: SourceFile, line: i32) {
        shift(result, source, 1, ShiftCount::Same(shift_count), ShiftBoundary::Circular).unwrap_or_abort(file, line)
    }

    fn _FortranAEoshift(result: Descriptor, source: Descriptor, shift_counts: Descriptor, boundary: Option<Descriptor>, dim: i32, file: SourceFile, line: i32) {
        shift(result, source, dim, ShiftCount::PerLine(shift_counts), ShiftBoundary::EndOff(boundary)).unwrap_or_abort(file, line)
    }

    fn _FortranAEoshiftVector(result: Descriptor, source: Descriptor, shift_count: i64, boundary: Option<Descriptor>, file: SourceFile, line: i32) {
        shift(result, source, 1, ShiftCount::Same(shift_count), ShiftBoundary::EndOff(boundary)).unwrap_or_abort(file, line)
    }

    fn _FortranAPack(result: Descriptor, source: Descriptor, mask: Descriptor, vector: Option<Descriptor>, file: SourceFile, line: i32) {
        pack(result, source, mask, vector).unwrap_or_abort(file, line)
    }

    fn _FortranAUnpack(result: Descriptor, vector: Descriptor, mask: Descriptor, field: Descriptor, file: SourceFile, line: i32) {
        unpack(result, vector, mask, field).unwrap_or_abort(file, line)
    }

    fn _FortranATransfer(result: Descriptor, source: Descriptor, mold: Descriptor, file: SourceFile, line: i32) {
        transfer(result, source, mold, None).unwrap_or_abort(file, line)
    }

    fn _FortranATransferSize(result: Descriptor, source: Descriptor, mold: Descriptor, file: SourceFile, line: i32, size: i64) {
        transfer(result, source, mold, Some(size)).unwrap_or_abort(file, line)
    }
}
