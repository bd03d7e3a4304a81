//! Builds a generated crate.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::Error;

/// Builds the crate in `folder`, with cargo's progress on standard error, and returns the library's path.
pub fn build(folder: &Path) -> Result<PathBuf, Error> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", "--lib", "--message-format=json-render-diagnostics", "--manifest-path"])
        .arg(std::path::absolute(folder.join("Cargo.toml")).map_err(Error::at(folder))?)
        .stderr(Stdio::inherit())
        .output()
        .map_err(Error::NoCargo)?;
    let messages =
        output.stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let library = messages.rev().find_map(|message: Value| library_in(&message));
    library.filter(|_| output.status.success()).ok_or_else(|| Error::Build(folder.to_owned()))
}

fn library_in(message: &Value) -> Option<PathBuf> {
    let is_cdylib = message["target"]["crate_types"].as_array()?.contains(&"cdylib".into());
    let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
    files.find(|file| is_cdylib && file.ends_with(".so")).map(PathBuf::from)
}
