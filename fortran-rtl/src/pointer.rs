//! Pointer assignment and `associated`.

use crate::descriptor::{Descriptor, Dimension, ElementType};
use crate::elements::Elements;
use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure, error};

/// `pointer(l1:u1, ...) => target`, where `bounds` holds each lower bound and then its upper one.
fn remap(
    pointer: Descriptor,
    target: Descriptor,
    element: ElementType,
    bounds: Descriptor,
) -> Result {
    let (elements, bounds) = (
        Elements::from_descriptor(target),
        Elements::from_descriptor(bounds),
    );
    let step = elements
        .step()
        .ok_or(error!("the target of a remapped pointer has gaps"))?;
    // Read first, because `target` may be `pointer`.
    let base = target.header().base;
    // SAFETY: the type and dimensions are set next, and bounds that exceed `target` are an error,
    // which aborts the kernel.
    unsafe { pointer.update_header(|header| header.base = base) };
    pointer.set_element_type(element);
    for index in 0..pointer.rank() {
        let bound = |which| bounds.get(2 * index + which).read_integer();
        pointer.set_dimension(index, Dimension::from_bounds(bound(0), bound(1)));
    }
    pointer.set_strides(step);
    let is_assumed_size = target.dimensions().any(|dimension| dimension.extent < 0);
    ensure!(
        is_assumed_size || pointer.count() <= elements.count,
        "a remapped pointer has more elements than its target"
    );
    Ok(())
}

fn is_associated(pointer: Descriptor, target: Descriptor) -> bool {
    let (own, other) = (pointer.header(), target.header());
    let same = |(a, b): (Dimension, Dimension)| {
        a.extent == b.extent && a.extent != 0 && (a.extent == 1 || a.stride == b.stride)
    };
    pointer.is_allocated()
        && (own.base, own.rank, own.element_len) == (other.base, other.rank, other.element_len)
        // An empty string is associated with nothing, but an empty record can be.
        && (own.element_len != 0 || own.code.category().is_none())
        && pointer.dimensions().zip(target.dimensions()).all(same)
}

export_entry_points! {
    fn _FortranAPointerAssociateScalar(pointer: Descriptor, target: *mut u8) {
        // SAFETY: flang passes null or the address of a scalar of the pointer's type.
        unsafe { pointer.update_header(|header| header.base = target) }
    }

    fn _FortranAPointerAssociate(pointer: Descriptor, target: Descriptor) {
        pointer.associate_with(target)
    }

    fn _FortranAPointerAssociateLowerBounds(pointer: Descriptor, target: Descriptor, bounds: Descriptor) {
        pointer.associate_with(target);
        let bounds = Elements::from_descriptor(bounds);
        for index in (0..pointer.rank()).filter(|&index| pointer.extent(index) > 0) {
            pointer.set_lower_bound(index, bounds.get(index).read_integer());
        }
    }

    fn _FortranAPointerAssociateRemapping(pointer: Descriptor, target: Descriptor, bounds: Descriptor, file: SourceFile, line: i32) {
        remap(pointer, target, target.element_type(), bounds).unwrap_or_abort(file, line)
    }

    fn _FortranAPointerAssociateRemappingMonomorphic(pointer: Descriptor, target: Descriptor, bounds: Descriptor, file: SourceFile, line: i32) {
        let own = pointer.element_type();
        let element = if own.derived.is_some() { own } else { target.element_type() };
        remap(pointer, target, element, bounds).unwrap_or_abort(file, line)
    }

    fn _FortranAPointerIsAssociated(pointer: Descriptor) -> bool {
        pointer.is_allocated()
    }

    fn _FortranAPointerIsAssociatedWith(pointer: Descriptor, target: Option<Descriptor>) -> bool {
        target.map_or(pointer.is_allocated(), |target| is_associated(pointer, target))
    }
}
