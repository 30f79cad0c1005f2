//! The data-sharing stack: memory for globalized variables and for tasks.
//!
//! Each thread has a small stack in shared memory, and needs no atomics to use it. Blocks that do
//! not fit are allocated on the heap. The arena is divided according to the team's size:
//!
//! ```text
//! | main thread's stack | a stack for each thread ...        | ... a slot for each thread |
//! ```

use core::ops::Range;
use core::ptr::NonNull;

use crate::allocator::heap;
use crate::arch::{Axis, Backend, Target, annotations};
use crate::mapping;
use crate::mapping::shared::{PerThread, Shared};
use crate::mapping::state::{self, Features, KernelFlags};
use crate::shared;

const GRANULE_BYTES: u32 = 16;
/// The thread that runs the serial code holds the whole team's variables.
const MAIN_STACK_BYTES: u32 = Target::MAIN_THREAD_STACK_BYTES as u32;
const SLOT_BYTES: u32 = size_of::<usize>() as u32;

const ARENA_BYTES: usize =
    Target::MAIN_THREAD_STACK_BYTES + Target::THREAD_STACK_BYTES * Target::DEFAULT_TEAM_SIZE;
static_assertions::const_assert!(ARENA_BYTES >= 1024 * SLOT_BYTES as usize);

#[repr(align(16))]
struct Bytes<const COUNT: usize>([u8; COUNT]);

shared! {
    /// The passes substitute a larger one in a kernel with tasks.
    static ARENA: Shared<Bytes<ARENA_BYTES>>;
    /// The granules of its stack that each thread is using.
    static TOP: PerThread<u8>;
}

#[inline(always)]
pub fn initialize() {
    if state::may_use(Features::DATA_SHARING_STACK) {
        TOP.set(0);
    }
}

/// The arena's start and size.
#[inline(always)]
fn get_arena() -> (*mut u8, u32) {
    let scale = state::get_known_context().map_or(1, |known| known.get_arena_scale());
    (ARENA.as_ptr().cast(), ARENA_BYTES as u32 * scale)
}

/// The offsets of the caller's stack in an arena of `bytes`.
#[inline(always)]
fn get_stack_bounds(bytes: u32) -> Range<u32> {
    let main_thread = if state::get_kernel_flags().contains(KernelFlags::SPMD) {
        0
    } else {
        mapping::get_main_thread_id()
    };
    if mapping::get_thread_id() == main_thread {
        // The slots of the largest teams reach into this stack.
        return 0..MAIN_STACK_BYTES.min(bytes - mapping::get_block_size() * SLOT_BYTES);
    }
    // Dividing by a power of two costs one instruction.
    let block_size_log2 = u32::BITS - (mapping::get_block_size().max(32) - 1).leading_zeros();
    let stack_bytes = ((bytes - MAIN_STACK_BYTES) >> block_size_log2).saturating_sub(SLOT_BYTES)
        / GRANULE_BYTES
        * GRANULE_BYTES;
    let (first, size) = match mapping::get_thread_id() {
        // Thread 0 runs every `single`, so it gets the stacks of the main thread's warp.
        0 if main_thread != 0 => (main_thread, MAIN_STACK_BYTES.min(32 * stack_bytes)),
        // Those threads are idle, except in a bare kernel, whose flags are uninitialized.
        thread if main_thread != 0 && thread > main_thread => (0, 0),
        thread => (thread, stack_bytes),
    };
    let start = MAIN_STACK_BYTES + first * stack_bytes;
    start..start + size
}

/// The end of the slots. Thread `n` may keep a pointer in the `n + 1`th slot below it.
#[inline(always)]
pub fn get_slots_end<T>() -> *mut *mut T {
    let (arena, bytes) = get_arena();
    arena.wrapping_add(bytes as usize).cast()
}

/// An empty block uses one granule, so that its address is unique.
#[inline(always)]
fn count_granules(bytes: usize) -> u32 {
    (bytes.clamp(1, MAIN_STACK_BYTES as usize + 1) as u32).div_ceil(GRANULE_BYTES)
}

/// Allocates a 16-byte aligned block that the whole team can access. Aborts if memory is exhausted.
#[inline(always)]
pub fn push(bytes: usize) -> NonNull<u8> {
    let (arena, arena_bytes) = get_arena();
    let stack = get_stack_bounds(arena_bytes);
    // In a bare kernel `TOP` is uninitialized, which only wastes the capacity below it, and the
    // threads of a multidimensional block do not each have a stack.
    let is_flat = Target::block_size(Axis::Y) | Target::block_size(Axis::Z) == 1;
    let used = u32::from(TOP.get());
    let (start, end) = (
        stack.start + used * GRANULE_BYTES,
        stack.start + (used + count_granules(bytes)) * GRANULE_BYTES,
    );
    if end > stack.end || !is_flat {
        core::hint::cold_path();
        return heap::allocate_or_abort(bytes);
    }
    TOP.set((used + count_granules(bytes)) as u8);
    // SAFETY: the block lies within the arena, and shared memory's generic address is never null.
    unsafe { NonNull::new_unchecked(arena.wrapping_add(start as usize)) }
}

/// Frees `block`. Blocks that this thread pushed later must be freed before it pushes again.
///
/// # Safety
/// This thread pushed `block` for `bytes`, and no thread uses it again.
#[inline(always)]
pub unsafe fn pop(block: NonNull<u8>, bytes: usize) {
    if !Target::is_shared(block.as_ptr()) {
        core::hint::cold_path();
        // SAFETY: what `push` did not put in shared memory, it took from the heap.
        return unsafe { heap::release(block) };
    }
    TOP.set(TOP.get() - count_granules(bytes) as u8);
}

/// [`push`] for a globalized variable. The optimizer deletes the call if the variable does not
/// escape.
pub fn push_globalized(bytes: usize) -> NonNull<u8> {
    annotations::allocates();
    push(bytes)
}

/// # Safety
/// As for [`pop`].
pub unsafe fn pop_globalized(block: NonNull<u8>, bytes: usize) {
    annotations::frees();
    // SAFETY: the caller guarantees the same preconditions.
    unsafe { pop(block, bytes) }
}
