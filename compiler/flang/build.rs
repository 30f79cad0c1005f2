//! Links MLIR's C API, which the shared `libMLIR` lacks. Its own references to MLIR stay undefined,
//! and bind to the library that flang has loaded.

use ompdevice_abi::release::PREFIX_VARIABLE;

fn main() {
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    let prefix = std::env::var(PREFIX_VARIABLE).expect(".cargo/config.toml sets LLVM's prefix");
    println!("cargo::rustc-link-search=native={prefix}/lib");
    println!("cargo::rustc-link-lib=static:-bundle=MLIRCAPIIR");
}
