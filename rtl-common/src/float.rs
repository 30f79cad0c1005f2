//! The binary representation of a double.

/// Returns `(significand, exponent)` such that `|value| == significand * 2^exponent`, for a finite
/// `value`. The significand of a normal number has 53 bits.
#[inline(always)]
pub fn decompose(value: f64) -> (u64, i32) {
    let biased_exponent = value.abs().to_bits() >> 52;
    let significand = value.to_bits() % (1 << 52) + (biased_exponent.min(1) << 52);
    (significand, biased_exponent.max(1) as i32 - 1075)
}

/// C's `frexp`, for a finite `value`. `libm::frexp` is recursive, which would make the stack size
/// of the calling kernel unknown.
#[inline(always)]
pub fn split_exponent(value: f64) -> (f64, i32) {
    let (significand, exponent) = decompose(value);
    if significand == 0 {
        return (value, 0);
    }
    let shift = significand.leading_zeros() - 11;
    let fraction = f64::from_bits(1022 << 52 | ((significand << shift) % (1 << 52)));
    (fraction.copysign(value), exponent + 53 - shift as i32)
}

/// `exponent` is from -1022 to 1023.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
