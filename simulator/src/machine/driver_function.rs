//! The functions that NVIDIA's driver links into a kernel.

use std::ffi::{CString, c_int};

use super::{access::AccessCache, interpreter::Interpreter};
use crate::{
    MemoryLocation,
    arithmetic::sign_extend,
    error::{ErrorKind, Result},
    memory::{AllocationKind, Word},
    program::{DriverFunction, VirtualRegister},
};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

impl Interpreter<'_, '_> {
    #[inline(never)]
    pub fn call_driver_function(
        &mut self,
        to: VirtualRegister,
        driver_function: DriverFunction,
        inputs: [VirtualRegister; 4],
    ) -> Result {
        self.require_defined(inputs[0], "an argument of a function in the driver")?;
        self.record_progress();
        for lane in self.split.lanes {
            let [first, second, third, fourth] =
                inputs.map(|register| self.get_value(register, lane));
            let location = MemoryLocation::Device(self.context.kernel.device);
            let result = match driver_function {
                DriverFunction::Malloc => (self.global_state)
                    .change_memory(|memory| {
                        memory.allocate(
                            first,
                            location,
                            AllocationKind::DriverHeap { align: second },
                        )
                    })
                    .unwrap_or(0),
                DriverFunction::Free if first == 0 => 0,
                DriverFunction::Free => (self.global_state)
                    .change_memory(|memory| memory.free(first))
                    .map(|()| 0)
                    .map_err(|error| self.attach_location(error, Some(lane)))?,
                DriverFunction::Print => self.execute_vprintf(first, second, lane)?,
                DriverFunction::AssertFail => {
                    let [condition, file, function] = [first, second, fourth]
                        .map(|text| self.read_c_string(text, u64::MAX, lane));
                    let text = |bytes: Result<Vec<u8>>| {
                        bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                    };
                    let summary = format!(
                        "{}:{third}: {}: Assertion `{}` failed.",
                        text(file)?,
                        text(function)?,
                        text(condition)?
                    );
                    return Err(self.make_lane_error(ErrorKind::Trap, summary, lane));
                }
            };
            self.set_word(to, lane, Word::from_value(result));
            self.update_counts(|counts| {
                *if driver_function == DriverFunction::Print {
                    &mut counts.driver_print_calls
                } else {
                    &mut counts.driver_heap_calls
                } += 1
            });
        }
        Ok(())
    }

    fn read_value(&mut self, address: u64, size: u64, lane: usize) -> Result<u64> {
        let mut cache = AccessCache::EMPTY;
        let lane_access = self.resolve_lane_access(address, size, lane, &mut cache)?;
        Ok(self.read(lane_access, &mut cache)?.value)
    }

    fn read_c_string(&mut self, address: u64, max_length: u64, lane: usize) -> Result<Vec<u8>> {
        let bytes = (0..max_length).map(|offset| {
            self.read_value(address + offset, 1, lane)
                .map(|byte| byte as u8)
        });
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    /// `vprintf`: the arguments are packed at their natural alignments. Returns the argument count.
    fn execute_vprintf(&mut self, format: u64, mut arguments: u64, lane: usize) -> Result<u64> {
        let format = self.read_c_string(format, u64::MAX, lane)?;
        let (mut rest, mut text, mut count) = (&format[..], Vec::new(), 0);
        let mut read_argument = |interpreter: &mut Self, size: u64| {
            arguments = arguments.next_multiple_of(size) + size;
            count += 1;
            interpreter.read_value(arguments - size, size, lane)
        };
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let Some(length) = rest[start + 1..]
                .iter()
                .position(|byte| !b"-+ #0123456789.*hlLjzt".contains(byte))
            else {
                break;
            };
            let (options, conversion) = (&rest[start + 1..][..length], rest[start + 1 + length]);
            text.extend(&rest[..start]);
            rest = &rest[start + length + 2..];
            let mut directive = String::from("%");
            for &byte in options
                .iter()
                .filter(|byte| !b"Ljzt".contains(byte) && **byte != b'l')
            {
                match byte {
                    b'*' => directive += &sign_extend(read_argument(self, 4)?, 32).to_string(),
                    _ => directive.push(byte.into()),
                }
            }
            let is_long = options.iter().any(|byte| b"ljzt".contains(byte));
            let precision = directive
                .split_once('.')
                .and_then(|(_, digits)| digits.parse().ok());
            let directive = format!(
                "{directive}{}{}",
                if is_long && b"diouxX".contains(&conversion) {
                    "l"
                } else {
                    ""
                },
                char::from(conversion)
            );
            text.extend(match conversion {
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if is_long => {
                    format_directive(&directive, PrintfArgument::Long(read_argument(self, 8)?))
                }
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' => format_directive(
                    &directive,
                    PrintfArgument::Int(read_argument(self, 4)? as c_int),
                ),
                b'p' => format_directive(&directive, PrintfArgument::Long(read_argument(self, 8)?)),
                b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => format_directive(
                    &directive,
                    PrintfArgument::Double(f64::from_bits(read_argument(self, 8)?)),
                ),
                b's' => match read_argument(self, 8)? {
                    0 => b"(null)".to_vec(),
                    address => format_directive(
                        &directive,
                        PrintfArgument::String(self.read_c_string(
                            address,
                            precision.unwrap_or(u64::MAX),
                            lane,
                        )?),
                    ),
                },
                b'%' => vec![b'%'],
                _ => directive.into_bytes(),
            });
        }
        text.extend(rest);
        // SAFETY: `text` has `text.len()` bytes. Using C's stream preserves the order with host
        // output.
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
        Ok(count)
    }
}

enum PrintfArgument {
    Int(c_int),
    Long(u64),
    Double(f64),
    String(Vec<u8>),
}

/// Formats `argument` with C's `snprintf`. `directive` must consume exactly that argument.
fn format_directive(directive: &str, argument: PrintfArgument) -> Vec<u8> {
    let c_string = |bytes: &[u8]| CString::new(bytes).expect("the string has no interior NUL");
    let directive = c_string(directive.as_bytes());
    let text = if let PrintfArgument::String(text) = &argument {
        c_string(text)
    } else {
        CString::default()
    };
    let write = |buffer: &mut [u8]| {
        let (to, capacity, directive) =
            (buffer.as_mut_ptr().cast(), buffer.len(), directive.as_ptr());
        // SAFETY: `to` is valid for `capacity` bytes, and the caller matches `argument` to
        // `directive`.
        let length = unsafe {
            match argument {
                PrintfArgument::Int(value) => libc::snprintf(to, capacity, directive, value),
                PrintfArgument::Long(value) => libc::snprintf(to, capacity, directive, value),
                PrintfArgument::Double(value) => libc::snprintf(to, capacity, directive, value),
                PrintfArgument::String(_) => libc::snprintf(to, capacity, directive, text.as_ptr()),
            }
        };
        length.max(0) as usize
    };
    let mut buffer = vec![0; write(&mut []) + 1];
    let length = write(&mut buffer);
    buffer.truncate(length);
    buffer
}
