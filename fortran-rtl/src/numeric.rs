//! Elemental functions of reals. `real(4)` is computed in `f64`, which holds it exactly.

use ompdevice_common::float::{power_of_two, split_exponent};

use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure};

/// Operations that are one instruction on a GPU. `core` has no stable form of them.
pub mod hardware {
    cfg_select! {
        gpu => {
            pub use core::f64::math::{mul_add, sqrt, trunc};
        }
        _ => {
            pub use libm::{fma as mul_add, sqrt, trunc};
        }
    }
}

/// The exact remainder, with the sign of `a`.
pub fn compute_remainder(a: f64, p: f64) -> Result<f64> {
    ensure!(p != 0.0, "MOD or MODULO with P = 0");
    let (dividend, divisor) = (a.abs(), p.abs());
    if dividend < divisor {
        return Ok(a);
    }
    let quotient = hardware::trunc(dividend / divisor);
    if quotient < power_of_two(53) {
        // The rounded quotient is right or one too large, and either way this is exact.
        let rest = hardware::mul_add(-quotient, divisor, dividend);
        return Ok(if rest < 0.0 { rest + divisor } else { rest }.copysign(a));
    }
    Ok(compute_large_remainder(a, p))
}

#[cold]
fn compute_large_remainder(a: f64, p: f64) -> f64 {
    out_of_line!();
    libm::fmod(a, p)
}

/// The remainder with the sign of `p`.
pub fn compute_modulo(a: f64, p: f64) -> Result<f64> {
    let rest = compute_remainder(a, p)?;
    Ok(match rest {
        _ if p.is_infinite() => f64::NAN,
        0.0 => rest.copysign(p),
        _ if (rest < 0.0) != (p < 0.0) => rest + p,
        _ => rest,
    })
}

fn exponent(x: f64) -> Option<i32> {
    x.is_finite().then(|| split_exponent(x).1)
}

fn fraction(x: f64) -> f64 {
    if x.is_finite() {
        split_exponent(x).0
    } else {
        f64::NAN
    }
}

fn scale(x: f64, power: i64) -> f64 {
    libm::scalbn(x, power.clamp(-5000, 5000) as i32)
}

fn spacing(x: f64, digits: u32, tiny: f64) -> f64 {
    match exponent(x) {
        None => f64::NAN,
        Some(_) if x == 0.0 => tiny,
        Some(exponent) => scale(1.0, i64::from(exponent) - i64::from(digits)).max(tiny),
    }
}

/// `exp(x * x) * erfc(x)`.
fn erfc_scaled(x: f64) -> f64 {
    out_of_line!();
    if x < 25.0 {
        let square = x * x;
        // The square's rounding error would be magnified by the exponential.
        let lost = if square.is_finite() {
            hardware::mul_add(x, x, -square)
        } else {
            0.0
        };
        return libm::exp(square) * libm::erfc(x) * (1.0 + lost.clamp(-1e-9, 1e-9));
    }
    // `erfc` underflows soon after, and here the asymptotic series needs few terms.
    let ratio = 0.5 / (x * x);
    let series = (0..8)
        .rev()
        .fold(1.0, |tail, k| 1.0 - f64::from(2 * k + 1) * ratio * tail);
    series * (0.5 * core::f64::consts::FRAC_2_SQRT_PI) / x
}

macro_rules! real_entries {
    ($real:ty: $mod:ident $compute_modulo:ident $exponent:ident $wide_exponent:ident $fraction:ident
     $scale:ident $set_exponent:ident $spacing:ident $reciprocal_spacing:ident $erfc_scaled:ident) => {
        export_entry_points! {
            fn $mod(a: $real, p: $real, file: SourceFile, line: i32) -> $real {
                compute_remainder(a.into(), p.into()).unwrap_or_abort(file, line) as $real
            }

            fn $compute_modulo(a: $real, p: $real, file: SourceFile, line: i32) -> $real {
                compute_modulo(a.into(), p.into()).unwrap_or_abort(file, line) as $real
            }

            fn $exponent(x: $real) -> i32 {
                exponent(x.into()).unwrap_or(i32::MAX)
            }

            fn $wide_exponent(x: $real) -> i64 {
                exponent(x.into()).map_or(i64::MAX, i64::from)
            }

            fn $fraction(x: $real) -> $real {
                fraction(x.into()) as $real
            }

            fn $scale(x: $real, power: i64) -> $real {
                scale(x.into(), power) as $real
            }

            fn $set_exponent(x: $real, power: i64) -> $real {
                scale(fraction(x.into()), power) as $real
            }

            fn $spacing(x: $real) -> $real {
                spacing(x.into(), <$real>::MANTISSA_DIGITS, <$real>::MIN_POSITIVE.into()) as $real
            }

            fn $reciprocal_spacing(x: $real) -> $real {
                scale(fraction(x.into()).abs(), <$real>::MANTISSA_DIGITS.into()) as $real
            }

            fn $erfc_scaled(x: $real) -> $real {
                erfc_scaled(x.into()) as $real
            }
        }
    };
}

real_entries!(f32: _FortranAModReal4 _FortranAModuloReal4 _FortranAExponent4_4 _FortranAExponent4_8
    _FortranAFraction4 _FortranAScale4 _FortranASetExponent4 _FortranASpacing4 _FortranARRSpacing4
    _FortranAErfcScaled4);
real_entries!(f64: _FortranAModReal8 _FortranAModuloReal8 _FortranAExponent8_4 _FortranAExponent8_8
    _FortranAFraction8 _FortranAScale8 _FortranASetExponent8 _FortranASpacing8 _FortranARRSpacing8
    _FortranAErfcScaled8);

// `nearest` signals through these. A GPU keeps no exception flags.
export_entry_points! {
    fn _FortranAMapException(exceptions: u32) -> u32 {
        exceptions
    }

    fn _FortranAferaiseexcept(_exceptions: u32) {}
}
