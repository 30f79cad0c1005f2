//! Fortran strings of any of the three character kinds.

use core::cmp::Ordering;

use crate::memory::Bytes;
use crate::type_code::TypeCode;

pub const BLANK: i64 = b' ' as i64;

#[derive(Clone, Copy)]
pub struct FortranString {
    bytes: Bytes,
    /// The base-2 logarithm of the bytes in a character.
    shift: u32,
}

/// The address of some characters. Their number is another argument.
#[repr(transparent)]
pub struct Characters<T>(*mut T);

impl<T> Characters<T> {
    pub fn with_length(self, len: usize) -> FortranString {
        // SAFETY: flang passes the string's own length.
        let bytes = unsafe { Bytes::new(self.0.cast(), len * size_of::<T>()) };
        FortranString {
            bytes,
            shift: size_of::<T>().ilog2(),
        }
    }
}

impl FortranString {
    pub fn new(bytes: Bytes, code: TypeCode) -> Self {
        Self {
            bytes,
            shift: code.character_width().trailing_zeros(),
        }
    }

    pub fn len(self) -> usize {
        self.bytes.len() >> self.shift
    }

    pub fn slice(self, start: usize, len: usize) -> Bytes {
        self.bytes.slice(start << self.shift, len << self.shift)
    }

    /// A blank past the end, since Fortran compares strings as if padded.
    pub fn get(self, index: usize) -> u32 {
        if index >= self.len() {
            return BLANK as u32;
        }
        let character = self.slice(index, 1);
        match self.shift {
            0 => character.read::<u8>().into(),
            1 => character.read::<u16>().into(),
            _ => character.read(),
        }
    }

    pub fn compare(self, other: Self) -> Ordering {
        let mut orders = (0..self.len().max(other.len())).map(|i| self.get(i).cmp(&other.get(i)));
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    pub fn contains(self, character: u32) -> bool {
        (0..self.len()).any(|index| self.get(index) == character)
    }

    pub fn trimmed_len(self) -> usize {
        (0..self.len())
            .rfind(|&index| self.get(index) != BLANK as u32)
            .map_or(0, |index| index + 1)
    }

    pub fn leading_blanks(self) -> usize {
        (0..self.len())
            .take_while(|&index| self.get(index) == BLANK as u32)
            .count()
    }
}
