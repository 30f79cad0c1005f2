//! `allocate`, `deallocate` and `move_alloc`, which treat allocatables and pointers much alike.

use crate::assign::copy_elements;
use crate::derived::{self, CopyOptions, Finalizers};
use crate::descriptor::{Attribute, DerivedType, Descriptor, Dimension, ElementType};
use crate::elements::Elements;
use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure, error};
use crate::memory::Bytes;
use crate::string::BLANK;
use crate::type_code::TypeCode;

const CHARACTER_CATEGORY: i32 = 4;

/// Sets `errmsg=` and returns the value for `stat=`. Without `stat=`, an error aborts the kernel.
fn report_status(
    result: Result,
    has_stat: bool,
    message: Option<Descriptor>,
    file: SourceFile,
    line: i32,
) -> i32 {
    out_of_line!();
    let Err(error) = result else { return 0 };
    if !has_stat {
        result.unwrap_or_abort(file, line);
    }
    if let Some(message) = message {
        let text = error.0.message;
        message.data().fill(1, BLANK);
        // SAFETY: the text is constant, and is only read.
        message
            .data()
            .copy_from(unsafe { Bytes::new(text.as_ptr().cast_mut(), text.len()) });
    }
    error.0.stat
}

/// A pointer may be allocated again, and an allocatable may not.
fn is_allocated_allocatable(object: Descriptor) -> bool {
    object.is_allocated() && object.header().attribute == Attribute::ALLOCATABLE
}

/// Prepares an `allocate`. If that is going to fail, the object must stay as it is.
fn set_type(object: Descriptor, element: ElementType) {
    if !is_allocated_allocatable(object) {
        // SAFETY: a null base describes no data.
        unsafe { object.update_header(|header| header.base = core::ptr::null_mut()) };
        object.set_element_type(element);
    }
}

fn set_character_type(object: Descriptor, length: i64, kind: i32) {
    set_type(
        object,
        ElementType::from_category(CHARACTER_CATEGORY, kind, length.max(0) as usize),
    )
}

fn apply_mold(object: Descriptor, mold: Descriptor) {
    set_type(object, mold.element_type());
    if !is_allocated_allocatable(object) && object.rank() == mold.rank() {
        (0..object.rank()).for_each(|index| object.set_dimension(index, mold.dimension(index)));
    }
}

fn set_bounds(object: Descriptor, index: i32, lower: i64, upper: i64) {
    if !is_allocated_allocatable(object) {
        object.set_dimension(index as usize, Dimension::from_bounds(lower, upper));
    }
}

fn allocate_raw(object: Descriptor) -> Result {
    if is_allocated_allocatable(object) {
        return Err(error!(12, "the object is already allocated"));
    }
    object.allocate()
}

fn allocate(object: Descriptor) -> Result {
    allocate_raw(object)?;
    derived::initialize_all(object)
}

fn allocate_from(object: Descriptor, source: Descriptor) -> Result {
    ensure!(
        is_allocated_allocatable(object) || object.conforms(source),
        "SOURCE has another shape than the object"
    );
    allocate_raw(object)?;
    copy_elements(
        &Elements::from_descriptor(object),
        &Elements::from_descriptor(source),
        CopyOptions::CLONE,
    )
}

fn deallocate(object: Descriptor) -> Result {
    if !object.is_allocated() {
        return Err(error!(11, "the object is not allocated"));
    }
    derived::destroy_all(object, Finalizers::Required)?;
    // SAFETY: a conforming program deallocates only a whole object that it allocated on the device,
    // and that makes every other pointer to the object undefined.
    unsafe { object.free() };
    Ok(())
}

/// A polymorphic object without data has its declared type, which is `None` for `class(*)`.
fn reset_type(object: Descriptor, declared: Option<&'static DerivedType>) {
    let unlimited = ElementType::intrinsic(TypeCode::UNLIMITED, 0);
    object.set_element_type(declared.map_or(unlimited, ElementType::from_derived));
}

fn deallocate_polymorphic(object: Descriptor, declared: Option<&'static DerivedType>) -> Result {
    deallocate(object).map(|()| reset_type(object, declared))
}

