//! Formatting and strings, against the host's C library.

use std::ffi::{CString, c_char, c_int};

use ompdevice_rtl::libc::arguments::Arguments;
use ompdevice_rtl::libc::format::format;
use ompdevice_rtl::libc::integer::Integer;
use ompdevice_rtl::libc::string;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::make_seeded_config;

unsafe extern "C" {
    fn snprintf(to: *mut u8, size: usize, format: *const c_char, ...) -> c_int;
    fn strtol(input: *const c_char, end: *mut *const c_char, base: c_int) -> i64;
    fn strtoul(input: *const c_char, end: *mut *const c_char, base: c_int) -> u64;
}

const BUFFER_SIZE: usize = 1500;

/// Formats `$value`, whose bits are `$word`, both ways into a buffer of `$size` bytes.
macro_rules! assert_matches_host_snprintf {
    ($pattern:expr, $size:expr, $value:expr, $word:expr) => {{
        let pattern = CString::new(format!("<{}>%%", $pattern)).unwrap();
        let (mut actual, mut expected, word): (_, _, u64) =
            ([b'?'; BUFFER_SIZE], [b'?'; BUFFER_SIZE], $word);
        let arguments = Arguments((&raw const word).cast());
        // SAFETY: both buffers have the capacity, and the pattern takes one argument of this type.
        let lengths = unsafe {
            (
                format(actual.as_mut_ptr(), $size, pattern.as_bytes(), arguments),
                snprintf(expected.as_mut_ptr(), $size, pattern.as_ptr(), $value) as usize,
            )
        };
        let escape = |buffer: &[u8]| {
            buffer
                .escape_ascii()
                .to_string()
                .trim_end_matches('?')
                .to_owned()
        };
        prop_assert_eq!((escape(&actual), lengths.0), (escape(&expected), lengths.1));
    }};
}

fn sizes() -> impl Strategy<Value = usize> {
    prop_oneof![4 => Just(BUFFER_SIZE), 1 => 0..12_usize]
}

fn doubles() -> impl Strategy<Value = f64> {
    let special = [
        0.0,
        -0.0,
        0.5,
        2.5,
        9.5,
        1e-4,
        1e-5,
        1e6,
        f64::MAX,
        5e-324,
        f64::INFINITY,
        -f64::NAN,
    ];
    prop_oneof![
        any::<u64>().prop_map(f64::from_bits),
        (-99_999..99_999, -8..8).prop_map(|(digits, power)| f64::from(digits) * 10_f64.powi(power)),
        proptest::sample::select(special.to_vec()),
    ]
}

proptest! {
    #![proptest_config(make_seeded_config(1500))]

    #[test]
    fn integers_print_as_in_c(
        pattern in r"%[-+ #0]{0,3}([1-3][0-9]?)?(\.[12]?[0-9]?)?(hh|h|l|ll|z|j|t)?[diuoxX]",
        size in sizes(),
        value in (any::<i64>(), 0..64_u32).prop_map(|(bits, shift)| bits >> shift),
    ) {
        assert_matches_host_snprintf!(pattern, size, value, value as u64);
    }

    #[test]
    fn doubles_print_as_in_c(
        pattern in r"%[-+ #0]{0,3}([1-3][0-9]?)?(\.[0-9]{0,2})?l?[eEfFgGaA]",
        size in sizes(),
        value in doubles(),
    ) {
        assert_matches_host_snprintf!(pattern, size, value, value.to_bits());
    }

    #[test]
    fn strings_characters_and_pointers_print_as_in_c(
        field in r"%-?([1-3][0-9]?)?",
        precision in r"(\.[0-9]?)?",
        size in sizes(),
        input in "[ -~]{0,12}",
        word in prop_oneof![Just(0), any::<u64>()],
    ) {
        let input = CString::new(input).unwrap();
        assert_matches_host_snprintf!(format!("{field}{precision}s"), size, input.as_ptr(), input.as_ptr() as u64);
        assert_matches_host_snprintf!(format!("{field}c"), size, word as c_int, word);
        assert_matches_host_snprintf!(format!("{field}p"), size, word, word);
    }

    #[test]
    fn integers_parse_as_in_c(
        input in r"[ \t\x0B]{0,2}[-+]?(0|0[xX])?([0-9]{0,22}|[0-9a-fA-FzZ]{0,18})[ .]?",
        base in prop_oneof![Just(0), Just(10), Just(16), 2..=36_u32],
    ) {
        let input = CString::new(input).unwrap();
        let integer = Integer::parse(|index| input.as_bytes_with_nul()[index], base);
        let mut end = input.as_ptr();
        // SAFETY: it is a C string.
        let expected = unsafe {
            (strtol(input.as_ptr(), &mut end, base as c_int), strtoul(input.as_ptr(), &mut end, base as c_int))
        };
        prop_assert_eq!((integer.to_signed(), integer.to_unsigned()), expected);
        prop_assert_eq!(integer.length, end.addr() - input.as_ptr().addr());
    }

    #[test]
    fn copy_and_fill_modify_only_their_range(
        granule in prop_oneof![Just(1), Just(4), Just(8), Just(16_usize)],
        multiples in vec(0..12_usize, 3),
        byte: u8,
    ) {
        let [to, from, length] = [0, 1, 2].map(|index| granule * multiples[index]);
        let mut expected: Vec<u8> = (0..400).map(|index| index as u8).collect();
        let mut memory = expected.clone();
        let start = memory.as_mut_ptr();
        // SAFETY: the ranges are within the memory.
        unsafe { string::copy(start.add(to), start.add(from), length) };
        expected.copy_within(from..from + length, to);
        prop_assert_eq!(&memory, &expected);
        // SAFETY: as above.
        unsafe { string::fill(memory.as_mut_ptr().add(from), byte, length) };
        expected[from..from + length].fill(byte);
        prop_assert_eq!(&memory, &expected);
    }

    #[test]
    fn finds_first_substring(input in "[ab]{0,9}", needle in "[ab]{0,3}") {
        prop_assert_eq!(string::find_substring(input.as_bytes(), needle.as_bytes()), input.find(&needle));
    }
}
