//! The LLVM release that this build is for.
//!
//! The plugin and the simulator link LLVM, so a build serves one release: the first, unless
//! `--cfg=llvm_release="N"` names another.

/// The supported releases, in order of preference.
pub const LLVM_RELEASES: [&str; 2] = ["22", "23"];

/// The one LLVM release whose compilers generate code for this build's ABI.
pub const LLVM_RELEASE: &str = cfg_select! {
    llvm_release = "23" => "23",
    _ => "22",
};

/// [`LLVM_RELEASE`] as a number.
pub const RELEASE_NUMBER: u32 = match u32::from_str_radix(LLVM_RELEASE, 10) {
    Ok(number) => number,
    Err(_) => panic!("LLVM_RELEASE is not a number"),
};

/// Returns this build's one of `values`, which has a value for each of [`LLVM_RELEASES`].
pub const fn select_for_release<T: Copy>(values: [T; LLVM_RELEASES.len()]) -> T {
    values[(RELEASE_NUMBER - 22) as usize]
}

/// The environment variable from which `llvm-sys` and the build scripts read LLVM's prefix.
pub const PREFIX_VARIABLE: &str =
    select_for_release(["LLVM_SYS_221_PREFIX", "LLVM_SYS_231_PREFIX"]);
