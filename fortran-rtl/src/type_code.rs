//! The codes that identify intrinsic types and kinds in a descriptor.

/// `CFI_type_t`, from flang's ISO_Fortran_binding.h.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct TypeCode(i8);

/// In the order in which mixed arithmetic promotes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Integer,
    Real,
    Complex,
    Logical,
    Character,
}

impl TypeCode {
    pub const UNLIMITED: Self = Self(-1);
    pub const REAL_4: Self = Self(27);
    pub const REAL_8: Self = Self(28);
    pub const COMPLEX_4: Self = Self(34);
    pub const COMPLEX_8: Self = Self(35);
    pub const DERIVED: Self = Self(42);

    pub fn integer(kind: usize) -> Self {
        Self(7 + kind.trailing_zeros() as i8)
    }

    /// Returns the code and the size in bytes for flang's `TypeCategory` and a `kind`. A character
    /// type has `length` characters.
    pub fn from_category(category: i32, kind: i32, length: usize) -> (Self, usize) {
        let (size, log) = (kind as usize, kind.trailing_zeros() as i8);
        let (real, real_size) = match kind {
            2 | 3 => (23 + kind as i8, 2),
            4 | 8 => (25 + log, size),
            10 => (29, 16),
            _ => (31, 16),
        };
        let (code, len) = match category {
            0 => (7 + log, size),
            1 => (45 + log, size),
            2 => (real, real_size),
            3 => (real + 7, 2 * real_size),
            4 => (if kind == 1 { 40 } else { 42 + log }, size * length),
            5 => (if kind == 1 { 39 } else { 12 + log }, size),
            _ => (TypeCode::UNLIMITED.0, 0),
        };
        (Self(code), len)
    }

    /// `None` for a derived type, and for kinds above 8 bytes or below `real(4)`.
    pub fn category(self) -> Option<Category> {
        match self.0 {
            7..=10 => Some(Category::Integer),
            27 | 28 => Some(Category::Real),
            34 | 35 => Some(Category::Complex),
            12..=15 | 39 => Some(Category::Logical),
            40 | 43 | 44 => Some(Category::Character),
            _ => None,
        }
    }

    /// The bytes in one character.
    pub fn character_width(self) -> usize {
        match self.0 {
            43 => 2,
            44 => 4,
            _ => 1,
        }
    }
}
