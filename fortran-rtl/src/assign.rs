//! Intrinsic assignment, and the copies that flang makes for arguments.

use crate::derived::{self, CopyOptions, Records};
use crate::descriptor::{Attribute, DerivedType, Descriptor, ElementType};
use crate::elements::Elements;
use crate::error::{OUT_OF_MEMORY, Result, SourceFile, UnwrapOrAbort, ensure};
use crate::memory::{Bytes, iterate_indices};
use crate::string::BLANK;
use crate::type_code::Category;

/// What an allocatable variable takes from the value, besides its shape.
#[derive(Clone, Copy)]
pub enum AssignmentMode {
    KeepTypeAndLength,
    AdoptLength,
    AdoptType,
}

pub const USER_ASSIGNMENT: CopyOptions = CopyOptions {
    is_uninitialized: false,
    is_user_assignment: true,
};

pub fn assign(
    to: Descriptor,
    from: Descriptor,
    mode: AssignmentMode,
    options: CopyOptions,
) -> Result {
    out_of_line!();
    let source = Elements::from_descriptor(from);
    ensure!(
        from.is_allocated() || source.count == 0,
        "the value assigned is not allocated"
    );
    if to.header().attribute == Attribute::ALLOCATABLE {
        let old = to.element_type();
        let new = match mode {
            AssignmentMode::AdoptType => source.element,
            AssignmentMode::AdoptLength if old.code.category() == Some(Category::Character) => {
                ElementType {
                    len: source.element.len,
                    ..old
                }
            }
            _ => old,
        };
        if !(to.is_allocated() && to.conforms(from) && old.len == new.len && old.is_same_type(new))
        {
            return reallocate(to, from, new, options);
        }
    }
    let mut target = Elements::from_descriptor(to);
    ensure!(
        to.is_allocated() || target.count == 0,
        "the variable assigned to is not allocated"
    );
    ensure!(
        from.rank() == 0 || target.count == source.count,
        "the two sides of an assignment differ in size"
    );
    // A mapped descriptor holds the host's address for its type; flang makes the others here.
    if from.header().attribute == Attribute::OTHER && target.element.len == source.element.len {
        target.element.derived = target.element.derived.and(source.element.derived);
    }
    assign_in_place(&target, &source, options)
}

/// The old value is freed last, since the new one may be a part of it.
fn reallocate(
    to: Descriptor,
    from: Descriptor,
    element: ElementType,
    options: CopyOptions,
) -> Result {
    ensure!(
        to.rank() == from.rank() || to.is_allocated(),
        "a scalar is assigned to an array that is not allocated"
    );
    let shape_source = if to.rank() == from.rank() { from } else { to };
    let block = clone_elements(
        &Elements::from_descriptor(from),
        element,
        shape_source.count(),
        options,
    )?;
    if !options.is_uninitialized {
        derived::destroy_all(to, options.finalizers())?;
    }
    // SAFETY: `to` is an allocatable, which owns its data, and OpenMP forbids reallocating a mapped
    // one. The value has already been copied to `block`.
    unsafe { to.free() };
    for index in 0..to.rank() {
        to.set_dimension(index, shape_source.dimension(index));
    }
    to.set_element_type(element);
    to.set_strides(element.len as isize);
    // SAFETY: `block` has one `element` for each index of the dimensions just set.
    unsafe { to.update_header(|header| header.base = block.start()) };
    Ok(())
}

/// A new block with `count` elements from `source`.
fn clone_elements(
    source: &Elements,
    element: ElementType,
    count: usize,
    options: CopyOptions,
) -> Result<Bytes> {
    let block = Bytes::allocate(count.checked_mul(element.len).ok_or(OUT_OF_MEMORY)?)?;
    let options = CopyOptions {
        is_uninitialized: true,
        ..options
    };
    copy_elements(
        &Elements::from_block(block, element, count),
        source,
        options,
    )?;
    Ok(block)
}

fn assign_in_place(to: &Elements, from: &Elements, options: CopyOptions) -> Result {
    if to.count == 0 || !needs_snapshot(to, from) {
        return copy_elements(to, from, options);
    }
    let element = if to.element.derived.is_some() {
        to.element
    } else {
        from.element
    };
    let block = clone_elements(from, element, from.count, CopyOptions::CLONE)?;
    let snapshot = Elements::from_block(block, element, from.count);
    copy_elements(to, &snapshot, options)?;
    let finalizers = CopyOptions::CLONE.finalizers();
    derived::for_each_record(&snapshot, |records| derived::destroy(records, finalizers))?;
    // SAFETY: the block is this function's own.
    unsafe { block.free() };
    Ok(())
}

