//! Tests the heap over an upstream allocator that has a size limit and tracks its allocations.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ompdevice_rtl::allocator::heap::{ALIGNMENT, Heap, UpstreamAllocation, UpstreamAllocator};
use ompdevice_rtl::arch::host::{Grid, run_converged};
use ompdevice_rtl::arch::warp::Lanes;
use ompdevice_rtl::mapping;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::generate_grids;
use crate::make_seeded_config;
use crate::run_single_thread;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

struct LimitedUpstream<const CAN_DEALLOCATE: bool> {
    limit: usize,
    allocations: Mutex<BTreeMap<usize, Vec<u64>>>,
}

impl<const CAN_DEALLOCATE: bool> LimitedUpstream<CAN_DEALLOCATE> {
    fn count_allocated_bytes(&self) -> usize {
        let allocations = self.allocations.lock().unwrap();
        allocations
            .values()
            .map(|memory| 8 * memory.capacity())
            .sum()
    }

    fn contains_range(&self, start: usize, bytes: usize) -> bool {
        let allocations = self.allocations.lock().unwrap();
        let predecessor = allocations.range(..=start).next_back();
        predecessor.is_some_and(|(first, memory)| start + bytes <= first + 8 * memory.capacity())
    }
}

// SAFETY: each allocation is a separate `Vec`, which lives until it is released.
unsafe impl<const CAN_DEALLOCATE: bool> UpstreamAllocator for LimitedUpstream<CAN_DEALLOCATE> {
    const CAN_DEALLOCATE: bool = CAN_DEALLOCATE;

    fn allocate(&self, bytes: usize) -> Option<UpstreamAllocation> {
        let start = self.allocate_releasable(bytes)?;
        // The page records are at the end, and must not depend on zeroed memory.
        let poisoned_bytes = bytes.min(bytes / 64 + 128 * KIB);
        // SAFETY: the allocation is writable for `bytes` bytes.
        unsafe { ((start + bytes - poisoned_bytes) as *mut u8).write_bytes(0xA5, poisoned_bytes) };
        Some(UpstreamAllocation { start, bytes })
    }

    fn allocate_releasable(&self, bytes: usize) -> Option<usize> {
        if self.count_allocated_bytes() + bytes > self.limit {
            return None;
        }
        let mut memory = Vec::with_capacity(bytes.div_ceil(8));
        let start = memory.as_mut_ptr() as usize;
        self.allocations.lock().unwrap().insert(start, memory);
        Some(start)
    }

    unsafe fn deallocate(&self, start: usize) {
        assert!(CAN_DEALLOCATE && self.allocations.lock().unwrap().remove(&start).is_some());
    }
}

/// A heap that fails the test when a block is misplaced or overwritten.
struct CheckedHeap<const CAN_DEALLOCATE: bool> {
    heap: Box<Heap<LimitedUpstream<CAN_DEALLOCATE>>>,
    /// The length of the live block at each address.
    live: Mutex<BTreeMap<usize, usize>>,
}

impl<const CAN_DEALLOCATE: bool> CheckedHeap<CAN_DEALLOCATE> {
    fn with_limit(limit: usize) -> Self {
        let allocations = Mutex::default();
        Self {
            heap: Heap::new(LimitedUpstream { limit, allocations }),
            live: Mutex::default(),
        }
    }

    fn allocate(&self, bytes: usize, align: usize) -> Option<usize> {
        let block = self.heap.allocate(bytes, align)?;
        let (start, bytes) = (block.addr().get(), bytes.max(1));
        assert_eq!(start % align.max(ALIGNMENT), 0);
        assert!(self.heap.upstream().contains_range(start, bytes));
        let mut live = self.live.lock().unwrap();
        let predecessor = live.range(..start + bytes).next_back();
        assert!(predecessor.is_none_or(|(first, length)| first + length <= start));
        live.insert(start, bytes);
        // SAFETY: the block has just been checked.
        unsafe {
            block.write(compute_fill_byte(start));
            block.add(bytes - 1).write(compute_fill_byte(start));
        }
        Some(start)
    }

