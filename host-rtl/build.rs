use ompdevice_abi::release::PREFIX_VARIABLE;

fn main() {
    // libomptarget keeps pointers to this library's functions, and is never unloaded itself.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    let directory = env!("CARGO_MANIFEST_DIR");
    println!("cargo::rustc-link-arg-cdylib=-Wl,--version-script={directory}/link/versions.map");
    // GNU ld, which is rustc's default on AArch64, cannot combine that script with rustc's own.
    println!("cargo::rustc-link-arg-cdylib=-fuse-ld=lld");
    let llvm = std::env::var(PREFIX_VARIABLE).expect(".cargo/config.toml sets LLVM's prefix");
    println!("cargo::rustc-link-arg-cdylib=-B{llvm}/bin");
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    println!("cargo::rerun-if-changed=link/versions.map");
}
