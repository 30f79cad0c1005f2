//! The numbers of loop schedules (`sched_type` in LLVM).

pub const STATIC_CHUNKED: i32 = 33;
pub const STATIC: i32 = 34;
pub const DYNAMIC: i32 = 35;
pub const GUIDED: i32 = 36;
pub const RUNTIME: i32 = 37;
pub const AUTO: i32 = 38;
pub const STATIC_SIMD: i32 = 45;
pub const GUIDED_SIMD: i32 = 46;
pub const RUNTIME_SIMD: i32 = 47;
pub const DISTRIBUTE_CHUNKED: i32 = 91;
pub const DISTRIBUTE: i32 = 92;
/// From clang 23: [`GRID_STRIDE`], in a region that has no `distribute` loop around it.
pub const FUSED_DISTRIBUTE: i32 = 93;

/// An `ordered` loop has the number of the unordered schedule plus this.
pub const ORDERED_OFFSET: i32 = 32;

/// As a chunk size of one of flang's loops, divides the iterations into one chunk for each worker.
/// Only the passes emit it.
pub const ONE_CHUNK_EACH: i64 = -1;

/// The `monotonic` and `nonmonotonic` modifiers.
pub const MODIFIERS: i32 = 3 << 29;

/// Only the passes add this modifier, to an `ordered` loop in which a lane that waits for its turn
/// lets the other lanes of its wave run.
pub const YIELDS_TO_LANES: i32 = 1 << 28;

/// Only the passes emit these two, as a pair. The outer loop gives every team all iterations, and
/// the inner loop assigns them round-robin to all threads of the grid.
pub const DISTRIBUTE_GRID_STRIDE: i32 = 200;
pub const GRID_STRIDE: i32 = 201;

/// Only the passes emit this. It assigns the iterations of `distribute` round-robin to the teams,
/// and leaves the upper bound as it is.
pub const DISTRIBUTE_CYCLIC: i32 = 202;
