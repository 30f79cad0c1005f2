//! Compares the shared arithmetic with the host's. Each runtime's formatting tests cover `Decimal`.

use std::ffi::c_int;

use ompdevice_common::digits::Digits;
use ompdevice_common::{float, random};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

unsafe extern "C" {
    safe fn frexp(value: f64, exponent: &mut c_int) -> f64;
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn digits_match_std_formatting(bits: u64, shift in 0..64_u32) {
        for value in [0, u64::MAX, bits >> shift] {
            for (radix, expected) in [(8, format!("{value:o}")), (10, format!("{value}")), (16, format!("{value:x}"))] {
                let digits = Digits::new(value, radix);
                prop_assert_eq!(digits.len(), expected.len());
                prop_assert_eq!(String::from_iter(digits.map(char::from)), expected);
            }
        }
    }

    /// The strategy includes subnormal numbers and both zeros.
    #[test]
    fn split_exponent_matches_frexp(value: f64) {
        let mut expected_exponent = 0;
        let expected_fraction = frexp(value, &mut expected_exponent);
        let (fraction, exponent) = float::split_exponent(value);
        prop_assert_eq!((fraction.to_bits(), exponent), (expected_fraction.to_bits(), expected_exponent));
    }
}

#[test]
fn generator_matches_splitmix64_reference_output() {
    let expected = [0xE220_A839_7B1D_CDAF, 0x6E78_9E6A_A1B9_65F4];
    assert_eq!([0, 1].map(random::generate_bits), expected);
}
