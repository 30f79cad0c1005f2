//! Formats a device's `printf` call with the host's C library, one directive at a time.

use std::ffi::{CString, c_int};
use std::iter;

/// How a GPU lays out variadic arguments.
#[derive(Clone, Copy)]
pub enum Alignment {
    /// Each at a multiple of its size.
    Natural,
    Packed,
}

enum Piece {
    Text(Vec<u8>),
    /// The directive has no `*`, and takes exactly the argument.
    Directive(CString, Argument),
}

#[derive(Clone, Copy)]
enum Argument {
    Int(c_int),
    Long(u64),
    Double(f64),
    /// A device address that is not null.
    String(u64),
}

/// Reads variadic arguments. Those beyond the end are zero.
struct Arguments<'a> {
    bytes: &'a [u8],
    offset: usize,
    alignment: Alignment,
}

impl Arguments<'_> {
    fn read_next(&mut self, size: usize) -> u64 {
        if let Alignment::Natural = self.alignment {
            self.offset = self.offset.next_multiple_of(size);
        }
        let bytes = self.bytes.iter().skip(self.offset).take(size);
        self.offset += size;
        bytes.rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// Returns the number of bytes of arguments that `format` takes.
pub fn measure_arguments(format: &[u8], alignment: Alignment) -> usize {
    Call::new(format, &[], alignment).argument_bytes
}

pub struct Call {
    pieces: Vec<Piece>,
    argument_bytes: usize,
}

impl Call {
    /// `format` may end in NUL.
    pub fn new(format: &[u8], bytes: &[u8], alignment: Alignment) -> Self {
        let mut arguments = Arguments {
            bytes,
            offset: 0,
            alignment,
        };
        let mut rest = take_while(&mut &*format, |byte| byte != 0);
        let pieces = iter::from_fn(|| {
            Some(match rest.first()? {
                b'%' => parse_directive(&mut rest, &mut arguments),
                _ => Piece::Text(take_while(&mut rest, |byte| byte != b'%').to_vec()),
            })
        });
        Self {
            pieces: pieces.collect(),
            argument_bytes: arguments.offset,
        }
    }

    pub fn list_string_addresses(&self) -> Vec<u64> {
        Vec::from_iter(self.pieces.iter().filter_map(|piece| match piece {
            Piece::Directive(_, Argument::String(address)) => Some(*address),
            _ => None,
        }))
    }

    /// `strings` has the contents at [`Self::list_string_addresses`]. Returns `None` if C fails.
    pub fn format(&self, strings: &[Vec<u8>]) -> Option<Vec<u8>> {
        let (mut text, mut strings) = (Vec::new(), strings.iter());
        for piece in &self.pieces {
            let (directive, argument) = match piece {
                Piece::Text(literal) => {
                    text.extend(literal);
                    continue;
                }
                Piece::Directive(directive, argument) => (directive.as_ptr(), *argument),
            };
            let string = match argument {
                Argument::String(_) => [strings.next()?, &b"\0"[..]].concat(),
                _ => Vec::new(),
            };
            let write = |buffer: &mut [u8]| {
                let (start, size) = (buffer.as_mut_ptr().cast(), buffer.len());
                // SAFETY: the buffer has `size` bytes, and the directive takes exactly this argument.
                usize::try_from(unsafe {
                    match argument {
                        Argument::Int(value) => libc::snprintf(start, size, directive, value),
                        Argument::Long(value) => libc::snprintf(start, size, directive, value),
                        Argument::Double(value) => libc::snprintf(start, size, directive, value),
                        Argument::String(_) => {
                            libc::snprintf(start, size, directive, string.as_ptr())
                        }
                    }
                })
                .ok()
            };
            let start = text.len();
            text.resize(start + write(&mut [])? + 1, 0);
            write(&mut text[start..])?;
            text.pop();
        }
        Some(text)
    }
}

fn take_while<'a>(rest: &mut &'a [u8], is_included: impl Fn(u8) -> bool) -> &'a [u8] {
    let length = rest.iter().take_while(|&&byte| is_included(byte)).count();
    rest.split_off(..length).expect("the length is in range")
}

/// Consumes the directive at the start of `rest`. One that is not supported is printed as it is.
fn parse_directive(rest: &mut &[u8], arguments: &mut Arguments) -> Piece {
    let original = *rest;
    *rest = &rest[1..];
    let mut directive = [b"%", take_while(rest, |byte| b"-+ #0'".contains(&byte))].concat();
    let mut parse_number = |rest: &mut &[u8]| match rest.strip_prefix(b"*") {
        Some(following) => {
            *rest = following;
            (arguments.read_next(4) as c_int).to_string().into_bytes()
        }
        None => take_while(rest, |byte| byte.is_ascii_digit()).to_vec(),
    };
    directive.extend(parse_number(rest));
    if let Some(following) = rest.strip_prefix(b".") {
        *rest = following;
        let precision = parse_number(rest);
        if !precision.starts_with(b"-") {
            directive.extend([b".", &precision[..]].concat());
        }
    }
    let length = take_while(rest, |byte| b"hlLjzt".contains(&byte));
    let conversion = rest.split_off_first().copied().unwrap_or(0);
    let (modifier, argument): (&[u8], _) = match conversion {
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' | b'B' => match length {
            b"" | b"h" | b"hh" => (length, Argument::Int(arguments.read_next(4) as c_int)),
            _ => (b"l", Argument::Long(arguments.read_next(8))),
        },
        b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => (
            b"",
            Argument::Double(f64::from_bits(arguments.read_next(8))),
        ),
        b'c' => (b"", Argument::Int(arguments.read_next(4) as c_int)),
        b'p' => (b"", Argument::Long(arguments.read_next(8))),
        b's' => match arguments.read_next(8) {
            0 => return Piece::Text(b"(null)".to_vec()),
            address => (b"", Argument::String(address)),
        },
        b'%' => return Piece::Text(b"%".to_vec()),
        _ => return Piece::Text(original[..original.len() - rest.len()].to_vec()),
    };
    directive.extend(modifier.iter().chain([&conversion]));
    Piece::Directive(CString::new(directive).expect("it has no NUL"), argument)
}
