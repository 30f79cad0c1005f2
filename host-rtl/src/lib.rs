//! The host side of a launch. This library comes before libomptarget in a program's link, takes the
//! compilers' calls in [`exports`], and passes them on. libomptarget keeps the map table.

mod arguments;
mod claims;
mod corrections;
mod cuda_context;
mod data;
mod device;
mod driver;
mod exports;
mod interop;
mod launch;
mod launch_size;
mod mappings;
mod memory;
mod omptarget;
mod profile;
mod profiled_call;
mod registry;
mod reserve;
mod services;
mod strided_updates;
mod tables;
mod unified_memory;
