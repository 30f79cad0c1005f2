fn main() {
    // libomptarget calls `dlclose` at exit, while the queue threads are still blocked in this
    // library.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // A program built for both vendors loads two copies, and each must call its own exports.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic");
    println!("cargo::rerun-if-changed=build.rs");
}
