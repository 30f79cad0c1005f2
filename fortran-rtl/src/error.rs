//! Runtime errors, and aborting the kernel with one.

use core::ffi::c_char;

use ompdevice_common::digits::Digits;

unsafe extern "C" {
    fn __ompdevice_fatal(message: *const c_char) -> !;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Error(pub &'static RuntimeError);

#[derive(Debug, PartialEq)]
pub struct RuntimeError {
    /// What `stat=` receives, in the numbering of flang's host runtime.
    pub stat: i32,
    pub message: &'static str,
}

pub type Result<T = ()> = core::result::Result<T, Error>;

macro_rules! error {
    ($message:expr) => {
        $crate::error::error!(1, $message)
    };
    ($stat:literal, $message:expr) => {
        $crate::error::Error(&$crate::error::RuntimeError {
            stat: $stat,
            message: $message,
        })
    };
}

macro_rules! ensure {
    ($condition:expr, $message:expr) => {
        let condition: bool = $condition;
        if !condition {
            return Err($crate::error::error!($message));
        }
    };
}

pub(crate) use {ensure, error};

pub const OUT_OF_MEMORY: Error = error!(19, "the device is out of memory");

/// A NUL-terminated string from flang, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CStringPointer(*const u8);

impl CStringPointer {
    pub const NONE: Self = Self(core::ptr::null());

    pub fn as_bytes(self) -> &'static [u8] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: the string is constant, and is read no further than its NUL.
        unsafe {
            let len = (0..).take_while(|&index| *self.0.add(index) != 0).count();
            core::slice::from_raw_parts(self.0, len)
        }
    }
}

/// The source file of a call. Its line is the next argument.
pub type SourceFile = CStringPointer;

pub trait UnwrapOrAbort<T> {
    fn unwrap_or_abort(self, file: SourceFile, line: i32) -> T;
}

impl<T> UnwrapOrAbort<T> for Result<T> {
    fn unwrap_or_abort(self, file: SourceFile, line: i32) -> T {
        self.unwrap_or_else(|error| abort(error.0.message.as_bytes(), file, line))
    }
}

#[cold]
pub fn abort(message: &[u8], file: SourceFile, line: i32) -> ! {
    out_of_line!();
    let mut text = [0u8; 256];
    let mut length = 0;
    // The last byte stays NUL. The message comes first, so a long path is what is truncated.
    let mut push = |byte| {
        if length < text.len() - 1 {
            text[length] = byte;
            length += 1;
        }
    };
    b"Fortran: "
        .iter()
        .chain(message)
        .copied()
        .for_each(&mut push);
    let file = file.as_bytes();
    if !file.is_empty() {
        b", at ".iter().chain(file).copied().for_each(&mut push);
        push(b':');
        Digits::new(line.unsigned_abs().into(), 10).for_each(&mut push);
    }
    // SAFETY: `text` ends in a NUL.
    unsafe { __ompdevice_fatal(text.as_ptr().cast()) }
}
