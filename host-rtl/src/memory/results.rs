//! Pinned host memory, in which a kernel leaves a result that the host then reads without a copy.

use std::ffi::c_int;

use parking_lot::Mutex;

use crate::omptarget;

const SLOTS_PER_ALLOCATION: usize = 64;

#[derive(Default)]
pub struct ResultPool {
    unused: Mutex<Vec<usize>>,
}

/// The host and the device use the same address.
pub struct ResultSlot<'a> {
    pool: &'a ResultPool,
    pub address: usize,
}

impl ResultPool {
    pub fn acquire(&self, device: c_int) -> Option<ResultSlot<'_>> {
        let mut unused = self.unused.lock();
        if unused.is_empty() {
            let bytes = SLOTS_PER_ALLOCATION * ResultSlot::BYTES;
            let start = omptarget::llvm_omp_target_alloc_host(bytes, device).expose_provenance();
            if start != 0 {
                unused.extend((start..start + bytes).step_by(ResultSlot::BYTES));
            }
        }
        let address = unused.pop()?;
        Some(ResultSlot {
            pool: self,
            address,
        })
    }
}

impl ResultSlot<'_> {
    pub const BYTES: usize = 256;
}

impl Drop for ResultSlot<'_> {
    fn drop(&mut self) {
        self.pool.unused.lock().push(self.address);
    }
}
