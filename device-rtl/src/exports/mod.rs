//! The C exports. Each converts its arguments, delegates, and converts the result back.

mod api;
mod c;
mod cxx;
mod flang_loops;
mod fortify;
mod heap;
mod invoke;
mod kernel;
mod lane_groups;
mod locks;
mod math;
mod ompx;
mod parallel;
mod reduction;
mod stdio;
mod string;
mod sync;
mod task;
mod workshare;
