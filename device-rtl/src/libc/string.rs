//! The functions of `string.h`. None reads past the last byte that the C standard allows.

use core::convert::identity;

use ompdevice_common::memory;

use crate::arch::annotations;
use crate::rpc::c_string::{borrow_bytes, borrow_prefix, borrow_string, count_until};

/// Returns the difference of the first bytes that differ after `fold`, stopping at a terminator.
///
/// # Safety
/// `left` and `right` are valid up to a terminator, or for `limit` bytes.
#[inline(always)]
unsafe fn compare(
    (left, right): (*const u8, *const u8),
    limit: usize,
    fold: impl Fn(u8) -> u8,
    is_terminator: impl Fn(u8) -> bool,
) -> i32 {
    for index in 0..limit {
        // SAFETY: no earlier byte was a terminator.
        let (left, right) = unsafe { (fold(*left.add(index)), fold(*right.add(index))) };
        if left != right || is_terminator(left) {
            return i32::from(left) - i32::from(right);
        }
    }
    0
}

/// `memmove`.
///
/// # Safety
/// `to` and `from` are valid for `length` bytes.
#[inline(always)]
pub unsafe fn copy(to: *mut u8, from: *const u8, length: usize) {
    annotations::keep_loops_rolled();
    // SAFETY: the caller guarantees that both ranges are valid.
    unsafe { memory::copy(to, from, length) }
}

/// `memset`.
///
/// # Safety
/// `to` is valid for `length` bytes.
#[inline(always)]
pub unsafe fn fill(to: *mut u8, byte: u8, length: usize) {
    annotations::keep_loops_rolled();
    // SAFETY: the caller guarantees that the range is valid.
    unsafe { memory::fill(to, byte, length) }
}

/// Writes `source` and a NUL at `to`, and returns the NUL's address.
///
/// # Safety
/// `to` is valid for `source.len() + 1` bytes.
#[inline(always)]
pub unsafe fn write_string(to: *mut u8, source: &[u8]) -> *mut u8 {
    // SAFETY: the caller guarantees that `to` has the capacity.
    unsafe {
        copy(to, source.as_ptr(), source.len());
        to.add(source.len()).write(0);
        to.add(source.len())
    }
}

pub fn find_substring(source: &[u8], needle: &[u8]) -> Option<usize> {
    let matches_at = |&start: &usize| source[start..].iter().zip(needle).all(|(a, b)| a == b);
    (0..source.len().checked_sub(needle.len())? + 1).find(matches_at)
}

/// `memcmp`.
///
/// # Safety
/// `left` and `right` are valid for `length` bytes.
#[inline(always)]
pub unsafe fn compare_bytes(left: *const u8, right: *const u8, length: usize) -> i32 {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe { compare((left, right), length, identity, |_| false) }
}

/// `strncmp`.
///
/// # Safety
/// `left` and `right` are valid up to a NUL, or for `limit` bytes.
#[inline(always)]
pub unsafe fn compare_strings(left: *const u8, right: *const u8, limit: usize) -> i32 {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe { compare((left, right), limit, identity, |byte| byte == 0) }
}

/// `strncasecmp`.
///
/// # Safety
/// `left` and `right` are valid up to a NUL, or for `limit` bytes.
#[inline(always)]
pub unsafe fn compare_ignoring_case(left: *const u8, right: *const u8, limit: usize) -> i32 {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        compare(
            (left, right),
            limit,
            |byte| byte.to_ascii_lowercase(),
            |byte| byte == 0,
        )
    }
}

/// `strncpy`.
///
/// # Safety
/// `to` is valid for `size` bytes, and `from` up to a NUL or for `size` bytes.
#[inline(always)]
pub unsafe fn copy_padded(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        let length = borrow_prefix(from, size).len();
        copy(to, from, length);
        fill(to.add(length), 0, size - length);
    }
}

/// `strncat`.
///
/// # Safety
/// `to` is a C string with capacity for the result.
/// `from` is valid up to a NUL, or for `limit` bytes.
#[inline(always)]
pub unsafe fn append_string(to: *mut u8, from: *const u8, limit: usize) {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        write_string(to.add(borrow_string(to).len()), borrow_prefix(from, limit));
    }
}

/// `memchr`, as an index.
///
/// # Safety
/// `start` is valid up to the first match, or for `length` bytes.
#[inline(always)]
pub unsafe fn find_byte(start: *const u8, needle: u8, length: usize) -> Option<usize> {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        Some(count_until(start, length, |byte| byte == needle)).filter(|&index| index < length)
    }
}

/// `strchr`, as an index.
///
/// # Safety
/// `start` is a C string.
#[inline(always)]
pub unsafe fn find_character(start: *const u8, needle: u8) -> Option<usize> {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        let index = count_until(start, usize::MAX, |byte| byte == needle || byte == 0);
        (*start.add(index) == needle).then_some(index)
    }
}

/// `strrchr`, as an index.
///
/// # Safety
/// `start` is a C string.
#[inline(always)]
pub unsafe fn find_last_character(start: *const u8, needle: u8) -> Option<usize> {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        borrow_bytes(start, borrow_string(start).len() + 1)
            .iter()
            .rposition(|&byte| byte == needle)
    }
}

/// `strspn`.
///
/// # Safety
/// `start` and `set` are C strings.
#[inline(always)]
pub unsafe fn count_leading_members(start: *const u8, set: *const u8) -> usize {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        count_until(start, usize::MAX, |byte| {
            byte == 0 || find_character(set, byte).is_none()
        })
    }
}

/// `strcspn`.
///
/// # Safety
/// `start` and `set` are C strings.
#[inline(always)]
pub unsafe fn count_leading_non_members(start: *const u8, set: *const u8) -> usize {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe {
        count_until(start, usize::MAX, |byte| {
            find_character(set, byte).is_some()
        })
    }
}

/// `strpbrk`, as an index.
///
/// # Safety
/// `start` and `set` are C strings.
#[inline(always)]
pub unsafe fn find_member(start: *const u8, set: *const u8) -> Option<usize> {
    // SAFETY: the caller guarantees that each byte accessed is valid.
    unsafe { Some(count_leading_non_members(start, set)).filter(|&index| *start.add(index) != 0) }
}
