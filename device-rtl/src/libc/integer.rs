//! String-to-integer conversion for the `strtol` family.

use super::ctype::is_space;

/// The integer at the start of a string, as `strtol` reads it.
#[derive(Debug, PartialEq)]
pub struct Integer {
    is_negative: bool,
    /// `None` if it overflows.
    magnitude: Option<u64>,
    /// The number of bytes consumed, which is zero if there are no digits.
    pub length: usize,
}

impl Integer {
    /// `get_byte` is never called with an index past the string's NUL.
    pub fn parse(get_byte: impl Fn(usize) -> u8, base: u32) -> Self {
        let get_digit = |index, base| char::from(get_byte(index)).to_digit(base);
        let mut index = (0..).take_while(|&index| is_space(get_byte(index))).count();
        let is_negative = get_byte(index) == b'-';
        index += usize::from(is_negative || get_byte(index) == b'+');
        let has_prefix = get_byte(index) == b'0'
            && get_byte(index + 1) | 32 == b'x'
            && get_digit(index + 2, 16).is_some();
        let base = match base {
            0 | 16 if has_prefix => {
                index += 2;
                16
            }
            0 if get_byte(index) == b'0' => 8,
            0 => 10,
            _ => base,
        };
        let (mut magnitude, mut length) = (Some(0u64), 0);
        while (2..=36).contains(&base)
            && let Some(digit) = get_digit(index, base)
        {
            magnitude =
                magnitude.and_then(|high| high.checked_mul(base.into())?.checked_add(digit.into()));
            index += 1;
            length = index;
        }
        Self {
            is_negative,
            magnitude,
            length,
        }
    }

    /// Parses the C string at `start`, and stores the address of the first unparsed byte in `end`.
    ///
    /// # Safety
    /// `start` is a C string, and `end` is writable or null.
    pub unsafe fn parse_c_string(start: *const u8, end: *mut *const u8, base: i32) -> Self {
        // SAFETY: the parser stops at the NUL, and the caller guarantees that `end` is writable.
        unsafe {
            let integer = Self::parse(|index| *start.add(index), base as u32);
            if !end.is_null() {
                *end = start.add(integer.length);
            }
            integer
        }
    }

    pub fn to_signed(&self) -> i64 {
        let magnitude = self.magnitude.unwrap_or(u64::MAX);
        if self.is_negative {
            0i64.saturating_sub_unsigned(magnitude)
        } else {
            0i64.saturating_add_unsigned(magnitude)
        }
    }

    pub fn to_unsigned(&self) -> u64 {
        match self.magnitude {
            Some(magnitude) if self.is_negative => magnitude.wrapping_neg(),
            magnitude => magnitude.unwrap_or(u64::MAX),
        }
    }
}
