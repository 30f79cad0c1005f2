//! Signals, and the jobs that wait for them.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicI64, AtomicU64, Ordering::Acquire},
    },
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

use super::{Status, write_output};
use crate::driver::{
    OutParameter, SIMULATOR, UserData,
    queue::{Job, Queue},
    trace::DriverCall,
    unwrap_or_abort,
};

/// Runs the copies and handlers whose conditions are satisfied. None of them blocks, so a job that
/// depends on a kernel never delays the others.
static READY_JOBS: LazyLock<Queue> = LazyLock::new(Queue::default);

/// A comparison of a signal with a value.
#[derive(Clone, Copy)]
pub struct Condition(u32, i64);

impl Condition {
    pub const DONE: Condition = Condition(0, 0);

    pub fn at_least(value: i64) -> Condition {
        Condition(3, value)
    }

    fn is_satisfied(self, value: i64) -> bool {
        // In the order of `hsa_signal_condition_t`.
        match self.0 {
            0 => value == self.1,
            1 => value != self.1,
            2 => value < self.1,
            _ => value >= self.1,
        }
    }
}

struct State {
    value: i64,
    waiting: Vec<(Condition, Job)>,
}

/// Shared, because the host may destroy its handle as soon as it sees the value that it waits for.
#[derive(Clone)]
pub struct Signal(Arc<(Mutex<State>, Condvar)>);

impl Signal {
    pub fn new(value: i64) -> Signal {
        Signal(Arc::new((
            Mutex::new(State {
                value,
                waiting: Vec::new(),
            }),
            Condvar::new(),
        )))
    }

    fn value(&self) -> i64 {
        self.0.0.lock().value
    }

    pub fn update(self, change: impl FnOnce(i64) -> i64) {
        let (state, changed) = &*self.0;
        let mut state = state.lock();
        let value = change(state.value);
        state.value = value;
        for (_, job) in state
            .waiting
            .extract_if(.., |(condition, _)| condition.is_satisfied(value))
        {
            READY_JOBS.push(job);
        }
        changed.notify_all();
    }

    pub fn complete(self) {
        self.update(|value| value - 1);
    }

    /// Returns the value that satisfied `condition`, or the current value after `timeout`.
    pub fn wait(&self, condition: Condition, timeout: Duration) -> i64 {
        let (state, changed) = &*self.0;
        let mut state = state.lock();
        changed.wait_while_for(
            &mut state,
            |state| !condition.is_satisfied(state.value),
            timeout,
        );
        state.value
    }

    fn enqueue_when(&self, condition: Condition, job: Job) {
        let mut state = self.0.0.lock();
        if condition.is_satisfied(state.value) {
            READY_JOBS.push(job)
        } else {
            state.waiting.push((condition, job))
        }
    }
}

/// Runs the non-blocking `job` when all `signals` are zero: on this thread if they already are.
pub fn run_after_signals(mut signals: Vec<Signal>, job: Job) {
    signals.retain(|signal| signal.value() != 0);
    match signals.pop() {
        Some(next) => next.enqueue_when(
            Condition::DONE,
            Box::new(move || run_after_signals(signals, job)),
        ),
        None => job(),
    }
}

type Handler = extern "C" fn(i64, UserData) -> bool;

fn register_handler(signal: &Signal, condition: Condition, handler: Handler, data: UserData) {
    let cloned_signal = signal.clone();
    let job = move || {
        if handler(cloned_signal.value(), data) {
            register_handler(&cloned_signal, condition, handler, data);
        }
    };
    signal.enqueue_when(condition, Box::new(job));
}

/// What `hsa_signal_t` points to, in the layout of `amd_signal_t`, by which a kernel can change it.
#[repr(C)]
struct SignalHandle {
    signal: Signal,
    /// What kernels have added to the value.
    device_value: AtomicI64,
    mailbox_address: u64,
    event_id: u32,
    /// A kernel stores `event_id` here before it interrupts the host.
    mailbox: AtomicU64,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
    value: i64,
    _count: u32,
    _consumers: UserData,
    signal: OutParameter<Box<SignalHandle>>,
) -> Status {
    let mut handle = Box::new(SignalHandle {
        signal: Signal::new(value),
        device_value: AtomicI64::new(0),
        mailbox_address: 0,
        event_id: 1,
        mailbox: AtomicU64::new(0),
    });
    handle.mailbox_address = handle.mailbox.as_ptr() as u64;
    // SAFETY: `hsa_signal_destroy` unregisters the handle before it frees it.
    unsafe {
        SIMULATOR.register_host_memory(&raw const *handle as u64, size_of::<SignalHandle>() as u64)
    };
    write_output(signal, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    count: u32,
    consumers: UserData,
    _attributes: u64,
    signal: OutParameter<Box<SignalHandle>>,
) -> Status {
    hsa_signal_create(value, count, consumers, signal)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(handle: Box<SignalHandle>) -> Status {
    unwrap_or_abort(SIMULATOR.free(&raw const *handle as u64));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_scacquire(signal: &Signal) -> i64 {
    signal.value()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_screlease(signal: &Signal, value: i64) {
    signal.clone().update(|_| value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_relaxed(signal: &Signal, value: i64) {
    hsa_signal_store_screlease(signal, value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_subtract_screlease(signal: &Signal, amount: i64) {
    signal.clone().update(|value| value.wrapping_sub(amount));
}

/// The timeout is a hint, taken as nanoseconds. The thread sleeps even if asked to spin.
#[unsafe(no_mangle)]
extern "C" fn hsa_signal_wait_scacquire(
    handle: &SignalHandle,
    comparison: u32,
    value: i64,
    timeout: u64,
    wait_state: u32,
) -> i64 {
    const ACTIVE: u32 = 1;
    const NOT_EQUAL: u32 = 1;
    const POLL_INTERVAL: Duration = Duration::from_micros(250);
    let condition = Condition(comparison, value);
    let mut timeout = Duration::from_nanos(timeout);
    // This waits for a doorbell. A kernel's interrupt is not simulated, and HSA may return early.
    if comparison == NOT_EQUAL {
        timeout = timeout.min(POLL_INTERVAL);
    }
    let final_value = handle.signal.wait(condition, timeout) + handle.device_value.load(Acquire);
    match wait_state {
        _ if !condition.is_satisfied(final_value) => {}
        ACTIVE => DriverCall::SpinWait.record(),
        _ => DriverCall::SleepWait.record(),
    }
    final_value
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    signal: &Signal,
    comparison: u32,
    value: i64,
    handler: Handler,
    data: UserData,
) -> Status {
    DriverCall::Callback.record();
    register_handler(signal, Condition(comparison, value), handler, data);
    Status::SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn job_waits_for_all_signals_without_blocking_other_jobs() {
        let [first, second, both, one] = [(); 4].map(|()| Signal::new(1));
        let make_completion_job = |signal: &Signal| {
            let signal = signal.clone();
            Box::new(move || signal.complete())
        };
        run_after_signals(
            vec![first.clone(), second.clone()],
            make_completion_job(&both),
        );
        run_after_signals(vec![second.clone()], make_completion_job(&one));
        second.complete();
        assert_eq!(one.wait(Condition::DONE, Duration::MAX), 0);
        assert_eq!(both.wait(Condition::DONE, Duration::from_millis(1)), 1);
        first.complete();
        assert_eq!(both.wait(Condition::DONE, Duration::MAX), 0);
    }
}
