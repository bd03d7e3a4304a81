//! The run directory that a reading subcommand is given.

use std::path::{Path, PathBuf};

use anyhow::Context;
use waylay_analysis::Run;

/// Opens the run at `path`, or else the newest in the current folder.
pub fn open(path: Option<PathBuf>) -> anyhow::Result<Run> {
    Ok(Run::open(&directory(path)?)?)
}

/// `path`, or else the newest run directory in the current folder.
pub fn directory(path: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    path.or_else(|| Run::newest_in(Path::new("."))).context(
        "there is no run directory in the current folder; name one, or make one with `waylay run -- COMMAND`",
    )
}
