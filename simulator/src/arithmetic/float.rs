//! Operations on `float` and `double`. Narrower types are widened first.

use std::cmp::Ordering::{self as Comparison, Greater, Less};

use rustc_apfloat::{Float, Round, ieee};

use super::{AluOperation, ShadowPropagation::*, make_mask};

/// A floating-point type of the host, stored as its bit pattern in a 64-bit word.
pub trait HardwareFloat: Copy {
    type Soft: Float;

    fn from_word(bits: u64) -> Self;
    fn to_word(self) -> u64;

    fn to_soft_float(bits: u64) -> Self::Soft {
        Self::Soft::from_bits(bits.into())
    }
}

impl HardwareFloat for f32 {
    type Soft = ieee::Single;

    fn from_word(bits: u64) -> f32 {
        f32::from_bits(bits as u32)
    }

    fn to_word(self) -> u64 {
        self.to_bits().into()
    }
}

impl HardwareFloat for f64 {
    type Soft = ieee::Double;

    fn from_word(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    fn to_word(self) -> u64 {
        self.to_bits()
    }
}

/// The rounding modes, as an ALU operation's parameter.
pub const ROUNDING_MODES: [Round; 4] = [
    Round::NearestTiesToEven,
    Round::TowardZero,
    Round::TowardNegative,
    Round::TowardPositive,
];

/// Whether `a`, which has `c` bits of fraction, is in one of the classes `b` of `llvm.is.fpclass`.
/// The parameter is its width.
pub const IS_IN_CLASS: AluOperation = define_alu_op!(AllBits, |[a, classes, fraction, _], bits| {
    let (magnitude, infinity) = (
        a & make_mask(bits - 1),
        make_mask(bits - 1) & !make_mask(fraction),
    );
    // 0 to 3 for zero, subnormal, normal and infinite: the distance from the middle of the class
    // mask.
    let from_zero = u64::from(magnitude > 0)
        + u64::from(magnitude > make_mask(fraction))
        + u64::from(magnitude == infinity);
    let class = match magnitude > infinity {
        true => a >> (fraction - 1) & 1,
        false if a == magnitude => 6 + from_zero,
        false => 5 - from_zero,
    };
    classes >> class & 1
});

/// Defines an ALU operation from a closure over three floating-point values, through
/// `apply_float_operation` in [`define_operations`].
macro_rules! define_float_op {
    ($operation:expr) => {
        define_alu_op!(AllBits, |inputs, _| apply_float_operation(
            inputs, $operation
        ))
    };
}

/// Defines an ALU operation from a closure over soft-float values and a rounding mode.
macro_rules! define_rounded_op {
    ($operation:expr) => {
        define_alu_op!(AllBits, |inputs, mode| apply_rounded_operation(
            inputs, mode, $operation
        ))
    };
}

macro_rules! define_operations {
    ($function:ident, $float_type:ident) => {
        fn $function(name: &str) -> Option<AluOperation> {
            type Math = libm::Libm<$float_type>;
            const ONE: $float_type = 1.0;
            const SIGN: u64 = 1 << (size_of::<$float_type>() * 8 - 1);

            #[inline(always)]
            fn apply_float_operation(
                inputs: [u64; 4],
                operation: impl Fn($float_type, $float_type, $float_type) -> $float_type,
            ) -> u64 {
                operation(
                    $float_type::from_word(inputs[0]),
                    $float_type::from_word(inputs[1]),
                    $float_type::from_word(inputs[2]),
                )
                .to_word()
            }
            /// Returns the minimum or maximum, ordering -0 below +0, or NaN if either operand is
            /// NaN.
            fn select_extremum(
                a: $float_type,
                b: $float_type,
                expected: Comparison,
            ) -> $float_type {
                if a.is_nan() || b.is_nan() {
                    a + b
                } else if a.total_cmp(&b) == expected {
                    a
                } else {
                    b
                }
            }
            /// Like `select_extremum`, but returns NaN only if both operands are NaN.
            fn select_numeric_extremum(
                a: $float_type,
                b: $float_type,
                expected: Comparison,
            ) -> $float_type {
                if a.is_nan() {
                    b
                } else if b.is_nan() {
                    a
                } else {
                    select_extremum(a, b, expected)
                }
            }
            fn compute_rounded_sqrt(a: $float_type, round: Round) -> $float_type {
                let nearest = a.sqrt();
                // Scaled so that the residual of a very small root does not underflow.
                let scale = if a < 1.0 {
                    (1u64 << 60) as $float_type
                } else {
                    1.0
                };
                let residual = (nearest * scale).mul_add(nearest * scale, -(a * scale * scale));
                match round {
                    Round::TowardPositive if residual < 0.0 => nearest.next_up(),
                    Round::TowardZero | Round::TowardNegative if residual > 0.0 => {
                        nearest.next_down()
                    }
                    _ => nearest,
                }
            }
            fn apply_rounded_operation(
                inputs: [u64; 4],
                mode: u64,
                operation: impl Fn(
                    [<$float_type as HardwareFloat>::Soft; 4],
                    Round,
                )
                    -> rustc_apfloat::StatusAnd<<$float_type as HardwareFloat>::Soft>,
            ) -> u64 {
                operation(
                    inputs.map($float_type::to_soft_float),
                    ROUNDING_MODES[mode as usize],
                )
                .value
                .to_bits() as u64
            }

            Some(match name {
                "fadd" => define_float_op!(|a, b, _| a + b),
                "fsub" => define_float_op!(|a, b, _| a - b),
                "fmul" => define_float_op!(|a, b, _| a * b),
                "fdiv" => define_float_op!(|a, b, _| a / b),
                "frem" => define_float_op!(|a, b, _| a % b),
                "fma" | "fmuladd" => define_float_op!(|a, b, c| a.mul_add(b, c)),
                "fneg" => define_alu_op!(Xor, |[a, ..], _| a ^ SIGN),
                "fabs" => define_alu_op!(FollowsData(0b1), |[a, ..], _| a & !SIGN),
                "copysign" => {
                    define_alu_op!(FollowsData(0b11), |[a, b, ..], _| a & !SIGN | b & SIGN)
                }
                "canonicalize" | "arithmetic.fence" => define_float_op!(|a, _, _| a),
                "sqrt" => define_float_op!(|a, _, _| a.sqrt()),
                "floor" => define_float_op!(|a, _, _| a.floor()),
                "ceil" => define_float_op!(|a, _, _| a.ceil()),
                "trunc" => define_float_op!(|a, _, _| a.trunc()),
                "round" => define_float_op!(|a, _, _| a.round()),
                "rint" | "nearbyint" | "roundeven" => {
                    define_float_op!(|a, _, _| a.round_ties_even())
                }
                "sin" => define_float_op!(|a, _, _| a.sin()),
                "cos" => define_float_op!(|a, _, _| a.cos()),
                "tan" => define_float_op!(|a, _, _| a.tan()),
                "tanh" => define_float_op!(|a, _, _| a.tanh()),
                "exp" => define_float_op!(|a, _, _| a.exp()),
                "exp2" | "ex2" => define_float_op!(|a, _, _| a.exp2()),
                "log" => define_float_op!(|a, _, _| a.ln()),
                "log2" | "lg2" => define_float_op!(|a, _, _| a.log2()),
                "log10" => define_float_op!(|a, _, _| a.log10()),
                "exp10" => define_float_op!(|a, _, _| Math::exp10(a)),
                "minnum" | "minimumnum" | "fmin" => {
                    define_float_op!(|a, b, _| select_numeric_extremum(a, b, Less))
                }
                "maxnum" | "maximumnum" | "fmax" => {
                    define_float_op!(|a, b, _| select_numeric_extremum(a, b, Greater))
                }
                "minimum" => define_float_op!(|a, b, _| select_extremum(a, b, Less)),
                "maximum" => define_float_op!(|a, b, _| select_extremum(a, b, Greater)),
                "pow" => define_float_op!(|a, b, _| a.powf(b)),
                "powi" => define_alu_op!(AllBits, |i, _| apply_float_operation(i, |a, _, _| a
                    .powi(i[1] as i32))),
                "ldexp" => define_alu_op!(AllBits, |i, _| apply_float_operation(i, |a, _, _| {
                    Math::ldexp(a, i[1] as i32)
                })),
                "frexp" | "frexp.mant" => define_float_op!(|a, _, _| Math::frexp(a).0),
                "frexp.exp" => define_alu_op!(AllBits, |[a, ..], _| {
                    u64::from(Math::frexp($float_type::from_word(a)).1 as u32)
                }),
                // The parameter is LLVM's predicate: a bit for each outcome that makes it true.
                "fcmp" => define_alu_op!(AllBits, |[a, b, ..], predicate| {
                    let (a, b) = ($float_type::from_word(a), $float_type::from_word(b));
                    let ordered = u64::from(a == b) | u64::from(a > b) << 1 | u64::from(a < b) << 2;
                    u64::from((ordered | u64::from(ordered == 0) << 3) & predicate != 0)
                }),

                // Vendor-specific operations. Approximate ones are computed with the host's
                // accuracy.
                "rcp" => define_float_op!(|a, _, _| a.recip()),
                "rsq" | "rsqrt" => {
                    define_float_op!(|a, _, _| f64::from(a).sqrt().recip() as $float_type)
                }
                "saturate" => define_float_op!(|a, _, _| if a > 0.0 { a.min(1.0) } else { 0.0 }),
                "fmed3" => define_float_op!(|a, b, c| a.min(b).max(a.max(b).min(c))),
                "fract" => define_float_op!(|a, _, _| select_extremum(
                    a - a.floor(),
                    ONE.next_down(),
                    Less
                )),
                "flush" => define_float_op!(|a, _, _| if a.is_subnormal() { a * 0.0 } else { a }),

                // The parameter indexes `ROUNDING_MODES`.
                "fadd.rounded" => define_rounded_op!(|[a, b, ..], round| a.add_r(b, round)),
                "fsub.rounded" => define_rounded_op!(|[a, b, ..], round| a.sub_r(b, round)),
                "fmul.rounded" => define_rounded_op!(|[a, b, ..], round| a.mul_r(b, round)),
                "fdiv.rounded" => define_rounded_op!(|[a, b, ..], round| a.div_r(b, round)),
                "fma.rounded" => define_rounded_op!(|[a, b, c, _], round| a.mul_add_r(b, c, round)),
                "rcp.rounded" => {
                    define_rounded_op!(
                        |[a, ..], round| $float_type::to_soft_float(ONE.to_word()).div_r(a, round)
                    )
                }
                "sqrt.rounded" => define_alu_op!(AllBits, |inputs, mode| {
                    apply_float_operation(inputs, |a, _, _| {
                        compute_rounded_sqrt(a, ROUNDING_MODES[mode as usize])
                    })
                }),
                _ => return None,
            })
        }
    };
}

define_operations!(find_f32_operation, f32);
define_operations!(find_f64_operation, f64);

pub fn find_operation(name: &str, bits: u64) -> Option<AluOperation> {
    match bits {
        32 => find_f32_operation(name),
        64 => find_f64_operation(name),
        _ => None,
    }
}