fn move_allocation(
    to: Descriptor,
    from: Descriptor,
    declared: Option<&'static DerivedType>,
) -> Result {
    if from.is_allocated() && to.header().base == from.header().base {
        return Err(error!(109, "MOVE_ALLOC was given the same object twice"));
    }
    if to.is_allocated() {
        deallocate(to)?;
    }
    to.associate_with(from);
    // SAFETY: a null base describes no data.
    unsafe { from.update_header(|header| header.base = core::ptr::null_mut()) };
    if declared.is_some() {
        reset_type(from, declared);
    }
    Ok(())
}

type Message = Option<Descriptor>;
type Declared = Option<&'static DerivedType>;
/// An argument that only CUDA Fortran sets.
type Unused = *const ();

export_entry_points! {
    fn _FortranAAllocatableInitIntrinsicForAllocate(object: Descriptor, category: i32, kind: i32, _rank: i32, _corank: i32) {
        set_type(object, ElementType::from_category(category, kind, 1))
    }

    fn _FortranAPointerNullifyIntrinsic(object: Descriptor, category: i32, kind: i32, _rank: i32, _corank: i32) {
        set_type(object, ElementType::from_category(category, kind, 1))
    }

    fn _FortranAAllocatableInitCharacterForAllocate(object: Descriptor, length: i64, kind: i32, _rank: i32, _corank: i32) {
        set_character_type(object, length, kind)
    }

    fn _FortranAPointerNullifyCharacter(object: Descriptor, length: i64, kind: i32, _rank: i32, _corank: i32) {
        set_character_type(object, length, kind)
    }

    fn _FortranAAllocatableInitDerivedForAllocate(object: Descriptor, derived: &'static DerivedType, _rank: i32, _corank: i32) {
        set_type(object, ElementType::from_derived(derived))
    }

    /// Also `nullify`, so the descriptor may hold nothing yet.
    fn _FortranAPointerNullifyDerived(object: Descriptor, derived: &'static DerivedType, rank: i32, _corank: i32) {
        object.establish(ElementType::from_derived(derived), rank as usize, Attribute::POINTER)
    }

    fn _FortranAAllocatableApplyMold(object: Descriptor, mold: Descriptor, _rank: i32) {
        apply_mold(object, mold)
    }

    fn _FortranAPointerApplyMold(object: Descriptor, mold: Descriptor, _rank: i32) {
        apply_mold(object, mold)
    }

    fn _FortranAAllocatableSetBounds(object: Descriptor, index: i32, lower: i64, upper: i64) {
        set_bounds(object, index, lower, upper)
    }

    fn _FortranAPointerSetBounds(object: Descriptor, index: i32, lower: i64, upper: i64) {
        set_bounds(object, index, lower, upper)
    }

    fn _FortranAAllocatableAllocate(object: Descriptor, _stream: Unused, has_stat: bool, message: Message, file: SourceFile, line: i32, _copy: Unused) -> i32 {
        report_status(allocate(object), has_stat, message, file, line)
    }

    fn _FortranAPointerAllocate(object: Descriptor, has_stat: bool, message: Message, file: SourceFile, line: i32, _copy: Unused) -> i32 {
        report_status(allocate(object), has_stat, message, file, line)
    }

    fn _FortranAAllocatableAllocateSource(object: Descriptor, source: Descriptor, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(allocate_from(object, source), has_stat, message, file, line)
    }

    fn _FortranAPointerAllocateSource(object: Descriptor, source: Descriptor, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(allocate_from(object, source), has_stat, message, file, line)
    }

    fn _FortranAAllocatableDeallocate(object: Descriptor, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(deallocate(object), has_stat, message, file, line)
    }

    fn _FortranAPointerDeallocate(object: Descriptor, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(deallocate(object), has_stat, message, file, line)
    }

    fn _FortranAAllocatableDeallocatePolymorphic(object: Descriptor, declared: Declared, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(deallocate_polymorphic(object, declared), has_stat, message, file, line)
    }

    fn _FortranAPointerDeallocatePolymorphic(object: Descriptor, declared: Declared, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(deallocate_polymorphic(object, declared), has_stat, message, file, line)
    }

    fn _FortranAMoveAlloc(to: Descriptor, from: Descriptor, declared: Declared, has_stat: bool, message: Message, file: SourceFile, line: i32) -> i32 {
        report_status(move_allocation(to, from, declared), has_stat, message, file, line)
    }
}
