//! Keeps the device memory of recent maps for later ones, within a bound.
//!
//! libomptarget has a cache too, but for blocks of up to 8 KiB on most GPUs. It matches exact sizes,
//! and is emptied only if an allocation succeeds with a null address.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::env;
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::operation::Operation;

/// Copying a larger block takes far longer than allocating it.
const MAX_BLOCK_BYTES: usize = 64 << 20;
/// For each pool. Other users of the GPU, such as cuBLAS, cannot make the cache release it.
const MAX_CACHED_BYTES: usize = 256 << 20;
const MAX_CACHED_BLOCKS: usize = 64;

/// libomptarget's setting for its own cache, which debugging tools need to be off.
static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| {
    env::var_os("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD").is_none_or(|it| it != "0")
});

thread_local! {
    /// Whether this thread's last allocation has told libomptarget to empty its cache.
    static HAS_RETURNED_NULL: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
struct Block {
    /// A CUDA context or an HSA memory pool.
    pool: usize,
    address: usize,
    bytes: usize,
}

struct Blocks {
    /// By address, those in use that may be cached.
    live: BTreeMap<usize, Block>,
    /// The oldest is first.
    cached: Vec<Block>,
}

pub struct BlockCache {
    blocks: Mutex<Blocks>,
    free_in_driver: fn(usize),
}

impl BlockCache {
    pub const fn new(free_in_driver: fn(usize)) -> Self {
        let blocks = Blocks {
            live: BTreeMap::new(),
            cached: Vec::new(),
        };
        Self {
            blocks: Mutex::new(blocks),
            free_in_driver,
        }
    }

    /// Returns an address, or zero to have libomptarget empty its own cache and call again.
    /// `release_reserves` frees the memory that others keep unused.
    pub fn allocate<E>(
        &self,
        pool: usize,
        bytes: usize,
        allocate_in_driver: impl Fn() -> Result<usize, E>,
        release_reserves: impl FnOnce(),
    ) -> Result<usize, E> {
        let is_map = Operation::get_current() != Operation::Other;
        let is_cacheable = *IS_ENABLED && is_map && bytes <= MAX_BLOCK_BYTES;
        let is_retry = HAS_RETURNED_NULL.take();
        if is_cacheable && let Some(address) = self.blocks.lock().reuse(pool, bytes) {
            return Ok(address);
        }
        let result = allocate_in_driver().or_else(|_| {
            self.release(Some(pool));
            release_reserves();
            allocate_in_driver()
        });
        match result {
            Ok(address) if is_cacheable => {
                let block = Block {
                    pool,
                    address,
                    bytes,
                };
                self.blocks.lock().live.insert(address, block);
            }
            Err(_) if *IS_ENABLED && !is_retry => {
                HAS_RETURNED_NULL.set(true);
                return Ok(0);
            }
            _ => {}
        }
        result
    }

    /// Returns false if the caller is to free the block. libomptarget frees the block of a map only
    /// after the work on it has completed.
    pub fn retain(&self, address: usize) -> bool {
        let evicted = self.blocks.lock().retain(address);
        (evicted.iter().flatten()).for_each(|block| (self.free_in_driver)(block.address));
        evicted.is_some()
    }

    /// Frees the cached blocks of `pool`, or of all pools.
    pub fn release(&self, pool: Option<usize>) {
        let is_selected = |block: &mut Block| pool.is_none_or(|pool| pool == block.pool);
        // The lock stays held, so that no other thread's allocation fails in the meantime.
        for block in self.blocks.lock().cached.extract_if(.., is_selected) {
            (self.free_in_driver)(block.address);
        }
    }

    /// The driver is about to close, which invalidates the blocks in use too.
    pub fn close(&self, pool: Option<usize>) {
        self.release(pool);
        (self.blocks.lock().live).retain(|_, block| pool.is_some_and(|pool| pool != block.pool));
    }
}

impl Blocks {
    /// Takes the smallest block that fits, if that wastes at most a quarter of `bytes`.
    fn reuse(&mut self, pool: usize, bytes: usize) -> Option<usize> {
        let sizes = bytes..=bytes + bytes / 4;
        let (index, _) = (self.cached.iter().enumerate())
            .filter(|(_, block)| block.pool == pool && sizes.contains(&block.bytes))
            .min_by_key(|(_, block)| block.bytes)?;
        let block = self.cached.remove(index);
        self.live.insert(block.address, block);
        Some(block.address)
    }

    /// Returns the blocks that no longer fit, or `None` if the block at `address` is not cacheable.
    fn retain(&mut self, address: usize) -> Option<Vec<Block>> {
        let block = self.live.remove(&address)?;
        self.cached.push(block);
        let in_pool = self.cached.iter().filter(|it| it.pool == block.pool);
        let (mut count, mut bytes) =
            in_pool.fold((0, 0), |sums, it| (sums.0 + 1, sums.1 + it.bytes));
        let is_excess = |old: &mut Block| {
            let is_full = count > MAX_CACHED_BLOCKS || bytes > MAX_CACHED_BYTES;
            let is_excess = is_full && old.pool == block.pool;
            if is_excess {
                (count, bytes) = (count - 1, bytes - old.bytes);
            }
            is_excess
        };
        Some(self.cached.extract_if(.., is_excess).collect())
    }
}
