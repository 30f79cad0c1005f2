//! Times one CUDA kernel by the device's own clock, for the profiler and for the benchmarks.

use std::ptr;

use cudarc::driver::sys::{self as cuda, CUevent, CUstream};

/// The events before and after a launch. If a driver call fails, [`Self::get_seconds`] fails too.
pub struct KernelTimer {
    start: CUevent,
    stop: CUevent,
}

impl KernelTimer {
    /// Creates the events in the current context.
    pub fn create() -> Self {
        let [start, stop] = [(); 2].map(|()| {
            let mut event = ptr::null_mut();
            // SAFETY: the result is writable.
            unsafe { cuda::cuEventCreate(&mut event, 0) };
            event
        });
        Self { start, stop }
    }

    /// Calls `launch`, which enqueues a kernel on `stream`, between the two events.
    ///
    /// # Safety
    /// `stream` is valid.
    pub unsafe fn record<T>(&self, stream: CUstream, launch: impl FnOnce() -> T) -> T {
        // SAFETY: the events are this timer's, and the caller guarantees the stream.
        unsafe {
            cuda::cuEventRecord(self.start, stream);
            let result = launch();
            cuda::cuEventRecord(self.stop, stream);
            result
        }
    }

    /// Returns `None` unless the kernel has completed.
    pub fn get_seconds(&self) -> Option<f64> {
        let mut milliseconds = 0.0;
        // SAFETY: the events are this timer's, and the result is writable.
        let status = unsafe { cuda::cuEventElapsedTime(&mut milliseconds, self.start, self.stop) };
        status.result().ok()?;
        Some(f64::from(milliseconds) * 1e-3)
    }
}

impl Drop for KernelTimer {
    fn drop(&mut self) {
        for event in [self.start, self.stop] {
            // SAFETY: the event is not used afterwards.
            unsafe { cuda::cuEventDestroy_v2(event) };
        }
    }
}
