//! Operations that only one vendor has, as the PTX and AMD instruction set manuals define them.

use super::{
    AluOperation, ShadowPropagation::*, float::HardwareFloat, integer::concatenate_bits, make_mask,
    sign_extend,
};

/// An integer operation, by the name that follows `llvm.nvvm.` or `llvm.amdgcn.`.
pub fn find_integer_operation(name: &str) -> Option<AluOperation> {
    Some(match name {
        "mul24.i" | "mul.i24" => define_alu_op!(HigherBits, |[a, b, ..], _| (sign_extend(a, 24)
            * sign_extend(b, 24))
            as u64
            & make_mask(32)),
        "mul24.ui" | "mul.u24" => define_alu_op!(HigherBits, |[a, b, ..], _| ((a & make_mask(24))
            * (b & make_mask(24)))
            & make_mask(32)),
        "sad.i" => define_alu_op!(AllBits, |[a, b, c, _], _| (sign_extend(a, 32)
            .abs_diff(sign_extend(b, 32))
            + c)
            & make_mask(32)),
        "sad.ui" => define_alu_op!(AllBits, |[a, b, c, _], _| (a.abs_diff(b) + c)
            & make_mask(32)),
        "bfind.shiftamt.u32" => define_alu_op!(AllBits, |[a, ..], _| match a {
            0 => make_mask(32),
            _ => (a as u32).leading_zeros().into(),
        }),
        "prmt" => define_alu_op!(FollowsData(0b11), |[a, b, c, _], _| (0..4).fold(
            0,
            |result, index| {
                let selector = c >> (4 * index);
                let byte = (b << 32 | a) >> (8 * (selector & 7)) & 0xff;
                result
                    | if selector & 8 == 0 {
                        byte
                    } else {
                        (byte >> 7) * 0xff
                    } << (8 * index)
            }
        )),
        "alignbyte" => define_alu_op!(FollowsData(0b11), |[a, b, c, _], _| (a << 32 | b)
            >> (8 * (c & 3))
            & make_mask(32)),
        "ubfe" => define_alu_op!(FollowsData(0b1), |[a, b, c, _], _| a >> (b & 31)
            & ((1 << (c & 31)) - 1)),
        "sbfe" => define_alu_op!(FollowsData(0b1), |[a, b, c, _], _| match c & 31 {
            0 => 0,
            width =>
                sign_extend((sign_extend(a, 32) >> (b & 31)) as u64, width) as u64 & make_mask(32),
        }),
        "d2i.lo" => define_alu_op!(FollowsData(0b1), |[a, ..], _| a & make_mask(32)),
        "d2i.hi" => define_alu_op!(FollowsData(0b1), |[a, ..], _| a >> 32),
        "lohi.i2d" => define_alu_op!(FollowsData(0b11), |[a, b, ..], _| b << 32 | a),
        "trig.preop" => define_alu_op!(AllBits, |[a, b, ..], _| extract_two_over_pi_segment(a, b)
            .to_word()),
        _ => return None,
    })
}

/// `b` plus the population count of the bits of `a` for lanes below lane `c`. The parameter is the
/// lane of bit 0.
pub const COUNT_LOWER_LANES: AluOperation = define_alu_op!(AllBits, |[a, b, lane, _], first| {
    (u64::from((a << first & ((1 << (lane & 63)) - 1)).count_ones()) + b) & make_mask(32)
});

/// `(a * b + c) >> d`, truncated. The parameter is the operands' width.
pub const MULTIPLY_ADD: AluOperation = define_alu_op!(AllBits, |[a, b, c, start], bits| {
    ((u128::from(a) * u128::from(b) + u128::from(c)) >> start) as u64 & make_mask(bits)
});

