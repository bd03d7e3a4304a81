//! Tells `waylay-cli`, which builds and embeds the in-process crates, where this one's source is.

fn main() {
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
