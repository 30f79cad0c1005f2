//! Reductions that pick an element: `maxval`, `minval`, `maxloc`, `minloc` and `findloc`.

use core::cmp::Ordering::{self, Equal, Greater, Less};

use crate::descriptor::{Descriptor, ElementType};
use crate::elements::{Elements, compute_subscripts};
use crate::error::{Result, SourceFile, UnwrapOrAbort};
use crate::memory::Bytes;
use crate::reduce::{
    Line, Mask, export_array_reductions, export_dim_reductions, export_integer_reductions,
    reduce_along_dimension,
};
use crate::type_code::{Category, TypeCode};
use crate::value::Value;

#[derive(Clone, Copy)]
enum SearchCriterion {
    /// The element that has this ordering relative to all the others.
    Extreme(Ordering),
    Match(Value),
}

const MAXIMUM: SearchCriterion = SearchCriterion::Extreme(Greater);
const MINIMUM: SearchCriterion = SearchCriterion::Extreme(Less);

/// Returns the offset of the first element that meets `criterion`, or with `back` the last. A NaN
/// is an extreme only among other NaNs.
fn search(line: &Line, criterion: SearchCriterion, back: bool) -> Option<usize> {
    out_of_line!();
    let mut selected = line.selected();
    let mut next = || {
        if back {
            selected.next_back()
        } else {
            selected.next()
        }
    };
    let mut best: Option<(usize, Value)> = None;
    while let Some((offset, value)) = next() {
        match criterion {
            SearchCriterion::Match(target) if value.compare(target) == Some(Equal) => {
                return Some(offset);
            }
            SearchCriterion::Match(_) => {}
            SearchCriterion::Extreme(order) => {
                let is_number = |value: Value| value.compare(value).is_some();
                let is_better =
                    |old| value.compare(old) == Some(order) || !is_number(old) && is_number(value);
                if best.is_none_or(|(_, old)| is_better(old)) {
                    best = Some((offset, value));
                }
            }
        }
    }
    best.map(|(offset, _)| offset)
}

/// Stores the extreme value, or the opposite limit of the type's range if no element is selected.
fn store_extreme(line: &Line, order: Ordering, out: Bytes) {
    out_of_line!();
    if let Some(offset) = search(line, SearchCriterion::Extreme(order), false) {
        return out.copy_from(line.bytes(offset));
    }
    let (code, is_maximum) = (line.values.element.code, order == Greater);
    match code {
        TypeCode::REAL_4 => out.write(if is_maximum { f32::MIN } else { f32::MAX }),
        TypeCode::REAL_8 => out.write(if is_maximum { f64::MIN } else { f64::MAX }),
        _ if code.category() == Some(Category::Character) => {
            out.fill(1, if is_maximum { 0 } else { -1 })
        }
        _ => {
            let lowest = -1 << (8 * out.len() - 1);
            out.write_integer(if is_maximum { lowest } else { !lowest })
        }
    }
}

fn find_extreme_value<T>(line: &Line, order: Ordering, read: impl Fn(Bytes) -> T) -> T {
    let mut word = 0u64;
    // SAFETY: `word` outlives the view, and is as large and as aligned as any number here.
    let out = unsafe { Bytes::new((&raw mut word).cast(), 8) }.slice(0, line.values.element.len);
    store_extreme(line, order, out);
    read(out)
}

fn find_extreme_string(
    result: Descriptor,
    array: Descriptor,
    mask: Mask,
    order: Ordering,
) -> Result {
    result.allocate_result(array.element_type(), |_| 1)?;
    store_extreme(&Line::from_array(array, mask)?, order, result.data());
    Ok(())
}

/// Stores the subscripts of the element found, counted from 1, or zeros.
fn locate(
    result: Descriptor,
    array: Descriptor,
    criterion: SearchCriterion,
    kind: i32,
    mask: Mask,
    back: bool,
) -> Result {
    out_of_line!();
    let found = search(&Line::from_array(array, mask)?, criterion, back);
    result.allocate_result(ElementType::integer(kind), |_| array.rank())?;
    result.data().fill(1, 0);
    let out = Elements::from_descriptor(result);
    for (index, subscript) in found
        .into_iter()
        .flat_map(|position| compute_subscripts(array, position))
        .enumerate()
    {
        out.get(index).write_integer(subscript as i64 + 1);
    }
    Ok(())
}

