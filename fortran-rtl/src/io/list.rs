//! How list-directed output spaces its items and breaks its lines.

use ompdevice_common::complex::Complex;

use super::decimal::{self, NumberBuffer, Real};
use super::{Output, Stream};
use crate::descriptor::{ElementType, Genre};
use crate::elements::Elements;
use crate::error::{Result, SourceFile, ensure};
use crate::memory::{Bytes, List, PlainData};
use crate::string::FortranString;
use crate::type_code::{Category, TypeCode};

const LINE_WIDTH: usize = 79;

pub struct Statement {
    pub output: Output,
    pub file: SourceFile,
    pub line: i32,
    column: usize,
    /// Adjacent strings have no blank between them.
    follows_string: bool,
}

impl Statement {
    pub fn new(stream: Stream, file: SourceFile, line: i32) -> Self {
        Self {
            output: Output::new(stream),
            file,
            line,
            column: 0,
            follows_string: false,
        }
    }

    /// Starts a new line unless `width` more characters fit on this one.
    fn wrap_line_for(&mut self, width: usize) -> Result {
        if self.column > 0 && self.column + width > LINE_WIDTH {
            self.column = 0;
            self.output.push(b'\n')?;
        }
        Ok(())
    }

    fn push(&mut self, byte: u8) -> Result {
        self.column += 1;
        self.output.push(byte)
    }

    /// Puts a blank or else a line break before a logical or a string. Only a number gets both.
    fn write_separator(&mut self, width: usize) -> Result {
        let column = self.column;
        self.wrap_line_for(1 + width)?;
        if self.column == column {
            self.push(b' ')
        } else {
            Ok(())
        }
    }

    /// Writes a token that must not be split across lines.
    fn write_token(&mut self, token: &NumberBuffer) -> Result {
        out_of_line!();
        self.follows_string = false;
        self.wrap_line_for(token.bytes().len())?;
        token.bytes().iter().try_for_each(|&byte| self.push(byte))
    }

    pub fn write_integer(&mut self, value: i64) -> Result {
        self.write_token(NumberBuffer::new(b" ").extend(decimal::format_integer(value)))
    }

    pub fn write_logical(&mut self, value: bool) -> Result {
        self.follows_string = false;
        self.write_separator(1)?;
        self.push(if value { b'T' } else { b'F' })
    }

    pub fn write_real(&mut self, value: Real) -> Result {
        self.write_token(decimal::append_real(&mut NumberBuffer::new(b" "), value))
    }

    pub fn write_complex(&mut self, value: Complex<Real>) -> Result {
        self.write_token(
            decimal::append_real(&mut NumberBuffer::new(b" ("), value.re).extend(*b","),
        )?;
        self.write_token(decimal::append_real(&mut NumberBuffer::new(b""), value.im).extend(*b")"))
    }

    pub fn write_string(&mut self, text: FortranString) -> Result {
        out_of_line!();
        if core::mem::replace(&mut self.follows_string, true) {
            self.wrap_line_for(text.len().min(1))?;
        } else {
            self.write_separator(text.len().min(1))?;
        }
        for index in 0..text.len() {
            if self.column >= LINE_WIDTH {
                self.wrap_line_for(1)?;
                self.push(b' ')?;
            }
            self.push(text.get(index) as u8)?;
        }
        Ok(())
    }

    fn write_intrinsic(&mut self, bytes: Bytes, element: ElementType) -> Result {
        fn read_complex<T: PlainData + Into<Real>>(bytes: Bytes) -> Complex<Real> {
            let [re, im] = bytes.read::<[T; 2]>().map(T::into);
            Complex { re, im }
        }
        match (element.category()?, element.code) {
            (Category::Integer, _) => self.write_integer(bytes.read_integer()),
            (Category::Logical, _) => self.write_logical(bytes.read_integer() != 0),
            (Category::Real, TypeCode::REAL_4) => self.write_real(bytes.read::<f32>().into()),
            (Category::Real, _) => self.write_real(bytes.read::<f64>().into()),
            (Category::Complex, TypeCode::COMPLEX_4) => {
                self.write_complex(read_complex::<f32>(bytes))
            }
            (Category::Complex, _) => self.write_complex(read_complex::<f64>(bytes)),
            (Category::Character, code) => {
                ensure!(
                    code.character_width() == 1,
                    "output of wide characters is not supported on the device"
                );
                self.write_string(FortranString::new(bytes, code))
            }
        }
    }
}

/// Writes each element, and for a derived type each component in turn.
pub fn write_elements(statement: &mut Statement, array: &Elements) -> Result {
    out_of_line!();
    let mut pending = List::new();
    for index in 0..array.count {
        let mut next = Some((array.get(index), array.element));
        while let Some((bytes, element)) = next {
            match element.derived {
                None => statement.write_intrinsic(bytes, element)?,
                Some(derived) => {
                    derived.reject_defined_output()?;
                    for component in derived.components().iter().rev() {
                        ensure!(
                            component.genre() == Genre::Data,
                            "a pointer or allocatable component cannot be printed"
                        );
                        let (element, count) = (component.element_type(), component.count());
                        let items = Elements::from_block(component.bytes(bytes), element, count);
                        (0..count)
                            .rev()
                            .try_for_each(|item| pending.push((items.get(item), element)))?;
                    }
                }
            }
            next = pending.pop();
        }
    }
    Ok(())
}
