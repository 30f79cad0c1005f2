//! Per-lane ALU operations, implemented as loops over a warp's lanes.
//!
//! Operations are looked up by LLVM name. Where LLVM leaves a result undefined, they return an
//! unspecified value and never panic, because the optimiser executes such operations speculatively.

/// Defines an [`AluOperation`] from a closure over a lane's four inputs and the parameter.
macro_rules! define_alu_op {
    ($propagation:expr, $lane:expr) => {
        $crate::arithmetic::AluOperation {
            run: |alu| alu.apply($lane),
            propagation: $propagation,
        }
    };
}

mod alu;
pub mod bits;
pub mod convert;
pub mod float;
pub mod integer;
pub mod vendor;

pub use alu::Alu;

use crate::lanes::{LaneMask, MAX_LANES};

#[derive(Clone, Copy)]
pub struct AluOperation {
    pub run: fn(&Alu),
    pub propagation: ShadowPropagation,
}

/// How undefined bits propagate from an ALU operation's inputs to its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShadowPropagation {
    /// To every bit.
    AllBits,
    /// To the same and higher bits, as carries do.
    HigherBits,
    /// Like the data, for the inputs in this bit set. The other inputs are control operands.
    FollowsData(u8),
    And,
    Or,
    Xor,
    Equality,
    /// A comparison of unsigned or signed integers, whose width is the parameter.
    Ordering {
        is_signed: bool,
    },
    /// The result is always defined.
    AlwaysDefined,
    /// The result is always undefined.
    AlwaysUndefined,
}

impl AluOperation {
    /// The result for one lane.
    pub fn evaluate(self, inputs: [u64; 4], parameter: u64) -> u64 {
        let mut result = 0;
        let inputs = [0, 1, 2, 3].map(|index| &raw const inputs[index]);
        let mut alu = Alu::new(LaneMask::from_lane(0), LaneMask::from_count(MAX_LANES));
        // SAFETY: each operand is one word, and a single lane is computed alone.
        unsafe { alu.execute(self.run, &raw mut result, inputs, parameter) };
        result
    }
}

/// Returns a mask of the low `bits` bits, for `bits` from 1 to 64.
#[inline(always)]
pub fn make_mask(bits: u64) -> u64 {
    u64::MAX.wrapping_shr(64u32.wrapping_sub(bits as u32))
}

#[inline(always)]
pub fn sign_extend(value: u64, bits: u64) -> i64 {
    let spare_bits = 64u32.wrapping_sub(bits as u32);
    (value as i64)
        .wrapping_shl(spare_bits)
        .wrapping_shr(spare_bits)
}
