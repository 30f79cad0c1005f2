//! An allocation request, as a size class or as the shape of an extent.

use super::size_class::SizeClass;
use super::{UNIT_SIZE, UNITS_PER_PAGE};

/// A size or alignment of 1 TiB or more is rejected without a search.
const SIZE_LIMIT: usize = 1 << 40;

/// A large request's shape. A small request has `align` 0, and its size class in `units`.
#[derive(Clone, Copy)]
pub struct Request(ExtentShape);

/// The size and alignment of an extent, in units.
#[derive(Clone, Copy)]
pub struct ExtentShape {
    pub units: u32,
    /// A power of two.
    pub align: u32,
}

pub const EXTENT_BIN_COUNT: usize = 14;

impl ExtentShape {
    pub const SLAB: Self = Self {
        units: UNITS_PER_PAGE,
        align: UNITS_PER_PAGE,
    };

    /// Extents in one bin fit similar gaps. There are two bins for each doubling of the size.
    #[inline(always)]
    pub fn bin(self) -> u32 {
        let units = self.units.max(self.align);
        let units = units.clamp(UNITS_PER_PAGE / 8, 15 * UNITS_PER_PAGE);
        (units * units / (UNITS_PER_PAGE / 8).pow(2)).ilog2()
    }
}

impl Request {
    #[inline(always)]
    pub fn new(bytes: usize, align: usize) -> Self {
        // The class of a multiple of the alignment is such a multiple too.
        let last = bytes.saturating_sub(1) | (align - 1);
        if let Some(class) = SizeClass::from_last_offset(last) {
            return Self(ExtentShape {
                units: class.to_bits(),
                align: 0,
            });
        }
        let units = |bytes: usize| bytes.clamp(1, SIZE_LIMIT).div_ceil(UNIT_SIZE) as u32;
        Self(ExtentShape {
            units: units(bytes),
            align: units(align),
        })
    }

    #[inline(always)]
    pub fn class(self) -> Option<SizeClass> {
        // SAFETY: `new` stores an alignment of zero only with the bits of a class.
        (self.0.align == 0).then(|| unsafe { SizeClass::from_bits(self.0.units) })
    }

    #[inline(always)]
    pub fn is_large(self) -> bool {
        self.class().is_none()
    }

    #[inline(always)]
    pub fn is_within_limit(self) -> bool {
        self.0.units.max(self.0.align) < (SIZE_LIMIT / UNIT_SIZE) as u32
    }

    /// Returns [`SizeClass::PLACEHOLDER`] for a large request.
    #[inline(always)]
    pub fn class_or_placeholder(self) -> SizeClass {
        self.class().unwrap_or(SizeClass::PLACEHOLDER)
    }

    #[inline(always)]
    pub fn shape(self) -> ExtentShape {
        self.class().map_or(self.0, |_| ExtentShape::SLAB)
    }
}