    fn release(&self, start: usize) {
        let bytes = self.live.lock().unwrap().remove(&start).unwrap();
        let block = NonNull::new(start as *mut u8).unwrap();
        // SAFETY: the block is live.
        unsafe {
            assert_eq!(
                [0, bytes - 1].map(|offset| block.add(offset).read()),
                [compute_fill_byte(start); 2]
            );
            assert!(self.heap.release(block));
        }
    }

    fn allocate_until_full(&self, bytes: usize) -> Vec<usize> {
        std::iter::from_fn(|| self.allocate(bytes, 1)).collect()
    }

    /// Checks that every page can be allocated again.
    fn assert_no_leaks(&self) {
        let pages = self.allocate_until_full(64 * KIB).len();
        let allocations = self.heap.upstream().allocations.lock().unwrap();
        let pages_in = |memory: &Vec<u64>| {
            let padding = memory.as_ptr().addr().wrapping_neg() % (64 * KIB);
            (8 * memory.capacity() - padding) / (65 * KIB)
        };
        assert_eq!(pages, allocations.values().map(pages_in).sum());
    }

    fn get_footprint(&self) -> usize {
        self.heap.upstream().count_allocated_bytes()
    }

    fn live_bytes(&self) -> usize {
        self.live.lock().unwrap().values().sum()
    }
}

fn compute_fill_byte(start: usize) -> u8 {
    (start / ALIGNMENT % 251) as u8
}

/// Log-uniform sizes up to `1 << bits`.
fn sizes(bits: u32) -> impl Strategy<Value = usize> {
    (0..=bits).prop_flat_map(|bits| 0..=1_usize << bits)
}

fn alignments() -> impl Strategy<Value = usize> {
    prop_oneof![4 => Just(1), 1 => (0..=22).prop_map(|bits| 1_usize << bits)]
}

/// Runs `body` in every thread, with its index in the grid. Each warp's lanes call together.
fn run_in_warps(grid: Grid, body: impl Fn(usize) + Sync) {
    grid.launch(|| {
        let first = mapping::get_thread_id() / grid.warp_size * grid.warp_size;
        let lanes = Lanes::first((grid.threads - first).min(grid.warp_size));
        let index = mapping::get_team_id() * grid.threads + mapping::get_thread_id();
        run_converged(lanes.0, || body(index as usize));
    });
}

fn check_sequence<const CAN_DEALLOCATE: bool>(steps: &[(usize, usize, Option<usize>)]) {
    let heap = CheckedHeap::<CAN_DEALLOCATE>::with_limit(usize::MAX / 2);
    run_single_thread(|| {
        let mut blocks = Vec::new();
        for &(bytes, align, released_index) in steps {
            let start = heap.allocate(bytes, align).unwrap();
            let block = NonNull::new(start as _).unwrap();
            // SAFETY: `block` was just allocated from this heap.
            assert!(unsafe { heap.heap.get_block_capacity(block) } >= bytes);
            blocks.push(start);
            if let Some(released_index) = released_index {
                heap.release(blocks.swap_remove(released_index % blocks.len()));
            }
        }
        blocks.into_iter().for_each(|start| heap.release(start));
    });
}

proptest! {
    #![proptest_config(make_seeded_config(12))]

    #[test]
    fn blocks_are_aligned_and_disjoint(
        steps in vec((sizes(26), alignments(), any::<Option<usize>>()), 1..300),
    ) {
        check_sequence::<true>(&steps);
        check_sequence::<false>(&steps);
    }

    #[test]
    fn freed_memory_is_reused_for_other_sizes(sizes in vec(sizes(19), 3)) {
        const LIMIT: usize = 4 * MIB;
        let heap = CheckedHeap::<true>::with_limit(LIMIT);
        run_single_thread(|| {
            for bytes in sizes.iter().map(|bytes| bytes + 512) {
                let mut blocks = heap.allocate_until_full(bytes);
                assert!(heap.live_bytes() > LIMIT * 2 / 3, "{bytes}: {}", heap.live_bytes());
                // Even a single freed block is found again.
                let freed = blocks.swap_remove(blocks.len() / 2);
                heap.release(freed);
                blocks.push(heap.allocate(bytes, 1).unwrap());
                blocks.into_iter().for_each(|start| heap.release(start));
            }
            heap.allocate(LIMIT * 9 / 10, 1).unwrap();
        });
    }
}

