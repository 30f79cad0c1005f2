//! OpenMP's allocators. Every memory space is the heap, which all of the device's threads can reach
//! and which is never paged; so of the traits, only the alignment, pool and fallback have effect.

use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;

use crate::allocator::heap;
use crate::arch::atomic::AtomicU64;
use crate::arch::{Scope, annotations};
use crate::icv;
use crate::libc::string;
use crate::rpc::report;

/// `omp_allocator_handle_t`: a predefined allocator's number, or an [`Allocator`]'s address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Handle(usize);

/// `omp_alloctrait_t`
#[repr(C)]
pub struct Trait {
    pub key: i32,
    pub value: usize,
}

mod key {
    pub const ALIGNMENT: i32 = 2;
    pub const POOL_SIZE: i32 = 4;
    pub const FALLBACK: i32 = 5;
    pub const FALLBACK_DATA: i32 = 6;
    pub const LAST: i32 = 14;
}

mod value {
    pub const DEFAULT_MEMORY: usize = 11;
    pub const NULL: usize = 12;
    pub const ABORT: usize = 13;
    pub const OTHER_ALLOCATOR: usize = 14;
    pub const DEFAULT: usize = usize::MAX;
}

#[derive(Clone, Copy)]
enum Fallback {
    Null,
    Abort,
    To(Handle),
}

struct Allocator {
    align: usize,
    pool_size: Option<u64>,
    pool_used: AtomicU64,
    fallback: Fallback,
}

/// Precedes each block, because `omp_free` may be called without the allocator.
#[derive(Clone, Copy)]
struct Header {
    owner: Handle,
    /// The size in the upper 58 bits, and log2 of the offset from the heap block in the low 6.
    layout: usize,
}
static_assertions::const_assert_eq!(size_of::<Header>(), heap::ALIGNMENT);

impl Header {
    /// # Safety
    /// `block` is live, and came from [`Handle::allocate`].
    unsafe fn read_before(block: NonNull<u8>) -> Self {
        // SAFETY: a header precedes each live block.
        unsafe { block.cast::<Self>().sub(1).read() }
    }

    fn bytes(self) -> usize {
        self.layout >> 6
    }

    fn offset(self) -> usize {
        1 << (self.layout % 64)
    }
}

impl Allocator {
    fn new(traits: &[Trait]) -> Option<Self> {
        annotations::keep_loops_rolled();
        let (mut align, mut pool_size, mut policy, mut other) = (1, None, value::DEFAULT_MEMORY, 0);
        for &Trait { key, value } in traits.iter().filter(|entry| entry.value != value::DEFAULT) {
            match key {
                key::ALIGNMENT => align = value,
                key::POOL_SIZE => pool_size = Some(value as u64),
                key::FALLBACK => policy = value,
                key::FALLBACK_DATA => other = value,
                1..=key::LAST => {}
                _ => return None,
            }
        }
        let fallback = match policy {
            value::DEFAULT_MEMORY => Fallback::To(Handle::DEFAULT_MEMORY),
            value::NULL => Fallback::Null,
            value::ABORT => Fallback::Abort,
            value::OTHER_ALLOCATOR if other != 0 => Fallback::To(Handle(other)),
            _ => return None,
        };
        let pool_used = AtomicU64::new(0);
        align.is_power_of_two().then_some(Self {
            align,
            pool_size,
            pool_used,
            fallback,
        })
    }

    /// Uses compare-and-swap: exceeding the pool size even briefly would fail another thread's
    /// request.
    fn reserve(&self, bytes: usize) -> bool {
        annotations::keep_loops_rolled();
        let Some(size) = self.pool_size else {
            return true;
        };
        let mut used = self.pool_used.load(Relaxed, Scope::Device);
        while bytes as u64 <= size - used {
            match self
                .pool_used
                .compare_exchange(used, used + bytes as u64, Relaxed, Scope::Device)
            {
                Ok(_) => return true,
                Err(actual) => used = actual,
            }
        }
        false
    }

    fn release_reservation(&self, bytes: usize) {
        if self.pool_size.is_some() {
            self.pool_used
                .fetch_sub(bytes as u64, Relaxed, Scope::Device);
        }
    }
}

impl Handle {
    pub const NULL: Self = Self(0);
    const DEFAULT_MEMORY: Self = Self(1);
    /// LLVM's own predefined allocators end here.
    const LAST_PREDEFINED: usize = 102;

