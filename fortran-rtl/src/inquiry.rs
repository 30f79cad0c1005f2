//! The shape inquiries that flang does not inline, mostly for assumed-rank arrays.

use crate::descriptor::{Attribute, DerivedType, Descriptor, Dimension, ElementType};
use crate::elements::Axis;
use crate::error::{SourceFile, UnwrapOrAbort};
use crate::memory::Bytes;

fn select_dimension(array: Descriptor, dim: i32, file: SourceFile, line: i32) -> Dimension {
    array.dimension(
        Axis::from_dim(array, dim.into())
            .unwrap_or_abort(file, line)
            .dimension,
    )
}

fn get_lower_bound(dimension: Dimension) -> i64 {
    if dimension.extent == 0 {
        1
    } else {
        dimension.lower
    }
}

/// A result buffer with one integer for each dimension of an array.
#[repr(transparent)]
struct PerDimensionResult(*mut u8);

impl PerDimensionResult {
    fn fill(self, array: Descriptor, kind: i32, value: impl Fn(Dimension) -> i64) {
        let width = kind as usize;
        // SAFETY: flang allocates one integer of `kind` for each dimension.
        let result = unsafe { Bytes::new(self.0, array.rank() * width) };
        for (index, dimension) in array.dimensions().enumerate() {
            result
                .slice(index * width, width)
                .write_integer(value(dimension));
        }
    }
}

export_entry_points! {
    fn _FortranASize(array: Descriptor, _file: SourceFile, _line: i32) -> i64 {
        array.dimensions().map(|dimension| dimension.extent).product()
    }

    fn _FortranASizeDim(array: Descriptor, dim: i32, file: SourceFile, line: i32) -> i64 {
        select_dimension(array, dim, file, line).extent
    }

    fn _FortranALboundDim(array: Descriptor, dim: i32, file: SourceFile, line: i32) -> i64 {
        get_lower_bound(select_dimension(array, dim, file, line))
    }

    fn _FortranAShape(result: PerDimensionResult, array: Descriptor, kind: i32, _file: SourceFile, _line: i32) {
        result.fill(array, kind, |dimension| dimension.extent)
    }

    fn _FortranALbound(result: PerDimensionResult, array: Descriptor, kind: i32, _file: SourceFile, _line: i32) {
        result.fill(array, kind, get_lower_bound)
    }

    fn _FortranAUbound(result: PerDimensionResult, array: Descriptor, kind: i32, _file: SourceFile, _line: i32) {
        result.fill(array, kind, |dimension| get_lower_bound(dimension) + dimension.extent - 1)
    }

    fn _FortranAIsContiguous(array: Descriptor) -> bool {
        array.is_contiguous_up_to(array.rank())
    }

    fn _FortranAIsContiguousUpTo(array: Descriptor, rank: i32) -> bool {
        array.is_contiguous_up_to(rank as usize)
    }

    fn _FortranAIsAssumedSize(array: Descriptor) -> bool {
        array.dimensions().any(|dimension| dimension.extent == -1)
    }

    /// `lower_bounds` is 0 to keep them, 1 for ones and 2 for zeros.
    fn _FortranACopyAndUpdateDescriptor(to: Descriptor, from: Descriptor, derived: Option<&'static DerivedType>, attribute: Attribute, lower_bounds: i32) {
        to.copy_from(from);
        // SAFETY: the attribute affects the layout of neither the descriptor nor its data.
        unsafe { to.update_header(|header| header.attribute = attribute) };
        if let Some(derived) = derived {
            to.set_element_type(ElementType::from_derived(derived));
        }
        if lower_bounds != 0 {
            (0..to.rank()).for_each(|index| to.set_lower_bound(index, (lower_bounds == 1).into()));
        }
    }
}
