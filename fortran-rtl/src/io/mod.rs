//! List-directed output to standard output and standard error, in the host runtime's layout.
//!
//! A statement gathers its text on the heap and writes it at once, so that the statements of
//! different threads do not mix.

pub mod decimal;
mod list;
mod unsupported;

use ompdevice_common::complex::Complex;

use crate::descriptor::Descriptor;
use crate::elements::Elements;
use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure, error};
use crate::memory::{Handle, List};
use crate::string::Characters;
use decimal::Real;
use list::Statement;

unsafe extern "C" {
    fn __ompdevice_write(stream: Stream, bytes: *const u8, len: usize);
}

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Stream {
    Output = 1,
    Error = 2,
}

impl Stream {
    fn from_unit(unit: i32) -> Result<Self> {
        match unit {
            6 => Ok(Self::Output),
            0 => Ok(Self::Error),
            _ => Err(error!(
                "I/O on a unit other than *, 6 or 0 is not supported on the device"
            )),
        }
    }
}

pub struct Output {
    stream: Stream,
    text: List<u8>,
}

impl Output {
    pub fn new(stream: Stream) -> Self {
        Self {
            stream,
            text: List::new(),
        }
    }

    fn push(&mut self, byte: u8) -> Result {
        out_of_line!();
        self.text.push(byte)
    }

    pub fn extend(&mut self, bytes: impl IntoIterator<Item = u8>) -> Result {
        bytes.into_iter().try_for_each(|byte| self.push(byte))
    }

    /// Ends the last line, and writes them all.
    pub fn finish(mut self) -> Result {
        self.push(b'\n')?;
        let bytes = self.text.bytes();
        // SAFETY: the list holds that many bytes.
        unsafe { __ompdevice_write(self.stream, bytes.start(), bytes.len()) };
        Ok(())
    }
}

/// `flush` has nothing to do, and holds no statement.
type Cookie = Handle<Option<Statement>>;

fn write_item(mut cookie: Cookie, write: impl FnOnce(&mut Statement) -> Result) -> bool {
    let statement = cookie.get().as_mut().unwrap();
    write(statement).unwrap_or_abort(statement.file, statement.line);
    true
}

export_entry_points! {
    fn _FortranAioBeginExternalListOutput(unit: i32, file: SourceFile, line: i32) -> Cookie {
        let statement = Statement::new(Stream::from_unit(unit).unwrap_or_abort(file, line), file, line);
        Handle::new(Some(statement)).unwrap_or_abort(file, line)
    }

    fn _FortranAioBeginFlush(unit: i32, file: SourceFile, line: i32) -> Cookie {
        Stream::from_unit(unit).and_then(|_| Handle::new(None)).unwrap_or_abort(file, line)
    }

    fn _FortranAFlush(_unit: i32) {}

    /// Returns `iostat`. A unit that is too wide for an `i32` is not one of the two that exist.
    fn _FortranAioCheckUnitNumberInRange64(unit: i64, _is_handled: bool, _message: Characters<u8>, _len: usize, file: SourceFile, line: i32) -> i32 {
        Stream::from_unit(unit.try_into().unwrap_or(-1)).map(|_| 0).unwrap_or_abort(file, line)
    }

    /// Returns `iostat`. A statement that failed has already aborted the kernel.
    fn _FortranAioEndIoStatement(cookie: Cookie) -> i32 {
        if let Some(Statement { output, file, line, .. }) = cookie.finish() {
            output.finish().unwrap_or_abort(file, line)
        }
        0
    }

    fn _FortranAioEnableHandlers(_: Cookie, _iostat: bool, _err: bool, _end: bool, _eor: bool, _iomsg: bool) {}

    fn _FortranAioGetIoMsg(_: Cookie, _message: Characters<u8>, _len: usize) {}

    fn _FortranAioOutputInteger8(cookie: Cookie, value: i8) -> bool {
        write_item(cookie, |statement| statement.write_integer(value.into()))
    }

    fn _FortranAioOutputInteger16(cookie: Cookie, value: i16) -> bool {
        write_item(cookie, |statement| statement.write_integer(value.into()))
    }

    fn _FortranAioOutputInteger32(cookie: Cookie, value: i32) -> bool {
        write_item(cookie, |statement| statement.write_integer(value.into()))
    }

    fn _FortranAioOutputInteger64(cookie: Cookie, value: i64) -> bool {
        write_item(cookie, |statement| statement.write_integer(value))
    }

    fn _FortranAioOutputReal32(cookie: Cookie, value: f32) -> bool {
        write_item(cookie, |statement| statement.write_real(value.into()))
    }

    fn _FortranAioOutputReal64(cookie: Cookie, value: f64) -> bool {
        write_item(cookie, |statement| statement.write_real(value.into()))
    }

    fn _FortranAioOutputComplex32(cookie: Cookie, re: f32, im: f32) -> bool {
        write_item(cookie, |statement| statement.write_complex(Complex::<Real> { re: re.into(), im: im.into() }))
    }

    fn _FortranAioOutputComplex64(cookie: Cookie, re: f64, im: f64) -> bool {
        write_item(cookie, |statement| statement.write_complex(Complex::<Real> { re: re.into(), im: im.into() }))
    }

    fn _FortranAioOutputLogical(cookie: Cookie, value: bool) -> bool {
        write_item(cookie, |statement| statement.write_logical(value))
    }

    fn _FortranAioOutputAscii(cookie: Cookie, text: Characters<u8>, len: usize) -> bool {
        write_item(cookie, |statement| statement.write_string(text.with_length(len)))
    }

    fn _FortranAioOutputDescriptor(cookie: Cookie, array: Descriptor) -> bool {
        write_item(cookie, |statement| list::write_elements(statement, &Elements::from_descriptor(array)))
    }

    /// `procedures` begins with the number of defined output procedures in scope.
    fn _FortranAioOutputDerivedType(cookie: Cookie, array: Descriptor, procedures: Option<&usize>) -> bool {
        write_item(cookie, |statement| {
            ensure!(procedures.is_none_or(|&count| count == 0), "defined output is not supported on the device");
            list::write_elements(statement, &Elements::from_descriptor(array))
        })
    }
}
