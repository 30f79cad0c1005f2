//! How long a thread polls a device before it sleeps.

use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, hint, thread};

/// Waking up takes tens of microseconds, which is then under 1% of the wait.
const DEFAULT_SPIN_DURATION: Duration = Duration::from_millis(10);

/// After this, the thread offers its core to others between polls.
const YIELD_DELAY: Duration = Duration::from_micros(100);

/// A poll takes a lock in the driver, which other threads need for their launches.
const PAUSES_BETWEEN_POLLS: usize = 4;

static SPIN_DURATION: LazyLock<Duration> = LazyLock::new(|| {
    let policy = env::var("OMP_WAIT_POLICY").unwrap_or_default();
    match &policy.trim().to_ascii_lowercase()[..] {
        "passive" => Duration::ZERO,
        "active" => Duration::MAX,
        _ => DEFAULT_SPIN_DURATION,
    }
});

pub fn is_passive() -> bool {
    SPIN_DURATION.is_zero()
}

/// Returns the first result of `poll`, or `None` when it is time to sleep.
pub fn spin<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match start.elapsed() {
            elapsed if elapsed >= *SPIN_DURATION => return None,
            elapsed if elapsed >= YIELD_DELAY => thread::yield_now(),
            _ => (0..PAUSES_BETWEEN_POLLS).for_each(|_| hint::spin_loop()),
        }
        if let Some(result) = poll() {
            return Some(result);
        }
    }
}
