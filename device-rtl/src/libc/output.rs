//! A bounded output buffer for `snprintf`.

use ompdevice_common::digits::Digits;

use crate::arch::{annotations, out_of_line};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LetterCase {
    Lower,
    Upper,
}

impl LetterCase {
    /// Converts a digit or a lowercase letter to this case.
    pub fn convert(self, byte: u8) -> u8 {
        match self {
            Self::Lower => byte,
            Self::Upper => byte.to_ascii_uppercase(),
        }
    }
}

/// Stores the bytes that fit the capacity, and counts all of them.
pub struct Output {
    start: *mut u8,
    capacity: usize,
    length: usize,
}

impl Output {
    pub const COUNTING_ONLY: Self = Self {
        start: core::ptr::null_mut(),
        capacity: 0,
        length: 0,
    };

    /// # Safety
    /// `start` is writable for `capacity` bytes while the result is in use.
    pub unsafe fn new(start: *mut u8, capacity: usize) -> Self {
        Self {
            start,
            capacity,
            length: 0,
        }
    }

    /// The number of bytes written, including those that exceeded the capacity.
    pub fn length(&self) -> usize {
        self.length
    }

    fn write_at(&mut self, offset: usize, byte: u8) {
        if offset < self.capacity {
            // SAFETY: the buffer has `capacity` bytes.
            unsafe { self.start.add(offset).write(byte) }
        }
    }

    pub fn push(&mut self, byte: u8) {
        self.write_at(self.length, byte);
        self.length += 1;
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        out_of_line!();
        annotations::keep_loops_rolled();
        for &byte in bytes {
            self.push(byte);
        }
    }

    pub fn repeat(&mut self, byte: u8, count: usize) {
        out_of_line!();
        annotations::keep_loops_rolled();
        for _ in 0..count {
            self.push(byte);
        }
    }

    pub fn write_exponent(&mut self, letter: u8, exponent: i32, min_digits: usize) {
        self.extend(&[letter, if exponent < 0 { b'-' } else { b'+' }]);
        self.write_digits(
            exponent.unsigned_abs().into(),
            10,
            min_digits,
            LetterCase::Lower,
        );
    }

    /// Writes `value`, padded with zeros to `min_digits` digits. Zero itself has no digits, as in `%.0d`.
    pub fn write_digits(&mut self, value: u64, radix: u64, min_digits: usize, case: LetterCase) {
        out_of_line!();
        annotations::keep_loops_rolled();
        if value == 0 {
            return self.repeat(b'0', min_digits);
        }
        let digits = Digits::new(value, radix);
        self.repeat(b'0', min_digits.saturating_sub(digits.len()));
        for digit in digits {
            self.push(case.convert(digit));
        }
    }
}