/// The lane that `shfl` reads for lane `a` with operands `b` and `c`, or the parameter if that is
/// out of range. `d` indexes [`SHUFFLE_MODES`].
pub const SHUFFLE_SOURCE: AluOperation =
    define_alu_op!(AllBits, |[lane, b, c, mode], out_of_range| {
        let (b, segment) = (b & 31, c >> 8 & 31);
        let (lowest, bound) = (lane & segment, lane & segment | c & 31 & !segment);
        let source = match mode {
            0 => lane.checked_sub(b).filter(|&source| source >= bound),
            1 => Some(lane.wrapping_add(b)).filter(|&source| source <= bound),
            2 => Some(lane ^ b).filter(|&source| source <= bound),
            _ => Some(lowest | b & !segment).filter(|&source| source <= bound),
        };
        source.unwrap_or(out_of_range)
    });
pub const SHUFFLE_MODES: [&str; 4] = ["up", "down", "bfly", "idx"];

/// The sentinel for an out-of-range source lane.
pub const NO_LANE: u64 = 64;

/// The lane that DPP control `b` reads for lane `a`, or [`NO_LANE`].
pub const DPP_SOURCE: AluOperation = define_alu_op!(AllBits, |[lane, control, ..], _| {
    let (row, column, n) = (lane & !15, lane & 15, control & 15);
    let source = match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + n < 16).then_some(lane.wrapping_add(n)),
        0x111..=0x11f => (column >= n).then(|| lane - n),
        0x121..=0x12f => Some(row | (column + 16 - n) & 15),
        0x130 => Some(lane.wrapping_add(1)),
        0x134 => Some(lane.wrapping_add(1) & 63),
        0x138 => lane.checked_sub(1),
        0x13c => Some(lane.wrapping_add(63) & 63),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row | n),
        0x160..=0x16f => Some(lane ^ n),
        _ => None,
    };
    source.unwrap_or(NO_LANE)
});

/// Whether DPP's row mask `b` and bank mask `c` let lane `a` be written.
pub const DPP_ENABLED: AluOperation =
    define_alu_op!(AllBits, |[lane, row_mask, bank_mask, _], _| row_mask
        >> (lane % 64 / 16)
        & bank_mask >> (lane % 16 / 4)
        & 1);

/// The lane that `ds_swizzle` with pattern `b` reads for lane `a`.
pub const SWIZZLE_SOURCE: AluOperation =
    define_alu_op!(AllBits, |[lane, pattern, ..], _| match pattern & 0x8000 {
        0 => lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31,
        _ => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
    });

/// The lane that `permlane16` reads for lane `a`, given selectors `b` and `c`. The parameter is 16
/// to read the other row.
pub const PERMUTE_ROW_SOURCE: AluOperation =
    define_alu_op!(AllBits, |[lane, b, c, _], row_xor| (lane & !15 ^ row_xor)
        | (c << 32 | b) >> (4 * (lane & 15)) & 15);

/// `v_trig_preop_f64`: 53 bits of 2/π, chosen by the argument's exponent and scaled.
fn extract_two_over_pi_segment(argument: u64, segment: u64) -> f64 {
    const BITS: [u64; 19] = [
        0xa2f9836e4e441529,
        0xfc2757d1f534ddc0,
        0xdb6295993c439041,
        0xfe5163abdebbc561,
        0xb7246e3a424dd2e0,
        0x06492eea09d1921c,
        0xfe1deb1cb129a73e,
        0xe88235f52ebb4484,
        0xe99c7026b45f7e41,
        0x3991d639835339f4,
        0x9c845f8bbdf9283b,
        0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f,
        0x6d367ecf27cb09b7,
        0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea,
        0x6bfb5fb11f8d5d08,
        0x56033046fc7b6bab,
    ];
    let exponent = argument >> 52 & 0x7ff;
    let skipped_bits = (segment & 31) * 53 + exponent.saturating_sub(1077);
    let get_word = |index: u64| BITS.get(index as usize).copied().unwrap_or(0);
    let bits = concatenate_bits(
        get_word(skipped_bits / 64),
        get_word(skipped_bits / 64 + 1),
        64,
    ) << (skipped_bits % 64)
        >> (128 - 53);
    libm::ldexp(
        bits as f64,
        if exponent >= 1968 { 128 } else { 0 } - 53 - skipped_bits as i32,
    )
}
