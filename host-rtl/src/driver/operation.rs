//! Why the current thread is in libomptarget, which decides what its driver calls must do.

use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// Anything that this library has not started, such as `omp_target_alloc`.
    Other,
    /// A data construct.
    Map,
    /// A target region. CUDA prints a kernel's `vprintf` output only in a real synchronization.
    Launch { uses_driver_printf: bool },
    /// Zero-length maps, which enqueue nothing and so need no wait.
    Lookup,
}

thread_local! {
    static CURRENT: Cell<Operation> = const { Cell::new(Operation::Other) };
}

impl Operation {
    pub fn get_current() -> Self {
        CURRENT.get()
    }

    pub fn run<T>(self, body: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        let result = body();
        CURRENT.set(outer);
        result
    }
}
