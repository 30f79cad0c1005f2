//! Conversions from C strings and buffers to slices.

use crate::arch::annotations;

/// # Safety
/// `start` is valid for `length` bytes, and may be null if that is zero.
#[inline(always)]
pub unsafe fn borrow_bytes<'a>(start: *const u8, length: usize) -> &'a [u8] {
    match length {
        0 => &[],
        // SAFETY: the caller guarantees that the range is valid.
        _ => unsafe { core::slice::from_raw_parts(start, length) },
    }
}

/// Returns the index of the first byte for which `is_terminator` is true, or `limit` if none is.
///
/// # Safety
/// `start` is valid up to the terminator, or for `limit` bytes.
#[inline(always)]
pub unsafe fn count_until(
    start: *const u8,
    limit: usize,
    is_terminator: impl Fn(u8) -> bool,
) -> usize {
    annotations::keep_loops_rolled();
    let mut length = 0;
    // SAFETY: no earlier byte was a terminator.
    while length < limit && !is_terminator(unsafe { *start.add(length) }) {
        length += 1;
    }
    length
}

/// Returns the bytes before the NUL, up to `limit` of them.
///
/// # Safety
/// `start` is valid up to the terminator, or for `limit` bytes.
#[inline(always)]
pub unsafe fn borrow_prefix<'a>(start: *const u8, limit: usize) -> &'a [u8] {
    // SAFETY: the caller guarantees that the range is valid.
    unsafe { core::slice::from_raw_parts(start, count_until(start, limit, |byte| byte == 0)) }
}

/// # Safety
/// `start` is a C string.
#[inline(always)]
pub unsafe fn borrow_string<'a>(start: *const u8) -> &'a [u8] {
    // SAFETY: the string ends before the limit.
    unsafe { borrow_prefix(start, usize::MAX) }
}

/// Returns the size of the string including its NUL, or 0 if `start` is null.
///
/// # Safety
/// `start` is a C string or null.
#[inline(always)]
pub unsafe fn get_size_or_zero(start: *const u8) -> usize {
    if start.is_null() {
        return 0;
    }
    // SAFETY: `start` is not null, so it is a C string.
    unsafe { borrow_string(start).len() + 1 }
}