proptest! {
    #![proptest_config(make_seeded_config(6))]

    #[test]
    fn warps_free_what_other_warps_allocated(grid in generate_grids(1..=2), sizes in vec(sizes(17), 1..6)) {
        const LIMIT: usize = 64 * MIB;
        let heap = CheckedHeap::<true>::with_limit(LIMIT);
        let threads = (grid.teams * grid.threads) as usize;
        let slots: Vec<_> = (0..threads).map(|_| AtomicUsize::new(0)).collect();
        let allocate = |index: usize| heap.allocate(sizes[index % sizes.len()], 1).unwrap();
        run_in_warps(grid, |index| slots[index].store(allocate(index), Relaxed));
        run_in_warps(grid, |index| {
            let slot = &slots[(index + 37) % threads];
            for round in 0..3 {
                heap.release(slot.swap(allocate(index / 8 + round), Relaxed));
            }
            heap.release(slot.load(Relaxed));
        });
        run_single_thread(|| heap.assert_no_leaks());
    }

    /// No slab becomes empty, so few blocks are reclaimed at a time, and fallback allocation runs.
    #[test]
    fn concurrent_churn_reuses_freed_blocks(grid in generate_grids(4..=4), bytes in 2 * KIB..=8 * KIB) {
        const SLOTS: usize = 12;
        let heap = CheckedHeap::<true>::with_limit(64 * MIB);
        let grid = Grid { threads: 5, ..grid };
        let threads = (grid.teams * grid.threads) as usize;
        let slots = Mutex::new(Vec::new());
        run_single_thread(|| slots.lock().unwrap().extend((0..threads * SLOTS).map(|_| heap.allocate(bytes, 1).unwrap())));
        let (slots, footprint) = (Vec::from_iter(slots.into_inner().unwrap().into_iter().map(AtomicUsize::new)), heap.get_footprint());
        run_in_warps(grid, |index| {
            for round in 0..SLOTS {
                let slot = &slots[index * SLOTS + (index + round) % SLOTS];
                heap.release(slot.load(Relaxed));
                slot.store(heap.allocate(bytes, 1).unwrap(), Relaxed);
            }
        });
        assert!(heap.get_footprint() <= footprint + 4 * MIB);
        run_single_thread(|| {
            slots.iter().for_each(|slot| heap.release(slot.load(Relaxed)));
            heap.assert_no_leaks();
        });
    }

    #[test]
    fn concurrent_exhaustion_uses_all_memory(grid in generate_grids(2..=2), bytes in 8 * KIB..20 * KIB) {
        let heap = CheckedHeap::<true>::with_limit(MIB);
        let grid = Grid { threads: grid.threads.max(70), ..grid };
        run_in_warps(grid, |_| _ = heap.allocate(bytes, 1));
        run_single_thread(|| {
            assert!(heap.live_bytes() > MIB / 2);
            assert_eq!(heap.allocate(bytes, 1), None);
        });
    }
}

#[test]
fn rejects_oversized_requests_and_stays_usable() {
    let heap = CheckedHeap::<true>::with_limit(8 * MIB);
    run_single_thread(|| {
        for (bytes, align) in [
            (usize::MAX, 1),
            (1 << 40, 1),
            ((1 << 40) - 1, 1),
            (1, 1 << 39),
            (1, 1 << 63),
            (9 * MIB, 1),
        ] {
            assert_eq!(heap.allocate(bytes, align), None);
            heap.allocate(100, 1).unwrap();
        }
    });
}

