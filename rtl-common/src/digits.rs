//! Integer-to-string conversion without a buffer, which on a GPU would be in local memory.

/// The ASCII digits of an integer, most significant first, in lowercase. Zero has one digit.
pub struct Digits {
    value: u64,
    radix: u64,
    /// The weight of the next digit.
    weight: u64,
    remaining_count: u32,
}

impl Digits {
    /// `radix` is from 2 to 36.
    #[inline(always)]
    pub fn new(value: u64, radix: u64) -> Self {
        let (mut weight, mut remaining_count, max_weight) = (1, 1, value / radix);
        while weight <= max_weight {
            (weight, remaining_count) = (weight * radix, remaining_count + 1);
        }
        Self {
            value,
            radix,
            weight,
            remaining_count,
        }
    }
}

impl Iterator for Digits {
    type Item = u8;

    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        self.remaining_count = self.remaining_count.checked_sub(1)?;
        let digit = (self.value / self.weight) as u8;
        self.value %= self.weight;
        self.weight /= self.radix;
        Some(if digit < 10 {
            b'0' + digit
        } else {
            b'a' + digit - 10
        })
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (
            self.remaining_count as usize,
            Some(self.remaining_count as usize),
        )
    }
}

impl ExactSizeIterator for Digits {}
