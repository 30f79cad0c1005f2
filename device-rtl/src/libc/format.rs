//! `snprintf`, which the host cannot do for the device.

use core::ffi::CStr;

use ompdevice_common::decimal::Decimal;
use ompdevice_common::{Annotations, float};

use super::arguments::Arguments;
use super::output::{LetterCase, Output};
use crate::arch::{annotations, out_of_line};
use crate::rpc::{c_string, report};

const UNSUPPORTED: &CStr =
    c"snprintf on the device has no %n, wide characters or numbered arguments: format on the host";

struct RuntimeAnnotations;

impl Annotations for RuntimeAnnotations {
    #[inline(always)]
    fn keep_out_of_line() {
        out_of_line!();
    }

    #[inline(always)]
    fn keep_loops_rolled() {
        annotations::keep_loops_rolled();
    }
}

#[derive(Clone, Copy)]
enum Value<'a> {
    String(&'a [u8]),
    Integer(u64),
    Float(f64),
}

#[derive(Default)]
struct Conversion {
    is_left_justified: bool,
    pads_with_zeros: bool,
    is_alternate: bool,
    /// The sign character for a non-negative number (`+` or space), or NUL for none.
    positive_sign: u8,
    width: usize,
    precision: Option<usize>,
    /// The width of an integer argument.
    bits: u32,
    specifier: u8,
}

/// Returns the width or precision at the start of `format`, and the number of bytes that it spans.
///
/// # Safety
/// `arguments` has an `int` if it is a `*`.
unsafe fn parse_count(format: &[u8], arguments: &mut Arguments) -> (i32, usize) {
    out_of_line!();
    annotations::keep_loops_rolled();
    if format.first() == Some(&b'*') {
        // SAFETY: the caller guarantees that `arguments` matches the format.
        return (unsafe { arguments.next() }, 1);
    }
    let (mut number, mut length) = (0i32, 0);
    while let Some(digit @ b'0'..=b'9') = format.get(length) {
        number = number
            .saturating_mul(10)
            .saturating_add((digit - b'0').into());
        length += 1;
    }
    (number, length)
}

impl Conversion {
    /// Parses one flag, field or specifier of a conversion, and returns its length in bytes.
    ///
    /// # Safety
    /// `arguments` has an `int` for a `*`.
    unsafe fn parse(&mut self, format: &[u8], arguments: &mut Arguments) -> usize {
        out_of_line!();
        let (specifier, mut length) = (format[0], 1);
        match specifier {
            b'-' => self.is_left_justified = true,
            b'0' => self.pads_with_zeros = true,
            b'#' => self.is_alternate = true,
            b'+' | b' ' => self.positive_sign = self.positive_sign.max(specifier),
            b'\'' => {}
            b'1'..=b'9' | b'*' | b'.' => {
                let skipped = usize::from(specifier == b'.');
                // SAFETY: the caller guarantees that `arguments` matches the format.
                let (number, count_length) = unsafe { parse_count(&format[skipped..], arguments) };
                length = skipped + count_length;
                if specifier == b'.' {
                    self.precision = number.try_into().ok();
                } else {
                    self.is_left_justified |= number < 0;
                    self.width = number.unsigned_abs() as usize;
                }
            }
            b'h' => self.bits /= 2,
            b'l' | b'j' | b'z' | b't' | b'L' => self.bits = 64,
            _ => self.specifier = specifier,
        }
        length
    }

    /// # Safety
    /// The next argument has the type that this conversion specifies.
    unsafe fn write(&mut self, output: &mut Output, arguments: &mut Arguments) {
        out_of_line!();
        // SAFETY: the caller guarantees that `arguments` matches the format.
        unsafe {
            match (self.specifier, self.bits) {
                (b'%', _) => output.push(b'%'),
                (b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'p', 64) | (b'p', _) => {
                    self.write_integer(output, arguments.next())
                }
                (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', _) => {
                    self.write_integer(output, arguments.next::<u32>().into())
                }
                (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', _) => {
                    self.write_signed_float(output, arguments.next())
                }
                (b'c', 32) => {
                    self.write_field(output, b"", Value::String(&[arguments.next::<u32>() as u8]))
                }
                (b's', 32) => {
                    let string = match arguments.next::<*const u8>() {
                        string if string.is_null() => b"(null)",
                        string => {
                            c_string::borrow_prefix(string, self.precision.unwrap_or(usize::MAX))
                        }
                    };
                    self.write_field(output, b"", Value::String(string));
                }
                _ => report::abort(UNSUPPORTED),
            }
        }
    }

