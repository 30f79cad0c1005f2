//! Number formatting. A real gets the same digits as in flang's host runtime, which are not always
//! those of other shortest round-trip algorithms.

use ompdevice_common::decimal::Decimal as ExactDecimal;
use ompdevice_common::digits::Digits;
use ompdevice_common::float::decompose;

use crate::FortranAnnotations;

/// The characters of one number, with its separators.
pub struct NumberBuffer {
    bytes: [u8; 32],
    len: usize,
}

impl NumberBuffer {
    pub fn new(prefix: &[u8]) -> Self {
        let mut buffer = Self {
            bytes: [0; 32],
            len: 0,
        };
        buffer.extend(prefix.iter().copied());
        buffer
    }

    pub fn extend(&mut self, bytes: impl IntoIterator<Item = u8>) -> &mut Self {
        for byte in bytes {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

pub fn format_integer(value: i64) -> impl Iterator<Item = u8> {
    (value < 0)
        .then_some(b'-')
        .into_iter()
        .chain(Digits::new(value.unsigned_abs(), 10))
}

/// A real of either kind, with the adjacent representable magnitudes in that kind.
#[derive(Clone, Copy)]
pub struct Real {
    value: f64,
    below: f64,
    above: f64,
    /// Up to this many digits before the point, no exponent is written.
    precision: i32,
}

macro_rules! real_from {
    ($($real:ty),*) => {$(
        impl From<$real> for Real {
            fn from(value: $real) -> Self {
                let (below, above) = (value.abs().next_down(), value.abs().next_up().min(<$real>::MAX));
                let precision = <$real>::DIGITS as i32;
                Self { value: value.into(), below: below.into(), above: above.into(), precision }
            }
        }
    )*};
}
real_from!(f32, f64);

/// The number `0.DIGITS` times ten to the `exponent`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u64,
    exponent: i32,
}

/// Enough to tell any two doubles' midpoints apart.
const SIGNIFICANT_DIGITS: u32 = 19;

#[derive(PartialEq)]
enum MidpointKind {
    Exact,
    /// For an upper limit, since the midpoint itself might read back as the neighbour.
    JustBelow,
}

/// The first [`SIGNIFICANT_DIGITS`] digits of the exact mean of two equal or adjacent reals, not both zero.
fn compute_midpoint(low: f64, high: f64, kind: MidpointKind) -> Decimal {
    out_of_line!();
    let ((high, high_power), (low, low_power)) = (decompose(high), decompose(low));
    // Adjacent values differ by at most a factor of two, unless one is zero.
    let power = if low == 0 { high_power } else { low_power };
    let mut exact = ExactDecimal::<FortranAnnotations>::ZERO;
    exact.set_binary(low + (high << (high_power - power)), power - 1);
    if kind == MidpointKind::JustBelow {
        exact.decrement();
    }
    let exponent = exact.find_highest_position() + 1;
    let positions = (exponent - SIGNIFICANT_DIGITS as i32..exponent).rev();
    let digits = positions.fold(0, |digits, position| {
        digits * 10 + u64::from(exact.get_digit(position))
    });
    Decimal { digits, exponent }
}

/// The digits that the two midpoints around a real share, and then one between theirs.
fn find_shortest_decimal(real: Real) -> Decimal {
    let magnitude = real.value.abs();
    let low = compute_midpoint(real.below, magnitude, MidpointKind::Exact);
    let high = compute_midpoint(magnitude, real.above, MidpointKind::JustBelow);
    let mut lower = if low.exponent < high.exponent {
        low.digits / 10
    } else {
        low.digits
    };
    let mut upper = high.digits;
    while lower / 10 != upper / 10 {
        (lower, upper) = (lower / 10, upper / 10);
    }
    Decimal {
        digits: upper - (upper - lower) / 2,
        exponent: high.exponent,
    }
}

pub fn append_real(buffer: &mut NumberBuffer, real: Real) -> &mut NumberBuffer {
    out_of_line!();
    let magnitude = real.value.abs();
    if magnitude.is_nan() {
        return buffer.extend(*b"NaN");
    }
    buffer.extend(real.value.is_sign_negative().then_some(b'-'));
    match magnitude {
        0.0 => return buffer.extend(*b"0."),
        f64::INFINITY => return buffer.extend(*b"Inf"),
        _ => {}
    }
    // The form depends on the value rounded to one digit.
    let exact = compute_midpoint(magnitude, magnitude, MidpointKind::Exact);
    let rounded =
        exact.exponent + i32::from(exact.digits >= 95 * 10u64.pow(SIGNIFICANT_DIGITS - 2));
    let is_fixed = (0..=real.precision).contains(&rounded);

    let Decimal {
        digits: value,
        exponent,
    } = find_shortest_decimal(real);
    let mut digits = Digits::new(value, 10);
    let (count, point) = (digits.len() as i32, if is_fixed { exponent } else { 1 });

    for position in point.min(0)..=count.max(point) {
        buffer.extend((position == point).then_some(b'.'));
        if position < count.max(point) {
            buffer.extend([if position < 0 { None } else { digits.next() }.unwrap_or(b'0')]);
        }
    }
    if !is_fixed {
        let power = exponent - 1;
        buffer.extend([b'E', if power < 0 { b'-' } else { b'+' }]);
        buffer.extend((power.abs() < 10).then_some(b'0'));
        buffer.extend(Digits::new(power.unsigned_abs().into(), 10));
    }
    buffer
}
