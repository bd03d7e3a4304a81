//! Builds the workspace's own libraries for tests to preload.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;

use crate::Execute;

/// The root of the workspace.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Builds a cdylib package of the workspace, once for each test binary, and gives the library's path.
#[track_caller]
pub fn cdylib(package: &str) -> PathBuf {
    built(package, "dev")
}

/// The same, with optimisation.
#[track_caller]
pub fn release_cdylib(package: &str) -> PathBuf {
    built(package, "release")
}

fn built(package: &str, profile: &'static str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<(String, &str), PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry((package.to_owned(), profile)).or_insert_with(|| build(package, profile)).clone()
}

fn build(package: &str, profile: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace()).args(["build", "--message-format=json-render-diagnostics", "-p", package]);
    cargo.args(["--profile", profile]);
    let outcome = cargo.start().finish_within(Duration::from_secs(1200)).success();
    // The package that was asked for is finished after all that it depends on.
    let mut messages =
        outcome.stdout.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let library = messages.find_map(|message| {
        message["target"]["crate_types"].as_array()?.iter().find(|kind| *kind == "cdylib")?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".so")).map(PathBuf::from)
    });
    library.unwrap_or_else(|| panic!("{package} is not a cdylib"))
}
