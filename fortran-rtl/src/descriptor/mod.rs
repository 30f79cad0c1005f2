//! flang's descriptor: `CFI_cdesc_t`, followed by the derived type when there is one.

mod type_info;

use core::ptr::{NonNull, null_mut};

pub use self::type_info::{Component, DerivedType, Genre};
use crate::error::{OUT_OF_MEMORY, Result, error};
use crate::memory::{Bytes, PlainData};
use crate::type_code::{Category, TypeCode};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub base: *mut u8,
    pub element_len: usize,
    version: i32,
    pub rank: u8,
    pub code: TypeCode,
    pub attribute: Attribute,
    /// Bit 0: the derived type follows the dimensions.
    extra: u8,
}
static_assertions::assert_eq_size!(Header, [u8; 24]);

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Attribute(u8);

impl Attribute {
    pub const OTHER: Self = Self(0);
    pub const POINTER: Self = Self(1);
    pub const ALLOCATABLE: Self = Self(2);
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dimension {
    pub lower: i64,
    /// -1 in the last dimension of an assumed-size array.
    pub extent: i64,
    /// In bytes.
    pub stride: isize,
}

// SAFETY: all fields are integers.
unsafe impl PlainData for Dimension {}

impl Dimension {
    pub fn from_bounds(lower: i64, upper: i64) -> Self {
        let extent = upper.saturating_sub(lower).saturating_add(1).max(0);
        Self {
            lower: if extent == 0 { 1 } else { lower },
            extent,
            stride: 0,
        }
    }

    pub fn len(self) -> usize {
        self.extent.max(0) as usize
    }
}

/// Everything that describes one element.
#[derive(Clone, Copy)]
pub struct ElementType {
    pub code: TypeCode,
    pub len: usize,
    pub derived: Option<&'static DerivedType>,
}

impl ElementType {
    /// From flang's `TypeCategory` and a kind. A character type gets `length` characters.
    pub fn from_category(category: i32, kind: i32, length: usize) -> Self {
        let (code, len) = TypeCode::from_category(category, kind, length);
        Self::intrinsic(code, len)
    }

    pub fn category(self) -> Result<Category> {
        (self.code.category()).ok_or(error!("this type or kind is not supported on the device"))
    }

    pub fn intrinsic(code: TypeCode, len: usize) -> Self {
        Self {
            code,
            len,
            derived: None,
        }
    }

    pub fn integer(kind: i32) -> Self {
        Self::intrinsic(TypeCode::integer(kind as usize), kind as usize)
    }

    pub fn from_derived(derived: &'static DerivedType) -> Self {
        Self {
            code: TypeCode::DERIVED,
            len: derived.size(),
            derived: Some(derived),
        }
    }

    /// Ignores a character length.
    pub fn is_same_type(self, other: Self) -> bool {
        let address = |it: Self| it.derived.map(core::ptr::from_ref);
        self.code == other.code && address(self) == address(other)
    }
}

/// The address of a descriptor that is valid, as is the data that it describes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(NonNull<Header>);

impl Descriptor {
    /// # Safety
    /// `start` points to a descriptor, or to enough memory for the one that `establish` will write.
    pub unsafe fn from_address(start: *mut u8) -> Self {
        // SAFETY: a descriptor's address is not null.
        Self(unsafe { NonNull::new_unchecked(start.cast()) })
    }

    pub const fn compute_size(rank: usize, has_addendum: bool) -> usize {
        size_of::<Header>() + rank * size_of::<Dimension>() + if has_addendum { 16 } else { 0 }
    }

    /// The descriptor's own memory.
    pub fn bytes(self) -> Bytes {
        let size = Self::compute_size(self.rank(), self.has_addendum());
        // SAFETY: a descriptor is as long as its header says.
        unsafe { Bytes::new(self.0.as_ptr().cast(), size) }
    }

