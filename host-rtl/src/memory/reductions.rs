//! The launch environments of reductions across teams, with one for each launch in flight.

use std::ffi::c_int;
use std::mem::offset_of;

use ompdevice_abi::kernel::LaunchEnvironment;
use parking_lot::Mutex;

use crate::omptarget;

/// The records follow the environment, at the alignment of an allocation.
const RECORDS_OFFSET: usize = 256;
/// Enough for eight variables of 8 bytes, so that most programs need one size.
const MIN_RECORDS_BYTES: usize = 64 << 10;
/// The pool never shrinks, so a reduction of large arrays allocates at each launch.
const MAX_RECORDS_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Environment {
    address: usize,
    records_bytes: usize,
}

#[derive(Default)]
pub struct ReductionPool {
    unused: Mutex<Vec<Environment>>,
}

/// Its counters are zero, and the kernel leaves them so.
pub struct ReductionScratch<'a> {
    pool: &'a ReductionPool,
    environment: Environment,
}

impl ReductionPool {
    pub fn acquire(&self, records_bytes: usize, device: c_int) -> Option<ReductionScratch<'_>> {
        let records_bytes = records_bytes.max(MIN_RECORDS_BYTES).next_power_of_two();
        if records_bytes > MAX_RECORDS_BYTES {
            return None;
        }
        let mut unused = self.unused.lock();
        let index = (unused.iter()).rposition(|it| it.records_bytes >= records_bytes);
        let found = index.map(|index| unused.remove(index));
        drop(unused);
        Some(ReductionScratch {
            pool: self,
            environment: found.or_else(|| create_environment(records_bytes, device))?,
        })
    }
}

fn create_environment(records_bytes: usize, device: c_int) -> Option<Environment> {
    let address = omptarget::omp_target_alloc(RECORDS_OFFSET + records_bytes, device).addr();
    (address != 0).then(|| {
        let mut bytes = [0; size_of::<LaunchEnvironment>()];
        bytes[offset_of!(LaunchEnvironment, reduction_buffer)..][..size_of::<usize>()]
            .copy_from_slice(&(address + RECORDS_OFFSET).to_ne_bytes());
        // SAFETY: the allocation is new, and large enough.
        unsafe { omptarget::copy_to_device(address, &bytes, device) };
        Environment {
            address,
            records_bytes,
        }
    })
}

impl ReductionScratch<'_> {
    /// The kernel's argument.
    pub fn get_address(&self) -> usize {
        self.environment.address
    }
}

impl Drop for ReductionScratch<'_> {
    fn drop(&mut self) {
        self.pool.unused.lock().push(self.environment);
    }
}
