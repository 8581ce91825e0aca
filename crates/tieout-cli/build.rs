//! Linker settings for the command.

fn main() {
    // Relocating a position-independent program of this size at every start takes as long as a small diff does.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
