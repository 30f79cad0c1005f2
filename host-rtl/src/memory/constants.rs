//! Device copies of small read-only objects, found by their content.

use std::collections::HashMap;
use std::ffi::c_int;
use std::hash::BuildHasher;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::omptarget;

const ARENA_BYTES: usize = 256 << 10;
const ALIGNMENT: usize = 64;
/// Adding an object takes a copy and a wait, which pays only if its content recurs.
const USES_BEFORE_CACHING: u8 = 2;
const MAX_CANDIDATES: usize = 4096;

#[derive(Default)]
pub struct ConstantCache(Mutex<State>);

#[derive(Default)]
struct State {
    /// Zero until the first object is added.
    arena: usize,
    used_bytes: usize,
    addresses: HashMap<Box<[u8]>, usize>,
    /// By their hash, how often the contents that are not cached have been used.
    use_counts: HashMap<u64, u8>,
    /// Each [`Constant`] has a clone, which keeps the arena from being reused.
    users: Arc<()>,
}

pub struct Constant {
    pub address: usize,
    _user: Arc<()>,
}

impl ConstantCache {
    pub fn find_or_add(&self, content: &[u8], device: c_int) -> Option<Constant> {
        let mut state = self.0.lock();
        let known_address = state.addresses.get(content).copied();
        Some(Constant {
            address: known_address.or_else(|| state.add(content, device))?,
            _user: state.users.clone(),
        })
    }
}

impl State {
    fn add(&mut self, content: &[u8], device: c_int) -> Option<usize> {
        if self.use_counts.len() == MAX_CANDIDATES {
            self.use_counts.clear();
        }
        let hash = self.use_counts.hasher().hash_one(content);
        let use_count = self.use_counts.entry(hash).or_default();
        if *use_count < USES_BEFORE_CACHING {
            *use_count += 1;
            return None;
        }
        if self.used_bytes + content.len() > ARENA_BYTES {
            Arc::get_mut(&mut self.users)?;
            self.addresses.clear();
            self.used_bytes = 0;
        }
        if self.arena == 0 {
            self.arena = omptarget::omp_target_alloc(ARENA_BYTES, device).addr();
        }
        let address = (self.arena != 0).then_some(self.arena + self.used_bytes)?;
        // SAFETY: the range is in the arena, and no launch has its address.
        unsafe { omptarget::copy_to_device(address, content, device) };
        self.used_bytes += content.len().next_multiple_of(ALIGNMENT);
        self.use_counts.remove(&hash);
        self.addresses.insert(content.into(), address);
        Some(address)
    }
}
