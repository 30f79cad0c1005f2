//! Character intrinsics, for all three kinds.

use crate::descriptor::{Descriptor, ElementType};
use crate::elements::Elements;
use crate::error::{OUT_OF_MEMORY, Result, SourceFile, UnwrapOrAbort, ensure};
use crate::memory::{Bytes, iterate_indices};
use crate::string::{BLANK, Characters, FortranString};
use crate::type_code::TypeCode;

/// Returns the first or last index in `0..count` that satisfies `predicate`, plus one, or 0 if none
/// does.
fn find_position(count: usize, back: bool, predicate: impl Fn(usize) -> bool) -> usize {
    iterate_indices(count, back)
        .find(|&index| predicate(index))
        .map_or(0, |index| index + 1)
}

fn index(text: FortranString, target: FortranString, back: bool) -> usize {
    let starts = (text.len() + 1).saturating_sub(target.len());
    find_position(starts, back, |start| {
        (0..target.len()).all(|i| text.get(start + i) == target.get(i))
    })
}

fn scan(text: FortranString, set: FortranString, back: bool) -> usize {
    find_position(text.len(), back, |index| set.contains(text.get(index)))
}

fn verify(text: FortranString, set: FortranString, back: bool) -> usize {
    find_position(text.len(), back, |index| !set.contains(text.get(index)))
}

/// A search whose `back` is optional, or whose arguments are arrays.
fn search_each(
    result: Descriptor,
    [text, other]: [Descriptor; 2],
    back: Option<Descriptor>,
    kind: i32,
    search: impl Fn(FortranString, FortranString, bool) -> usize,
) -> Result {
    let shape_source = [text, other]
        .into_iter()
        .chain(back)
        .find(|it| it.rank() > 0)
        .unwrap_or(text);
    result.allocate_result(ElementType::integer(kind), |index| {
        shape_source.extent(index)
    })?;
    let (out, back) = (
        Elements::from_descriptor(result),
        back.map(Elements::from_descriptor),
    );
    let (text, other) = (
        Elements::from_descriptor(text),
        Elements::from_descriptor(other),
    );
    for i in 0..out.count {
        let back = back.is_some_and(|back| back.is_true(i));
        out.get(i)
            .write_integer(search(text.get_string(i), other.get_string(i), back) as i64);
    }
    Ok(())
}

/// Fills each string of `result` with blanks, and then calls `copy_string` for it.
fn adjust(
    result: Descriptor,
    strings: Descriptor,
    copy_string: impl Fn(Bytes, FortranString),
) -> Result {
    result.allocate_result(strings.element_type(), |index| strings.extent(index))?;
    let (out, strings) = (
        Elements::from_descriptor(result),
        Elements::from_descriptor(strings),
    );
    result
        .data()
        .fill(out.element.code.character_width(), BLANK);
    (0..out.count).for_each(|index| copy_string(out.get(index), strings.get_string(index)));
    Ok(())
}

/// Allocates `result` as `copies` repetitions of `unit_string`.
fn repeat(result: Descriptor, code: TypeCode, unit_string: Bytes, copies: i64) -> Result {
    ensure!(copies >= 0, "REPEAT has a negative count");
    let len = unit_string
        .len()
        .checked_mul(copies as usize)
        .ok_or(OUT_OF_MEMORY)?;
    result.allocate_result(ElementType::intrinsic(code, len), |_| 1)?;
    (0..len)
        .step_by(unit_string.len().max(1))
        .for_each(|at| result.data().slice_from(at).copy_from(unit_string));
    Ok(())
}

macro_rules! comparisons {
    ($($name:ident: $unit:ty;)*) => {
        export_entry_points! {$(
            fn $name(x: Characters<$unit>, y: Characters<$unit>, x_len: usize, y_len: usize) -> i32 {
                x.with_length(x_len).compare(y.with_length(y_len)) as i32
            }
        )*}
    };
}

comparisons! {
    _FortranACharacterCompareScalar1: u8;
    _FortranACharacterCompareScalar2: u16;
    _FortranACharacterCompareScalar4: u32;
}

macro_rules! searches {
    ($($search:ident => $general:ident, $($name:ident: $unit:ty),*;)*) => {$(
        export_entry_points! {
            fn $general(result: Descriptor, text: Descriptor, other: Descriptor, back: Option<Descriptor>, kind: i32, file: SourceFile, line: i32) {
                search_each(result, [text, other], back, kind, $search).unwrap_or_abort(file, line)
            }

            $(fn $name(text: Characters<$unit>, len: usize, other: Characters<$unit>, other_len: usize, back: bool) -> usize {
                $search(text.with_length(len), other.with_length(other_len), back)
            })*
        }
    )*};
}

searches! {
    index => _FortranAIndex, _FortranAIndex1: u8, _FortranAIndex2: u16, _FortranAIndex4: u32;
    scan => _FortranAScan, _FortranAScan1: u8, _FortranAScan2: u16, _FortranAScan4: u32;
    verify => _FortranAVerify, _FortranAVerify1: u8, _FortranAVerify2: u16, _FortranAVerify4: u32;
}

export_entry_points! {
    fn _FortranATrim(result: Descriptor, string: Descriptor, file: SourceFile, line: i32) {
        let code = string.header().code;
        let text = FortranString::new(string.data(), code);
        repeat(result, code, text.slice(0, text.trimmed_len()), 1).unwrap_or_abort(file, line)
    }

    fn _FortranARepeat(result: Descriptor, string: Descriptor, copies: i64, file: SourceFile, line: i32) {
        repeat(result, string.header().code, string.data(), copies).unwrap_or_abort(file, line)
    }

    fn _FortranAAdjustl(result: Descriptor, strings: Descriptor, file: SourceFile, line: i32) {
        let copy_string = |out: Bytes, text: FortranString| {
            let blanks = text.leading_blanks();
            out.copy_from(text.slice(blanks, text.len() - blanks))
        };
        adjust(result, strings, copy_string).unwrap_or_abort(file, line)
    }

    fn _FortranAAdjustr(result: Descriptor, strings: Descriptor, file: SourceFile, line: i32) {
        let copy_string = |out: Bytes, text: FortranString| {
            let kept = text.slice(0, text.trimmed_len());
            out.slice_from(out.len() - kept.len()).copy_from(kept)
        };
        adjust(result, strings, copy_string).unwrap_or_abort(file, line)
    }
}
