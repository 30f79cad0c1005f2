//! Helpers for the C library's exports.

use core::ffi::c_void;
use core::ptr::NonNull;

/// Exports functions whose contracts are those of the standards that name them.
macro_rules! export_c_functions {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $type_name:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe, reason = "one safety argument covers every body")]
        pub unsafe extern "C" fn $name($($parameter: $type_name),*) $(-> $result)? {
            // SAFETY: the caller satisfies the standard's contract for this function.
            unsafe { $body }
        }
    )*};
}
pub(super) use export_c_functions;

/// A block, or null.
pub type Block = *mut c_void;

#[inline(always)]
pub fn to_raw_pointer(block: Option<NonNull<u8>>) -> Block {
    block.map_or(core::ptr::null_mut(), |block| block.as_ptr().cast())
}

/// # Safety
/// `block` is writable for `bytes` bytes.
#[inline(always)]
pub unsafe fn zero_block(block: Option<NonNull<u8>>, bytes: usize) -> Block {
    // SAFETY: the caller guarantees that the range is writable.
    to_raw_pointer(
        block.inspect(|block| unsafe { crate::libc::string::fill(block.as_ptr(), 0, bytes) }),
    )
}
