//! `string.h`, `ctype.h`, and the integer functions of `stdlib.h`.

use core::ffi::c_void;
use core::ptr::null_mut;

use super::c::export_c_functions;
use crate::libc::ctype::{self, CharacterClass};
use crate::libc::integer::Integer;
use crate::libc::{random, string};
use crate::rpc::c_string::{borrow_prefix, borrow_string};

const NO_LIMIT: usize = usize::MAX;

#[inline(always)]
fn offset_or_null(start: *const u8, index: Option<usize>) -> *mut u8 {
    index.map_or(null_mut(), |index| start.wrapping_add(index).cast_mut())
}

export_c_functions! {
    fn memcpy(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void { memmove(to, from, size) }
    fn memmove(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void { string::copy(to.cast(), from.cast(), size); to }
    fn mempcpy(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void { memmove(to, from, size).byte_add(size) }
    fn memset(to: *mut c_void, byte: i32, size: usize) -> *mut c_void { string::fill(to.cast(), byte as u8, size); to }
    fn memcmp(left: *const c_void, right: *const c_void, size: usize) -> i32 { string::compare_bytes(left.cast(), right.cast(), size) }
    fn bcmp(left: *const c_void, right: *const c_void, size: usize) -> i32 { memcmp(left, right, size) }
    fn memchr(start: *const c_void, needle: i32, size: usize) -> *mut c_void {
        offset_or_null(start.cast(), string::find_byte(start.cast(), needle as u8, size)).cast()
    }

    fn strlen(start: *const u8) -> usize { borrow_string(start).len() }
    fn strnlen(start: *const u8, limit: usize) -> usize { borrow_prefix(start, limit).len() }
    fn strcmp(left: *const u8, right: *const u8) -> i32 { strncmp(left, right, NO_LIMIT) }
    fn strncmp(left: *const u8, right: *const u8, limit: usize) -> i32 { string::compare_strings(left, right, limit) }
    fn strcasecmp(left: *const u8, right: *const u8) -> i32 { strncasecmp(left, right, NO_LIMIT) }
    fn strncasecmp(left: *const u8, right: *const u8, limit: usize) -> i32 { string::compare_ignoring_case(left, right, limit) }
    fn stpcpy(to: *mut u8, from: *const u8) -> *mut u8 { string::write_string(to, borrow_string(from)) }
    fn strcpy(to: *mut u8, from: *const u8) -> *mut u8 { stpcpy(to, from); to }
    fn strncpy(to: *mut u8, from: *const u8, size: usize) -> *mut u8 { string::copy_padded(to, from, size); to }
    fn stpncpy(to: *mut u8, from: *const u8, size: usize) -> *mut u8 { strncpy(to, from, size).add(strnlen(from, size)) }
    fn strcat(to: *mut u8, from: *const u8) -> *mut u8 { strncat(to, from, NO_LIMIT) }
    fn strncat(to: *mut u8, from: *const u8, limit: usize) -> *mut u8 { string::append_string(to, from, limit); to }
    fn strchr(start: *const u8, needle: i32) -> *mut u8 { offset_or_null(start, string::find_character(start, needle as u8)) }
    fn strrchr(start: *const u8, needle: i32) -> *mut u8 { offset_or_null(start, string::find_last_character(start, needle as u8)) }
    fn strstr(start: *const u8, needle: *const u8) -> *mut u8 { offset_or_null(start, string::find_substring(borrow_string(start), borrow_string(needle))) }
    fn strspn(start: *const u8, set: *const u8) -> usize { string::count_leading_members(start, set) }
    fn strcspn(start: *const u8, set: *const u8) -> usize { string::count_leading_non_members(start, set) }
    fn strpbrk(start: *const u8, set: *const u8) -> *mut u8 { offset_or_null(start, string::find_member(start, set)) }

    fn abs(value: i32) -> i32 { value.wrapping_abs() }
    fn labs(value: i64) -> i64 { value.wrapping_abs() }
    fn llabs(value: i64) -> i64 { value.wrapping_abs() }
    fn atoi(start: *const u8) -> i32 { atol(start) as i32 }
    fn atol(start: *const u8) -> i64 { strtol(start, null_mut(), 10) }
    fn atoll(start: *const u8) -> i64 { atol(start) }
    fn strtol(start: *const u8, end: *mut *const u8, base: i32) -> i64 { Integer::parse_c_string(start, end, base).to_signed() }
    fn strtoll(start: *const u8, end: *mut *const u8, base: i32) -> i64 { strtol(start, end, base) }
    fn strtoul(start: *const u8, end: *mut *const u8, base: i32) -> u64 { Integer::parse_c_string(start, end, base).to_unsigned() }
    fn strtoull(start: *const u8, end: *mut *const u8, base: i32) -> u64 { strtoul(start, end, base) }

    /// clang's headers define these two only for AMD. `tag` spells the payload as an integer.
    fn nan(tag: *const u8) -> f64 { f64::from_bits(f64::NAN.to_bits() | strtoul(tag, null_mut(), 0) & (u64::MAX >> 13)) }
    fn nanf(tag: *const u8) -> f32 { f32::from_bits(f32::NAN.to_bits() | strtoul(tag, null_mut(), 0) as u32 & (u32::MAX >> 10)) }

    fn rand() -> i32 { random::generate_integer() }
    fn srand(seed: u32) { random::set_seed(seed) }
    /// Reserves `count` indices in the sequence of Fortran's `random_number`, and returns the first.
    fn __ompdevice_reserve_random_indices(count: u64) -> u64 { random::reserve_indices(count) }

    fn tolower(character: i32) -> i32 { ctype::to_lowercase(character) }
    fn toupper(character: i32) -> i32 { ctype::to_uppercase(character) }
    fn isupper(character: i32) -> i32 { CharacterClass::Upper.contains(character).into() }
    fn islower(character: i32) -> i32 { CharacterClass::Lower.contains(character).into() }
    fn isalpha(character: i32) -> i32 { CharacterClass::Alpha.contains(character).into() }
    fn isdigit(character: i32) -> i32 { CharacterClass::Digit.contains(character).into() }
    fn isxdigit(character: i32) -> i32 { CharacterClass::HexDigit.contains(character).into() }
    fn isspace(character: i32) -> i32 { CharacterClass::Space.contains(character).into() }
    fn isprint(character: i32) -> i32 { CharacterClass::Print.contains(character).into() }
    fn isgraph(character: i32) -> i32 { CharacterClass::Graph.contains(character).into() }
    fn isblank(character: i32) -> i32 { CharacterClass::Blank.contains(character).into() }
    fn iscntrl(character: i32) -> i32 { CharacterClass::Control.contains(character).into() }
    fn ispunct(character: i32) -> i32 { CharacterClass::Punctuation.contains(character).into() }
    fn isalnum(character: i32) -> i32 { CharacterClass::Alphanumeric.contains(character).into() }
    fn __ctype_b_loc() -> *const *const u16 { &ctype::CLASS_TABLE }
    fn __ctype_tolower_loc() -> *const *const i32 { &ctype::LOWERCASE_TABLE }
    fn __ctype_toupper_loc() -> *const *const i32 { &ctype::UPPERCASE_TABLE }
}
