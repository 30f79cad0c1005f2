//! The support functions that compilers and C++ libraries call implicitly.

use core::ffi::c_void;

use super::c::{Block, export_c_functions, to_raw_pointer};
use crate::allocator::heap;
use crate::libc::locked::{
    Guard, compare_exchange_atomically, exchange_atomically, run_exclusively,
};
use crate::libc::string::copy;
use crate::rpc::report;

export_c_functions! {
    // The lock satisfies every memory order.
    fn __atomic_load(size: usize, object: *mut u8, out: *mut u8, _order: i32) {
        run_exclusively(object, || copy(out, object, size));
    }
    fn __atomic_store(size: usize, object: *mut u8, new: *mut u8, _order: i32) {
        run_exclusively(object, || copy(object, new, size));
    }
    fn __atomic_exchange(size: usize, object: *mut u8, new: *mut u8, out: *mut u8, _order: i32) {
        exchange_atomically(size, object, new, out);
    }
    fn __atomic_compare_exchange(size: usize, object: *mut u8, expected: *mut u8, new: *mut u8, _order: i32, _failure_order: i32) -> bool {
        compare_exchange_atomically(size, object, expected, new)
    }
    fn __atomic_is_lock_free(size: usize, object: *mut u8) -> bool {
        matches!(size, 1 | 2 | 4 | 8) && object.addr().is_multiple_of(size)
    }

    fn __cxa_guard_acquire(guard: *mut Guard) -> i32 { (*guard).acquire().into() }
    fn __cxa_guard_release(guard: *mut Guard) { (*guard).release() }
    fn __cxa_guard_abort(guard: *mut Guard) { (*guard).abort() }
    /// The destructors of local statics do not run: their memory is released with the image.
    fn __cxa_atexit(_destructor: *mut c_void, _object: *mut c_void, _image: *mut c_void) -> i32 { 0 }
    fn atexit(_handler: *mut c_void) -> i32 { 0 }
}

#[unsafe(no_mangle)]
static __dso_handle: u8 = 0;

/// Zero makes libstdc++ update the reference counts of `std::shared_ptr` atomically.
#[unsafe(no_mangle)]
static __libc_single_threaded: u8 = 0;

/// Exports functions that abort the kernel. A parameter, if any, is the message.
macro_rules! export_aborting_functions {
    ($($name:ident($($detail:ident)?) => $message:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($detail: *const u8)?) -> ! {
            export_aborting_functions!(@abort $message $(, $detail)?)
        }
    )*};
    (@abort $message:expr) => { report::abort($message) };
    (@abort $type_name:expr, $detail:ident) => {
        // SAFETY: the library passes a C string.
        unsafe { report::abort_with_exception($type_name, $detail) }
    };
}

export_aborting_functions! {
    __cxa_pure_virtual() => c"a pure virtual function was called";
    __cxa_deleted_virtual() => c"a deleted virtual function was called";
    __cxa_bad_cast() => c"std::bad_cast, and a kernel cannot throw";
    __cxa_bad_typeid() => c"std::bad_typeid, and a kernel cannot throw";
    __cxa_throw_bad_array_new_length() => c"std::bad_array_new_length, and a kernel cannot throw";
    _ZSt9terminatev() => c"std::terminate was called";
    _ZSt17__throw_bad_allocv() => c"std::bad_alloc, and a kernel cannot throw";
    _ZSt28__throw_bad_array_new_lengthv() => c"std::bad_array_new_length, and a kernel cannot throw";
    _ZSt16__throw_bad_castv() => c"std::bad_cast, and a kernel cannot throw";
    _ZSt25__throw_bad_function_callv() => c"std::bad_function_call, and a kernel cannot throw";
    _ZSt19__throw_logic_errorPKc(detail) => c"std::logic_error";
    _ZSt20__throw_domain_errorPKc(detail) => c"std::domain_error";
    _ZSt24__throw_invalid_argumentPKc(detail) => c"std::invalid_argument";
    _ZSt20__throw_length_errorPKc(detail) => c"std::length_error";
    _ZSt20__throw_out_of_rangePKc(detail) => c"std::out_of_range";
    _ZSt21__throw_runtime_errorPKc(detail) => c"std::runtime_error";
    _ZSt19__throw_range_errorPKc(detail) => c"std::range_error";
    _ZSt22__throw_overflow_errorPKc(detail) => c"std::overflow_error";
    _ZSt23__throw_underflow_errorPKc(detail) => c"std::underflow_error";
}

/// The message is not formatted: every `at` can reach this, and would link a formatter.
#[unsafe(no_mangle)]
unsafe extern "C" fn _ZSt24__throw_out_of_range_fmtPKcz(format: *const u8, _: ...) -> ! {
    // SAFETY: the library passes a C string.
    unsafe { report::abort_with_exception(c"std::out_of_range", format) }
}

export_c_functions! {
    /// `std::__glibcxx_assert_fail`
    fn _ZSt21__glibcxx_assert_failPKciS0_S0_(file: *const u8, line: u32, function: *const u8, expression: *const u8) -> ! {
        if file.is_null() {
            report::abort(c"an assertion of the C++ library failed");
        }
        report::abort_with_assertion(expression, file, line, function)
    }
}

/// The forms of `new` and `delete` with an alignment. clang's headers define the others.
macro_rules! export_aligned_operators {
    ($($new:ident $new_or_null:ident $delete:ident $delete_sized:ident;)*) => {export_c_functions! {$(
        fn $new(size: usize, align: usize) -> Block {
            to_raw_pointer(heap::allocate(size, align).or_else(|| _ZSt17__throw_bad_allocv()))
        }
        fn $new_or_null(size: usize, align: usize, _nothrow: *const c_void) -> Block { to_raw_pointer(heap::allocate(size, align)) }
        fn $delete(block: Block, _align: usize) { super::heap::free(block) }
        fn $delete_sized(block: Block, _size: usize, _align: usize) { super::heap::free(block) }
    )*}};
}

export_aligned_operators! {
    _ZnwmSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t;
    _ZnamSt11align_val_t _ZnamSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t;
}

/// `std::nothrow`
#[unsafe(no_mangle)]
static _ZSt7nothrow: u8 = 0;
