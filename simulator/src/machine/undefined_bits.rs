//! Propagation of undefined bits through ALU operations.

use crate::{
    arithmetic::{AluOperation, ShadowPropagation, make_mask},
    memory::Word,
};

/// Returns the undefined-bit mask of the result of `alu_op`, which is `bits` wide.
pub fn propagate_shadow(alu_op: AluOperation, inputs: [Word; 4], parameter: u64, bits: u64) -> u64 {
    let [a, b, ..] = inputs;
    let any = inputs
        .iter()
        .fold(0, |all, input| all | input.undefined_bits);
    let all_ones_if = |is_undefined: bool| if is_undefined { !0 } else { 0 };
    let undefined_bits = match alu_op.propagation {
        ShadowPropagation::AlwaysDefined => 0,
        ShadowPropagation::AlwaysUndefined => !0,
        ShadowPropagation::AllBits => all_ones_if(any != 0),
        ShadowPropagation::HigherBits => any | any.wrapping_neg(),
        ShadowPropagation::Xor => any,
        ShadowPropagation::And => any & (a.value | a.undefined_bits) & (b.value | b.undefined_bits),
        ShadowPropagation::Or => {
            any & (!a.value | a.undefined_bits) & (!b.value | b.undefined_bits)
        }
        ShadowPropagation::Equality => all_ones_if(any != 0 && (a.value ^ b.value) & !any == 0),
        ShadowPropagation::Ordering { is_signed } => {
            let sign = u64::from(is_signed) << (parameter - 1);
            let get_minimum = |word: Word| (word.value ^ sign) & !word.undefined_bits ^ sign;
            let get_maximum = |word: Word| ((word.value ^ sign) | word.undefined_bits) ^ sign;
            let compare = |a, b| alu_op.evaluate([a, b, 0, 0], parameter);
            compare(get_minimum(a), get_maximum(b)) ^ compare(get_maximum(a), get_minimum(b))
        }
        ShadowPropagation::FollowsData(data) => {
            let is_data = |index: usize| data >> index & 1 != 0;
            let moved = std::array::from_fn(|index| {
                if is_data(index) {
                    inputs[index].undefined_bits
                } else {
                    inputs[index].value
                }
            });
            alu_op.evaluate(moved, parameter)
                | all_ones_if(
                    (0..4).any(|index| !is_data(index) && inputs[index].undefined_bits != 0),
                )
        }
    };
    undefined_bits & make_mask(bits)
}
