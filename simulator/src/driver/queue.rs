//! FIFO job queues, each with its own thread.

use std::{
    sync::{
        Arc, OnceLock,
        mpsc::{Sender, channel},
    },
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};

pub type Job = Box<dyn FnOnce() + Send>;

/// A queue position, which receives a timestamp when all preceding jobs have completed.
pub type QueueMarker = Arc<OnceLock<Instant>>;

/// Its thread starts with the first job, and ends after the last once the queue is dropped.
#[derive(Default)]
pub struct Queue {
    jobs: OnceLock<Sender<Job>>,
    /// The number of unfinished jobs, and the signal that it has become zero.
    pending: Arc<(Mutex<usize>, Condvar)>,
}

impl Queue {
    pub fn push(&self, job: impl FnOnce() + Send + 'static) {
        self.push_with_completion(job, || {});
    }

    /// Runs `complete` after `job`, atomically with counting the job as finished.
    fn push_with_completion(
        &self,
        job: impl FnOnce() + Send + 'static,
        complete: impl FnOnce() + Send + 'static,
    ) {
        *self.pending.0.lock() += 1;
        let pending = self.pending.clone();
        self.send(Box::new(move || {
            job();
            let mut count = pending.0.lock();
            complete();
            *count -= 1;
            if *count == 0 {
                pending.1.notify_all();
            }
        }));
    }

    /// Runs the non-blocking `job` inline if the queue is idle, which saves two context switches.
    pub fn run_or_push(&self, job: impl FnOnce() + Send + 'static) {
        if self.is_idle() {
            job()
        } else {
            self.push(job)
        }
    }

    pub fn is_idle(&self) -> bool {
        *self.pending.0.lock() == 0
    }

    /// Returns whether the queue is idle.
    pub fn wait_until_idle_for(&self, timeout: Duration) -> bool {
        let (count, became_idle) = &*self.pending;
        let mut count = count.lock();
        became_idle.wait_while_for(&mut count, |count| *count > 0, timeout);
        *count == 0
    }

    pub fn insert_marker(&self) -> QueueMarker {
        let marker = QueueMarker::default();
        let reached = marker.clone();
        let set_timestamp = move || _ = reached.set(Instant::now());
        // A thread that waits for the marker then finds the queue idle, and the reverse.
        if self.is_idle() {
            set_timestamp()
        } else {
            self.push_with_completion(|| {}, set_timestamp)
        }
        marker
    }

    pub fn wait_until_idle(&self) {
        self.insert_marker().wait();
    }

    fn send(&self, job: Job) {
        let jobs = self.jobs.get_or_init(|| {
            let (sender, receiver) = channel::<Job>();
            super::spawn_thread("stream", move || receiver.into_iter().for_each(|job| job()));
            sender
        });
        jobs.send(job).expect("the thread outlives its queue");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_jobs_per_queue_only() {
        let (blocked, unblocked) = (Queue::default(), Queue::default());
        let (log, entries) = channel();
        let entry = |number: u32| {
            let log = log.clone();
            move || log.send(number).unwrap()
        };
        let (release, release_receiver) = channel();
        blocked.push(move || release_receiver.recv().unwrap());
        blocked.run_or_push(entry(2));
        let marker = blocked.insert_marker();
        unblocked.push(entry(1));
        unblocked.wait_until_idle();
        assert!(unblocked.is_idle() && !blocked.is_idle() && marker.get().is_none());
        release.send(()).unwrap();
        marker.wait();
        assert!(blocked.is_idle());
        assert_eq!(entries.try_iter().collect::<Vec<_>>(), [1, 2]);
    }
}
