//! Sets `cfg(gpu)` for the two GPU targets.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(gpu)");
    let arch = std::env::var("CARGO_CFG_TARGET_ARCH");
    if matches!(arch.as_deref(), Ok("nvptx64" | "amdgpu")) {
        println!("cargo::rustc-cfg=gpu");
    }
}