    fn get_letter_case(&self) -> LetterCase {
        if self.specifier.is_ascii_uppercase() {
            LetterCase::Upper
        } else {
            LetterCase::Lower
        }
    }

    fn get_sign_prefix(&self, is_negative: bool) -> &'static [u8] {
        out_of_line!();
        match self.positive_sign {
            _ if is_negative => b"-",
            b'+' => b"+",
            b' ' => b" ",
            _ => b"",
        }
    }

    fn write_integer(&mut self, output: &mut Output, argument: u64) {
        out_of_line!();
        let is_signed = matches!(self.specifier, b'd' | b'i');
        let unused_bits = if self.specifier == b'p' {
            0
        } else {
            64 - self.bits.max(8)
        };
        let left_aligned = argument << unused_bits;
        let is_negative = is_signed && (left_aligned as i64) < 0;
        let magnitude = (if is_negative {
            left_aligned.wrapping_neg()
        } else {
            left_aligned
        }) >> unused_bits;
        if self.specifier == b'p' && magnitude == 0 {
            return self.write_field(output, b"", Value::String(b"(nil)"));
        }
        let prefix = if is_signed {
            self.get_sign_prefix(is_negative)
        } else {
            self.get_radix_prefix(magnitude)
        };
        self.write_field(output, prefix, Value::Integer(magnitude));
    }

    fn get_radix_prefix(&self, magnitude: u64) -> &'static [u8] {
        out_of_line!();
        match (self.specifier, self.is_alternate && magnitude != 0) {
            (b'p', _) | (b'x', true) => b"0x",
            (b'X', true) => b"0X",
            _ => b"",
        }
    }

    fn write_signed_float(&mut self, output: &mut Output, number: f64) {
        out_of_line!();
        let value = match (number.is_nan(), self.specifier.is_ascii_uppercase()) {
            _ if number.is_finite() => Value::Float(number.abs()),
            (true, is_upper) => Value::String(if is_upper { b"NAN" } else { b"nan" }),
            (false, is_upper) => Value::String(if is_upper { b"INF" } else { b"inf" }),
        };
        self.write_field(
            output,
            self.get_sign_prefix(number.is_sign_negative()),
            value,
        );
    }

    fn write_field(&mut self, output: &mut Output, prefix: &[u8], value: Value) {
        out_of_line!();
        self.pads_with_zeros &= !self.is_left_justified
            && match value {
                Value::String(_) => false,
                Value::Integer(_) => self.precision.is_none(),
                Value::Float(_) => true,
            };
        let radix: &[u8] = match (value, self.specifier) {
            (Value::Float(_), b'a') => b"0x",
            (Value::Float(_), b'A') => b"0X",
            _ => b"",
        };
        let mut measured = Output::COUNTING_ONLY;
        if self.width != 0 {
            self.write_value(&mut measured, value);
        }
        let padding = self
            .width
            .saturating_sub(prefix.len() + radix.len() + measured.length());
        let padding_if = |condition| if condition { padding } else { 0 };
        output.repeat(
            b' ',
            padding_if(!self.is_left_justified && !self.pads_with_zeros),
        );
        output.extend(prefix);
        output.extend(radix);
        output.repeat(b'0', padding_if(self.pads_with_zeros));
        self.write_value(output, value);
        output.repeat(b' ', padding_if(self.is_left_justified));
    }

    fn write_value(&self, output: &mut Output, value: Value) {
        out_of_line!();
        match value {
            Value::String(string) => output.extend(string),
            Value::Integer(magnitude) => {
                let base = match self.specifier {
                    b'o' => 8,
                    b'x' | b'X' | b'p' => 16,
                    _ => 10,
                };
                let mut min_digits = self.precision.unwrap_or(1);
                if self.is_alternate && base == 8 {
                    min_digits =
                        min_digits.max(magnitude.checked_ilog(8).map_or(1, |log| log as usize + 2));
                }
                output.write_digits(magnitude, base, min_digits, self.get_letter_case());
            }
            Value::Float(value) if self.specifier.eq_ignore_ascii_case(&b'a') => {
                self.write_hexadecimal(output, value)
            }
            Value::Float(value) => self.write_float(output, value),
        }
    }

    fn write_hexadecimal(&self, output: &mut Output, value: f64) {
        out_of_line!();
        const FRACTION_DIGITS: usize = 13;
        let ((significand, exponent), case) = (float::decompose(value), self.get_letter_case());
        let exponent = if significand == 0 { 0 } else { exponent + 52 };
        let needed = FRACTION_DIGITS.saturating_sub(significand.trailing_zeros() as usize / 4);
        let precision = self.precision.unwrap_or(needed);
        let kept = precision.min(FRACTION_DIGITS);
        let dropped = 4 * (FRACTION_DIGITS - kept);
        // To the nearest, and ties to even.
        let rounded = (2 * significand + (1 << dropped) - 1
            + (significand >> dropped & 1).min(dropped as u64))
            >> (dropped + 1);
        output.write_digits(rounded >> (4 * kept), 16, 1, case);
        output.repeat(b'.', usize::from(precision != 0 || self.is_alternate));
        output.write_digits(rounded % (1 << (4 * kept)), 16, kept, case);
        output.repeat(b'0', precision - kept);
        output.write_exponent(case.convert(b'p'), exponent, 1);
    }

    fn write_float(&self, output: &mut Output, value: f64) {
        out_of_line!();
        let (significand, power) = float::decompose(value);
        let mut decimal = Decimal::ZERO;
        decimal.set_binary(significand, power);
        let (specifier, precision) = (
            self.specifier.to_ascii_lowercase(),
            self.precision.unwrap_or(6).min(1 << 30) as i32,
        );
        let mut fraction_digits = if specifier == b'g' {
            precision.max(1) - 1
        } else {
            precision
        };
        decimal.round_to(
            if specifier == b'f' {
                0
            } else {
                decimal.find_highest_position()
            } - fraction_digits,
        );
        let exponent = decimal.find_highest_position();
        let is_scientific =
            specifier == b'e' || specifier == b'g' && !(-4..=fraction_digits).contains(&exponent);
        // The position of the digit before the decimal point.
        let point_position = if is_scientific { exponent } else { 0 };
        if specifier == b'g' {
            let last = if self.is_alternate {
                exponent - fraction_digits
            } else {
                decimal.find_lowest_position()
            };
            fraction_digits = (point_position - last).max(0);
        }
        write_decimal_digits(
            output,
            &decimal,
            exponent.max(point_position),
            point_position,
        );
        output.repeat(b'.', usize::from(fraction_digits != 0 || self.is_alternate));
        write_decimal_digits(
            output,
            &decimal,
            point_position - 1,
            point_position - fraction_digits,
        );
        if is_scientific {
            output.write_exponent(self.get_letter_case().convert(b'e'), exponent, 2);
        }
    }
}

