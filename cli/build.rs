//! Prepares what the binary carries as data.

mod build {
    pub mod libraries;
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    build::libraries::embed();
}
