//! A team's shared memory, and a warp's stacks.

use std::{ops::Range, ptr::null_mut};

use super::{
    LaneViews, MemoryKind, MemoryView, PRIVATE_WINDOW_BITS, SHARED_WINDOW, UNINITIALISED_PATTERN,
};
use crate::{check::ShadowMemory, lanes::LaneMask};

/// A pattern-filled buffer, aligned for atomics, whose bits start undefined if `check` is set.
struct UninitialisedBuffer {
    data: Vec<u64>,
    initialised: Vec<u8>,
}

impl UninitialisedBuffer {
    fn new(length: usize, check: bool) -> UninitialisedBuffer {
        UninitialisedBuffer {
            data: vec![UNINITIALISED_PATTERN; length.div_ceil(8)],
            initialised: vec![0; if check { length.next_multiple_of(8) } else { 0 }],
        }
    }

    #[inline]
    fn get_view(&mut self, bytes: Range<usize>, base: u64, memory_kind: MemoryKind) -> MemoryView {
        assert!(bytes.start <= bytes.end && bytes.end <= size_of_val(&self.data[..]));
        let data = self
            .data
            .as_mut_ptr()
            .cast::<u8>()
            .wrapping_add(bytes.start);
        let initialised = match self.initialised.is_empty() {
            true => null_mut(),
            false => self.initialised.as_mut_ptr().wrapping_add(bytes.start),
        };
        MemoryView {
            base,
            length: bytes.len() as u64,
            memory_kind,
            data,
            initialised,
            shadow: null_mut(),
        }
    }
}

pub struct SharedMemory {
    bytes: UninitialisedBuffer,
    shadow: Option<Box<ShadowMemory>>,
}

impl SharedMemory {
    pub fn new(length: u64, check: bool) -> SharedMemory {
        SharedMemory {
            bytes: UninitialisedBuffer::new(length as usize, check),
            shadow: check.then(Box::default),
        }
    }

    pub fn get_view(&mut self, variable: Range<u64>) -> MemoryView {
        let base = SHARED_WINDOW.start + variable.start;
        let view = self.bytes.get_view(
            variable.start as usize..variable.end as usize,
            base,
            MemoryKind::Shared,
        );
        MemoryView {
            shadow: self
                .shadow
                .as_deref_mut()
                .map_or(null_mut(), |shadow| shadow),
            ..view
        }
    }
}

/// One stack per lane. All have the same size, which grows on demand.
pub struct Stacks {
    bytes: UninitialisedBuffer,
    size: usize,
    lanes: usize,
    check: bool,
}

impl Stacks {
    /// CUDA's maximum local memory per thread. AMD's is lower.
    pub const LIMIT: u64 = 512 << 10;

    pub fn new(lanes: usize, check: bool) -> Stacks {
        Stacks {
            bytes: UninitialisedBuffer::new(0, check),
            size: 0,
            lanes,
            check,
        }
    }

    /// Grows the stacks to include `offsets`, and marks that range uninitialised in `lanes`.
    pub fn allocate_range(&mut self, lanes: LaneMask, offsets: Range<usize>) {
        if offsets.end > self.size {
            let (old, size) = (self.size, offsets.end.next_power_of_two().max(64));
            let mut larger = UninitialisedBuffer::new(size * self.lanes, self.check);
            for lane in 0..self.lanes {
                larger.data[lane * size / 8..][..old / 8]
                    .copy_from_slice(&self.bytes.data[lane * old / 8..][..old / 8]);
                if self.check {
                    larger.initialised[lane * size..][..old]
                        .copy_from_slice(&self.bytes.initialised[lane * old..][..old]);
                }
            }
            (self.bytes, self.size) = (larger, size);
        }
        if self.check && !offsets.is_empty() {
            lanes.into_iter().for_each(|lane| {
                self.bytes.initialised[lane * self.size..][offsets.clone()].fill(0)
            });
        }
    }

    /// The variable at `offsets` in each stack. The first stack has the generic address `first_stack`.
    #[inline]
    pub fn get_views(&mut self, first_stack: u64, offsets: Range<u32>) -> LaneViews {
        assert!(offsets.end as usize <= self.size);
        let bytes = offsets.start as usize..offsets.end as usize;
        let base = first_stack + u64::from(offsets.start);
        LaneViews {
            first: self.bytes.get_view(bytes, base, MemoryKind::Private),
            strides: (
                1 << PRIVATE_WINDOW_BITS,
                self.size,
                if self.check { self.size } else { 0 },
            ),
        }
    }

    pub fn as_words(&self) -> &[u64] {
        &self.bytes.data
    }
}
