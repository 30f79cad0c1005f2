//! What the threads of one emulated block share: its barrier, its warps and its memory.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The bit pattern of uninitialized shared memory, and of an absent lane's value.
pub const UNINITIALIZED: u32 = 0xA5A5_A5A5;

/// Far longer than any wait in a test that passes.
const DEADLOCK_TIMEOUT: Duration = Duration::from_secs(40);

pub struct Block {
    state: Mutex<State>,
    barrier_passed: Condvar,
    exchanged: Vec<Condvar>,
}

#[derive(Default)]
struct State {
    live: u32,
    at_barrier: u32,
    barriers_passed: u64,
    failed: bool,
    /// By warp and mask.
    exchanges: HashMap<(u32, u64), Exchange>,
    /// By the address of the variable that each allocation stands for.
    memory: HashMap<usize, Box<[u128]>>,
}

struct Exchange {
    arrived: u64,
    round: u64,
    inputs: [u32; 64],
    /// The last finished round. The next cannot finish before every lane has read this one.
    result: [u32; 64],
}

/// Counts its thread as exited when dropped.
pub struct ThreadGuard<'a>(&'a Block);

impl Drop for ThreadGuard<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.live -= 1;
        self.0.pass_barrier_if_full(&mut state);
        if std::thread::panicking() {
            state.failed = true;
            self.0.exchanged.iter().chain([&self.0.barrier_passed]).for_each(Condvar::notify_all);
        }
    }
}

impl Block {
    pub fn new(threads: u32) -> Self {
        Self {
            state: Mutex::new(State { live: threads, ..State::default() }),
            barrier_passed: Condvar::new(),
            exchanged: (0..threads.div_ceil(32)).map(|_| Condvar::new()).collect(),
        }
    }

    pub fn register_thread(&self) -> ThreadGuard<'_> {
        ThreadGuard(self)
    }

    pub fn panic_if_failed(&self) {
        assert!(!self.lock().failed, "another thread of the team failed");
    }

    pub fn barrier(&self) {
        let mut state = self.lock();
        let passed = state.barriers_passed;
        state.at_barrier += 1;
        self.pass_barrier_if_full(&mut state);
        drop(wait(&self.barrier_passed, state, |state| state.barriers_passed != passed));
    }

    pub fn exchange(&self, warp: u32, lanes: u64, lane: u32, value: u32) -> [u32; 64] {
        assert!(lanes >> lane & 1 == 1, "lane {lane} is not in {lanes:#x}");
        let mut state = self.lock();
        let exchange = state.exchanges.entry((warp, lanes)).or_insert(Exchange {
            arrived: 0,
            round: 0,
            inputs: [UNINITIALIZED; 64],
            result: [UNINITIALIZED; 64],
        });
        let round = exchange.round;
        exchange.inputs[lane as usize] = value;
        exchange.arrived |= 1 << lane;
        let finished = &self.exchanged[warp as usize];
        if exchange.arrived == lanes {
            (exchange.arrived, exchange.round, exchange.result) = (0, round + 1, exchange.inputs);
            finished.notify_all();
        }
        let state = wait(finished, state, |state| state.exchanges[&(warp, lanes)].round != round);
        state.exchanges[&(warp, lanes)].result
    }

    pub fn get_shared_memory(&self, variable: usize, bytes: usize) -> *mut u8 {
        let pattern = u128::from(UNINITIALIZED) * (u128::MAX / u128::from(u32::MAX));
        let allocate = || vec![pattern; bytes.div_ceil(16)].into();
        self.lock().memory.entry(variable).or_insert_with(allocate).as_mut_ptr().cast()
    }

    pub fn contains_address(&self, address: usize) -> bool {
        let state = self.lock();
        let mut ranges = state.memory.values().map(|memory| memory.as_ptr_range());
        ranges.any(|range| (range.start.addr()..range.end.addr()).contains(&address))
    }

    fn pass_barrier_if_full(&self, state: &mut State) {
        if state.at_barrier == state.live {
            state.at_barrier = 0;
            state.barriers_passed += 1;
            self.barrier_passed.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn wait<'a>(signal: &Condvar, state: MutexGuard<'a, State>, is_done: impl Fn(&State) -> bool) -> MutexGuard<'a, State> {
    let waiting = |state: &mut State| !state.failed && !is_done(state);
    let outcome = signal.wait_timeout_while(state, DEADLOCK_TIMEOUT, waiting);
    let (state, timeout) = outcome.unwrap_or_else(PoisonError::into_inner);
    assert!(!timeout.timed_out(), "the team is deadlocked");
    assert!(!state.failed, "another thread of the team failed");
    state
}
