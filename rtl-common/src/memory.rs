//! Copying and filling in the widest words that alignment allows. The GPU back ends lower
//! `llvm.memmove` and `llvm.memset` of unknown alignment to byte loops.

use core::ptr;

/// Runs `$body` with `$word` the widest type whose size divides `$bits`.
macro_rules! with_widest_word {
    ($bits:expr, $word:ident => $body:expr) => {
        match ($bits).trailing_zeros() {
            3.. => with_widest_word!(@as u64, $word => $body),
            2 => with_widest_word!(@as u32, $word => $body),
            _ => with_widest_word!(@as u8, $word => $body),
        }
    };
    (@as $type:ty, $word:ident => $body:expr) => {{
        type $word = $type;
        $body
    }};
}

/// `memmove`.
///
/// # Safety
/// `to` and `from` are valid for `length` bytes.
#[inline(always)]
pub unsafe fn copy(to: *mut u8, from: *const u8, length: usize) {
    let is_forward = to.addr().wrapping_sub(from.addr()) >= length;
    with_widest_word!(to.addr() | from.addr() | length, Word => {
        let (to, from) = (to.cast::<Word>(), from.cast::<Word>());
        let words = length / size_of::<Word>();
        for step in 0..words {
            let index = if is_forward { step } else { words - 1 - step };
            // SAFETY: the word is aligned, and within both ranges.
            unsafe { ptr::copy(from.add(index), to.add(index), 1) };
        }
    })
}

/// `memset`.
///
/// # Safety
/// `to` is valid for `length` bytes.
#[inline(always)]
pub unsafe fn fill(to: *mut u8, byte: u8, length: usize) {
    with_widest_word!(to.addr() | length, Word => {
        let word = Word::from_ne_bytes([byte; size_of::<Word>()]);
        for index in 0..length / size_of::<Word>() {
            // SAFETY: the word is aligned, and within the range.
            unsafe { to.cast::<Word>().add(index).write(word) };
        }
    })
}
