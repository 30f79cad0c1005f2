//! Numeric conversions.
//!
//! Every supported floating-point value is exactly representable as a `double`, so conversions go
//! through that type. An out-of-range conversion to an integer saturates, as on both vendors'
//! hardware.

use rustc_apfloat::{Float, FloatConvert, ieee};

use super::{
    AluOperation,
    ShadowPropagation::AllBits,
    float::{HardwareFloat, ROUNDING_MODES},
    integer::{concatenate_bits, make_wide_mask, sign_extend_wide},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

impl Format {
    pub fn bits(self) -> u64 {
        match self {
            Format::Half | Format::BFloat => 16,
            Format::Single => 32,
            Format::Double => 64,
        }
    }

    pub fn fraction_bits(self) -> u64 {
        match self {
            Format::BFloat => 7,
            Format::Half => 10,
            Format::Single => 23,
            Format::Double => 52,
        }
    }
}

fn to_soft_float<From: FloatConvert<To>, To: Float>(bits: u64, mode: u64) -> u64 {
    From::from_bits(bits.into())
        .convert_r(ROUNDING_MODES[mode as usize], &mut false)
        .value
        .to_bits() as u64
}

pub fn to_double(from: Format) -> AluOperation {
    match from {
        Format::Half => define_alu_op!(AllBits, |[a, ..], _| to_soft_float::<
            ieee::Half,
            ieee::Double,
        >(a, 0)),
        Format::BFloat => define_alu_op!(AllBits, |[a, ..], _| f64::from(f32::from_word(a << 16))
            .to_word()),
        Format::Single => {
            define_alu_op!(AllBits, |[a, ..], _| f64::from(f32::from_word(a)).to_word())
        }
        Format::Double => super::bits::COPY,
    }
}

/// The parameter indexes `ROUNDING_MODES`.
pub fn from_double(to: Format) -> AluOperation {
    match to {
        Format::Half => define_alu_op!(AllBits, |[a, ..], mode| to_soft_float::<
            ieee::Double,
            ieee::Half,
        >(a, mode)),
        Format::BFloat => define_alu_op!(AllBits, |[a, ..], mode| to_soft_float::<
            ieee::Double,
            ieee::BFloat,
        >(a, mode)),
        Format::Single => define_alu_op!(AllBits, |[a, ..], mode| match mode {
            0 => (f64::from_word(a) as f32).to_word(),
            _ => to_soft_float::<ieee::Double, ieee::Single>(a, mode),
        }),
        Format::Double => super::bits::COPY,
    }
}

/// From the integer with low half `a`, high half `b` and width `c`, which is signed if `d` is not 0.
/// The parameter indexes `ROUNDING_MODES`.
pub fn from_integer(to: Format) -> AluOperation {
    fn convert_with_soft_float<To: Float>(
        [low, high, bits, is_signed]: [u64; 4],
        mode: u64,
    ) -> u64 {
        let (value, round) = (
            concatenate_bits(high, low, 64),
            ROUNDING_MODES[mode as usize],
        );
        let result = if is_signed != 0 {
            To::from_i128_r(sign_extend_wide(value, bits), round)
        } else {
            To::from_u128_r(value, round)
        };
        result.value.to_bits() as u64
    }
    /// Returns the value as an `i64` if the host can convert it in one instruction.
    #[inline(always)]
    fn try_convert_to_i64([low, _, bits, is_signed]: [u64; 4], mode: u64) -> Option<i64> {
        let value = if is_signed != 0 {
            super::sign_extend(low, bits)
        } else {
            low.try_into().ok()?
        };
        (bits <= 64 && mode == 0).then_some(value)
    }
    match to {
        Format::Half => define_alu_op!(AllBits, convert_with_soft_float::<ieee::Half>),
        Format::BFloat => define_alu_op!(AllBits, convert_with_soft_float::<ieee::BFloat>),
        Format::Single => define_alu_op!(AllBits, |inputs, mode| match try_convert_to_i64(
            inputs, mode
        ) {
            Some(value) => (value as f32).to_word(),
            None => convert_with_soft_float::<ieee::Single>(inputs, mode),
        }),
        Format::Double => define_alu_op!(AllBits, |inputs, mode| match try_convert_to_i64(
            inputs, mode
        ) {
            Some(value) => (value as f64).to_word(),
            None => convert_with_soft_float::<ieee::Double>(inputs, mode),
        }),
    }
}

/// Truncates the `double` `a` to an integer, signed if `b` is not 0, and returns its 64 bits from
/// bit `c`. The parameter is the integer's width.
pub const TO_INTEGER: AluOperation = define_alu_op!(AllBits, |[a, is_signed, start, _], bits| {
    let (value, result_mask) = (f64::from_word(a), make_wide_mask(bits));
    let truncated = if value.abs() < i64::MAX as f64 {
        i128::from(value as i64)
    } else {
        value as i128
    };
    let max_value = (result_mask >> 1) as i128;
    let clamped = match is_signed {
        0 if truncated == i128::MAX => (value as u128).min(result_mask),
        0 => (truncated.max(0) as u128).min(result_mask),
        _ => truncated.clamp(-max_value - 1, max_value) as u128 & result_mask,
    };
    (clamped >> start) as u64
});

/// For atomic addition, which cannot widen its operands first.
pub const ADD_F16: AluOperation = define_alu_op!(AllBits, |[a, b, ..], _| {
    (ieee::Half::from_bits(a.into()) + ieee::Half::from_bits(b.into()))
        .value
        .to_bits() as u64
});
