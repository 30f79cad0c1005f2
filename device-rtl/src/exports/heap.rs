//! `malloc` and its family, and OpenMP's allocators.

use core::ffi::c_void;
use core::ptr::NonNull;

use super::c::{Block, export_c_functions, to_raw_pointer, zero_block};
use crate::allocator::heap::{self, ALIGNMENT};
use crate::allocator::locals;
use crate::allocator::omp_allocator::{self, Handle, Trait};
use crate::arch::{Backend, Target, annotations};
use crate::libc::string;
use crate::rpc::c_string;

const EINVAL: i32 = 22;
const ENOMEM: i32 = 12;

export_c_functions! {
    fn malloc(size: usize) -> Block { to_raw_pointer(heap::allocate(size, ALIGNMENT)) }
    fn free(block: Block) { NonNull::new(block).inspect(|block| heap::release(block.cast())); }
    fn calloc(count: usize, size: usize) -> Block {
        let bytes = count.saturating_mul(size);
        // The block is a whole number of the widest words.
        zero_block(heap::allocate(bytes, ALIGNMENT), bytes.wrapping_add(7) & !7)
    }
    fn realloc(block: Block, size: usize) -> Block { to_raw_pointer(heap::reallocate(NonNull::new(block.cast()), size)) }
    fn aligned_alloc(align: usize, size: usize) -> Block { to_raw_pointer(heap::allocate_if_aligned(size, align)) }
    fn posix_memalign(out: *mut Block, align: usize, size: usize) -> i32 {
        if !align.is_power_of_two() || align < size_of::<Block>() {
            return EINVAL;
        }
        heap::allocate(size, align).map_or(ENOMEM, |block| {
            *out = block.as_ptr().cast();
            0
        })
    }
    fn strdup(source: *const u8) -> Block { to_raw_pointer(duplicate_string(c_string::borrow_string(source))) }
    fn strndup(source: *const u8, limit: usize) -> Block { to_raw_pointer(duplicate_string(c_string::borrow_prefix(source, limit))) }

    fn omp_init_allocator(_space: usize, count: i32, traits: *const Trait) -> Handle {
        // For NVIDIA, LLVM 22 may replace a local array that it sees is only read with its
        // initialiser, and leave the loads pointed at the stack.
        let traits = Target::opaque_u64(traits as u64) as *const Trait;
        Handle::create(if count > 0 { core::slice::from_raw_parts(traits, count as usize) } else { &[] })
    }
    fn omp_destroy_allocator(allocator: Handle) { allocator.destroy() }
    fn omp_alloc(size: usize, allocator: Handle) -> Block { to_raw_pointer(allocator.allocate(size, 1)) }
    fn omp_aligned_alloc(align: usize, size: usize, allocator: Handle) -> Block { to_raw_pointer(allocator.allocate(size, align)) }
    fn omp_calloc(count: usize, size: usize, allocator: Handle) -> Block { omp_aligned_calloc(1, count, size, allocator) }
    fn omp_aligned_calloc(align: usize, count: usize, size: usize, allocator: Handle) -> Block {
        let bytes = count.saturating_mul(size);
        zero_block(allocator.allocate(bytes, align), bytes)
    }
    fn omp_realloc(block: Block, size: usize, allocator: Handle, _owner: Handle) -> Block {
        to_raw_pointer(match NonNull::new(block) {
            Some(block) => allocator.reallocate(block.cast(), size),
            None => allocator.allocate(size, 1),
        })
    }
    fn omp_free(block: Block, _owner: Handle) { NonNull::new(block).inspect(|block| omp_allocator::release(block.cast())); }

    /// Allocates a variable that does not fit on the stack. `previous` is the function's last such variable, or null.
    fn __ompdevice_allocate_local(size: usize, align: usize, previous: Block) -> Block {
        annotations::in_kernel_member();
        locals::allocate(size, align, previous.cast()).as_ptr().cast()
    }
    /// Frees `last` and the variables before it, back to but excluding `first_kept`.
    fn __ompdevice_release_locals(last: Block, first_kept: Block) {
        annotations::in_kernel_member();
        locals::release(last.cast(), first_kept.cast())
    }

    fn __kmpc_alloc(gtid: i32, size: usize, allocator: *mut c_void) -> Block { __kmpc_aligned_alloc(gtid, 1, size, allocator) }
    /// The compiler's code does not test for null.
    fn __kmpc_aligned_alloc(_gtid: i32, align: usize, size: usize, allocator: *mut c_void) -> Block {
        Handle::from_raw(allocator as usize).allocate_or_abort(size, align).as_ptr().cast()
    }
    fn __kmpc_free(_gtid: i32, block: Block, _owner: *mut c_void) { omp_free(block, Handle::NULL) }
    fn __kmpc_init_allocator(_gtid: i32, space: *mut c_void, count: i32, traits: *const Trait) -> *mut c_void {
        omp_init_allocator(space as usize, count, traits).into_raw() as *mut c_void
    }
    fn __kmpc_destroy_allocator(_gtid: i32, allocator: *mut c_void) { Handle::from_raw(allocator as usize).destroy() }
}

fn duplicate_string(source: &[u8]) -> Option<NonNull<u8>> {
    let copy = heap::allocate(source.len() + 1, ALIGNMENT)?;
    // SAFETY: the block has the capacity for `source` and a NUL.
    unsafe { string::write_string(copy.as_ptr(), source) };
    Some(copy)
}
