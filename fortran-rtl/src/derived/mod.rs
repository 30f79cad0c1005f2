//! Derived types: initialisation, copying, destruction and type inquiries.

mod walk;

pub use walk::{CopyOptions, Finalizers, Records, copy, destroy, initialize};

use crate::descriptor::{DerivedType, Descriptor};
use crate::elements::Elements;
use crate::error::{Result, SourceFile, UnwrapOrAbort};

/// Applies `operation` to each element of an array, unless its type is intrinsic.
pub fn for_each_record(array: &Elements, operation: impl Fn(Records) -> Result) -> Result {
    let Some(derived) = array.element.derived else {
        return Ok(());
    };
    (0..array.count).try_for_each(|index| {
        operation(Records {
            data: array.get(index),
            derived,
        })
    })
}

pub fn initialize_all(array: Descriptor) -> Result {
    for_each_record(&Elements::from_descriptor(array), initialize)
}

/// Frees what the elements' components own.
pub fn destroy_all(array: Descriptor, finalizers: Finalizers) -> Result {
    if !array.is_allocated() {
        return Ok(());
    }
    for_each_record(&Elements::from_descriptor(array), |records| {
        destroy(records, finalizers)
    })
}

fn extends(derived: Option<&DerivedType>, ancestor: &DerivedType) -> bool {
    core::iter::successors(derived, |derived| derived.parent()).any(|one| one.is(ancestor))
}

export_entry_points! {
    fn _FortranAInitialize(array: Descriptor, file: SourceFile, line: i32) {
        initialize_all(array).unwrap_or_abort(file, line)
    }

    /// Gives a private copy the allocations of the original.
    fn _FortranAInitializeClone(clone: Descriptor, original: Descriptor, file: SourceFile, line: i32) {
        let (clone, original) = (Elements::from_descriptor(clone), Elements::from_descriptor(original));
        // A descriptor that was mapped has the address of the host's type table.
        let Some(derived) = clone.element.derived else { return };
        for index in 0..original.count {
            let records = Records { data: original.get(index), derived };
            walk::clone_allocations(clone.get(index), records).unwrap_or_abort(file, line)
        }
    }

    fn _FortranADestroy(array: Descriptor) {
        destroy_all(array, Finalizers::Required).unwrap_or_abort(SourceFile::NONE, 0)
    }

    fn _FortranADestroyWithoutFinalization(array: Descriptor) {
        destroy_all(array, Finalizers::Skipped).unwrap_or_abort(SourceFile::NONE, 0)
    }

    /// flang finalises an object only where its components are about to be freed as well.
    fn _FortranAFinalize(array: Descriptor, file: SourceFile, line: i32) {
        destroy_all(array, Finalizers::Required).unwrap_or_abort(file, line)
    }

    fn _FortranAClassIs(object: Descriptor, class: &DerivedType) -> bool {
        extends(object.element_type().derived, class)
    }

    fn _FortranASameTypeAs(a: Descriptor, b: Descriptor) -> bool {
        let (a, b) = (a.element_type(), b.element_type());
        match (a.derived, b.derived) {
            (Some(a), Some(b)) => a.is(b),
            _ => a.code == b.code && a.code.category().is_some(),
        }
    }

    fn _FortranAExtendsTypeOf(object: Descriptor, mold: Descriptor) -> bool {
        match mold.element_type().derived {
            Some(ancestor) => extends(object.element_type().derived, ancestor),
            None => !mold.is_allocated() || _FortranASameTypeAs(object, mold),
        }
    }
}
