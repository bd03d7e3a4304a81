//! Prepares what the binary carries as data.

mod build {
    pub mod libraries;
    pub mod sources;
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    build::libraries::embed();
    build::sources::embed();
}
