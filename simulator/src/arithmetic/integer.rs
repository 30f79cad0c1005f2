//! Integer operations. The parameter is the operands' width.

use super::{AluOperation, ShadowPropagation::*, make_mask, sign_extend};

/// Defines the unary and binary integer operations for the word type `u64` or `u128`.
///
/// `$define` converts a closure over `(a, b, width)` to an operation, and truncates its result to
/// `width` bits.
macro_rules! define_operations {
    ($name:expr, $define:ident, $word:ty, $make_mask:ident, $sign_extend:ident) => {{
        fn detect_overflow(exact: Option<i128>, n: u64) -> $word {
            exact
                .is_none_or(|exact| exact != $sign_extend(exact as $word, n) as i128)
                .into()
        }
        fn saturate(exact: i128, n: u64) -> $word {
            let max_value = ($make_mask(n) >> 1) as i128;
            exact.clamp(-max_value - 1, max_value) as $word
        }
        fn sign_extend_to_i128(a: $word, n: u64) -> i128 {
            $sign_extend(a, n) as i128
        }
        const SPARE_BITS: fn(u64) -> u32 = |n| <$word>::BITS - n as u32;
        Some(match $name {
            "add" => $define!(HigherBits, |a, b, _| a.wrapping_add(b)),
            "sub" => $define!(HigherBits, |a, b, _| a.wrapping_sub(b)),
            "mul" => $define!(HigherBits, |a, b, _| a.wrapping_mul(b)),
            "udiv" => $define!(AllBits, |a, b, _| a.checked_div(b).unwrap_or(!0)),
            "urem" => $define!(AllBits, |a, b, _| a.checked_rem(b).unwrap_or(!0)),
            "sdiv" => $define!(AllBits, |a, b, n| $sign_extend(a, n)
                .checked_div($sign_extend(b, n))
                .unwrap_or(-1) as $word),
            "srem" => $define!(AllBits, |a, b, n| $sign_extend(a, n)
                .checked_rem($sign_extend(b, n))
                .unwrap_or(0) as $word),
            "and" => $define!(And, |a, b, _| a & b),
            "or" => $define!(Or, |a, b, _| a | b),
            "xor" => $define!(Xor, |a, b, _| a ^ b),
            "shl" => $define!(shift, |a, b, _| a.unbounded_shl(b as u32)),
            "lshr" => $define!(shift, |a, b, _| a.unbounded_shr(b as u32)),
            "ashr" => $define!(shift, |a, b, n| $sign_extend(a, n).unbounded_shr(b as u32)
                as $word),
            "eq" => $define!(Equality, |a, b, _| (a == b).into()),
            "ne" => $define!(Equality, |a, b, _| (a != b).into()),
            "ult" => $define!(Ordering { is_signed: false }, |a, b, _| (a < b).into()),
            "ule" => $define!(Ordering { is_signed: false }, |a, b, _| (a <= b).into()),
            "slt" => $define!(Ordering { is_signed: true }, |a, b, n| ($sign_extend(a, n)
                < $sign_extend(b, n))
            .into()),
            "sle" => $define!(Ordering { is_signed: true }, |a, b, n| ($sign_extend(a, n)
                <= $sign_extend(b, n))
            .into()),
            "umin" => $define!(AllBits, |a, b, _| a.min(b)),
            "umax" => $define!(AllBits, |a, b, _| a.max(b)),
            "smin" => $define!(
                AllBits,
                |a, b, n| $sign_extend(a, n).min($sign_extend(b, n)) as $word
            ),
            "smax" => $define!(
                AllBits,
                |a, b, n| $sign_extend(a, n).max($sign_extend(b, n)) as $word
            ),
            "abs" => $define!(AllBits, |a, _, n| $sign_extend(a, n).unsigned_abs()),
            "ctpop" => $define!(AllBits, |a, _, _| a.count_ones().into()),
            "ctlz" => $define!(AllBits, |a, _, n| (a.leading_zeros() - SPARE_BITS(n))
                .into()),
            "cttz" => $define!(AllBits, |a, _, n| a.trailing_zeros().min(n as u32).into()),
            "bswap" => $define!(shift, |a, _, n| a.swap_bytes() >> SPARE_BITS(n)),
            "bitreverse" => $define!(shift, |a, _, n| a.reverse_bits() >> SPARE_BITS(n)),
            "uadd.sat" => $define!(AllBits, |a, b, n| a.saturating_add(b).min($make_mask(n))),
            "usub.sat" | "usub_sat" => $define!(AllBits, |a, b, _| a.saturating_sub(b)),
            "sadd.sat" => $define!(AllBits, |a, b, n| saturate(
                sign_extend_to_i128(a, n).saturating_add(sign_extend_to_i128(b, n)),
                n
            )),
            "ssub.sat" => $define!(AllBits, |a, b, n| saturate(
                sign_extend_to_i128(a, n).saturating_sub(sign_extend_to_i128(b, n)),
                n
            )),
            // The second results of the `with.overflow` intrinsics.
            "uadd" => $define!(AllBits, |a, b, n| a
                .checked_add(b)
                .is_none_or(|sum| sum > $make_mask(n))
                .into()),
            "usub" => $define!(AllBits, |a, b, _| (a < b).into()),
            "umul" => $define!(AllBits, |a, b, n| a
                .checked_mul(b)
                .is_none_or(|product| product > $make_mask(n))
                .into()),
            "sadd" => $define!(AllBits, |a, b, n| detect_overflow(
                sign_extend_to_i128(a, n).checked_add(sign_extend_to_i128(b, n)),
                n
            )),
            "ssub" => $define!(AllBits, |a, b, n| detect_overflow(
                sign_extend_to_i128(a, n).checked_sub(sign_extend_to_i128(b, n)),
                n
            )),
            "smul" => $define!(AllBits, |a, b, n| detect_overflow(
                sign_extend_to_i128(a, n).checked_mul(sign_extend_to_i128(b, n)),
                n
            )),
            _ => return None,
        })
    }};
}

