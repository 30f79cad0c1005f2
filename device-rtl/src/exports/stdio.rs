//! Printing, ending the program, and calling the host.

use core::ffi::{VaList, c_void};

use super::c::export_c_functions;
use crate::arch::environment::DEBUG_KIND;
use crate::arch::{Backend, Target, annotations};
use crate::libc::arguments::Arguments;
use crate::libc::format::format;
use crate::rpc::c_string::{borrow_bytes, borrow_string};
use crate::rpc::stream::Stream;
use crate::rpc::{console, report};

const EOF: i32 = -1;

/// A `FILE *`. The standard streams have the values that the host's server gives them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct File(*const c_void);

// SAFETY: it is only a number.
unsafe impl Sync for File {}

#[unsafe(no_mangle)]
static stdout: File = File(2 as _);
#[unsafe(no_mangle)]
static stderr: File = File(3 as _);

impl File {
    #[inline(always)]
    fn to_stream(self) -> Stream {
        match self.0 as usize {
            2 => Stream::Output,
            3 => Stream::Error,
            _ => report::abort(
                c"a kernel can write only to stdout and stderr, as named inside the target region",
            ),
        }
    }
}

/// On both vendors a `va_list` is the address of the next argument.
#[inline(always)]
fn get_argument_buffer(arguments: VaList) -> *const u8 {
    // SAFETY: the type holds that pointer and nothing else.
    unsafe { core::mem::transmute(arguments) }
}

/// Exports each variadic function as a call to its `va_list` form.
macro_rules! export_variadic_functions {
    ($($name:ident($($parameter:ident: $type_name:ty),*) => $target:ident($($argument:expr),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type_name,)* arguments: ...) -> i32 {
            // SAFETY: the caller satisfies the standard's contract for this function.
            unsafe { $target($($argument,)* get_argument_buffer(arguments)) }
        }
    )*};
}

// `_FORTIFY_SOURCE` turns calls into the `_chk` forms.
export_variadic_functions! {
    printf(format: *const u8) => vprintf(format);
    fprintf(file: File, format: *const u8) => vfprintf(file, format);
    sprintf(to: *mut u8, format: *const u8) => vsprintf(to, format);
    snprintf(to: *mut u8, size: usize, format: *const u8) => vsnprintf(to, size, format);
    __printf_chk(_level: i32, format: *const u8) => vprintf(format);
    __fprintf_chk(file: File, _level: i32, format: *const u8) => vfprintf(file, format);
    __sprintf_chk(to: *mut u8, _level: i32, capacity: usize, format: *const u8) => vsnprintf(to, capacity, format);
    __snprintf_chk(to: *mut u8, size: usize, _level: i32, capacity: usize, format: *const u8) => vsnprintf(to, size.min(capacity), format);
}

export_c_functions! {
    /// For NVIDIA, clang turns `printf` into this.
    fn vprintf(format: *const u8, arguments: *const u8) -> i32 { console::print(Stream::Output, format, arguments) }
    fn vfprintf(file: File, format: *const u8, arguments: *const u8) -> i32 { console::print(file.to_stream(), format, arguments) }
    fn vsprintf(to: *mut u8, format: *const u8, arguments: *const u8) -> i32 { vsnprintf(to, usize::MAX, format, arguments) }
    fn vsnprintf(to: *mut u8, size: usize, pattern: *const u8, arguments: *const u8) -> i32 {
        format(to, size, borrow_string(pattern), Arguments(arguments)).try_into().unwrap_or(EOF)
    }
    fn __vprintf_chk(_level: i32, format: *const u8, arguments: *const u8) -> i32 { vprintf(format, arguments) }
    fn __vfprintf_chk(file: File, _level: i32, format: *const u8, arguments: *const u8) -> i32 { vfprintf(file, format, arguments) }
    fn __vsprintf_chk(to: *mut u8, _level: i32, capacity: usize, format: *const u8, arguments: *const u8) -> i32 { vsnprintf(to, capacity, format, arguments) }
    fn __vsnprintf_chk(to: *mut u8, size: usize, _level: i32, capacity: usize, format: *const u8, arguments: *const u8) -> i32 { vsnprintf(to, size.min(capacity), format, arguments) }

    fn puts(line: *const u8) -> i32 { if console::write_line(borrow_string(line)) == 0 { EOF } else { 1 } }
    fn fputs(line: *const u8, file: File) -> i32 { if write_all(file.to_stream(), borrow_string(line)) { 1 } else { EOF } }
    fn putchar(character: i32) -> i32 { write_character(character, Stream::Output) }
    fn putc(character: i32, file: File) -> i32 { write_character(character, file.to_stream()) }
    fn fputc(character: i32, file: File) -> i32 { write_character(character, file.to_stream()) }
    fn fwrite(items: *const c_void, size: usize, count: usize, file: File) -> usize {
        console::write(file.to_stream(), borrow_bytes(items.cast(), size * count)).checked_div(size).unwrap_or(0)
    }
    /// Every write has been flushed already.
    fn fflush(_file: File) -> i32 { 0 }

    fn exit(status: i32) -> ! { console::exit(status) }
    fn _Exit(status: i32) -> ! { console::exit(status) }
    fn abort() -> ! { report::abort(c"abort was called") }
    fn __assert_fail(expression: *const u8, file: *const u8, line: u32, function: *const u8) -> ! {
        report::abort_with_assertion(expression, file, line, function)
    }

    /// Runs the host's `uint64_t function(void *)` on a copy of `data`, and returns its result.
    fn __llvm_omp_host_call(function: *mut c_void, data: *mut c_void, size: usize) -> u64 {
        console::call_host(function as u64, borrow_bytes(data.cast(), size))
    }

    /// Writes to stream 1 or 2. No other thread's output comes between the bytes of one call.
    fn __ompdevice_write(stream: i32, start: *const u8, length: usize) {
        console::write(if stream == 2 { Stream::Error } else { Stream::Output }, borrow_bytes(start, length));
    }
    /// Prints `message` as a runtime error, and aborts the kernel.
    fn __ompdevice_fatal(message: *const u8) -> ! { report::abort_with_c_string(message) }
    /// The build sends the Fortran runtime's panics here. Without `-fopenmp-target-debug` it is only a trap.
    fn __ompdevice_panic() -> ! {
        annotations::inline_always();
        if DEBUG_KIND.get() != 0 {
            report::abort(c"a check failed in ompdevice's Fortran runtime, which may have been given an invalid descriptor or corrupted memory");
        }
        Target::trap()
    }
    /// For AMD, the build sends every trap here.
    fn __ompdevice_trap() -> ! { Target::trap() }
}

fn write_all(stream: Stream, bytes: &[u8]) -> bool {
    console::write(stream, bytes) == bytes.len()
}

fn write_character(character: i32, stream: Stream) -> i32 {
    if write_all(stream, &[character as u8]) {
        character & 0xFF
    } else {
        EOF
    }
}
