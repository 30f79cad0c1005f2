//! A counter-based pseudorandom number generator.

/// Returns output `index` of SplitMix64 with seed 0. Threads need only share the counter.
#[inline(always)]
pub fn generate_bits(index: u64) -> u64 {
    let bits = index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}