    pub fn header(self) -> Header {
        // SAFETY: the descriptor is valid.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// `change` does not access this descriptor through another pointer, and leaves its size as it
    /// is. Before the data is next accessed, the descriptor describes valid data or has a null
    /// base.
    pub unsafe fn update_header(self, change: impl FnOnce(&mut Header)) {
        // SAFETY: the descriptor is valid, and the caller guarantees that the reference is unique.
        change(unsafe { &mut *self.0.as_ptr() })
    }

    pub fn rank(self) -> usize {
        self.header().rank.into()
    }

    pub fn is_allocated(self) -> bool {
        !self.header().base.is_null()
    }

    fn has_addendum(self) -> bool {
        self.header().extra & 1 != 0
    }

    /// The memory from dimension `index` onwards. The addendum follows the last dimension.
    fn get_bytes_from_dimension(self, index: usize) -> Bytes {
        self.bytes().slice_from(Self::compute_size(index, false))
    }

    pub fn dimension(self, index: usize) -> Dimension {
        self.get_bytes_from_dimension(index).read()
    }

    pub fn set_dimension(self, index: usize, dimension: Dimension) {
        self.get_bytes_from_dimension(index).write(dimension)
    }

    pub fn set_lower_bound(self, index: usize, lower: i64) {
        self.set_dimension(
            index,
            Dimension {
                lower,
                ..self.dimension(index)
            },
        )
    }

    pub fn dimensions(self) -> impl Iterator<Item = Dimension> {
        (0..self.rank()).map(move |index| self.dimension(index))
    }

    pub fn extent(self, index: usize) -> usize {
        self.dimension(index).len()
    }

    pub fn count(self) -> usize {
        self.dimensions()
            .fold(1, |count, dimension| count.wrapping_mul(dimension.len()))
    }

    /// Whether `other` is a scalar, or has the same shape.
    pub fn conforms(self, other: Self) -> bool {
        let same_extent = |index| self.extent(index) == other.extent(index);
        other.rank() == 0 || (self.rank() == other.rank() && (0..self.rank()).all(same_extent))
    }

    /// Whether the first `rank` dimensions leave no gaps.
    pub fn is_contiguous_up_to(self, rank: usize) -> bool {
        let (mut expected, mut is_dense) = (self.header().element_len as isize, true);
        for dimension in self.dimensions().take(rank) {
            is_dense &= dimension.extent == 1 || dimension.stride == expected;
            expected = expected.wrapping_mul(dimension.extent as isize);
        }
        is_dense || expected == 0
    }

    pub fn element_type(self) -> ElementType {
        let Header {
            code,
            element_len: len,
            ..
        } = self.header();
        let has_type = code == TypeCode::DERIVED && self.has_addendum();
        let derived = if has_type {
            // SAFETY: the addendum begins with the address of the type, or null.
            unsafe { self.get_bytes_from_dimension(self.rank()).read_unchecked() }
        } else {
            None
        };
        ElementType { code, len, derived }
    }

    pub fn set_element_type(self, element: ElementType) {
        // SAFETY: the closure reads no descriptor. Callers pass the type of the data that the
        // descriptor has or is about to be given.
        unsafe {
            self.update_header(|header| {
                (header.code, header.element_len) = (element.code, element.len)
            })
        };
        if self.has_addendum() {
            self.get_bytes_from_dimension(self.rank())
                .write(element.derived);
        }
    }

    /// Makes this an empty descriptor. Only a derived or unlimited type gets an addendum.
    pub fn establish(self, element: ElementType, rank: usize, attribute: Attribute) {
        let has_addendum = matches!(element.code, TypeCode::DERIVED | TypeCode::UNLIMITED);
        let header = Header {
            base: null_mut(),
            element_len: element.len,
            version: 20240719,
            rank: rank as u8,
            code: element.code,
            attribute,
            extra: has_addendum.into(),
        };
        // SAFETY: every descriptor is at least as large as a header.
        unsafe { self.0.write(header) };
        (0..rank).for_each(|index| self.set_dimension(index, Dimension::from_bounds(1, 0)));
        self.set_element_type(element);
    }

    /// Overwrites this descriptor with `other`. flang allocates enough memory for that.
    pub fn copy_from(self, other: Self) {
        // SAFETY: every descriptor is at least as large as a header.
        unsafe { self.0.write(other.header()) };
        self.bytes().copy_from(other.bytes());
    }

    /// Takes the data, type and bounds of `other`, which has the same rank.
    pub fn associate_with(self, other: Self) {
        // Read first, because `other` may be `self`.
        let base = other.header().base;
        // SAFETY: `base` is valid for the type and dimensions of `other`, which are copied next.
        unsafe { self.update_header(|header| header.base = base) };
        self.set_element_type(other.element_type());
        (0..self.rank()).for_each(|index| self.set_dimension(index, other.dimension(index)));
    }

    /// Gives the dimensions strides that run through the elements, `step` bytes apart. Returns
    /// the bytes spanned, or `None` if they overflow.
    pub fn set_strides(self, step: isize) -> Option<isize> {
        (0..self.rank()).try_fold(step, |stride, index| {
            let dimension = Dimension {
                stride,
                ..self.dimension(index)
            };
            self.set_dimension(index, dimension);
            stride.checked_mul(dimension.len() as isize)
        })
    }

    /// Allocates for the current bounds and type.
    pub fn allocate(self) -> Result {
        let size = self
            .set_strides(self.header().element_len as isize)
            .ok_or(OUT_OF_MEMORY)?;
        let block = Bytes::allocate(size as usize)?;
        // SAFETY: `block` has the size that the strides and extents span.
        unsafe { self.update_header(|header| header.base = block.start()) };
        Ok(())
    }

    /// Allocates an intrinsic's result. flang has set its rank.
    pub fn allocate_result(self, element: ElementType, extent: impl Fn(usize) -> usize) -> Result {
        self.set_element_type(element);
        for index in 0..self.rank() {
            self.set_dimension(index, Dimension::from_bounds(1, extent(index) as i64));
        }
        self.allocate()
    }

    /// All the data of a contiguous array.
    pub fn data(self) -> Bytes {
        let Header {
            base, element_len, ..
        } = self.header();
        let len = if base.is_null() {
            0
        } else {
            self.count() * element_len
        };
        // SAFETY: the data is valid, and callers pass arrays that were allocated whole.
        unsafe { Bytes::new(base, len) }
    }

    /// Frees the data, but nothing that its components own.
    ///
    /// # Safety
    /// The base address is null or came from `malloc`, and the data is not accessed again through
    /// any other descriptor or [`Bytes`].
    pub unsafe fn free(self) {
        // SAFETY: the caller transfers ownership of the data.
        unsafe { self.data().free() };
        // SAFETY: a null base describes no data.
        unsafe { self.update_header(|header| header.base = null_mut()) };
    }
}