fn write_decimal_digits(
    output: &mut Output,
    decimal: &Decimal<RuntimeAnnotations>,
    mut position: i32,
    last_position: i32,
) {
    out_of_line!();
    annotations::keep_loops_rolled();
    while position >= last_position {
        output.push(b'0' + decimal.get_digit(position));
        position -= 1;
    }
}

/// Writes the conversion that follows a `%`, and returns the rest of `format`.
///
/// # Safety
/// `arguments` matches the conversion.
unsafe fn write_conversion<'a>(
    output: &mut Output,
    mut format: &'a [u8],
    arguments: &mut Arguments,
) -> &'a [u8] {
    out_of_line!();
    annotations::keep_loops_rolled();
    let mut conversion = Conversion {
        bits: 32,
        ..Conversion::default()
    };
    // SAFETY: the caller guarantees that `arguments` matches the format.
    unsafe {
        while conversion.specifier == 0 && !format.is_empty() {
            format = &format[conversion.parse(format, arguments)..];
        }
        conversion.write(output, arguments);
    }
    format
}

/// C's `vsnprintf`.
///
/// # Safety
/// `buffer` is writable for `size` bytes, and `arguments` matches `format`.
pub unsafe fn format(
    buffer: *mut u8,
    size: usize,
    mut format: &[u8],
    mut arguments: Arguments,
) -> usize {
    out_of_line!();
    // SAFETY: the caller guarantees that `buffer` is writable for `size` bytes.
    let mut output = unsafe { Output::new(buffer, size.saturating_sub(1)) };
    annotations::keep_loops_rolled();
    while let Some((&byte, rest)) = format.split_first() {
        format = rest;
        if byte != b'%' {
            output.push(byte);
            continue;
        }
        // SAFETY: the caller guarantees that `arguments` matches the format.
        format = unsafe { write_conversion(&mut output, format, &mut arguments) };
    }
    if size != 0 {
        // SAFETY: the index is less than `size`.
        unsafe { buffer.add(output.length().min(size - 1)).write(0) }
    }
    output.length()
}
