//! Properties over random array sections and numbers. The Fortran test programs compare each
//! intrinsic with flang's host runtime.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::assign::{AssignmentMode, USER_ASSIGNMENT, assign};
use crate::descriptor::{Attribute, Descriptor, Dimension, ElementType};
use crate::elements::{Axis, Elements};
use crate::io::decimal::{NumberBuffer, Real, append_real};
use crate::numeric::{compute_modulo, compute_remainder};

/// The extent of every dimension of the array that the sections refer to.
const ARRAY_EXTENT: i64 = 7;

/// The first subscript and the stride in each dimension, and the shared extents.
#[derive(Clone, Debug)]
struct Section {
    triplets: Vec<(i64, i64)>,
    extents: Vec<i64>,
}

impl Section {
    /// The section's offsets in the whole array, in array element order.
    fn offsets(&self) -> Vec<usize> {
        let dimensions = self.triplets.iter().zip(&self.extents).zip(0..);
        dimensions.fold(vec![0], |inner, ((&(first, stride), &extent), rank)| {
            let starts =
                (0..extent).map(|step| ((first + step * stride) * ARRAY_EXTENT.pow(rank)) as usize);
            starts
                .flat_map(|start| inner.iter().map(move |offset| start + offset))
                .collect()
        })
    }

    fn describe(&self, data: &mut [i32], storage: &mut [u64; 16]) -> Descriptor {
        // SAFETY: `storage` holds a descriptor of rank 3, and the tests keep it and `data` alive.
        let descriptor = unsafe { Descriptor::from_address(storage.as_mut_ptr().cast()) };
        descriptor.establish(
            ElementType::integer(4),
            self.extents.len(),
            Attribute::OTHER,
        );
        let mut start = 0;
        for (rank, (&(first, stride), &extent)) in
            self.triplets.iter().zip(&self.extents).enumerate()
        {
            let unit = ARRAY_EXTENT.pow(rank as u32);
            start += first * unit;
            let stride = (4 * stride * unit) as isize;
            descriptor.set_dimension(
                rank,
                Dimension {
                    lower: first - 3,
                    extent,
                    stride,
                },
            );
        }
        // SAFETY: the strategy generates only sections that lie inside `data`.
        unsafe {
            descriptor
                .update_header(|header| header.base = data[start as usize..].as_mut_ptr().cast())
        };
        descriptor
    }
}

fn section(extents: Vec<i64>) -> impl Strategy<Value = Section> {
    let triplet = |&extent: &i64| {
        let fits = move |&(first, stride): &(i64, i64)| {
            stride != 0 && (0..ARRAY_EXTENT).contains(&(first + (extent - 1).max(0) * stride))
        };
        (0..ARRAY_EXTENT, -2..=2i64).prop_filter("the section lies in the array", fits)
    };
    let triplets: Vec<_> = extents.iter().map(triplet).collect();
    triplets.prop_map(move |triplets| Section {
        triplets,
        extents: extents.clone(),
    })
}

fn two_sections() -> impl Strategy<Value = (Section, Section)> {
    vec(0..=ARRAY_EXTENT, 1..=3)
        .prop_flat_map(|extents| (section(extents.clone()), section(extents)))
}

fn create_numbered_array() -> Vec<i32> {
    (0..ARRAY_EXTENT.pow(3) as i32).collect()
}

fn format_real(real: impl Into<Real>) -> String {
    String::from_utf8(
        append_real(&mut NumberBuffer::new(b""), real.into())
            .bytes()
            .to_vec(),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn overlapping_assignment_reads_before_it_writes((to, from) in two_sections()) {
        let (mut data, mut expected) = (create_numbered_array(), create_numbered_array());
        for (target, source) in to.offsets().into_iter().zip(from.offsets()) {
            expected[target] = source as i32;
        }
        let storage = &mut [[0; 16]; 2];
        let (to, from) = (to.describe(&mut data, &mut storage[0]), from.describe(&mut data, &mut storage[1]));
        assign(to, from, AssignmentMode::KeepTypeAndLength, USER_ASSIGNMENT).unwrap();
        prop_assert_eq!(data, expected);
    }

    #[test]
    fn lines_along_an_axis_step_through_that_dimension((section, _) in two_sections(), dim in 0..3usize) {
        let (mut data, mut storage) = (create_numbered_array(), [0; 16]);
        let array = section.describe(&mut data, &mut storage);
        let dim = dim % array.rank();
        let (elements, axis) = (Elements::from_descriptor(array), Axis::from_dim(array, dim as i64 + 1).unwrap());
        for (index, expected) in section.offsets().into_iter().enumerate() {
            let (line, offset) = axis.split_array_index(index);
            prop_assert_eq!(axis.get_array_index(line, offset), index);
            let start = elements.get(axis.get_array_index(line, 0)).read_integer();
            let stride = section.triplets[dim].1 * ARRAY_EXTENT.pow(dim as u32);
            prop_assert_eq!(start + offset as i64 * stride, expected as i64);
        }
    }

    #[test]
    fn remainder_is_exact(p in any::<f64>(), factor in -1e17..1e17f64, shrink in 0..60i32, any_a in any::<f64>()) {
        prop_assume!(p != 0.0);
        let multiple = (factor / 2f64.powi(shrink)).round() * p;
        for a in [any_a, multiple, multiple.next_up(), multiple.next_down()] {
            let (actual, expected) = (compute_remainder(a, p).unwrap(), a % p);
            prop_assert!(actual.to_bits() == expected.to_bits() || actual.is_nan() && expected.is_nan());
            prop_assert!(!a.is_finite() || compute_modulo(a, p).unwrap().is_sign_negative() == (p < 0.0));
        }
    }

    #[test]
    fn printed_real_round_trips(double in any::<f64>(), single in any::<f32>()) {
        prop_assert_eq!(format_real(double).parse(), Ok(double));
        prop_assert_eq!(format_real(single).parse(), Ok(single));
    }
}

#[test]
fn real_output_matches_host_runtime() {
    let singles = [
        0.0f32,
        -0.0,
        0.1,
        0.09,
        0.096,
        1e5,
        999_999.0,
        940_000.0,
        f32::MAX,
        5e-45,
    ];
    let expected = "0. -0. .1 9.E-02 .096 100000. 9.99999E+05 940000. 3.4028234E+38 5.E-45";
    assert_eq!(singles.map(format_real).join(" "), expected);
    let doubles = [
        1e14,
        1e15,
        1e100,
        f64::MIN_POSITIVE,
        -2.0 / 3.0,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let expected =
        "100000000000000. 1.E+15 1.E+100 2.2250738585072014E-308 -.6666666666666666 -Inf NaN";
    assert_eq!(doubles.map(format_real).join(" "), expected);
}
