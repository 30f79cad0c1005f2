//! An array's elements by their position in array element order.
//!
//! Every algorithm works on these positions, so none knows of ranks, strides or lower bounds, and
//! none keeps a vector of subscripts, which on a GPU would live in slow memory.

use core::ops::Range;

use crate::descriptor::{Descriptor, ElementType};
use crate::error::{Result, ensure};
use crate::memory::Bytes;
use crate::string::FortranString;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Elements {
    base: *mut u8,
    spacing: Spacing,
    pub count: usize,
    pub element: ElementType,
}

#[derive(Clone, Copy)]
enum Spacing {
    /// Bytes from one element to the next. A scalar has 0, and so stands for an array of any size.
    Uniform(isize),
    Strided(Descriptor),
}

impl Elements {
    pub fn from_descriptor(array: Descriptor) -> Self {
        out_of_line!();
        Self::from_descriptor_inline(array)
    }

    /// For a hot path, where the descriptor may fold away.
    #[inline(always)]
    pub fn from_descriptor_inline(array: Descriptor) -> Self {
        let element = array.element_type();
        let spacing = match array.rank() {
            0 => Spacing::Uniform(0),
            1 => Spacing::Uniform(array.dimension(0).stride),
            rank if array.is_contiguous_up_to(rank) => Spacing::Uniform(element.len as isize),
            _ => Spacing::Strided(array),
        };
        Self {
            base: array.header().base,
            spacing,
            count: array.count(),
            element,
        }
    }

    /// Views `block` as `count` adjacent elements.
    pub fn from_block(block: Bytes, element: ElementType, count: usize) -> Self {
        let base = block.slice(0, count * element.len).start();
        let step = if count == 1 { 0 } else { element.len as isize };
        Self {
            base,
            spacing: Spacing::Uniform(step),
            count,
            element,
        }
    }

    /// The byte stride between consecutive elements, if it is uniform.
    pub fn step(&self) -> Option<isize> {
        match self.spacing {
            Spacing::Uniform(step) => Some(step),
            Spacing::Strided(_) => None,
        }
    }

    /// All the data, if it has no gaps.
    pub fn contiguous(&self) -> Option<Bytes> {
        let len = self.element.len;
        // SAFETY: the elements are valid and adjacent.
        (self.count <= 1 || self.step() == Some(len as isize))
            .then(|| unsafe { Bytes::new(self.base, self.count * len) })
    }

    pub fn get(&self, index: usize) -> Bytes {
        assert!(index < self.count || self.step() == Some(0));
        let offset = match self.spacing {
            Spacing::Uniform(step) => index as isize * step,
            Spacing::Strided(array) => compute_strided_offset(array, index),
        };
        // SAFETY: the descriptor is valid, and this is one of its elements.
        unsafe { Bytes::new(self.base.wrapping_offset(offset), self.element.len) }
    }

    pub fn load_value(&self, index: usize) -> Value {
        Value::load(self.get(index), self.element.code)
    }

    pub fn get_string(&self, index: usize) -> FortranString {
        FortranString::new(self.get(index), self.element.code)
    }

    pub fn is_true(&self, index: usize) -> bool {
        self.get(index).read_integer() != 0
    }

    /// The addresses from the lowest element to the end of the highest. The array is not empty.
    pub fn span(&self) -> Range<usize> {
        let (mut low, mut high) = (0, 0);
        let mut extend_range = |count: usize, stride: isize| {
            let distance = (count as isize - 1) * stride;
            (low, high) = (low + distance.min(0), high + distance.max(0));
        };
        match self.spacing {
            Spacing::Uniform(step) => extend_range(self.count, step),
            Spacing::Strided(array) => array
                .dimensions()
                .for_each(|d| extend_range(d.len(), d.stride)),
        }
        let base = self.base.addr();
        base.wrapping_add_signed(low)..base.wrapping_add_signed(high) + self.element.len
    }
}

fn compute_strided_offset(array: Descriptor, index: usize) -> isize {
    out_of_line!();
    let strides = array.dimensions().map(|dimension| dimension.stride);
    compute_subscripts(array, index)
        .zip(strides)
        .map(|(position, stride)| position as isize * stride)
        .sum()
}

/// The zero-based subscripts of element `index`.
pub fn compute_subscripts(array: Descriptor, index: usize) -> impl Iterator<Item = usize> {
    array.dimensions().scan(index, |rest, dimension| {
        let subscript = *rest % dimension.len();
        *rest /= dimension.len();
        Some(subscript)
    })
}

/// One dimension of an array, which divides it into lines. The lines are numbered like the elements
/// of an array without that dimension, such as the result of `sum(array, dim)`.
#[derive(Clone, Copy)]
pub struct Axis {
    /// Zero-based.
    pub dimension: usize,
    /// The difference in array index between consecutive elements of a line.
    pub step: usize,
    pub len: usize,
}

impl Axis {
    /// `dim` is Fortran's argument, which counts from 1.
    pub fn from_dim(array: Descriptor, dim: i64) -> Result<Self> {
        ensure!(
            (1..=array.rank() as i64).contains(&dim),
            "DIM is not a dimension of the array"
        );
        let dimension = dim as usize - 1;
        let step = array
            .dimensions()
            .take(dimension)
            .map(|before| before.len())
            .product();
        Ok(Self {
            dimension,
            step,
            len: array.extent(dimension),
        })
    }

    /// Returns the array index of the element at `offset` on `line`.
    pub fn get_array_index(self, line: usize, offset: usize) -> usize {
        line % self.step + self.step * (offset + self.len * (line / self.step))
    }

    /// The inverse of `get_array_index`.
    pub fn split_array_index(self, index: usize) -> (usize, usize) {
        let outer = index / self.step;
        (
            index % self.step + self.step * (outer / self.len),
            outer % self.len,
        )
    }

    /// The extent of dimension `index` of the array of lines.
    pub fn get_other_extent(self, array: Descriptor, index: usize) -> usize {
        array.extent(index + usize::from(index >= self.dimension))
    }
}
