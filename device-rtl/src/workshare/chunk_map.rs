//! Maps chunk indices to iteration ranges, so that one counter can assign the chunks of any loop,
//! even a guided one.

use super::Index;
use super::partition::divide_unchecked;
use crate::arch::{Backend, Target};

/// Chunks grow until there are fewer than this, so that a chunk index fits any index type.
const CHUNK_INDEX_BITS: u32 = 30;

/// A guided loop halves its chunks after each thread has had at least this many, on average.
const CHUNKS_PER_HALVING: u32 = 2;

/// A guided loop starts with stages that each cover half of what is left, in equal chunks. The
/// rest of it, and all of any other loop, is the tail.
#[derive(Clone, Copy, Debug)]
pub struct ChunkIndexMap<U> {
    extent: U,
    first_stage_chunk: U,
    tail_start: U,
    tail_chunk: U,
    /// A stage has two to this power of chunks.
    stage_bits: u32,
    staged_chunk_count: u32,
    count: u32,
}

impl<U: Index> ChunkIndexMap<U> {
    /// For the offsets `0..=extent`, in chunks of `chunk`.
    #[inline(always)]
    pub fn uniform(extent: U, chunk: U) -> Self {
        let stages = Self {
            extent,
            first_stage_chunk: U::zero(),
            tail_start: U::zero(),
            tail_chunk: chunk.max(U::one()),
            stage_bits: 0,
            staged_chunk_count: 0,
            count: 0,
        };
        stages.with_tail()
    }

    /// The same in chunks that shrink with the work that is left, down to `min_chunk`.
    #[inline(always)]
    pub fn guided(extent: U, min_chunk: U, thread_count: u32) -> Self {
        let min_chunk = min_chunk.max(U::one());
        let stage_bits = u32::BITS - (CHUNKS_PER_HALVING * thread_count - 1).leading_zeros();
        let first_stage_chunk = extent >> (stage_bits + 1) as usize;
        let count = min_chunk
            .leading_zeros()
            .saturating_sub(first_stage_chunk.leading_zeros());
        let mut stages = Self {
            extent,
            first_stage_chunk,
            tail_start: U::zero(),
            tail_chunk: min_chunk,
            stage_bits,
            staged_chunk_count: count << stage_bits,
            count: 0,
        };
        stages.tail_start = stages.get_stage_start(count);
        stages.with_tail()
    }

    #[inline(always)]
    fn with_tail(mut self) -> Self {
        let tail = self.extent - self.tail_start;
        let magnitude_difference = self
            .tail_chunk
            .leading_zeros()
            .saturating_sub(tail.leading_zeros());
        self.tail_chunk =
            self.tail_chunk << magnitude_difference.saturating_sub(CHUNK_INDEX_BITS - 1) as usize;
        // SAFETY: the constructors make `tail_chunk` at least 1, and the shift loses no bits.
        let last_in_tail = unsafe { divide_unchecked(tail, self.tail_chunk) }.0;
        self.count = self.staged_chunk_count + last_in_tail.into() as u32 + 1;
        self
    }

    #[inline(always)]
    fn get_stage_start(&self, stage: u32) -> U {
        // x + x/2 + x/4 + ..., each rounded down.
        let sum_halvings = |x: U| x + x - U::from_u32(x.count_ones());
        let first = self.first_stage_chunk;
        (sum_halvings(first) - sum_halvings(first >> stage as usize)) << self.stage_bits as usize
    }

    /// The first and last offsets of a chunk, or `None` past the loop's end.
    #[inline(always)]
    pub fn get_chunk(&self, chunk_index: u32) -> Option<(U, U)> {
        if chunk_index >= self.count {
            return None;
        }
        let (first, length) = if chunk_index < self.staged_chunk_count {
            // SAFETY: the offset is zero. Opaque, it keeps these fields from being held in registers.
            let stages = unsafe { &*core::ptr::from_ref(self).add(Target::opaque(0) as usize) };
            let stage = chunk_index >> stages.stage_bits;
            let index = chunk_index - (stage << stages.stage_bits);
            let length = stages.first_stage_chunk >> stage as usize;
            (
                stages.get_stage_start(stage) + U::from_u32(index) * length,
                length,
            )
        } else {
            (
                self.tail_start
                    + U::from_u32(chunk_index - self.staged_chunk_count) * self.tail_chunk,
                self.tail_chunk,
            )
        };
        Some((first, first + (length - U::one()).min(self.extent - first)))
    }
}
