//! Dynamic memory: the heap, OpenMP's allocators and the data-sharing stack.

pub mod heap;
pub mod locals;
pub mod omp_allocator;
pub mod stack;