/// Whether storing to `to` could change a part of `from` that has yet to be read.
fn needs_snapshot(to: &Elements, from: &Elements) -> bool {
    let (target, source) = (to.span(), from.span());
    let overlap = target.start < source.end && source.start < target.end;
    match get_nontrivial_type(to) {
        // One side may own the other, as in `list = list%next`.
        Some(derived) => overlap || derived.may_own_records(),
        // With equal steps, `copy_elements` goes in a safe direction.
        None => overlap && (to.step().is_none() || to.step() != from.step()),
    }
}

fn get_nontrivial_type(array: &Elements) -> Option<&'static DerivedType> {
    array
        .element
        .derived
        .filter(|derived| !derived.is_trivial())
}

/// Copies element by element, as the type of `to`. Strings are truncated or padded.
pub fn copy_elements(to: &Elements, from: &Elements, options: CopyOptions) -> Result {
    out_of_line!();
    if let Some(derived) = get_nontrivial_type(to) {
        return (0..to.count).try_for_each(|index| {
            let data = from.get(index).slice(0, derived.size());
            derived::copy(to.get(index), Records { data, derived }, options)
        });
    }
    copy_shallow(to, from);
    Ok(())
}

fn copy_shallow(to: &Elements, from: &Elements) {
    out_of_line!();
    let (to_len, from_len) = (to.element.len, from.element.len);
    if to.count == 0 {
        return;
    }
    if let (Some(target), Some(source)) = (to.contiguous(), from.contiguous())
        && (to.count, to_len) == (from.count, from_len)
    {
        return target.copy_from(source);
    }
    let is_reversed = (to.get(0).start() > from.get(0).start()) == (to.step() > Some(0));
    for index in iterate_indices(to.count, is_reversed) {
        let target = to.get(index);
        target.copy_from(from.get(index));
        if to_len > from_len {
            target
                .slice_from(from_len)
                .fill(to.element.code.character_width(), BLANK);
        }
    }
}

/// Makes `copy` a contiguous allocatable with the bytes of `array`.
fn pack_shallow(copy: Descriptor, array: Descriptor) -> Result {
    copy.copy_from(array);
    // SAFETY: the attribute does not affect the layout, and `allocate` replaces the data next.
    unsafe { copy.update_header(|header| header.attribute = Attribute::ALLOCATABLE) };
    copy.allocate()?;
    copy_shallow(
        &Elements::from_descriptor(copy),
        &Elements::from_descriptor(array),
    );
    Ok(())
}

export_entry_points! {
    fn _FortranAAssign(to: Descriptor, from: Descriptor, file: SourceFile, line: i32) {
        assign(to, from, AssignmentMode::AdoptLength, USER_ASSIGNMENT).unwrap_or_abort(file, line)
    }

    fn _FortranAAssignExplicitLengthCharacter(to: Descriptor, from: Descriptor, file: SourceFile, line: i32) {
        assign(to, from, AssignmentMode::KeepTypeAndLength, USER_ASSIGNMENT).unwrap_or_abort(file, line)
    }

    fn _FortranAAssignPolymorphic(to: Descriptor, from: Descriptor, file: SourceFile, line: i32) {
        assign(to, from, AssignmentMode::AdoptType, USER_ASSIGNMENT).unwrap_or_abort(file, line)
    }

    fn _FortranAAssignTemporary(to: Descriptor, from: Descriptor, file: SourceFile, line: i32) {
        assign(to, from, AssignmentMode::AdoptType, CopyOptions::CLONE).unwrap_or_abort(file, line)
    }

    fn _FortranACopyInAssign(temporary: Descriptor, variable: Descriptor, file: SourceFile, line: i32) {
        pack_shallow(temporary, variable).unwrap_or_abort(file, line)
    }

    fn _FortranACopyOutAssign(variable: Option<Descriptor>, temporary: Descriptor, _file: SourceFile, _line: i32) {
        if let Some(variable) = variable {
            copy_shallow(&Elements::from_descriptor(variable), &Elements::from_descriptor(temporary));
        }
        // SAFETY: `_FortranACopyInAssign` allocated the temporary, and this call is its last use.
        unsafe { temporary.free() }
    }

    fn _FortranAShallowCopy(result: Descriptor, source: Descriptor, file: SourceFile, line: i32) {
        pack_shallow(result, source).unwrap_or_abort(file, line)
    }

    fn _FortranAShallowCopyDirect(result: Descriptor, source: Descriptor, _file: SourceFile, _line: i32) {
        copy_shallow(&Elements::from_descriptor(result), &Elements::from_descriptor(source))
    }
}
