//! Compiles the C++ part of the binding against the LLVM that `llvm-sys` uses.

use std::path::PathBuf;

use ompdevice_abi::release::PREFIX_VARIABLE;

fn main() {
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    let prefix = std::env::var_os(PREFIX_VARIABLE).expect(".cargo/config.toml sets LLVM's prefix");
    let include_directory = PathBuf::from(prefix).join("include");
    let sources = ["shim/utilities.cpp", "shim/pipeline.cpp"];
    for source in sources {
        println!("cargo::rerun-if-changed={source}");
    }
    // The shim only forwards calls, so optimizing it would only lengthen the build. Without RTTI it
    // links to an LLVM that was built either way.
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(0)
        .flags(["-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-isystem"])
        .flag(include_directory)
        .files(sources)
        .compile("ompdevice_shim");
}
