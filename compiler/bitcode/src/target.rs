//! How the vendors' targets differ in the build.

use ompdevice_abi::Vendor;

/// The threads that an atomic operation synchronizes with, where they are fewer than the system's.
#[derive(Clone, Copy)]
pub enum Scope {
    Warp,
    Team,
    Device,
}

/// Returns the `syncscope` for `scope`. A back end aborts on the other vendor's names.
pub fn get_scope_name(vendor: Vendor, scope: Scope) -> &'static str {
    match (vendor, scope) {
        (Vendor::Nvidia, Scope::Warp | Scope::Team) => "block",
        (Vendor::Nvidia, Scope::Device) => "device",
        (Vendor::Amd, Scope::Warp) => "wavefront",
        (Vendor::Amd, Scope::Team) => "workgroup",
        (Vendor::Amd, Scope::Device) => "agent",
    }
}

/// rustc requires a CPU, which `normalize` strips again.
pub fn get_rustflags(vendor: Vendor) -> &'static [&'static str] {
    match vendor {
        Vendor::Nvidia => &["-Ctarget-cpu=sm_70"],
        Vendor::Amd => &["-Ctarget-cpu=gfx900", "-Clinker-plugin-lto"],
    }
}

/// Returns the functions that the vendor's driver defines.
pub fn get_driver_symbols(vendor: Vendor) -> &'static [&'static str] {
    match vendor {
        Vendor::Nvidia => &["__assertfail", "__cuda_syscall_aligned_malloc"],
        Vendor::Amd => &[],
    }
}