#[test]
fn rejects_double_free_of_small_block() {
    let heap = CheckedHeap::<true>::with_limit(8 * MIB);
    run_single_thread(|| {
        let [kept, freed] = [(); 2].map(|()| heap.allocate(100, 1).unwrap());
        heap.release(freed);
        // SAFETY: the heap detects the double free, and changes nothing.
        assert!(!unsafe { heap.heap.release(NonNull::new(freed as *mut u8).unwrap()) });
        heap.release(kept);
        heap.assert_no_leaks();
    });
}

#[test]
fn returns_huge_allocations_upstream() {
    let heap = CheckedHeap::<true>::with_limit(6 << 30);
    run_single_thread(|| {
        for bytes in [16 * MIB, 1 << 30, 5 << 30, 3 << 30] {
            heap.release(heap.allocate(bytes, 1).unwrap());
            assert_eq!(heap.get_footprint(), 0);
        }
    });
}

#[test]
fn reuses_large_block_when_upstream_cannot_deallocate() {
    let heap = CheckedHeap::<false>::with_limit(110 * MIB);
    run_single_thread(|| {
        heap.release(heap.allocate(100 * MIB, 1).unwrap());
        let footprint = heap.get_footprint();
        let blocks: Vec<_> = (0..9000)
            .map(|_| heap.allocate(10 * KIB, 1).unwrap())
            .collect();
        assert_eq!(heap.get_footprint(), footprint);
        blocks.into_iter().for_each(|start| heap.release(start));
        heap.allocate(100 * MIB, 1).unwrap();
    });
}

/// Replaces random blocks, with log-uniform sizes from 16 bytes to `max_size`. A cycle is `blocks`
/// replacements. Returns the footprint and the peak of the live bytes after each cycle.
fn measure_footprint_under_churn(
    blocks: usize,
    max_size: usize,
    cycle_count: usize,
) -> Vec<(usize, usize)> {
    let heap = CheckedHeap::<true>::with_limit(usize::MAX / 2).heap;
    let samples = Mutex::new(Vec::new());
    run_single_thread(|| {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
        let mut slots = vec![None; blocks];
        let (mut live, mut peak) = (0, 0);
        for step in 0..blocks * (1 + cycle_count) {
            let slot = &mut slots[if step < blocks {
                step
            } else {
                random.next_u32() as usize % blocks
            }];
            if let Some((block, bytes)) = *slot {
                // SAFETY: the slot is overwritten below.
                assert!(unsafe { heap.release(block) });
                live -= bytes;
            }
            let fraction = f64::from(random.next_u32()) / f64::from(u32::MAX);
            let bytes = (16.0 * (max_size as f64 / 16.0).powf(fraction)) as usize;
            *slot = Some((heap.allocate(bytes, 1).unwrap(), bytes));
            live += bytes;
            peak = peak.max(live);
            if (step + 1) % blocks == 0 {
                samples
                    .lock()
                    .unwrap()
                    .push((heap.upstream().count_allocated_bytes(), peak));
            }
        }
    });
    samples.into_inner().unwrap()
}

fn assert_overhead_below_25_percent(cycle_count: usize) {
    for (blocks, max_size) in [(60_000, 16 * KIB), (16_000, 128 * KIB), (4_000, MIB)] {
        let samples = measure_footprint_under_churn(blocks, max_size, cycle_count);
        let ratios: Vec<_> = samples
            .iter()
            .map(|&(footprint, peak)| footprint as f64 / peak as f64)
            .collect();
        println!("up to {max_size} bytes: {ratios:.3?}");
        // The heap grows by 4 MiB at the least.
        assert!(
            samples
                .iter()
                .all(|&(footprint, peak)| footprint <= peak + peak / 4 + 4 * MIB)
        );
    }
}

#[test]
fn overhead_is_below_25_percent() {
    assert_overhead_below_25_percent(2);
}

#[test]
#[ignore = "takes minutes unless built with --release"]
fn overhead_stays_bounded_over_100_cycles() {
    assert_overhead_below_25_percent(100);
}
