//! Splits a `target update` of an array section with gaps into its contiguous parts.
//!
//! libomptarget 22 does that too, but it copies only the first element of a part that has several,
//! and gives a mapper the section's description in place of its elements.

use std::{ptr, slice};

use ompdevice_abi::maps::MapType;
use ompdevice_abi::release::RELEASE_NUMBER;

use crate::omptarget::MapEntry;

/// `__tgt_target_non_contig`. The last of a section covers the bytes of one element.
#[derive(Clone, Copy)]
#[repr(C)]
struct Dimension {
    /// In strides for release 22, and in bytes after that.
    offset: usize,
    count: usize,
    /// In bytes.
    stride: usize,
}

/// Keeps the list of entries short, however many parts a section has.
const BATCH_LENGTH: usize = 4096;

/// Calls `update` with the entries in their order, with each section replaced by its parts.
///
/// # Safety
/// The entries are a compiler's for `target update`.
pub unsafe fn split_sections(entries: &[MapEntry], mut update: impl FnMut(&mut [MapEntry])) {
    let mut batch = Vec::new();
    let mut add_entry = |entry| {
        batch.push(entry);
        if batch.len() == BATCH_LENGTH {
            update(&mut batch);
            batch.clear();
        }
    };
    for &entry in entries {
        if !entry.has(MapType::NON_CONTIGUOUS) {
            add_entry(entry);
            continue;
        }
        // SAFETY: such an entry begins at its dimensions, and its size is their number.
        let mut dimensions: &[Dimension] =
            unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(entry.begin), entry.size) };
        let offsets = dimensions.iter().map(|it| match RELEASE_NUMBER {
            22 => it.offset.wrapping_mul(it.stride),
            _ => it.offset,
        });
        let start = offsets.fold(entry.base, usize::wrapping_add);
        let mut part_bytes = dimensions.last().map_or(0, |it| it.stride);
        while let [outer @ .., inner] = dimensions
            && (inner.stride == part_bytes || inner.count <= 1)
        {
            (dimensions, part_bytes) = (outer, part_bytes * inner.count);
        }
        if part_bytes > 0 {
            let map_type = entry.map_type - MapType::NON_CONTIGUOUS;
            visit_parts(start, dimensions, &mut |begin| {
                add_entry(MapEntry {
                    base: begin,
                    begin,
                    size: part_bytes,
                    map_type,
                    ..entry
                })
            });
        }
    }
    update(&mut batch);
}

fn visit_parts(start: usize, dimensions: &[Dimension], visit: &mut impl FnMut(usize)) {
    let [outer, inner @ ..] = dimensions else {
        return visit(start);
    };
    for index in 0..outer.count {
        visit_parts(start + index * outer.stride, inner, visit);
    }
}