    /// # Safety
    /// `value` is not the address of a heap block, unless it came from [`Self::create`].
    pub unsafe fn from_raw(value: usize) -> Self {
        Self(value)
    }

    pub fn into_raw(self) -> usize {
        self.0
    }

    /// Returns the null handle if `traits` are invalid or the heap is out of memory.
    ///
    /// # Safety
    /// The value of an `fb_data` trait is valid for [`Self::from_raw`].
    pub unsafe fn create(traits: &[Trait]) -> Self {
        let stored = Allocator::new(traits).and_then(|allocator| {
            let block =
                heap::allocate(size_of::<Allocator>(), heap::ALIGNMENT)?.cast::<Allocator>();
            // SAFETY: the block is new, and large enough.
            unsafe { block.write(allocator) };
            Some(block.as_ptr() as usize)
        });
        stored.map_or(Self::NULL, Self)
    }

    /// # Safety
    /// Neither the allocator nor its blocks are used again.
    pub unsafe fn destroy(self) {
        if let Some(allocator) = self.get_custom_allocator() {
            // SAFETY: the caller transfers ownership of the allocator.
            unsafe { heap::release(NonNull::from(allocator).cast()) }
        }
    }

    fn get_custom_allocator(self) -> Option<&'static Allocator> {
        if self.0 <= Self::LAST_PREDEFINED {
            return None;
        }
        if !heap::contains_address(self.0) {
            report::abort(
                c"this allocator was not made on this device: call omp_init_allocator inside \
                  a target region",
            );
        }
        // SAFETY: the program may not use a handle after destroying it.
        Some(unsafe { &*(self.0 as *const Allocator) })
    }

    pub fn allocate(self, bytes: usize, align: usize) -> Option<NonNull<u8>> {
        annotations::keep_loops_rolled();
        if bytes == 0 || !align.is_power_of_two() {
            return None;
        }
        let mut owner = if self == Self::NULL {
            Self(icv::get_default_allocator())
        } else {
            self
        };
        let mut align = align.max(heap::ALIGNMENT);
        loop {
            let custom = owner.get_custom_allocator();
            align = align.max(custom.map_or(1, |allocator| allocator.align));
            if custom.is_none_or(|allocator| allocator.reserve(bytes)) {
                if let Some(start) = heap::allocate(bytes.saturating_add(align), align) {
                    let layout = bytes << 6 | align.ilog2() as usize;
                    // SAFETY: the heap block has `align` extra bytes, which is at least the size of
                    // a header.
                    unsafe {
                        start
                            .add(align)
                            .cast::<Header>()
                            .sub(1)
                            .write(Header { owner, layout });
                        return Some(start.add(align));
                    }
                }
                custom.inspect(|allocator| allocator.release_reservation(bytes));
            }
            owner = match custom?.fallback {
                Fallback::Null => return None,
                Fallback::To(other) => other,
                Fallback::Abort => report::abort(
                    c"an allocator whose fallback is abort_fb is out of memory: raise its pool_size",
                ),
            };
        }
    }

    pub fn allocate_or_abort(self, bytes: usize, align: usize) -> NonNull<u8> {
        self.allocate(bytes.max(1), align).unwrap_or_else(|| {
            report::abort(c"the allocator of an allocate directive or clause is out of memory")
        })
    }

    /// `omp_realloc`. If allocation fails, `block` remains valid.
    ///
    /// # Safety
    /// `block` is live, and came from [`Self::allocate`].
    pub unsafe fn reallocate(self, block: NonNull<u8>, bytes: usize) -> Option<NonNull<u8>> {
        // SAFETY: `block` is live, and the copied length fits both blocks.
        unsafe {
            let header = Header::read_before(block);
            let owner = if self == Self::NULL {
                header.owner
            } else {
                self
            };
            let new_block = owner.allocate(bytes, 1);
            if let Some(new_block) = new_block {
                string::copy(
                    new_block.as_ptr(),
                    block.as_ptr(),
                    bytes.min(header.bytes()),
                );
            }
            if new_block.is_some() || bytes == 0 {
                release(block);
            }
            new_block
        }
    }
}

/// # Safety
/// `block` came from [`Handle::allocate`], and is not used again.
pub unsafe fn release(block: NonNull<u8>) {
    // SAFETY: the caller transfers `block`, and its header gives the start of the heap block.
    unsafe {
        let header = Header::read_before(block);
        header
            .owner
            .get_custom_allocator()
            .inspect(|allocator| allocator.release_reservation(header.bytes()));
        heap::release(block.sub(header.offset()));
    }
}
