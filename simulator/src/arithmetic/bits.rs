//! Bit manipulation and address arithmetic.

use super::{AluOperation, ShadowPropagation::*, make_mask, sign_extend};

pub const COPY: AluOperation = define_alu_op!(FollowsData(0b1), |[a, ..], _| a);
pub const FREEZE: AluOperation = define_alu_op!(AlwaysDefined, |[a, ..], _| a);
/// Copies `a` and marks every bit of the result undefined.
pub const MARK_UNDEFINED: AluOperation = define_alu_op!(AlwaysUndefined, |[a, ..], _| a);
/// `a ? b : c`.
pub const SELECT: AluOperation = define_alu_op!(FollowsData(0b110), |[a, b, c, _], _| if a != 0 {
    b
} else {
    c
});
/// `a & parameter`.
pub const APPLY_MASK: AluOperation =
    define_alu_op!(FollowsData(0b1), |[a, ..], bit_mask| a & bit_mask);
/// Sign-extends `a` from `b` bits, and masks the result with the parameter.
pub const EXTEND_SIGN: AluOperation =
    define_alu_op!(FollowsData(0b1), |[a, b, ..], bit_mask| sign_extend(a, b)
        as u64
        & bit_mask);
/// ORs into `a`, at bit `d`, the field of `b` that starts at bit `c`. The parameter is the field's
/// width.
pub const INSERT: AluOperation = define_alu_op!(FollowsData(0b11), |[a, b, c, d], width| a
    | (b >> c & make_mask(width)) << d);
/// `a + b * c`, where the parameter is the width of the signed index `b`.
pub const INDEX: AluOperation = define_alu_op!(HigherBits, |[a, b, c, _], bits| a
    .wrapping_add((sign_extend(b, bits) as u64).wrapping_mul(c)));
/// The generic address of offset `a` in the window at `b`, where the offset `c` means null.
pub const TO_GENERIC: AluOperation = define_alu_op!(AllBits, |[a, b, c, _], _| if a == c {
    0
} else {
    a.wrapping_add(b)
});
/// The inverse of [`TO_GENERIC`].
pub const FROM_GENERIC: AluOperation = define_alu_op!(AllBits, |[a, b, c, _], _| if a == 0 {
    c
} else {
    a.wrapping_sub(b) & make_mask(32)
});
/// Whether `a` is in the range `b..c`.
pub const IS_IN_RANGE: AluOperation =
    define_alu_op!(AllBits, |[a, b, c, _], _| u64::from((b..c).contains(&a)));
