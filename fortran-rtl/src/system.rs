//! `STOP`, clocks and random numbers.

use ompdevice_common::float::power_of_two;
use ompdevice_common::random::generate_bits;

use crate::descriptor::Descriptor;
use crate::elements::Elements;
use crate::error::{self, CStringPointer, Result, SourceFile, UnwrapOrAbort};
use crate::io::decimal::format_integer;
use crate::io::{Output, Stream};
use crate::string::Characters;

use crate::type_code::TypeCode;

unsafe extern "C" {
    safe fn exit(status: i32) -> !;
    fn omp_get_wtime() -> f64;
    safe fn __ompdevice_reserve_random_indices(count: u64) -> u64;
}

/// In seconds.
fn read_clock() -> f64 {
    // SAFETY: `omp_get_wtime` has no preconditions.
    unsafe { omp_get_wtime() }
}

/// Prints the same line as flang's host runtime.
fn print_stop_message(title: &[u8], detail: impl IntoIterator<Item = u8>) -> Result {
    let mut output = Output::new(Stream::Error);
    output.extend(title.iter().copied())?;
    output.extend(detail)?;
    output.finish()
}

fn get_stop_title(is_error: bool) -> &'static [u8] {
    if is_error {
        b"Fortran ERROR STOP"
    } else {
        b"Fortran STOP"
    }
}

/// Returns the ticks per second of `system_clock`: lower for small kinds, which would wrap too
/// soon.
fn get_clock_rate(kind: i32) -> i64 {
    match kind {
        ..=1 => 10,
        2..=4 => 1000,
        _ => 1_000_000_000,
    }
}

fn get_clock_maximum(kind: i32) -> i64 {
    i64::MAX >> (64 - 8 * kind.clamp(1, 8))
}

/// Fills `harvest` from a sequence that all threads share, so no two elements use the same index.
fn fill_random(harvest: Descriptor) -> Result {
    let out = Elements::from_descriptor(harvest);
    out.element.category()?;
    let first = __ompdevice_reserve_random_indices(out.count as u64);
    for index in 0..out.count {
        let bits = generate_bits(first + index as u64);
        match out.element.code {
            TypeCode::REAL_4 => out
                .get(index)
                .write((bits >> 40) as f32 * power_of_two(-24) as f32),
            _ => out
                .get(index)
                .write((bits >> 11) as f64 * power_of_two(-53)),
        }
    }
    Ok(())
}

export_entry_points! {
    fn _FortranAStopStatement(code: i32, is_error: bool, quiet: bool) -> ! {
        if !quiet {
            let detail = b": code ".iter().copied().chain(format_integer(code.into())).take_while(|_| code != 0);
            print_stop_message(get_stop_title(is_error), detail).unwrap_or_abort(SourceFile::NONE, 0);
        }
        exit(code)
    }

    fn _FortranAStopStatementText(text: Characters<u8>, len: usize, is_error: bool, quiet: bool) -> ! {
        if !quiet {
            let text = text.with_length(len);
            let detail = b": ".iter().copied().chain((0..len).map(|index| text.get(index) as u8));
            print_stop_message(get_stop_title(is_error), detail).unwrap_or_abort(SourceFile::NONE, 0);
        }
        exit(is_error.into())
    }

    fn _FortranAExit(status: i32) -> ! {
        exit(status)
    }

    fn _FortranAAbort() -> ! {
        error::abort(b"ABORT was called", SourceFile::NONE, 0)
    }

    /// A check that flang compiled in has failed.
    fn _FortranAReportFatalUserError(message: CStringPointer, file: SourceFile, line: i32) -> ! {
        error::abort(message.as_bytes(), file, line)
    }

    fn _FortranACpuTime() -> f64 {
        read_clock()
    }

    fn _FortranASystemClockCount(kind: i32) -> i64 {
        (read_clock() * get_clock_rate(kind) as f64) as i64 & get_clock_maximum(kind)
    }

    fn _FortranASystemClockCountRate(kind: i32) -> i64 {
        get_clock_rate(kind)
    }

    fn _FortranASystemClockCountMax(kind: i32) -> i64 {
        get_clock_maximum(kind)
    }

    fn _FortranARandomNumber(harvest: Descriptor, file: SourceFile, line: i32) {
        fill_random(harvest).unwrap_or_abort(file, line)
    }
}
