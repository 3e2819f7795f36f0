//! Exports the names that others look for in the command, so that they are found when it is stripped too.

/// Debuggers look for the first two. The others stand before libc's, for the libraries that a program uses.
const EXPORTED: [&str; 5] =
    ["__jit_debug_descriptor", "__jit_debug_register_code", "sigaction", "signal", "__sysv_signal"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for name in EXPORTED {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={name}");
    }
}
