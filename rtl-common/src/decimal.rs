//! Exact binary-to-decimal conversion. `core`'s formatter uses more registers than a thread may
//! have in a team of 1024.

use core::marker::PhantomData;

use crate::Annotations;

const LIMB_DIGITS: u32 = 9;
const LIMB_RADIX: u32 = 10u32.pow(LIMB_DIGITS);

/// A non-negative decimal number. The digit at *position* `n` has the weight `10^n`.
pub struct Decimal<A> {
    /// Least significant first. The mean of two adjacent doubles has at most 768 digits, and
    /// rounding may add one.
    limbs: [u32; 86],
    limb_count: usize,
    /// The position of the least significant digit of `limbs[0]`.
    base_position: i32,
    /// The digits below this position have been rounded off.
    rounding_position: i32,
    annotations: PhantomData<A>,
}

impl<A: Annotations> Decimal<A> {
    pub const ZERO: Self = Self {
        limbs: [0; 86],
        limb_count: 0,
        base_position: 0,
        rounding_position: i32::MIN,
        annotations: PhantomData,
    };

    /// Sets a number that is zero to `significand * 2^exponent`.
    pub fn set_binary(&mut self, significand: u64, exponent: i32) {
        A::keep_out_of_line();
        A::keep_loops_rolled();
        self.multiply_add(0, 1, significand);
        // 2^-n = 5^n * 10^-n
        self.base_position = exponent.min(0);
        let mut remaining_exponent = if significand == 0 {
            0
        } else {
            exponent.unsigned_abs()
        };
        while remaining_exponent != 0 {
            let step = remaining_exponent.min(13);
            let factor = if exponent < 0 {
                5u32.pow(step)
            } else {
                1 << step
            };
            self.multiply_add(0, factor, 0);
            remaining_exponent -= step;
        }
    }

    /// Multiplies `limbs[index..]` by `factor`, and adds `carry` to `limbs[index]`.
    fn multiply_add(&mut self, mut index: usize, factor: u32, mut carry: u64) {
        A::keep_out_of_line();
        A::keep_loops_rolled();
        while index < self.limb_count || carry != 0 {
            carry += u64::from(self.limbs[index]) * u64::from(factor);
            self.limbs[index] = (carry % u64::from(LIMB_RADIX)) as u32;
            carry /= u64::from(LIMB_RADIX);
            index += 1;
            self.limb_count = self.limb_count.max(index);
        }
    }

    /// Subtracts one from the least significant stored digit of a non-zero number.
    pub fn decrement(&mut self) {
        let mut index = 0;
        while self.limbs[index] == 0 {
            self.limbs[index] = LIMB_RADIX - 1;
            index += 1;
        }
        self.limbs[index] -= 1;
        if self.limbs[self.limb_count - 1] == 0 {
            self.limb_count -= 1;
        }
    }

    /// Returns the index of the limb that contains `position`, and that digit's weight in the limb.
    fn locate_digit(&self, position: i32) -> Option<(usize, u32)> {
        let offset = u32::try_from(position - self.base_position).ok()?;
        Some((
            (offset / LIMB_DIGITS) as usize,
            10u32.pow(offset % LIMB_DIGITS),
        ))
    }

    pub fn get_digit(&self, position: i32) -> u8 {
        A::keep_out_of_line();
        self.locate_digit(position)
            .filter(|&(index, _)| index < self.limb_count && position >= self.rounding_position)
            .map_or(0, |(index, weight)| (self.limbs[index] / weight % 10) as u8)
    }

    /// Returns the position of the most significant non-zero digit, or 0 for zero.
    pub fn find_highest_position(&self) -> i32 {
        A::keep_out_of_line();
        let Some(top) = self.limb_count.checked_sub(1) else {
            return 0;
        };
        self.base_position + (top as u32 * LIMB_DIGITS + self.limbs[top].max(1).ilog10()) as i32
    }

    /// Returns the position of the least significant non-zero digit, or 0 for zero.
    pub fn find_lowest_position(&self) -> i32 {
        A::keep_out_of_line();
        A::keep_loops_rolled();
        let mut position = self.base_position.max(self.rounding_position);
        let highest_position = self.find_highest_position();
        if self.limb_count == 0 {
            return 0;
        }
        while position < highest_position && self.get_digit(position) == 0 {
            position += 1;
        }
        position
    }

    /// Rounds to the nearest multiple of `10^position`, with ties to even.
    pub fn round_to(&mut self, position: i32) {
        A::keep_out_of_line();
        let next_digit = self.get_digit(position - 1);
        let rounds_up = next_digit > 5
            || next_digit == 5
                && (self.find_lowest_position() < position - 1
                    || self.get_digit(position) % 2 == 1);
        if let Some((index, weight)) = self.locate_digit(position).filter(|_| rounds_up) {
            self.multiply_add(index, 1, weight.into());
        }
        self.rounding_position = position;
    }
}