fn locate_along(
    result: Descriptor,
    array: Descriptor,
    criterion: SearchCriterion,
    kind: i32,
    dim: i32,
    mask: Mask,
    back: bool,
) -> Result {
    out_of_line!();
    reduce_along_dimension(
        result,
        ElementType::integer(kind),
        array,
        dim,
        mask,
        |line, out| {
            out.write_integer(search(line, criterion, back).map_or(0, |offset| offset as i64 + 1))
        },
    )
}

/// What `findloc` looks for. An integer is converted to a real array's kind, as `==` would.
fn build_match_criterion(value: Descriptor, array: Descriptor) -> Result<SearchCriterion> {
    let value = Elements::from_descriptor(value);
    let is_single = matches!(array.header().code, TypeCode::REAL_4 | TypeCode::COMPLEX_4);
    value.element.category()?;
    Ok(SearchCriterion::Match(match value.load_value(0) {
        Value::Integer(integer) if is_single => Value::real((integer as f32).into()),
        other => other,
    }))
}

export_integer_reductions! {
    |line| find_extreme_value(line, Greater, Bytes::read_integer) =>
        _FortranAMaxvalInteger1 _FortranAMaxvalInteger2 _FortranAMaxvalInteger4 _FortranAMaxvalInteger8;
    |line| find_extreme_value(line, Less, Bytes::read_integer) =>
        _FortranAMinvalInteger1 _FortranAMinvalInteger2 _FortranAMinvalInteger4 _FortranAMinvalInteger8;
}

export_array_reductions! {
    _FortranAMaxvalReal4 -> f32 = |line| find_extreme_value(line, Greater, Bytes::read::<f32>);
    _FortranAMaxvalReal8 -> f64 = |line| find_extreme_value(line, Greater, Bytes::read::<f64>);
    _FortranAMinvalReal4 -> f32 = |line| find_extreme_value(line, Less, Bytes::read::<f32>);
    _FortranAMinvalReal8 -> f64 = |line| find_extreme_value(line, Less, Bytes::read::<f64>);
}

export_dim_reductions! {
    _FortranAMaxvalDim = |line, out| store_extreme(line, Greater, out);
    _FortranAMinvalDim = |line, out| store_extreme(line, Less, out);
}

macro_rules! export_location_functions {
    ($($criterion:ident => $dim_name:ident, $($name:ident)*;)*) => {$(
        export_entry_points! {
            fn $dim_name(result: Descriptor, array: Descriptor, kind: i32, dim: i32, file: SourceFile, line: i32, mask: Mask, back: bool) {
                locate_along(result, array, $criterion, kind, dim, mask, back).unwrap_or_abort(file, line)
            }

            $(fn $name(result: Descriptor, array: Descriptor, kind: i32, file: SourceFile, line: i32, mask: Mask, back: bool) {
                locate(result, array, $criterion, kind, mask, back).unwrap_or_abort(file, line)
            })*
        }
    )*};
}

export_location_functions! {
    MAXIMUM => _FortranAMaxlocDim,
        _FortranAMaxlocInteger1 _FortranAMaxlocInteger2 _FortranAMaxlocInteger4
        _FortranAMaxlocInteger8 _FortranAMaxlocReal4 _FortranAMaxlocReal8 _FortranAMaxlocCharacter;
    MINIMUM => _FortranAMinlocDim,
        _FortranAMinlocInteger1 _FortranAMinlocInteger2 _FortranAMinlocInteger4
        _FortranAMinlocInteger8 _FortranAMinlocReal4 _FortranAMinlocReal8 _FortranAMinlocCharacter;
}

export_entry_points! {
    fn _FortranAMaxvalCharacter(result: Descriptor, array: Descriptor, file: SourceFile, line: i32, mask: Mask) {
        find_extreme_string(result, array, mask, Greater).unwrap_or_abort(file, line)
    }

    fn _FortranAMinvalCharacter(result: Descriptor, array: Descriptor, file: SourceFile, line: i32, mask: Mask) {
        find_extreme_string(result, array, mask, Less).unwrap_or_abort(file, line)
    }

    fn _FortranAFindloc(result: Descriptor, array: Descriptor, value: Descriptor, kind: i32, file: SourceFile, line: i32, mask: Mask, back: bool) {
        let criterion = build_match_criterion(value, array).unwrap_or_abort(file, line);
        locate(result, array, criterion, kind, mask, back).unwrap_or_abort(file, line)
    }

    fn _FortranAFindlocDim(result: Descriptor, array: Descriptor, value: Descriptor, kind: i32, dim: i32, file: SourceFile, line: i32, mask: Mask, back: bool) {
        let criterion = build_match_criterion(value, array).unwrap_or_abort(file, line);
        locate_along(result, array, criterion, kind, dim, mask, back).unwrap_or_abort(file, line)
    }
}