/// An operation on integers of up to 64 bits.
pub fn find_narrow_operation(name: &str) -> Option<AluOperation> {
    macro_rules! define {
        (shift, $body:expr) => {
            define!(FollowsData(0b1), $body)
        };
        ($propagation:expr, $body:expr) => {
            define_alu_op!($propagation, |[a, b, ..], n| call_typed_closure::<u64>(
                $body, a, b, n
            ) & make_mask(n))
        };
    }
    match name {
        "fshl" => Some(define_alu_op!(
            FollowsData(0b11),
            |[a, b, c, _], n| (concatenate_bits(a, b, n) << (c % n) >> n) as u64 & make_mask(n)
        )),
        "fshr" => Some(define_alu_op!(
            FollowsData(0b11),
            |[a, b, c, _], n| (concatenate_bits(a, b, n) >> (c % n)) as u64 & make_mask(n)
        )),
        "umulh" => Some(define!(
            AllBits,
            |a, b, n| ((u128::from(a) * u128::from(b)) >> n) as u64
        )),
        "smulh" => Some(define!(AllBits, |a, b, n| {
            ((i128::from(sign_extend(a, n)) * i128::from(sign_extend(b, n))) >> n) as u64
        })),
        // These exist only as atomic operations.
        "xchg" => Some(define!(FollowsData(0b10), |_, b, _| b)),
        "nand" => Some(define!(And, |a, b, _| !(a & b))),
        "uinc_wrap" => Some(define!(AllBits, |a, b, _| if a >= b { 0 } else { a + 1 })),
        "udec_wrap" => Some(define!(AllBits, |a, b, _| if a == 0 || a > b {
            b
        } else {
            a - 1
        })),
        "usub_cond" => Some(define!(AllBits, |a, b, _| if a >= b { a - b } else { a })),
        _ => define_operations!(name, define, u64, make_mask, sign_extend),
    }
}

/// The low and high halves of an operation on integers of 65 to 128 bits, each given as two inputs.
pub fn find_wide_operation(name: &str) -> Option<[AluOperation; 2]> {
    macro_rules! define {
        (shift, $body:expr) => { define!(@halves FollowsData(0b11), $body) };
        (@halves $propagation:expr, $body:expr) => {{
            #[inline(never)]
            fn compute_wide_result([a, b, c, d]: [u64; 4], n: u64) -> u128 {
                call_typed_closure::<u128>($body, concatenate_bits(b, a, 64), concatenate_bits(d, c, 64), n) & make_wide_mask(n)
            }
            [
                define_alu_op!($propagation, |inputs, n| compute_wide_result(inputs, n) as u64),
                define_alu_op!($propagation, |inputs, n| (compute_wide_result(inputs, n) >> 64) as u64),
            ]
        }};
        ($propagation:expr, $body:expr) => { define!(@halves AllBits, $body) };
    }
    define_operations!(name, define, u128, make_wide_mask, sign_extend_wide)
}

/// Calls `operation`. The signature lets the compiler infer the closure's parameter types.
#[inline(always)]
fn call_typed_closure<T>(operation: impl Fn(T, T, u64) -> T, a: T, b: T, bits: u64) -> T {
    operation(a, b, bits)
}

pub fn concatenate_bits(high: u64, low: u64, low_bits: u64) -> u128 {
    u128::from(high) << low_bits | u128::from(low)
}

pub fn make_wide_mask(bits: u64) -> u128 {
    u128::MAX >> (128 - bits)
}

pub fn sign_extend_wide(value: u128, bits: u64) -> i128 {
    (value as i128) << (128 - bits) >> (128 - bits)
}
