//! `omp_nest_lock_t`: one word with the owning task's id and the nesting count.

use core::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use super::lock::{dispatch_by_address_space, reject_lock_step_contention};
use crate::arch::atomic::{AtomicU64, spin_until};
use crate::arch::{Backend, Target};
use crate::icv;
use crate::mapping::{self, state};
use crate::rpc::debug;
use crate::rpc::report;

/// The low bits are the nesting count. The lock is free when the word is zero.
const COUNT_MASK: u64 = (1 << 10) - 1;

#[repr(transparent)]
#[derive(Default)]
pub struct NestLock(AtomicU64);

/// Returns an id that distinguishes the caller's task from every other that can run concurrently.
#[inline(always)]
fn get_task_id() -> u64 {
    let append = |word: u64, value: u32, bits: u32| word << bits | u64::from(value % (1 << bits));
    let mut word = append(0, Target::launch_id(), 12);
    word = append(word, mapping::get_team_id(), 24);
    word = append(word, mapping::get_thread_id(), 10);
    word = append(word, state::get_level(state::get_region_state()).into(), 4);
    word = append(word, icv::get_task_flags().get_depth().into(), 4);
    append(word, 0, 10)
}

impl NestLock {
    #[inline(always)]
    pub fn initialize(&self) {
        self.0.initialize(0);
    }

    #[inline(always)]
    pub fn set(&self) {
        reject_lock_step_contention();
        spin_until(|| self.test() != 0);
    }

    /// Returns the new nesting count, or zero if another task owns the lock.
    #[inline(always)]
    pub fn test(&self) -> u32 {
        let (word, task_id) = (self.read(), get_task_id());
        if word == 0 {
            let private = || {
                self.0.initialize(task_id + 1);
                true
            };
            return dispatch_by_address_space(self, private, |scope| {
                self.0
                    .compare_exchange(0, task_id + 1, Acquire, scope)
                    .is_ok()
            })
            .into();
        }
        if word & !COUNT_MASK != task_id {
            return 0;
        }
        if word & COUNT_MASK == COUNT_MASK {
            report::abort(
                c"a nestable lock is set more than 1023 times over: unset it as often as it is set",
            );
        }
        self.write(word + 1, Relaxed);
        (word & COUNT_MASK) as u32 + 1
    }

    #[inline(always)]
    pub fn unset(&self) {
        let word = self.read();
        debug::assert(
            || word != 0 && word & !COUNT_MASK == get_task_id(),
            c"omp_unset_nest_lock was given a lock that this task does not hold",
        );
        self.write(if word & COUNT_MASK > 1 { word - 1 } else { 0 }, Release);
    }

    #[inline(always)]
    pub fn destroy(&self) {
        debug::assert(
            || self.read() == 0,
            c"omp_destroy_nest_lock was given a lock that is set",
        );
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        dispatch_by_address_space(
            self,
            // SAFETY: this closure runs only for a lock in the caller's thread-private memory.
            || unsafe { self.0.read_exclusive() },
            |scope| self.0.load(Relaxed, scope),
        )
    }

    #[inline(always)]
    fn write(&self, word: u64, order: Ordering) {
        dispatch_by_address_space(
            self,
            || self.0.initialize(word),
            |scope| self.0.store(word, order, scope),
        );
    }
}
