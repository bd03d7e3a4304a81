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

/// The checkout that this package is in. `cargo install --git` makes a whole one too.
fn workspace() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
