//! Tools, under a real preload.

mod examples;
mod hooks;
mod shipped;
mod stacking;

use std::path::Path;
use std::process::Command;

use test_support::{Scratch, Waylay, cdylib};

fn waylay(scratch: &Scratch) -> Waylay<'_> {
    Waylay::new(env!("CARGO_BIN_EXE_waylay"), scratch)
}

/// `waylay run -o out --preload PACKAGE --tool TOOL… --`. The caller adds the program.
fn run(scratch: &Scratch, package: &str, tools: &[&str]) -> Command {
    let _ = std::fs::remove_dir_all(scratch.join("out"));
    let mut command = waylay(scratch).run("out");
    command.args(["--summary", "off", "--preload"]).arg(cdylib(package));
    command.args(tools.iter().flat_map(|tool| ["--tool", tool])).arg("--");
    command
}

/// The same around `checksums.c`, with the library of the `probe` tool.
fn checksums(scratch: &Scratch, tools: &[&str], count: u32) -> Command {
    if !scratch.join("checksums").exists() {
        scratch.compile("cc", "tests/tools/programs/checksums.c", &["-lz"]);
    }
    let mut command = run(scratch, "fixture-tools", tools);
    command.args(["./checksums", &count.to_string()]);
    command
}

/// The number of the line of `source` that holds `text`.
fn line_of(source: impl AsRef<Path>, text: &str) -> u64 {
    std::fs::read_to_string(source).unwrap().lines().position(|line| line.contains(text)).unwrap() as u64 + 1
}

/// A metric that is keyed by site, as lines and values in order.
fn by_line(values: &[serde_json::Value]) -> Vec<(u64, i64)> {
    let mut lines: Vec<_> = values
        .iter()
        .map(|it| (it["site"]["line"].as_u64().unwrap(), it["value"].as_i64().unwrap()))
        .collect();
    lines.sort_unstable();
    lines
}
