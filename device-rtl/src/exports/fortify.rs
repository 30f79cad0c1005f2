//! The forms of `string.h` that `_FORTIFY_SOURCE` calls. `capacity` is the size of the destination.

use core::ffi::c_void;

use super::c::export_c_functions;
use super::string::{
    memcpy, memmove, mempcpy, memset, stpcpy, stpncpy, strcat, strcpy, strlen, strncat, strncpy,
    strnlen,
};
use crate::rpc::report;

#[inline(always)]
fn check_capacity(size: usize, capacity: usize) {
    if size > capacity {
        report::abort(c"_FORTIFY_SOURCE detected a buffer overflow in a function of string.h");
    }
}

export_c_functions! {
    fn __memcpy_chk(to: *mut c_void, from: *const c_void, size: usize, capacity: usize) -> *mut c_void { check_capacity(size, capacity); memcpy(to, from, size) }
    fn __mempcpy_chk(to: *mut c_void, from: *const c_void, size: usize, capacity: usize) -> *mut c_void { check_capacity(size, capacity); mempcpy(to, from, size) }
    fn __memmove_chk(to: *mut c_void, from: *const c_void, size: usize, capacity: usize) -> *mut c_void { check_capacity(size, capacity); memmove(to, from, size) }
    fn __memset_chk(to: *mut c_void, byte: i32, size: usize, capacity: usize) -> *mut c_void { check_capacity(size, capacity); memset(to, byte, size) }
    fn __strcpy_chk(to: *mut u8, from: *const u8, capacity: usize) -> *mut u8 { check_capacity(strlen(from) + 1, capacity); strcpy(to, from) }
    fn __stpcpy_chk(to: *mut u8, from: *const u8, capacity: usize) -> *mut u8 { check_capacity(strlen(from) + 1, capacity); stpcpy(to, from) }
    fn __strncpy_chk(to: *mut u8, from: *const u8, size: usize, capacity: usize) -> *mut u8 { check_capacity(size, capacity); strncpy(to, from, size) }
    fn __stpncpy_chk(to: *mut u8, from: *const u8, size: usize, capacity: usize) -> *mut u8 { check_capacity(size, capacity); stpncpy(to, from, size) }
    fn __strcat_chk(to: *mut u8, from: *const u8, capacity: usize) -> *mut u8 { check_capacity(strlen(to) + strlen(from) + 1, capacity); strcat(to, from) }
    fn __strncat_chk(to: *mut u8, from: *const u8, limit: usize, capacity: usize) -> *mut u8 { check_capacity(strlen(to) + strnlen(from, limit) + 1, capacity); strncat(to, from, limit) }
}
