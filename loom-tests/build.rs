//! Sets `cfg(loom)` for this package alone. In `RUSTFLAGS` it would change dependencies too.

fn main() {
    println!("cargo::rustc-cfg=loom");
    println!("cargo::rerun-if-changed=build.rs");
}
