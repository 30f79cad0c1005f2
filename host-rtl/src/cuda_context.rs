//! A handle of a CUDA context that threads can share.

use cudarc::driver::sys::CUcontext;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CudaContext(pub CUcontext);

// SAFETY: any thread may use a context's handle.
unsafe impl Send for CudaContext {}
// SAFETY: as above.
unsafe impl Sync for CudaContext {}
